"""Run a tree of Python objects as machine code.

Each attribute gets a cell in one block of memory. A call copies the attributes in, runs the root's
compiled `advance`, and copies the numbers back. Parameters are cells too, so changing one never
recompiles.
"""

import hashlib
import re
from functools import cache
from pathlib import Path
from types import FunctionType
from typing import Any

import numba
import numpy as np
from numba import types

from abm.engine.lowering import (
    LAYOUTS,
    WORD,
    ColumnType,
    Layout,
    ObjectType,
    object_at,
    word_code,
)
from abm.engine.methods import UsersMethod, own_method
from abm.engine.rule_code import RuleCode, is_users, read_code
from abm.engine.state import State
from abm.policy import Policy

_COLUMN_TYPES = {
    np.dtype(dtype): ColumnType(numba.from_dtype(dtype))
    for dtype in (np.int32, np.int64, np.float64)
}


class CannotCompileError(Exception):
    """A rule uses Python that Numba cannot compile. The message says which and where."""


def _attributes(owner: State | Policy, code: RuleCode) -> dict[str, Any]:
    if isinstance(owner, State):
        return vars(owner)
    # A policy is frozen, so its properties and class constants are parameters like any other.
    names = (code.names | owner.interface) - code.methods.keys()
    offered = (name for name in sorted(names) if not hasattr(Policy, name))
    return {name: getattr(owner, name) for name in offered if hasattr(owner, name)}


@cache
def _type_name(class_name: str, *code_and_shape: Any) -> str:
    return f"{class_name}_{hashlib.sha256(repr(code_and_shape).encode()).hexdigest()[:24]}"


_object_type = cache(ObjectType)


def _enter(address: int) -> int:
    return root_at(address).advance()  # type: ignore[name-defined, no-any-return]  # noqa: F821


@cache
def _entry_point(root: ObjectType) -> Any:
    function = FunctionType(_enter.__code__, {"root_at": object_at(root), "__name__": __name__})
    # The name picks the cache file. With one each, processes that compile at once cannot mix them.
    function.__qualname__ = root.name
    try:
        return numba.njit(types.int64(types.int64), cache=True)(function)
    except (OSError, MemoryError):
        raise
    except Exception as error:  # Numba meets Python that it does not know in many ways
        raise CannotCompileError(_first_obstacle(f"{error}\n{type(error).__name__}")) from error


def _first_obstacle(report: str) -> str:
    """Cut Numba's long report down to its first complaint and where that arose."""
    lines = [line.strip() for line in re.sub(r"\x1b\[\d+m", "", report).splitlines()]
    wrappers = ("Failed in", "- Resolution failure")
    complaint = next(line for line in lines if line and not line.startswith(wrappers))
    places = re.findall(r'File "([^"]+)", line (\d+)', report)
    where = f"{Path(places[0][0]).name}, line {places[0][1]}: " if places else ""
    return where + re.sub(r"_[0-9a-f]{24}", "", complaint).rstrip(".:")


class Compiled:
    """A tree of objects with its compiled `advance`. Make a new one when a column is replaced."""

    def __init__(self, root: State) -> None:
        self._first_values: list[int] = []
        self._columns: list[np.ndarray] = []  # keeps alive what the cells point to
        self._variables: list[tuple[dict[str, Any], str, int, type]] = []
        self._advance = _entry_point(self._lay_out(root))
        cells = np.array(self._first_values, np.int64)
        self._address = cells.ctypes.data
        self._views: dict[type, Any] = {int: cells.data, bool: cells.data}
        self._views[float] = cells.view(np.float64).data

    def advance(self) -> int:
        views = self._views
        for attributes, name, cell, kind in self._variables:
            views[kind][cell] = attributes[name]
        try:
            return int(self._advance(self._address))
        finally:
            for attributes, name, cell, kind in self._variables:
                attributes[name] = kind(views[kind][cell])

    def _lay_out(self, owner: State | Policy) -> ObjectType:
        cls: type = type(owner)
        code = read_code(cls)
        start = len(self._first_values)
        fields = {}
        for name, value in _attributes(owner, code).items():
            cell = len(self._first_values)
            if (kind := self._place(value)) is not None:
                fields[name] = (cell - start, kind)
                if isinstance(owner, State) and isinstance(value, int | float):
                    self._variables.append((vars(owner), name, cell, type(value)))
        # Switches that a class fixes are compiled in, which removes the branches not taken.
        switches = {
            name: value
            for name in getattr(owner, "interface", ())
            if name in fields and isinstance(value := getattr(cls, name, None), bool)
        }
        name = _type_name(cls.__name__, code.digest, (*fields.items(),), (*switches.items(),))
        if name not in LAYOUTS or is_users(cls):
            # Renewed for a user's class: its namesake's constants may have changed since.
            methods = {
                key: UsersMethod(method, name) if is_users(method) else own_method(method)
                for key, method in code.methods.items()
            }
            LAYOUTS[name] = Layout(fields, switches, methods)
        return _object_type(name)

    def _place(self, value: Any) -> Any:
        """Give a value its cells and return its type, or None if compiled code cannot hold it."""
        if isinstance(value, np.generic):
            value = value.item()
        if isinstance(value, State | Policy):
            return self._lay_out(value)
        if value is None:
            return types.none
        if isinstance(value, str):
            self._first_values.append(word_code(value))
            return WORD
        if isinstance(value, float):
            self._first_values.append(int(np.float64(value).view(np.int64)))
            return types.float64
        if isinstance(value, int) and abs(value) < 2**63:
            self._first_values.append(value)
            return types.boolean if isinstance(value, bool) else types.int64
        if isinstance(value, tuple | list) and all(isinstance(item, int | float) for item in value):
            value = np.array(value)
        if isinstance(value, memoryview | np.ndarray):
            column = np.asarray(value)
            if column.ndim == 1 and column.flags.c_contiguous and column.dtype in _COLUMN_TYPES:
                self._columns.append(column)
                self._first_values += [column.ctypes.data, len(column)]
                return _COLUMN_TYPES[column.dtype]
        return None
