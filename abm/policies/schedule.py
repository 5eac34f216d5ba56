"""Who asks, in what order, and how often?"""

import math
from abc import abstractmethod
from functools import cached_property
from typing import ClassVar, Literal

import numpy as np
from pydantic import Field

from abm.engine.luck import Luck
from abm.engine.network import Network
from abm.engine.queue import Queue
from abm.engine.samplers import Anyone, ByWeight, Sampler
from abm.policies.decay import Decay, Power
from abm.policy import Policy, Rate


class Schedule(Policy):
    """Subclass this and write `line_up`. A turn is one request, whatever comes of it."""

    interface = frozenset({"persists", "friends_wanted", "refusals_borne", "most_requests"})

    #: Whether a turn goes on, among strangers only, until `friends_wanted` have been made.
    persists: ClassVar[bool] = False

    @abstractmethod
    def line_up(self, network: Network, queue: Queue, luck: Luck) -> None:
        """Put this step's askers in line, with ``queue.add(network, person)``."""

    def askers(self, network: Network) -> Sampler:
        """Return the law by which ``queue.draw`` picks people."""
        return Anyone(network)

    def forecast(self, arrivals: np.ndarray, population: np.ndarray) -> np.ndarray:
        """Return about how many turns each step will have, so that memory can be planned."""
        return population

    @cached_property
    def friends_wanted(self) -> int:
        return 1

    @cached_property
    def refusals_borne(self) -> int:
        return 100  # only ever by caps, when blocked requests are redirected

    @cached_property
    def most_requests(self) -> int:
        return self.friends_wanted * self.refusals_borne + self.friends_wanted


class Newcomers(Schedule):
    """Each newcomer in turn asks until they have made `friends` new friends.

    They never ask themselves, a friend, or anyone who has refused in this turn. Each friendship
    that cannot be made counts as one request, with the reason as its outcome. A request that is
    left in an inbox counts as made.
    """

    friends: int = Field(3, ge=1, le=10_000, description="New friends that each one seeks.")
    patience: int = Field(
        1000, ge=1, le=100_000, description="Refusals in a row after which they give up."
    )

    persists: ClassVar[bool] = True

    def line_up(self, network: Network, queue: Queue, luck: Luck) -> None:
        for person in network.newcomers():
            queue.add(network, person)

    def forecast(self, arrivals: np.ndarray, population: np.ndarray) -> np.ndarray:
        return arrivals

    @cached_property
    def friends_wanted(self) -> int:
        return self.friends

    @cached_property
    def refusals_borne(self) -> int:
        return self.patience


class Sample(Schedule):
    """A fixed number of askers a step, drawn with replacement, make one request each."""

    per_step: Rate = Field(100, description="Askers a step. Fractions carry over.")
    by: Literal["uniform", "wealth"] = Field("uniform", description="How askers are drawn.")

    def line_up(self, network: Network, queue: Queue, luck: Luck) -> None:
        so_far = math.floor(self.per_step * (network.now - 1) + 0.5)
        queue.draw(network, math.floor(self.per_step * network.now + 0.5) - so_far, luck)

    def weight(self, network: Network, person: int) -> float:
        return network.wealth[person] if self.by == "wealth" else 1.0

    def askers(self, network: Network) -> Sampler:
        return ByWeight(network, self)

    def forecast(self, arrivals: np.ndarray, population: np.ndarray) -> np.ndarray:
        return np.where(population > 0, self.per_step, 0)


class Everyone(Schedule):
    """Everyone present makes one request in every step."""

    order: Literal["random", "joining", "wealth"] = Field(
        "random", description="Who goes first: anyone, the earliest to join, or the richest."
    )

    def line_up(self, network: Network, queue: Queue, luck: Luck) -> None:
        for person in network.everyone():
            queue.add(network, person)
        if self.order != "joining":
            queue.shuffle(luck)  # also breaks ties of wealth fairly
        if self.order == "wealth":
            queue.sort_descending(network.wealth)


class Fading(Schedule):
    """People make a Poisson number of requests a step, fewer the longer ago they joined.

    The mean is ``rate * fade(age)``, and the requests of a step come in random order.
    """

    rate: float = Field(2, ge=0, le=10_000, description="Mean requests a step while fade is 1.")
    fade: Decay = Field(Power(), description="How activity falls with age.")

    def line_up(self, network: Network, queue: Queue, luck: Luck) -> None:
        cohort, mean = -1, 0.0
        for person in network.everyone():
            if network.join_time[person] != cohort:
                cohort = network.join_time[person]
                mean = self.rate * self.fade.at(network.age(person))
            queue.add_poisson(network, person, mean)
        queue.shuffle(luck)

    def forecast(self, arrivals: np.ndarray, population: np.ndarray) -> np.ndarray:
        lifetime = self.fade.table(len(arrivals))
        earlier = population[0] - arrivals[0]
        by_joiners = np.maximum.accumulate(arrivals) * np.cumsum(lifetime) + earlier * lifetime
        turns: np.ndarray = self.rate * np.minimum(by_joiners, population * lifetime.max())
        return turns
