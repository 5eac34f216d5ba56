"""Whom did people ask? The mix of targets that makes the friendships most likely."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache

import numpy as np
import pandas as pd
from scipy.optimize import Bounds, minimize
from scipy.stats import norm

from abm.engine.replay import chances
from abm.policies import decay, target
from analysis.columns import Flags, Floats
from scenarios.fitting.record import Record

MECHANISMS = ("uniform", "degree", "join_time", "friend_of_friend", "wealth")

#: The parameters that shape a mechanism: whose each is, where its search starts, and its range.
#: Degree with an exponent near 0 would be the uniform mechanism again.
SHAPES = {
    "degree_exponent": ("degree", 1.0, 0.2, 3.0),
    "join_time_exponent": ("join_time", 1.5, 0.0, 10.0),
    "join_time_log_scale": ("join_time", 0.5, -3.0, 8.0),
    "wealth_exponent": ("wealth", 1.0, 0.2, 3.0),
}

_NUDGE = 1e-4
_LEAST_SHARE = 1e-7  # so that no friendship is ever impossible


def age_decay(values: Mapping[str, float], of: str = "join_time") -> decay.Power:
    """Return the decay that has the values ``{of}_exponent`` and ``{of}_log_scale``."""
    return decay.Power(exponent=values[f"{of}_exponent"], scale=math.exp(values[f"{of}_log_scale"]))


def mix(values: Mapping[str, float]) -> target.Mix:
    """Return the target for a share of each of `MECHANISMS` and a value of each of `SHAPES`."""
    targets = (
        target.Uniform(),
        target.Degree(exponent=values["degree_exponent"]),
        target.Temporal(f=age_decay(values)),
        target.FriendOfFriend(),
        target.Wealth(exponent=values["wealth_exponent"]),
    )
    parts = zip(MECHANISMS, targets, strict=True)
    return target.Mix(parts=tuple(target.Part(weight=values[n], target=t) for n, t in parts))


@dataclass(frozen=True)
class Mechanisms:
    """The likelihood's estimates."""

    #: Each mechanism's share and each shape, as `mix` takes them.
    values: dict[str, float]
    #: A row per mechanism, the largest share first: ``share``, its 95% interval from ``low`` to
    #: ``high``, and ``evidence``, the log-likelihood that is lost without it. NaN if hidden.
    ranking: pd.DataFrame
    #: A row per shape of a mechanism that is present: ``estimate``, ``low`` and ``high``.
    shapes: pd.DataFrame
    #: How many friendships the likelihood read.
    friendships: int


class Likelihood:
    """A friendship's is ``sum(share * chance of recipient) / sum(share * chance of a stranger)``.

    Arrays of chances are indexed by recipient or stranger, by mechanism, and by friendship.
    """

    def __init__(self, record: Record) -> None:
        self.script = record.script
        self.count = int(self.script.scored.sum())
        self._replayed = cache(self._replay)

    def _replay(self, mechanism: str, shapes: tuple[tuple[str, float], ...]) -> Floats:
        # As a mix with one part in use, every mechanism runs in the same compiled code.
        values = {name: start for name, (_, start, _, _) in SHAPES.items()} | dict(shapes)
        return chances(self.script, mix(values | {n: float(n == mechanism) for n in MECHANISMS}))

    def chances(self, shapes: Floats, used: Flags) -> Floats:
        parts = np.zeros((2, len(MECHANISMS), self.count))
        for place in np.flatnonzero(used):
            named = zip(SHAPES, shapes.tolist(), strict=True)
            own = tuple(item for item in named if SHAPES[item[0]][0] == MECHANISMS[place])
            parts[:, place] = self._replayed(MECHANISMS[place], own)
        return parts

    def shape_slopes(self, shapes: Floats, shares: Floats, used: Flags) -> Floats:
        """Return the slope of each friendship's log-likelihood in each shape."""
        here = _logs(shares, self.chances(shapes, used))
        nudged = shapes + _NUDGE * np.diag(np.where(shapes < 9, 1, -1))  # never out of range
        rises = [_logs(shares, self.chances(there, used)) - here for there in nudged]
        return np.asarray(np.array(rises) / np.diag(nudged - shapes)[:, None])

    def best_shapes(self, used: Flags) -> Floats:
        starts, lows, highs = np.array([shape[1:] for shape in SHAPES.values()]).T
        spans = highs - lows  # measured in these, the shapes matter about equally

        def cost(places: Floats) -> tuple[float, Floats]:
            shapes = (places * spans).clip(lows, highs)
            shares, value = _best_shares(self.chances(shapes, used), used)
            return -value, -spans * self.shape_slopes(shapes, shares, used).mean(axis=1)

        bounds, options = Bounds(lows / spans, highs / spans), {"maxfun": 25, "ftol": 2e-7}
        found = minimize(cost, starts / spans, jac=True, bounds=bounds, options=options)
        return np.asarray((found.x * spans).clip(lows, highs))


def _logs(shares: Floats, parts: Floats) -> Floats:
    recipient, stranger = shares @ parts
    return np.asarray(np.log(recipient / stranger))


def _share_slopes(shares: Floats, parts: Floats) -> Floats:
    recipient, stranger = parts / (shares @ parts)[:, None]
    return np.asarray(recipient - stranger)


def _best_shares(parts: Floats, used: Flags) -> tuple[Floats, float]:
    """Return the best shares for the mechanisms in use, and the mean log-likelihood there."""

    # Slopes in the roots of the shares stay finite where a share goes to zero.
    def shares_of(roots: Floats) -> Floats:
        shares = np.full(len(used), _LEAST_SHARE)
        shares[used] += roots**2 / (roots @ roots)
        return shares

    def cost(roots: Floats) -> tuple[float, Floats]:
        shares = shares_of(roots)
        mixed = shares @ parts
        recipient, stranger = (part @ (1 / total) for part, total in zip(parts, mixed, strict=True))
        slopes = (recipient - stranger)[used] / parts.shape[2]
        slopes = 2 * roots * (slopes - slopes @ shares[used]) / (roots @ roots)
        return -np.log(mixed[0] / mixed[1]).mean(), -slopes

    start = np.full(used.sum(), 0.5)
    found = minimize(cost, start, jac=True, method="L-BFGS-B", options={"ftol": 1e-10})
    return shares_of(found.x), -float(found.fun)


def estimate_mechanisms(record: Record) -> Mechanisms:
    """Maximise the likelihood, and leave out any mechanism that does not earn its parameters."""
    likelihood = Likelihood(record)
    visible = np.array([name != "wealth" or record.wealth is not None for name in MECHANISMS])
    shapes = likelihood.best_shapes(visible)
    parts = likelihood.chances(shapes, visible)
    owners = np.array([MECHANISMS.index(shape[0]) for shape in SHAPES.values()])
    prices = (1 + np.bincount(owners)) * math.log(likelihood.count) / 2  # Schwarz's criterion

    used, evidence = visible.copy(), np.full(len(MECHANISMS), np.nan)
    for (name, (mechanism, _, least, _)), value in zip(SHAPES.items(), shapes, strict=True):
        # At its least exponent a mechanism has lost the preference that defines it, and would
        # only take a share from the others.
        if name.endswith("exponent") and value < least + _NUDGE:
            used[MECHANISMS.index(mechanism)] = False
    while True:
        shares, best = _best_shares(parts, used)
        if used.sum() == 1:
            break
        for place in np.flatnonzero(used):
            without = _best_shares(parts, used & (np.arange(len(used)) != place))[1]
            evidence[place] = max(likelihood.count * (best - without), 0)
        weakest = np.where(used, evidence - prices, np.inf).argmin()
        if evidence[weakest] > prices[weakest]:
            break
        used[weakest] = False

    free = np.append(visible, used[owners])
    shape_slopes = likelihood.shape_slopes(shapes, shares, visible)
    slopes = np.vstack([_share_slopes(shares, parts), shape_slopes])
    script = likelihood.script
    margins = np.full(len(free), np.nan)
    margins[free] = _margins(slopes[free], visible.sum(), script.askers[script.scored])
    shares = np.where(used, shares, 0) / shares[used].sum()
    shapes = np.where(used[owners], shapes, [shape[1] for shape in SHAPES.values()])
    estimates = pd.Series(np.append(shares, shapes), [*MECHANISMS, *SHAPES])
    table = pd.DataFrame({"estimate": estimates})
    table = table.assign(low=estimates - margins, high=estimates + margins)
    ranking = table[: len(MECHANISMS)].clip(0, 1).assign(evidence=evidence)
    ranking = ranking.rename(columns={"estimate": "share"}).rename_axis("mechanism")
    ranking.loc[~visible, "share"] = np.nan
    return Mechanisms(
        estimates.to_dict(),
        ranking.sort_values("share", ascending=False, kind="stable"),
        table[len(MECHANISMS) :].dropna().rename_axis("parameter"),
        likelihood.count,
    )


def _margins(slopes: Floats, shares: int, askers: np.ndarray) -> Floats:
    """Return half of each 95% interval. The first rows of `slopes` are those of the shares.

    Errors are clustered by asker, since one person's choices are more alike than the model thinks.
    """
    slopes = slopes - slopes.mean(axis=1, keepdims=True)
    # The shares add up to 1, so they can move only in directions that keep their sum.
    is_share = np.arange(len(slopes)) < shares
    slopes = (np.eye(len(slopes)) - np.outer(is_share, is_share) / shares) @ slopes
    influences = np.linalg.pinv(slopes @ slopes.T, 1e-12, hermitian=True) @ slopes
    by_asker = np.array([np.bincount(askers, row) for row in influences])
    return np.asarray(norm.ppf(0.975) * np.sqrt((by_asker**2).sum(axis=1)))
