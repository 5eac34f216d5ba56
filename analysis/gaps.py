"""Whether friends joined at about the same time, after section 5.2 of the TPA paper."""

from __future__ import annotations

import math
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from abm.errors import InputError
from abm.history import History
from analysis.clock import Clock
from analysis.columns import Floats, exists, floats, moment, pairs


@dataclass(frozen=True, eq=False)
class JoinGaps:
    """The gaps between friends' join times. NaN with no friendships, or no gaps to be had."""

    mean: float = math.nan
    #: The mean gap of two people picked at random.
    chance_mean: float = math.nan
    #: The maximum-likelihood fit: density falls as ``exp(-rate * gap)``.
    rate: float = math.nan
    #: By the gap at which a bin starts: its ``width`` and ``friendships``; the ``density`` of
    #: gaps among friends, by ``chance`` and as ``fitted``; and the ``ratio`` of the first two.
    table: pd.DataFrame = field(default_factory=pd.DataFrame, repr=False)


def join_gaps(history: History, at: float | None = None, *, bins: int = 40) -> JoinGaps:
    """Measure how far apart friends joined, against all pairs of the people present.

    Short gaps are common even by chance, so read ``table["ratio"]``. Even that can fall with
    no preference at work, as people who joined far apart have had less time together.
    """
    if bins < 1:
        raise InputError(f"bins={bins} leaves nowhere to count. Ask for at least 1.")
    requesters, recipients = pairs(history)
    join_times = floats(history.people, "join_time")
    alive = exists(history.friendships, "time", "end_time", moment(at))
    gaps = np.abs(join_times[requesters[alive]] - join_times[recipients[alive]])
    present = np.sort(join_times[exists(history.people, "join_time", "leave_time", moment(at))])
    if not len(gaps) or not len(present) or not present[-1] > present[0]:
        return JoinGaps()

    widest, mean = present[-1] - present[0], float(gaps.mean())
    if Clock.of(history).stepwise:
        width = math.ceil((widest + 1) / bins)
        edges = np.append(np.arange(0, widest + 1, width), widest + 1)
        rate = math.log1p(1 / mean) if mean else math.inf  # the geometric law's estimate
    else:
        edges = np.linspace(0, widest, bins + 1)
        rate = 1 / mean if mean else math.inf
    limits = np.append(edges[:-1], np.inf)
    friendships, widths = np.histogram(gaps, limits)[0], np.diff(edges)
    all_pairs = math.comb(len(present), 2)
    table = pd.DataFrame(
        {
            "width": widths,
            "friendships": friendships,
            "density": friendships / len(gaps) / widths,
            "chance": np.diff(_pairs_closer_than(present, limits)) / all_pairs / widths,
            "fitted": -np.diff(np.exp(-rate * edges[1:]), prepend=1) / widths,
        },
        pd.Index(edges[:-1], name="gap"),
    )
    # A time counts plus once for everyone before it, and minus once for everyone after.
    balance = 2 * np.arange(len(present)) - (len(present) - 1)
    chance_mean = float(balance @ (present - present[0])) / all_pairs
    return JoinGaps(mean, chance_mean, rate, table.assign(ratio=table["density"] / table["chance"]))


def _pairs_closer_than(times: Floats, limits: Floats) -> Floats:
    """Count the pairs of sorted times that are less than each limit apart; the first limit is 0."""
    distinct, counts = np.unique(times, return_counts=True)
    before = np.append(0, counts.cumsum())
    # Each person pairs with all who come before the limit, less themselves and those before them.
    earlier = len(times) * (len(times) + 1) // 2
    later = [counts @ before[distinct.searchsorted(distinct + limit)] for limit in limits[1:]]
    return np.append(0.0, np.array(later) - earlier)
