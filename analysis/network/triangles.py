"""Everyone's triangles at many moments, from one search of the whole History."""

import numpy as np
from numba import njit
from numpy.typing import NDArray

from analysis.columns import Counts, Ids

# Numba tests a signed index for being negative, which here would add half to the time.
Unsigned = NDArray[np.uint32]


@njit(cache=True)
def orient(degrees: Ids, first: Ids, second: Ids) -> tuple[Unsigned, Unsigned, Ids]:
    """List each friendship under its less connected person, which keeps a hub's list short.

    Returns the `starts` of the lists, and each entry's friend and row among the friendships.
    """
    owners = np.empty(len(first), np.int32)
    starts = np.zeros(len(degrees) + 2, np.uint32)
    for row in range(len(first)):
        low, high = min(first[row], second[row]), max(first[row], second[row])
        owners[row] = low if degrees[low] < degrees[high] else high
        starts[owners[row] + 2] += 1
    for person in range(len(degrees)):
        starts[person + 2] += starts[person + 1]
    friends = np.empty(len(first), np.uint32)
    rows = np.empty(len(first), np.int32)
    for row, owner in enumerate(owners):
        entry = starts[owner + 1]
        friends[entry] = first[row] ^ second[row] ^ owner
        rows[entry] = row
        starts[owner + 1] += 1
    return starts[:-1], friends, rows


@njit(cache=True)
def add_triangle_changes(
    changes: Counts, starts: Unsigned, friends: Unsigned, born: Ids, ended: Ids
) -> None:
    """Add to ``changes[moment, person]`` the triangles that they gain, less those that they lose.

    `starts` and `friends` come from `orient`. An entry lasts from moment `born` to just before
    `ended`, and a triangle while all three of its sides do.
    """
    moments, people = changes.shape
    entry_of = np.full(people, -1, np.int32)
    # Two people can be friends more than once, so entries for the same friend form a chain.
    earlier_entry = np.empty(len(friends), np.int32)
    for person in range(people):
        own = range(starts[person], starts[person + 1])
        for side in own:
            earlier_entry[side] = entry_of[friends[side]]
            entry_of[friends[side]] = side
        for side in own:
            friend = friends[side]
            for far_side in range(starts[friend], starts[friend + 1]):
                third = friends[far_side]
                closing_side = entry_of[third]
                while closing_side >= 0:
                    begin = max(born[side], born[far_side], born[closing_side])
                    end = min(ended[side], ended[far_side], ended[closing_side])
                    if begin < end:
                        for corner in (np.uint32(person), friend, third):
                            changes[begin, corner] += 1
                            if end < moments:
                                changes[end, corner] -= 1
                    closing_side = earlier_entry[closing_side]
        for side in own:
            entry_of[friends[side]] = -1


@njit(cache=True)
def total_clustering(triangles: Counts, degrees: Ids) -> float:
    """Add up, over everyone, the share of their pairs of friends who are friends themselves."""
    total = 0.0
    for person, degree in enumerate(degrees):
        if triangles[person]:
            total += 2 * triangles[person] / (degree * (degree - 1.0))
    return total
