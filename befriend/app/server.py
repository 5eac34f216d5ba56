"""Serve the dashboard. Solara imports this module and shows its `Page`."""

import gc
import socket
import warnings
import webbrowser
from collections.abc import Callable
from typing import Any

import solara

import scenarios
from abm.errors import InputError
from befriend.app.page import Dashboard
from scenarios import Scenario
from scenarios.live import LiveRun

_opening: Scenario | None = None


@solara.component
def Page() -> None:
    Dashboard(_opening)


# Without this Solara wraps the page in a layout of its own.
@solara.component
def Layout(children: list[Any]) -> None:
    solara.Div(children=children)


def serve(
    scenario: Scenario, host: str, port: int, *, open_browser: bool, tell: Callable[[str], None]
) -> None:
    """Serve until interrupted. Every tab starts its own model from the scenario."""
    global _opening
    _opening = scenario
    run = LiveRun(scenario)  # a refusal belongs in the terminal
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        raise InputError(
            f"Cannot listen on {host}, port {port}: {error.strerror}. "
            "Choose another with --port or --host."
        ) from None
    tell("Preparing the page, which takes longer the first time.")
    _warm_up(run)

    import uvicorn
    from solara.server.starlette import app

    warnings.filterwarnings("ignore", "Cookies with samesite")  # it concerns pages in iframes
    gc.freeze()  # sweeping all that was imported would hold up a frame now and then
    address = f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}"
    tell(f"The dashboard is at {address} (Ctrl-C stops it)")
    if open_browser:
        webbrowser.open(address)
    # Compressing each frame takes longer than sending it.
    config = uvicorn.Config(app, log_level="warning", ws_per_message_deflate=False)
    uvicorn.Server(config).run([listener])


def _warm_up(run: LiveRun) -> None:
    """Have Numba compile the rules and the measures now, so that the first Play does not stall."""
    run.run_to(min(1, run.length))
    sample = LiveRun(scenarios.load("town"))
    sample.run_to(8)
    sample.read(8)
