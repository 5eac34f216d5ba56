"""The twin distance against NetworkX and SciPy."""

import networkx as nx
import numpy as np
import pytest
from scipy.stats import ks_2samp
from support import flow, model

import abm
import analysis


def naive_shape(history):
    graph, number, presence = nx.Graph(), {}, []
    for pair in history.friendships[["requester", "recipient"]].to_numpy():
        ends = [number.setdefault(person, len(number)) for person in pair]
        if not graph.has_edge(*ends):
            graph.add_edge(*ends)
            presence.append(len(number))
    largest = graph.subgraph(max(nx.connected_components(graph), key=len))
    formed, present = np.linspace(0, 1, len(presence) + 1), np.array([0, *presence]) / len(graph)
    return (
        [degree for _, degree in graph.degree],
        [abs(one - other) / len(graph) for one, other in graph.edges],
        np.interp(np.linspace(0, 1, 200_001), formed, present),
        nx.average_clustering(graph),
        nx.average_shortest_path_length(largest),
        nx.degree_assortativity_coefficient(graph),
    )


def test_the_six_terms_are_those_of_other_libraries():
    dropping = {"friends": {"limit": 2, "drop": "oldest"}}  # so that pairs end and come again
    first = model(arrivals=flow(4), caps=dropping, steps=12).run()
    second = model(arrivals=flow(12), schedule="sample", target="degree", steps=6).run()
    one, other = naive_shape(first), naive_shape(second)
    expected = [
        *(ks_2samp(one[term], other[term], method="asymp").statistic for term in (0, 1)),
        np.abs(one[2] - other[2]).max(),
        *(abs(one[term] - other[term]) / max(one[term], other[term]) for term in (3, 4)),
        abs(one[5] - other[5]),
    ]
    found = analysis.Shape.of(first).differences(analysis.Shape.of(second))
    assert found.tolist() == pytest.approx(expected, abs=1e-4)
    assert analysis.twin_distance(second, first) == pytest.approx(np.mean(expected), abs=1e-4)
    assert analysis.twin_distance(first, first) == 0


def test_a_network_without_friendships_is_refused():
    lonely = model(arrivals=flow(1), steps=1).run()
    with pytest.raises(abm.InputError, match="no friendships"):
        analysis.twin_distance(lonely, lonely)
