"""Paired differences between arms, with Student's t intervals over replicates."""

import numpy as np
import pandas as pd
from scipy.special import stdtrit

LEVEL = 0.95


def mean_with_interval(samples: pd.DataFrame) -> tuple[pd.Series, pd.Series, pd.Series]:
    """Return each column's mean and its interval's ends. Missing values are left out."""
    size, mean = samples.count(), samples.mean()
    margin = stdtrit((size - 1).where(size > 1), 0.5 + LEVEL / 2) * samples.std() / np.sqrt(size)
    return mean, mean - margin, mean + margin


def compare(arm: pd.DataFrame, baseline: pd.DataFrame) -> pd.DataFrame:
    """Compare two tables with a row per replicate, and return a row per column of the first.

    A replicate counts towards a difference only where both arms have a value. `pairing_gain` is
    how many times as many replicates independent runs would need for the same precision.
    """
    baseline = baseline.reindex(index=arm.index, columns=arm.columns)
    differences = arm - baseline
    paired = differences.notna()
    mean, mean_low, mean_high = mean_with_interval(arm)
    difference, low, high = mean_with_interval(differences)
    spread = differences.var()
    return pd.DataFrame(
        {
            "baseline_mean": baseline.where(paired).mean(),
            "mean": mean,
            "difference": difference,
            "low": low,
            "high": high,
            "pairs": differences.count(),
            "pairing_gain": (arm[paired].var() + baseline[paired].var()) / spread.where(spread > 0),
            "mean_low": mean_low,
            "mean_high": mean_high,
        }
    )
