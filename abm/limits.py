"""Read from a History how many friends each person was allowed."""

import numpy as np

from abm.changes import with_changes
from abm.history import History
from abm.policies.caps import Friends


def friend_limits(history: History) -> np.ndarray:
    """Return each person's limit under the built-in friend caps at the end, or infinity."""
    scenario = history.scenario
    for change in sorted(scenario.get("interventions", ()), key=lambda item: item["step"]):
        if change["step"] <= history.end:
            scenario = with_changes(scenario, change["set"])
    limits = np.full(len(history.people), np.inf)
    caps = scenario.get("caps")
    for name, cap in caps.items() if isinstance(caps, dict) else ():
        parameters = {"kind": cap} if isinstance(cap, str) else dict(cap)
        if parameters.pop("kind", name) == Friends.kind():
            wealth = history.people["wealth"].to_numpy()
            limits = np.minimum(limits, Friends(**parameters).limits(wealth))
    return limits
