"""Read a user's rules: what names they use, and everything that their behaviour depends on.

Numba freezes globals when it compiles, and its cache watches one file only. So compiled code is
filed under a digest of the rules, the helpers that they call and the constants that they read.
"""

import dis
import hashlib
import inspect
import pickle
import random
from collections.abc import Callable, Iterator
from enum import Enum
from functools import cache, cached_property, partial
from itertools import chain, pairwise
from pathlib import Path
from types import CellType, CodeType, FunctionType, ModuleType
from typing import Any

import numba
import numpy as np

#: Numba knows the functions of these packages itself.
_LIBRARIES = {"abm", "builtins", "math", "numba", "numpy", "operator", "pydantic", "random"}
#: Methods of policies that only Python calls, so that what they read cannot cause a recompile.
_PLANNING = {"askers", "describe", "forecast", "parameters", "sampler", "table", "timing"}


def is_users(item: Any) -> bool:
    """Say whether a function, class or module comes from outside befriend and its libraries."""
    module = item.__name__ if isinstance(item, ModuleType) else item.__module__
    return (module or "").partition(".")[0] not in _LIBRARIES


@cache
def _own_source_digest() -> bytes:
    digest = hashlib.sha256()
    for path in sorted(Path(__file__).parents[1].rglob("*.py")):
        digest.update(path.read_bytes())
    return digest.digest()


@cache
def _names_in(code: CodeType) -> frozenset[str]:
    inner = [_names_in(item) for item in code.co_consts if isinstance(item, CodeType)]
    return frozenset(code.co_names).union(*inner)


@cache
def _globals_in(code: CodeType) -> frozenset[str]:
    inner = [_globals_in(item) for item in code.co_consts if isinstance(item, CodeType)]
    loads = (step for step in dis.get_instructions(code) if step.opname == "LOAD_GLOBAL")
    return frozenset(step.argval for step in loads).union(*inner)


def _unwrapped(value: Any) -> Any:
    """Look through a user's own `njit`, whose cache could be stale."""
    return value.py_func if numba.extending.is_jitted(value) and is_users(value) else value


def _members(module: ModuleType, names: frozenset[str]) -> dict[str, Any]:
    return {name: vars(module)[name] for name in sorted(names) if name in vars(module)}


def _referred_to(function: FunctionType) -> dict[str, Any]:
    names = sorted(_globals_in(function.__code__) & function.__globals__.keys())
    return {name: function.__globals__[name] for name in names}


def _reachable(value: Any, names: frozenset[str], seen: set[Any]) -> Iterator[Any]:
    """Yield a value and whatever a user's code can reach through it by these names."""
    value = _unwrapped(value)
    if isinstance(value, partial):
        value = [value.func, *value.args, value.keywords]
    if isinstance(value, dict | list) and id(value) not in seen:
        seen.add(id(value))
        for item in chain(*value.items()) if isinstance(value, dict) else value:
            yield from _reachable(item, names, seen)
    elif not (isinstance(value, FunctionType | ModuleType) and is_users(value)):
        yield value
    elif isinstance(value, ModuleType) and (value, names) not in seen:
        seen.add((value, names))
        for member in _members(value, names).values():
            yield from _reachable(member, names, seen)
    elif isinstance(value, FunctionType) and value not in seen:
        seen.add(value)
        yield value
        cells = [cell.cell_contents for cell in value.__closure__ or ()]
        for used in (*_referred_to(value).values(), *cells, value.__defaults__):
            yield from _reachable(used, _names_in(value.__code__), seen)


def _constant_bytes(constant: Any) -> bytes:
    if isinstance(constant, frozenset):  # its order differs from one process to the next
        constant = sorted(map(repr, constant))
    return _code_bytes(constant) if isinstance(constant, CodeType) else repr(constant).encode()


def _code_bytes(code: CodeType) -> bytes:
    constants = [_constant_bytes(item) for item in code.co_consts]
    shape = (code.co_argcount, code.co_varnames, code.co_freevars, code.co_exceptiontable)
    return repr((code.co_code, code.co_names, constants, shape)).encode()


def _value_bytes(value: Any) -> bytes:
    if isinstance(value, FunctionType) and is_users(value):
        return _code_bytes(value.__code__)
    if isinstance(value, np.ndarray | np.generic):
        return pickle.dumps(np.asarray(value).tolist()) + str(value.dtype).encode()
    if isinstance(value, tuple):
        fields = repr(getattr(value, "_fields", "")).encode()
        return b"(" + fields + b",".join(map(_value_bytes, value)) + b")"
    if isinstance(value, type) and issubclass(value, Enum):
        return repr(list(value)).encode()
    if isinstance(value, ModuleType | type) or (callable(value) and hasattr(value, "__name__")):
        return f"{getattr(value, '__module__', '')}.{value.__name__}".encode()
    # Numba refuses other objects, so only their type matters.
    is_plain = isinstance(value, int | float | complex | str | bytes | Enum)
    return repr(value if is_plain else type(value)).encode()


def digest_of(*values: Any) -> str:
    """Return a text that changes with any of these functions or constants, or what they reach."""
    digest, seen = hashlib.sha256(), set[Any]()
    for value in values:
        for item in _reachable(value, frozenset(), seen):
            digest.update(_value_bytes(item) + b";")
    return digest.hexdigest()


@cache
def _steps_of(code: CodeType) -> list[tuple[dis.Instruction, dis.Instruction]]:
    return list(pairwise(dis.get_instructions(code)))


def _reaches_random(function: FunctionType) -> bool:
    """Find ``np.random``, or an import of either module inside the function."""
    return any(
        (second.opname == "IMPORT_NAME" and second.argval in ("random", "numpy.random"))
        or (
            first.opname == "LOAD_GLOBAL"
            and function.__globals__.get(first.argval) is np
            and second.argval == "random"
        )
        for first, second in _steps_of(function.__code__)
    )


def _column_written(function: FunctionType) -> str | None:
    """Find ``network.column[person] = ...``: a store that starts where such a load does."""

    def start(step: dis.Instruction) -> Any:
        return step.positions and (step.positions.lineno, step.positions.col_offset)

    steps = _steps_of(function.__code__)
    stores = {start(step) for _, step in steps if step.opname == "STORE_SUBSCR"}
    for owner, step in steps:
        if (
            step.opname == "LOAD_ATTR"
            and owner.argrepr.endswith("network")
            and start(step) in stores
        ):
            return str(step.argval)
    return None


def methods_of(cls: type, *, own_only: bool = False) -> dict[str, FunctionType]:
    """Return the plain methods that befriend, and unless `own_only` the user, gave a class."""
    members = {
        name: member
        for base in reversed(cls.__mro__)
        if base.__module__.startswith("abm.") or (is_users(base) and not own_only)
        for name, member in vars(base).items()
    }
    return {
        name: member
        for name, member in members.items()
        if isinstance(member, FunctionType) and not name.startswith(("__", "model_"))
    }


class RuleCode:
    """The methods of one class, or some of them, with all that they reach."""

    def __init__(self, cls: type, starting_from: str | None = None, own_only: bool = False) -> None:
        self.cls = cls
        self.methods = methods_of(cls, own_only=own_only)
        rules = [name for name in self.methods if name[0] != "_" and name not in _PLANNING]
        self.names: frozenset[str] = frozenset([starting_from] if starting_from else rules)
        self._reached: list[Any] = []
        unread, seen = dict(self.methods), set[Any]()
        while called := sorted(self.names & unread.keys()):
            for name in called:
                found = list(_reachable(unread.pop(name), frozenset(), seen))
                self._reached += [name, *found]
                functions = (item for item in found if isinstance(item, FunctionType))
                self.names = self.names.union(*(_names_in(item.__code__) for item in functions))

    @cached_property
    def left_to_python(self) -> list[str]:
        """Name the rules that are marked so, or that a user's class replaced with unread code."""
        return [
            name
            for name, method in self.methods.items()
            if name in self.names
            and (hasattr(method, "in_python") or inspect.getattr_static(self.cls, name) != method)
        ]

    @cached_property
    def digest(self) -> str:
        """Return a text that changes whenever the behaviour could."""
        return digest_of(_own_source_digest(), *self.cls.__mro__, *self._reached)

    def column_written(self) -> str | None:
        """Name a column of the network to which the code assigns, if there is one."""
        functions = (item for item in self._reached if isinstance(item, FunctionType))
        return next(filter(None, map(_column_written, filter(is_users, functions))), None)

    def draws_unseeded(self) -> bool:
        """Say whether the code uses `random` or `numpy.random`, which the seed does not govern."""
        for item in self._reached:
            if isinstance(item, FunctionType) and _reaches_random(item):
                return True
            owner = getattr(item, "__self__", item) if inspect.isroutine(item) else item
            if owner is random or owner is np.random:
                return True
            if isinstance(owner, random.Random | np.random.RandomState | np.random.Generator):
                return True
        return False


_read_own_code = cache(RuleCode)


def read_code(cls: type, starting_from: str | None = None, own_only: bool = False) -> RuleCode:
    """Read a class. A user's is read afresh each time, since what it reaches can be rebound."""
    return (RuleCode if is_users(cls) else _read_own_code)(cls, starting_from, own_only)


def with_compiled_helpers(
    function: FunctionType, compile_helper: Callable[[FunctionType], Any]
) -> FunctionType:
    """Return a copy of a user's function in which every helper is a freshly compiled copy."""

    def replaced(value: Any, names: frozenset[str], within: tuple[Any, ...]) -> Any:
        value = _unwrapped(value)
        if not (isinstance(value, FunctionType | ModuleType) and is_users(value)):
            return value
        if value in within:  # recursion is left as it is, and so to the agents
            return value
        if isinstance(value, FunctionType):
            return compile_helper(copied(value, within))
        module = ModuleType(value.__name__)
        for name, member in _members(value, names).items():
            setattr(module, name, replaced(member, names, (*within, value)))
        return module

    def copied(original: FunctionType, within: tuple[Any, ...]) -> FunctionType:
        context = (_names_in(original.__code__), (*within, original))
        scope = {name: replaced(item, *context) for name, item in _referred_to(original).items()}
        cells = [replaced(cell.cell_contents, *context) for cell in original.__closure__ or ()]
        return FunctionType(
            original.__code__,
            scope | {"__name__": __name__},
            argdefs=original.__defaults__,
            closure=tuple(map(CellType, cells)),
        )

    return copied(function, ())
