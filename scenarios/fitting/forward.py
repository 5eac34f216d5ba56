"""Forward validation: what does a twin of the record's start predict for the rest?"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from scenarios.fitting.record import Record

#: The share of the friendships that the earlier twin is fitted on.
KNOWN = 0.7


@dataclass(frozen=True)
class Split:
    """A record on steps of which one closes where the known part ends."""

    whole: Record
    known: Record
    #: The share of its last step that the record covers.
    last_step: float

    @classmethod
    def of(cls, record: Record) -> Split:
        """Cut after `KNOWN` of the friendships, but never between two of the same moment."""
        times = record.times
        cut = min(times[round(KNOWN * len(record)) - 1], times[record.steps < record.length][-1])
        whole = record.closing_a_step_at(cut)
        known = whole.head(int(whole.steps.searchsorted(whole.steps_at(cut), "right")))
        steps_left = (times[-1] - cut) / record.step.length
        return cls(whole, known, min(steps_left - (whole.length - known.length - 1), 1))

    def as_far_as_the_record(self, run: Record) -> Record:
        """Cut a run's last step short where the record stops. Its turns are in random order."""
        last = np.count_nonzero(run.steps == self.whole.length)
        return run.head(len(run) - round((1 - self.last_step) * last))

    def measure(self, record: Record) -> dict[str, float]:
        """Measure what came after the known part, and the network that it left."""
        later = record.steps > self.known.length
        newcomers = record.join_steps > self.known.length
        with_newcomer = newcomers[record.askers[later]] | newcomers[record.recipients[later]]
        return {
            "new_people": newcomers.sum(),
            "new_friendships": later.sum(),
            "share_with_a_newcomer": with_newcomer.mean() if later.any() else np.nan,
        } | record.shape.measures()


@dataclass(frozen=True)
class Forward:
    split: Split
    #: Runs of the twin of the known part, carried on to the record's end.
    runs: Sequence[Record]

    def table(self) -> pd.DataFrame:
        """Return a row per measure: the real value, and the runs' median and range."""
        real = pd.Series(self.split.measure(self.split.whole))
        runs = pd.DataFrame(map(self.split.measure, self.runs))
        columns = {"real": real, "predicted": runs.median(), "low": runs.min(), "high": runs.max()}
        table = pd.DataFrame(columns).drop(["people", "friendships"]).rename_axis("measure")
        return table.assign(within_range=table["real"].between(table["low"], table["high"]))

    def distance(self) -> float:
        """Return the runs' mean twin distance from the whole record."""
        return float(np.mean([run.shape.distance(self.split.whole.shape) for run in self.runs]))
