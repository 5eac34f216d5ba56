"""Keep memory flat over many models.

A Mesa model refers to itself, so only the garbage collector frees it. That counts objects and not
bytes, and would let dozens of dead models with gigabytes of columns pile up.
"""

import gc

import psutil

_TOLERATED_GROWTH = 2**28
_least_in_use = float("inf")


def free_dead_models() -> None:
    """Collect garbage if the process has grown much since the last time."""
    global _least_in_use
    in_use = psutil.Process().memory_info().rss
    if in_use > _least_in_use + _TOLERATED_GROWTH:
        gc.collect(1)  # the young objects first, which takes a hundredth of the time
        in_use = psutil.Process().memory_info().rss
    if in_use > _least_in_use + _TOLERATED_GROWTH:
        gc.collect()
        _least_in_use = psutil.Process().memory_info().rss
    _least_in_use = min(_least_in_use, in_use)
