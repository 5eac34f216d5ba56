"""Experiments: beside `mesa.batch_run`, and on one worker against two."""

from collections.abc import Iterator

import mesa

import scenarios
from benchmarks import peers
from benchmarks.timing import Comparison

LIMITS = [150, 50, 20, 10]


def sweep(replicates: int, workers: int, per_step: int = 500) -> scenarios.Results:
    """Run `market`, with its measures over time and by class, through to the result tables."""
    experiment = scenarios.Experiment(
        "market",
        set={"arrivals.per_step": per_step},
        vary={"caps.friends.limit": LIMITS},
        replicates=replicates,
    )
    return experiment.run(workers=workers)


def batch_run(processes: int) -> object:
    parameters = {"per_step": 500, "limit": LIMITS * 50}
    return mesa.batch_run(peers.MesaMarket, parameters, processes, display_progress=False)


def comparisons() -> Iterator[Comparison]:
    for cores in (1, 2):
        yield Comparison(
            f"200 runs of 10,000 people, on {cores} core{'s' * (cores > 1)}",
            "mesa.batch_run",
            lambda cores=cores: sweep(50, cores),
            lambda cores=cores: batch_run(cores),
            target=15,
        )
    yield Comparison(
        "A sweep of a minute, on two workers",
        "one worker",
        lambda: sweep(1500, 2),
        lambda: sweep(1500, 1),
        target=1.7,
        warm_up=False,
    )
