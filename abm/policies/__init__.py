"""The built-in policies, a module per slot, and the classes from which to derive your own."""

from abm.policies import (
    accept,
    answer,
    arrivals,
    caps,
    decay,
    departures,
    initial,
    schedule,
    target,
    traits,
    wealth,
)
from abm.policies.accept import Accept
from abm.policies.answer import Answer
from abm.policies.arrivals import Arrivals
from abm.policies.caps import Cap
from abm.policies.departures import Departures
from abm.policies.groups import Group
from abm.policies.schedule import Schedule
from abm.policies.target import Target, Weighted
from abm.policies.wealth import Distribution
from abm.policy import Chance, Count, Policy, Positive, Rate

#: Each slot's base class. Traits take the same distributions as wealth.
SLOTS: dict[str, type[Policy]] = {
    "initial": initial.Initial,
    "arrivals": Arrivals,
    "wealth": Distribution,
    "schedule": Schedule,
    "target": Target,
    "caps": Cap,
    "accept": Accept,
    "answer": Answer,
    "departures": Departures,
    "decay": decay.Decay,
}

__all__ = [
    "SLOTS",
    "Accept",
    "Answer",
    "Arrivals",
    "Cap",
    "Chance",
    "Count",
    "Departures",
    "Distribution",
    "Group",
    "Positive",
    "Rate",
    "Schedule",
    "Target",
    "Weighted",
    "accept",
    "answer",
    "arrivals",
    "caps",
    "decay",
    "departures",
    "initial",
    "schedule",
    "target",
    "traits",
    "wealth",
]
