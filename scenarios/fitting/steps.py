"""How long one step of a twin lasts."""

from __future__ import annotations

import re
from dataclasses import dataclass

import numpy as np

from abm.errors import InputError
from analysis.columns import Floats

#: A default step gives a number of steps in this range, if the record allows.
FEWEST, MOST = 10, 4000

_DAYS = {"second": 1 / 86400, "minute": 1 / 1440, "hour": 1 / 24, "day": 1, "week": 7, "year": 365}


@dataclass(frozen=True)
class Step:
    """A step lasts `length` of a History's own time, and is called `name`."""

    length: float
    name: str

    @classmethod
    def parse(cls, text: str) -> Step:
        """Read a text such as "1 day", "6h" or "week"."""
        parts = re.fullmatch(r"\s*(\d+\.?\d*|\.\d+)?\s*([a-z]+?)s?\s*", str(text).lower())
        units = [unit for unit in _DAYS if parts and unit.startswith(parts[2])]
        if not (parts and units and (count := float(parts[1] or 1)) > 0):
            raise InputError(
                f"step = '{text}' is no length of time. Give one such as '1 day' or '6 hours', "
                f"in {', '.join(f'{unit}s' for unit in _DAYS)}."
            )
        return cls(count * _DAYS[units[0]], f"{count:g} {units[0]}{'s' * (count != 1)}")

    @classmethod
    def suiting(cls, days: Floats) -> Step:
        """Choose a step for friendships made at these times: a day, unless that does not suit."""
        moments = np.unique(days)
        span, tick = np.ptp(moments), float(np.median(np.diff(moments)))
        if FEWEST <= span <= MOST and tick < 1.5:
            return cls.parse("1 day")
        if span / tick <= MOST and len(days) >= 2 * len(moments):  # the record has steps of its own
            unit = next((u for u in reversed(_DAYS) if _DAYS[u] <= tick * 1.001), "second")
            return cls.parse(f"{tick / _DAYS[unit]:.6f} {unit}")
        steps = [cls.parse(unit) for unit in _DAYS]
        if span < FEWEST:
            return next((step for step in steps[::-1] if span / step.length >= FEWEST), steps[0])
        longer = (step for step in steps if span / step.length <= MOST)
        return next(longer, cls.parse(f"{np.ceil(span / MOST):.0f} days"))
