"""Bidirectional preferential attachment: friends follow wealth, and so take on its power law."""

import abm

model = abm.bidirectional_pa(people=20_000, alpha=2.5, low=1, high=100, draws=40_000, rng=1)
history = model.run()

people = history.people.assign(friends=dict(history.to_networkx().degree))
print(people.groupby("wealth")["friends"].agg(people="size", mean_friends="mean").head(8).round(1))
