"""The three published models, written as plainly as their rules read, to serve as oracles."""

import random

import networkx as nx


def tpa(m, cohorts, f, seed):
    rng, graph, members = random.Random(seed), nx.Graph(), []
    for size in cohorts:
        members.append(range(len(graph), len(graph) + size))
        graph.add_nodes_from(members[-1])
        for asker in members[-1]:
            for _ in range(m):
                choices = [
                    (f(age), [p for p in cohort if p != asker and p not in graph[asker]])
                    for age, cohort in enumerate(reversed(members))
                ]
                choices = [(weight, people) for weight, people in choices if weight and people]
                if choices:
                    weights, groups = zip(*choices, strict=True)
                    [people] = rng.choices(groups, weights)
                    degrees = [len(graph[person]) for person in people]
                    graph.add_edge(asker, *rng.choices(people, degrees if any(degrees) else None))
    return graph


def barabasi_albert(people, m, seed):
    rng, graph = random.Random(seed), nx.star_graph(m)
    for newcomer in range(m + 1, people):
        weights, chosen = [len(graph[person]) for person in range(newcomer)], set()
        while len(chosen) < m:
            chosen.update(rng.choices(range(newcomer), weights))
        graph.add_edges_from((newcomer, person) for person in chosen)
    return graph


def bidirectional_pa(people, alpha, low, high, draws, seed):
    rng, graph = random.Random(seed), nx.empty_graph(people)
    values = range(low, high + 1)
    wealth = rng.choices(values, [value**-alpha for value in values], k=people)
    ends = rng.choices(range(people), wealth, k=2 * draws)
    graph.add_edges_from((a, b) for a, b in zip(ends[::2], ends[1::2], strict=True) if a != b)
    return graph
