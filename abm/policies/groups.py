"""Which kinds of people exist?"""

from pydantic import Field

from abm.policies.wealth import Distribution
from abm.policy import Chance, Declaration


class Group(Declaration):
    """A named kind of people. Each newcomer's group is drawn by the shares, which add up to 1."""

    share: Chance = Field(description="The chance that a newcomer belongs to it.")
    wealth: Distribution | None = Field(None, description="In place of the scenario's wealth.")
    activity: float = Field(
        1, ge=0, le=1000, description="The mean number of turns taken for each one scheduled."
    )
