"""Fire and Guestrin's finding: the order in which the same cohorts join shapes the network."""

import networkx as nx

import abm

growing = [5 * step**2 for step in range(1, 8)]

for name, cohorts in {"Speeding up": growing, "Slowing down": growing[::-1]}.items():
    history = abm.tpa(m=3, cohorts=cohorts, f=lambda age: 2 ** (-1 - age), rng=1).run()
    graph = history.to_networkx()
    most = max(degree for _, degree in graph.degree)
    print(f"{name}: clustering {nx.average_clustering(graph):.3f}, most friends {most}")
