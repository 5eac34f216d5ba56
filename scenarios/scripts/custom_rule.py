"""An acceptance rule of your own, which reads a trait of your own. It is compiled like ours."""

import abm
from abm.policies import Accept, Chance, arrivals, traits


class OpenMinded(Accept):
    """Strangers get a yes from the open-minded. A friend in common helps with anyone."""

    each: Chance = 0.2

    def accepts(self, network: abm.Network, asker: int, recipient: int, luck: abm.Luck) -> bool:
        openness: float = network.openness[recipient]
        return luck.random() < openness + self.each * network.mutual_friends(asker, recipient)


if __name__ == "__main__":
    model = abm.FriendshipModel(
        arrivals=arrivals.Constant(per_step=500),
        traits={"openness": traits.Uniform(low=0, high=1)},
        accept=OpenMinded(each=0.3),
        steps=20,
        rng=1,
    )
    history = model.run()
    accepted_by = history.people.loc[history.friendships["recipient"], "openness"]
    print(f"Engine: {model.engine}. Mean openness of those who said yes: {accepted_by.mean():.2f}")
