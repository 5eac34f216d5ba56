"""A twin: the scenario that a set of fitted values stands for."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass

from abm.model import FriendshipModel
from abm.policies import Distribution, wealth
from abm.settings import Settings
from scenarios.fitting.activity import Activity
from scenarios.fitting.mechanisms import mix
from scenarios.fitting.record import Record
from scenarios.fitting.scenario_file import BLOCKED_COMMENT, to_toml

_COMMENTS = {
    "description": "",
    "steps": "Past the record's end, arrivals and activity are extrapolated.",
    "step": "",
    "blocked": BLOCKED_COMMENT,
    "arrivals": "`people` join over each stretch of steps, and `then` a step after the last.",
    "wealth": "Whatever makes some people more active or more sought after than others.",
    "schedule": "Who asks, and when. `pace` follows the record's busy and quiet stretches.",
    "target": "Whom they ask. The `temporal` part prefers those who joined lately.",
    "accept": "The data shows no declined requests.",
}


@dataclass(frozen=True)
class Twin:
    record: Record
    activity: Activity
    #: What `mix` and `Activity.schedule` take, with ``wealth_alpha`` and ``wealth_log_high``.
    values: Mapping[str, float]
    #: Wealth's distribution if it is on record, in place of the one in `values`.
    known_wealth: Distribution | None

    def settings(self, description: str | None = None) -> Settings:
        high = math.exp(self.values["wealth_log_high"])
        hidden_wealth = wealth.ContinuousPareto(alpha=self.values["wealth_alpha"], high=high)
        chosen = {
            "description": description,
            "steps": self.record.length,
            "step": self.record.step.name,
            "blocked": "unknown",
            "arrivals": self.activity.arrivals,
            "wealth": self.known_wealth or hidden_wealth,
            "schedule": self.activity.schedule(self.values),
            "target": mix(self.values),
            "accept": "always",
        }
        return Settings.of(chosen)

    def to_toml(self, name: str) -> str:
        """Return the scenario file, for a real network called `name`."""
        return to_toml(self.settings(f"A twin of {name}, fitted by befriend."), _COMMENTS)


def grow(settings: Settings, seed: int) -> Record:
    """Run a twin, and see the run as an edge list would show it."""
    return Record.of_run(FriendshipModel(**settings.parameters(), rng=seed).run())
