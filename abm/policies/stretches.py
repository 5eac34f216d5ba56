"""Values that hold over stretches of steps, each stretch known by its last step."""

from collections.abc import Sequence, Sized
from itertools import pairwise
from typing import Annotated

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field

from abm.policy import MOST, Values

Ends = tuple[Annotated[int, Field(ge=1, le=MOST)], ...]


def check_stretches(until: Sequence[int], values: Sized, name: str) -> None:
    """Refuse stretches that are out of order, or that do not have one value each."""
    if len(until) != len(values):
        raise ValueError(
            f"until has {len(until)} steps, but {name} has {len(values)} values. "
            "Give one value for each stretch."
        )
    for earlier, later in pairwise(until):
        if later <= earlier:
            raise ValueError(f"until has {later} after {earlier}. Give the steps in rising order.")


def per_step(until: Sequence[int], values: ArrayLike, after: float, steps: ArrayLike) -> Values:
    """Return the value that holds in each of some steps."""
    return np.append(np.asarray(values, float), after)[np.searchsorted(until, np.asarray(steps))]
