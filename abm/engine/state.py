"""Columns, and the objects that hold them.

Engine code is ordinary Python that Numba can also compile. It keeps to numbers, columns and other
`State` objects, and it never allocates: Python sizes every column beforehand.
"""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
from numpy.typing import DTypeLike

if TYPE_CHECKING:
    Ints = memoryview[int]
    Floats = memoryview[float]
else:
    # Python reads a memoryview several times faster than an array, and gets plain numbers.
    Ints = Floats = memoryview

NOBODY = -1

Function = TypeVar("Function", bound=Callable[..., Any])


class State:
    """An object whose attributes and methods compiled code can use."""

    def __getstate__(self) -> dict[str, Any]:
        return {
            name: np.asarray(value) if isinstance(value, memoryview) else value
            for name, value in vars(self).items()
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        for name, value in state.items():
            setattr(self, name, value.data if isinstance(value, np.ndarray) else value)


def ints(size: int = 0, dtype: DTypeLike = np.int32) -> Ints:
    """Return a column of zeros. Pages that nobody writes cost no memory."""
    return np.zeros(size, dtype).data


def floats(size: int = 0) -> Floats:
    """Return a column of zeros. Pages that nobody writes cost no memory."""
    return np.zeros(size).data.cast("B").cast("d")


def scratch(size: int) -> Ints:
    """Return a column whose cells are written before they are read, and so need no clearing."""
    return np.empty(size, np.int32).data


def widened(column: Any, size: int, used: int) -> Any:
    """Return the column if it has `size` cells, or else one that has, with the first `used`."""
    if len(column) >= size:
        return column
    old = np.asarray(column)
    new = np.zeros(size, old.dtype)
    new[:used] = old[:used]
    return new.data


def out_of_line(method: Function) -> Function:
    """Mark a rare path. Inlining those makes compiles slow and the hot loop no faster."""
    method.out_of_line = True  # type: ignore[attr-defined]
    return method


def prefetch(column: Ints | Floats, index: int) -> None:
    """In compiled code, start to load a cell that will soon be read. Any index is safe."""


def sort_by(entries: Ints, keys: Floats) -> None:
    """Put entries in order of rising key, and leave ties as they are."""
    array = as_array(entries)
    order = np.argsort(as_array(keys), kind="mergesort")
    unsorted = array.copy()
    for place in range(len(order)):
        array[place] = unsorted[order[place]]


def as_array(column: Ints | Floats) -> np.ndarray:
    """View a column as an array."""
    return np.asarray(column)
