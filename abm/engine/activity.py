"""The sampler behind bursty activity: how many sittings a step has, and whose they are."""

import math

import numpy as np

from abm.engine.luck import Luck
from abm.engine.network import Network
from abm.engine.samplers import Sampler
from abm.engine.state import floats

_LARGEST_MEAN = 1e6  # that one Poisson draw takes


class ByActivity(Sampler):
    """In proportion to ``wealth ** exponent * fade(age)``, once a step has counted sittings."""

    def __init__(
        self,
        network: Network,
        exponent: float,
        fade_by_age: np.ndarray,
        sittings_by_step: np.ndarray,
    ) -> None:
        super().__init__(network)
        self.fade_by_age, self.sittings_by_step = fade_by_age.data, sittings_by_step.data
        self.exponent, self.drives, self.driven = exponent, floats(len(network.degree)), 0
        self.sums = floats(len(network.degree))

    def count_sittings(self, network: Network, luck: Luck) -> int:
        """Weigh everyone afresh, and draw the number of sittings in this step."""
        if self.sittings_by_step[network.now] == 0:
            return 0
        for person in range(0 if network.rewritten else self.driven, network.joined):
            self.drives[person] = math.pow(network.wealth[person], self.exponent)
        self.driven = network.joined
        mean, total, everyone = 0.0, 0.0, network.everyone()
        for place in range(len(everyone)):
            person = everyone[place]
            fade = self.fade_by_age[network.age(person)]
            mean += fade
            total += fade * self.drives[person]
            self.sums[place] = total
        network.effort += network.population // 32
        mean *= self.sittings_by_step[network.now]
        sittings = 0
        while mean > 0:
            sittings += luck.poisson(min(mean, _LARGEST_MEAN))
            mean -= _LARGEST_MEAN
        return sittings

    def draw(self, network: Network, asker: int, luck: Luck) -> int:
        low, high = 0, network.population - 1
        point = luck.random() * self.sums[high]
        while low < high:
            middle = (low + high) >> 1
            if self.sums[middle] <= point:
                low = middle + 1
            else:
                high = middle
        return network.everyone()[low]
