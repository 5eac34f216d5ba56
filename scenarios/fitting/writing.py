"""A fitted scenario as a short TOML file with comments, which TOML libraries do not write."""

from __future__ import annotations

import json
import textwrap
from collections.abc import Mapping
from typing import Any

from abm.settings import Settings
from scenarios.fitting.activity import rounded

WIDTH = 100


def to_toml(settings: Settings, comments: Mapping[str, str]) -> str:
    """Write the slots that `comments` names, in its order, each under its comment if it has one."""
    described, lines = settings.describe(), []
    for slot, comment in comments.items():
        value = described[slot]
        heading = textwrap.wrap(comment, WIDTH, initial_indent="# ", subsequent_indent="# ")
        if isinstance(value, Mapping):
            entries = [_entry(key, item) for key, item in value.items() if item != []]
            lines += ["", *heading, f"[{slot}]", *entries]
        else:
            lines += [*heading, _entry(slot, value)]
    return "\n".join(lines) + "\n"


def _entry(key: str, value: Any) -> str:
    line = f"{key} = {_inline(value)}"
    if not isinstance(value, list) or len(line) <= WIDTH:
        return line
    if isinstance(value[0], Mapping):
        rows = [f"{_inline(item)}," for item in value]
    else:
        rows = textwrap.wrap(_inline(value)[1:-1], WIDTH - 4)
    return "\n    ".join([f"{key} = [", *rows]) + "\n]"


def _inline(value: Any) -> str:
    if isinstance(value, Mapping):
        return "{ " + ", ".join(f"{key} = {_inline(item)}" for key, item in value.items()) + " }"
    if isinstance(value, list):
        return "[" + ", ".join(map(_inline, value)) + "]"
    if isinstance(value, float):
        return repr(rounded(value)).removesuffix(".0")
    return json.dumps(value, ensure_ascii=False)
