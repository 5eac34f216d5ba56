"""A fitted scenario as a short TOML file with comments."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import tomlkit

from abm.settings import Settings

BLOCKED_COMMENT = "The data cannot say whether a blocked request is lost or sent elsewhere."

_NUMBERS_A_LINE = 14


def rounded(value: float) -> float:
    """Keep three digits, which is all that a twin can tell."""
    return float(f"{value:.3g}")


def to_toml(settings: Settings, comments: Mapping[str, str]) -> str:
    """Write the slots that `comments` names, in its order, each with its comment if it has one."""
    described, document = settings.describe(), tomlkit.document()
    for slot, comment in comments.items():
        value = described[slot]
        lines = tomlkit.table() if isinstance(value, Mapping) else document
        if comment:
            lines.add(tomlkit.comment(comment))
        if isinstance(value, Mapping):
            lines.update({key: _compact(item) for key, item in value.items() if item != []})
            value = lines
        document.add(slot, value)
    return document.as_string()


def _compact(value: Any) -> Any:
    """Round the numbers, put a table on one line, and break a list into short lines."""
    if isinstance(value, Mapping):
        table = tomlkit.inline_table()
        table.update({key: _compact(item) for key, item in value.items()})
        return table
    if isinstance(value, list):
        array, each = tomlkit.array(), 1 if isinstance(value[0], Mapping) else _NUMBERS_A_LINE
        if len(value) <= each:
            return list(map(_compact, value))
        for start in range(0, len(value), each):
            array.add_line(*map(_compact, value[start : start + each]))
        array.add_line(indent="")
        return array
    if isinstance(value, float):
        return int(short) if (short := rounded(value)).is_integer() else short
    return value
