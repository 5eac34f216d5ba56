"""People of your own class, in ordinary Python, with Mesa's DataCollector."""

import mesa

import abm
from abm.policies import accept, arrivals


class Sensitive(abm.Person):
    """Never asks the same person twice, and stops asking after three refusals."""

    def __init__(self, model: abm.FriendshipModel) -> None:
        super().__init__(model)
        self.refused_by: set[abm.Person] = set()

    def step(self) -> None:
        if len(self.refused_by) >= 3:
            return
        other = self.choose()
        if other is not None and other not in self.refused_by and self.request(other) == "declined":
            self.refused_by.add(other)


def given_up(model: abm.FriendshipModel) -> int:
    return len(model.agents.select(lambda person: len(person.refused_by) >= 3))


if __name__ == "__main__":
    model = abm.FriendshipModel(
        arrivals=arrivals.Constant(per_step=50),
        accept=accept.Fixed(chance=0.6),
        person=Sensitive,
        steps=20,
        rng=1,
        datacollector=mesa.DataCollector({"people": "people", "given_up": given_up}),
        collect_every=5,
    )
    model.run()
    print(model.datacollector.get_model_vars_dataframe().to_string(index=False))
