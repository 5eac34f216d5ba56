"""The degrees that bidirectional preferential attachment (BPA) leads to, worked out exactly."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.optimize import minimize
from scipy.special import gammaln, pdtr, xlogy
from scipy.stats import binom

from abm.errors import InputError
from abm.history import History
from analysis.columns import Floats, degrees, floats, tally

# Wealths within this ratio of each other are pooled, so that no table is as long as their range.
POOLING = 1.01
MOST_FRIENDS = 50_000_000


def bpa_degree_law(
    *, people: int, alpha: float, low: int, high: int, draws: int, repeats: bool = False
) -> pd.Series:
    """Return P(k), from k = 0, for the model that `abm.bidirectional_pa` makes of these settings.

    By default a pair drawn again, or a person drawn with themselves, adds nothing, as in a run.
    ``repeats=True`` counts them, which is the paper's formula.
    """
    if not (people >= 1 and draws >= 0 and 1 <= low <= high < math.inf and math.isfinite(alpha)):
        raise InputError(
            f"people={people}, alpha={alpha}, low={low}, high={high}, draws={draws} describe no "
            "model. Use people >= 1, a finite alpha, 1 <= low <= high and draws >= 0."
        )
    wealths, shares = _pareto_classes(alpha, low, high, POOLING)
    return _degree_law(wealths, shares, people, draws, repeats)


def predict_degrees(history: History, *, draws: int | None = None) -> pd.Series:
    """Return the P(k) that BPA predicts from a run's own wealths, by default at a draw a request.

    This is closer to the run than `bpa_degree_law`, as a few rich people sway the total wealth.
    """
    wealth = floats(history.people, "wealth") if "wealth" in history.people else np.zeros(0)
    if not wealth.sum() > 0:
        raise InputError("Predicting degrees needs everyone's wealth. Without it, use fit_bpa.")
    if draws is None:
        draws = int(history.outcomes.sum()) or len(history.friendships)
    if draws < 0:
        raise InputError(f"draws={draws} is negative. Give zero or more.")
    pools = np.log(wealth.clip(wealth.max() * 1e-12)) // math.log(POOLING)
    classes = pd.Series(wealth).groupby(pools).agg(["mean", "size"])
    shares = floats(classes, "size") / len(wealth)
    return _degree_law(floats(classes, "mean"), shares, len(wealth), draws, repeats=False)


def law_distance(values: History | ArrayLike, law: pd.Series) -> float:
    """Return the Kolmogorov-Smirnov distance between degrees and a P(k), the friendless counted."""
    sample = pd.Series(degrees(values) if isinstance(values, History) else values)
    gaps = sample.value_counts(normalize=True).sub(law, fill_value=0).sort_index().cumsum()
    return float(gaps.abs().max()) if len(sample) else math.nan


@dataclass(frozen=True)
class BpaFit:
    """BPA's law fitted to the degrees of those with friends. NaN if there was nothing to fit.

    `people` counts the friendless whom the law expects beside them, so the five settings can be
    given to `abm.bidirectional_pa` as they are.
    """

    people: float
    alpha: float
    low: float
    high: float
    draws: float
    #: Expected friends for each unit of wealth.
    rate: float
    ks: float

    def at_most(self, degrees: Floats) -> Floats:
        """Return the share, of those with friends, who have at most each number of them."""
        return _at_most(degrees, self.alpha, self.low, self.high, self.rate)


def fit_bpa(values: History | ArrayLike) -> BpaFit:
    """Find the BPA settings whose law is closest to given degrees, by Kolmogorov-Smirnov distance.

    The friendless are left out, as real data cannot show them, and the network is taken to be
    sparse. The distance hardly feels the richest, so `high` is set to give the largest degree.
    """
    observed, counts = tally(values)
    if len(observed) < 2:
        return BpaFit(*[math.nan] * 7)
    # The largest gap lies at a value or just below one.
    points = np.union1d(observed, observed[observed > 1] - 1)
    shares = np.append(0, counts.cumsum() / counts.sum())[observed.searchsorted(points, "right")]
    sparse = np.unique(np.geomspace(1, len(points), 40).astype(int)) - 1

    def settings(guess: Floats, low: int) -> tuple[float, int, int, float]:
        rate = math.exp(guess[1]) / low
        return float(guess[0]), low, max(low, round(observed[-1] / rate)), rate

    def distance(guess: Floats, low: int) -> float:
        return float(np.abs(_at_most(points[sparse], *settings(guess, low)) - shares[sparse]).max())

    typical = math.log(points[shares.searchsorted(0.5)])
    bounds = [(0, 20), (-7, math.log(observed[-1]))]
    simplex = np.array([[2, typical - 1], [2.5, typical - 1], [2, typical - 0.2]])
    options = {"initial_simplex": simplex, "xatol": 1e-3, "fatol": 1e-5}
    fits = {
        low: minimize(distance, simplex[0], (low,), "Nelder-Mead", bounds=bounds, options=options)
        for low in (1, 2, 5, 20)
    }
    low = min(fits, key=lambda low: fits[low].fun)
    alpha, low, high, rate = settings(fits[low].x, low)

    wealths, weights = _pareto_classes(alpha, low, high, POOLING)
    people = round(counts.sum() / (weights @ -np.expm1(-rate * wealths)))
    draws = round(people * rate * (weights @ wealths) / 2)
    ks = np.abs(_at_most(points, alpha, low, high, rate) - shares).max()
    return BpaFit(people, alpha, low, high, draws, rate, float(ks))


def _at_most(degrees: Floats, alpha: float, low: float, high: float, rate: float) -> Floats:
    wealths, shares = _pareto_classes(alpha, low, high, POOLING**3)
    friendless = shares @ np.exp(-rate * wealths)
    cumulative = pdtr(degrees[:, None], rate * wealths) @ shares
    return np.asarray((cumulative - friendless) / (1 - friendless))


def _pareto_classes(alpha: float, low: float, high: float, pooling: float) -> tuple[Floats, Floats]:
    """Return the wealths from `low` to `high`, with the large ones pooled, and their shares."""
    count = math.ceil(math.log((high + 1) / low) / math.log(pooling)) + 1
    edges = np.unique(np.geomspace(low, high + 1, count).round())
    middles = (edges[:-1] + edges[1:] - 1) / 2
    logs = np.log(np.diff(edges)) - alpha * np.log(middles)
    weights = np.exp(logs - logs.max())
    return middles, weights / weights.sum()


def _degree_law(
    wealths: Floats, shares: Floats, people: int, draws: int, repeats: bool
) -> pd.Series:
    chances = wealths / (people * (shares @ wealths))
    if repeats:
        trials, means = 2 * draws, 2 * draws * chances.clip(None, 1)
    else:
        with np.errstate(divide="ignore", invalid="ignore"):
            never = draws * np.log1p(-(2 * np.outer(chances, chances)).clip(None, 1))
        means = (people - 1) * (-np.expm1(np.nan_to_num(never)) @ shares)
    if means.max() > MOST_FRIENDS:
        raise InputError(
            f"With draws={draws:,} the richest would have {means.max():,.0f} friends, too many to "
            "tabulate. Lower draws."
        )
    reaches = 10 * np.sqrt(means) + 10
    law = np.zeros(int((means + reaches).max()) + 1)
    for share, mean, reach in zip(shares, means, reaches, strict=True):
        near = np.arange(max(0, int(mean - reach)), int(mean + reach) + 1)
        if repeats:
            law[near] += share * binom.pmf(near, trials, mean / max(trials, 1))
        else:
            law[near] += share * np.exp(xlogy(near, mean) - mean - gammaln(near + 1))
    return pd.Series(law, name="share").rename_axis("friends")
