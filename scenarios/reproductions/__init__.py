"""The results of two papers, worked out again and judged against what they printed."""

from collections.abc import Callable

from abm.errors import InputError, suggest
from scenarios.reproductions import bpa, tpa
from scenarios.reproductions.checks import Check, Reproduction

__all__ = ["PAPERS", "Check", "Reproduction", "reproduce"]

PAPERS = {"tpa": tpa.reproduce, "bpa": bpa.reproduce}


def reproduce(
    paper: str, *, seed: int = 1, progress: Callable[[float], object] = lambda share: None
) -> Reproduction:
    """Reproduce "tpa" or "bpa". `progress` is told the share of the work done."""
    if paper not in PAPERS:
        raise InputError(f"There is no paper called '{paper}'. {suggest(paper, PAPERS)}")
    if seed < 0:
        raise InputError(f"The seed {seed} is negative. Give a whole number of zero or more.")
    return PAPERS[paper](seed, progress)
