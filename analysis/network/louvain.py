"""Louvain communities (Blondel, Guillaume, Lambiotte and Lefebvre, 2008)."""

import numpy as np
from numba import njit

from analysis.columns import Counts, Floats, Ids

# A level ends with the first sweep that adds less modularity than this.
LEAST_GAIN = 1e-4


def find_communities(starts: Counts, friends: Ids, rng: np.random.Generator) -> tuple[Ids, float]:
    """Return everyone's community and the modularity, given at least one friendship."""
    ends = len(friends)
    weights = np.ones(ends, np.int32)
    strengths = np.diff(starts).astype(np.float64)
    membership = np.arange(len(strengths), dtype=np.int32)
    while True:
        order = rng.permutation(len(strengths)).astype(np.int32)
        communities = _move_nodes(starts, friends, weights, strengths, order, ends)
        used = np.bincount(communities, minlength=len(order)) > 0
        if used.all():
            inside = 1 - weights.sum() / ends  # the links left are those between communities
            return membership, float(inside - ((strengths / ends) ** 2).sum())
        communities = (used.cumsum(dtype=np.int32) - 1)[communities]
        membership = communities[membership]
        strengths = np.bincount(communities, strengths).astype(np.float64)
        members = np.argsort(communities, kind="stable")
        starts, friends, weights = _contract(starts, friends, weights, communities, members)


@njit(cache=True)
def _move_nodes(
    starts: Counts, friends: Ids, weights: Ids, strengths: Floats, order: Ids, ends: int
) -> Ids:
    """Move nodes, one at a time, to the neighbouring community that raises modularity most."""
    communities = np.arange(len(order), dtype=np.int32)
    totals = strengths.copy()
    links = np.zeros(len(order), np.int32)
    nearby = np.empty(len(order), np.int32)
    unsettled = np.ones(len(order), np.bool_)
    gain = np.inf
    while gain >= LEAST_GAIN:
        gain = 0.0
        for node in order:
            if not unsettled[node]:
                continue
            unsettled[node] = False
            count = 0
            for entry in range(starts[node], starts[node + 1]):
                community = communities[friends[entry]]
                nearby[count] = community
                count += links[community] == 0
                links[community] += weights[entry]

            home = best = communities[node]
            share = strengths[node] / ends
            totals[home] -= strengths[node]
            staying = best_score = links[home] - share * totals[home]
            for place in range(count):
                community = nearby[place]
                score = links[community] - share * totals[community]
                links[community] = 0
                if score > best_score:
                    best, best_score = community, score
            totals[best] += strengths[node]

            if best != home:
                communities[node] = best
                gain += 2 * (best_score - staying) / ends
                # Only those whose neighbourhood has changed are worth another look.
                for entry in range(starts[node], starts[node + 1]):
                    if communities[friends[entry]] != best:
                        unsettled[friends[entry]] = True
    return communities


@njit(cache=True)
def _contract(
    starts: Counts, friends: Ids, weights: Ids, communities: Ids, members: Counts
) -> tuple[Counts, Ids, Ids]:
    """Return the network between communities, given the nodes sorted by community."""
    count = communities[members[-1]] + 1
    new_starts = np.zeros(count + 1, np.int64)
    new_friends = np.empty_like(friends)
    new_weights = np.zeros_like(weights)
    entry_of = np.full(count, -1, np.int64)
    filled = 0
    for node in members:
        home = communities[node]
        for entry in range(starts[node], starts[node + 1]):
            other = communities[friends[entry]]
            if other != home:
                if entry_of[other] < new_starts[home]:
                    entry_of[other] = filled
                    new_friends[filled] = other
                    filled += 1
                new_weights[entry_of[other]] += weights[entry]
        new_starts[home + 1] = filled
    return new_starts, new_friends[:filled], new_weights[:filled]
