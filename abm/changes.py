"""Changing settings by dotted name, as `--set`, interventions and experiments do."""

from collections.abc import Mapping
from typing import Any

from abm.errors import InputError
from abm.policy import Declaration, Policy

OFF = "off"


def with_changes(settings: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """Return raw settings with changes such as ``{"caps.friends.limit": 50}`` made.

    Setting an absent cap adds it. "off" removes a cap when given for it or for its limit, and
    otherwise puts a setting back to its default. A new `kind` starts from that kind's defaults.
    """
    result = dict(settings)
    # Whole policies go before their parameters, and removals last, so order does not matter.
    for name in sorted(changes, key=lambda name: (_is_off(changes[name]), _depth(name))):
        path = name.split(".")
        if _is_off(changes[name]) and path[0] == "caps" and path[2:] == ["limit"]:
            path.pop()
        result = _changed(result, path, changes[name], name)
    return result


def _is_off(value: Any) -> bool:
    return value is None or (isinstance(value, str) and value.lower() == OFF)


def _depth(name: str) -> int:
    return name.removesuffix(".kind").count(".")


def _changed(node: Any, path: list[str], value: Any, name: str) -> Any:
    if not path:
        return value
    key, *rest = path
    if isinstance(node, list | tuple):
        if not key.isdecimal() or int(key) >= len(node):
            raise InputError(f"{name}: '{key}' should be a place from 0 to {len(node) - 1}.")
        changed = (
            [] if _is_off(value) and not rest else [_changed(node[int(key)], rest, value, name)]
        )
        return [*node[: int(key)], *changed, *node[int(key) + 1 :]]
    table = _as_table(node, name)
    if _is_off(value) and (not rest or key not in table):
        table.pop(key, None)
    elif key == "kind" and not _same_kind(table.get("kind"), value):
        table = {"kind": value}
    else:
        table[key] = _changed(table.get(key), rest, value, name)
    return table


def _same_kind(old: Any, new: Any) -> bool:
    names = {kind.kind() if isinstance(kind, type) else str(kind) for kind in (old, new)}  # type: ignore[attr-defined]
    return len(names) == 1


def _as_table(node: Any, name: str) -> dict[str, Any]:
    if isinstance(node, Policy):
        return {"kind": type(node), **node.parameters()}
    if isinstance(node, Declaration):
        return node.parameters()
    if isinstance(node, str | type):
        return {"kind": node}
    if node is None or isinstance(node, Mapping):
        return dict(node or {})
    raise InputError(f"{name} goes too deep: {node!r} has no settings inside it. Shorten the name.")
