"""Time two ways to do the same work, and print their ratio."""

import gc
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from time import perf_counter

from rich.console import Console
from rich.table import Table


@dataclass(frozen=True)
class Comparison:
    """`ours` should be at least `target` times as fast as `peer`."""

    work: str
    peer_name: str
    ours: Callable[[], object]
    peer: Callable[[], object]
    target: float
    #: False for long work that comes after something else has compiled it.
    warm_up: bool = True
    #: A further aim, which is printed and not enforced.
    goal: float | None = None


def best_time(work: Callable[[], object], patience: float = 4.0) -> float:
    """Return the best of as many runs as fit in some seconds: three, unless they are very slow."""
    times: list[float] = []
    begun = perf_counter()
    while perf_counter() - begun < patience * (1 if len(times) >= 3 else 4):
        gc.collect()
        started = perf_counter()
        result = work()
        times.append(perf_counter() - started)
        del result
    return min(times)


def report(comparisons: Iterable[Comparison]) -> bool:
    """Run and print the comparisons, and say whether all met their targets."""
    table = Table("Work", "befriend", "Peer", "Peer's time", "Ratio", "Target", "Goal", box=None)
    all_met = True
    for item in comparisons:
        if item.warm_up:
            item.ours()  # compiles
        ours, peer = best_time(item.ours), best_time(item.peer)
        is_met = peer / ours >= item.target
        all_met &= is_met
        ratio, target = (
            f"{peer / ours:.2f}×",
            f"{item.target:.3g}×" * (item.target > 0) + " MISSED" * (not is_met),
        )
        goal = f"{item.goal:g}×" + " not reached" * (peer / ours < item.goal) if item.goal else ""
        table.add_row(
            item.work, f"{ours:.3f} s", item.peer_name, f"{peer:.3f} s", ratio, target, goal
        )
    Console(width=150).print(table)
    return all_met
