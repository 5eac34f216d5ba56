"""Let Ctrl-C wait for the end of a turn, so that the model is whole and can go on."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def ctrl_c_deferred(wind_up: Callable[[], None]) -> Iterator[None]:
    """At Ctrl-C call `wind_up`, and raise at the end of the block. A second one raises at once."""
    usual = signal.default_int_handler
    is_ours = threading.current_thread() is threading.main_thread()
    if not is_ours or signal.getsignal(signal.SIGINT) is not usual:
        yield
        return

    def defer(*_: object) -> None:
        signal.signal(signal.SIGINT, usual)
        wind_up()

    signal.signal(signal.SIGINT, defer)
    try:
        yield
    finally:
        was_pressed = signal.signal(signal.SIGINT, usual) is usual
    if was_pressed:
        raise KeyboardInterrupt
