"""Who gains, against cases small enough to work out and against NetworkX."""

from dataclasses import replace

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import analysis
from abm import InputError


@pytest.fixture
def village(build):
    """One rich person, friends with two of three poor ones, at a cap of two friends."""
    history = build([1, 1, 2, 2], [(1, 0, 1), (0, 2, 2)], steps=2, wealth=[9.0, 1, 1, 1])
    requests = pd.DataFrame(
        [
            (1, 0, "accepted"),
            (3, 0, "declined"),
            (0, 2, "accepted"),
            (3, 0, "friends_recipient"),
            (2, -1, "no_candidate"),
        ],
        columns=["requester", "recipient", "outcome"],
    )
    steps = history.steps.assign(
        accepted=1, declined=[1, 0], friends_recipient=[0, 1], no_candidate=[0, 1]
    )
    scenario = {"caps": {"friends": {"kind": "friends", "limit": 2}}}
    return replace(history, requests=requests, steps=steps, scenario=scenario)


def test_a_small_case_worked_out_in_full(village):
    table = analysis.who_gains(village)
    assert table.index.tolist() == ["1", "9"]
    assert table.loc["1"].tolist() == pytest.approx([3, 3 / 4, 2 / 3, 1, 1 / 3, 0, 0, 1 / 4, 1])
    assert table.loc["9"].tolist() == pytest.approx([1, 1 / 4, 2, 2, 0, 1, 1, 1, 1 / 2])
    assert analysis.share_at_cap(village) == 1 / 4
    assert analysis.share_at_cap(replace(village, scenario={})) == 0


def test_outcomes_are_put_in_plain_words(village):
    table = analysis.request_outcomes(village)
    assert table.loc["friends_recipient"].tolist() == ["recipient at friends cap", 1, 0.2]


def test_rates_need_recorded_requests(village):
    table = analysis.who_gains(replace(village, requests=None))
    assert "acceptance_rate" not in table
    with pytest.raises(InputError, match="record_requests = true"):
        analysis.plot_gains(table, "acceptance_rate")


def test_distinct_wealths_fall_into_deciles(build):
    wealth = np.random.default_rng(0).random(1000)
    found = analysis.classes(build(np.zeros(1000), wealth=wealth))
    assert found.cat.codes.tolist() == pd.qcut(wealth, 10, labels=False).tolist()


def test_equal_wealths_are_never_parted(build):
    wealth = np.append(np.ones(70), np.arange(2, 32))
    sizes = analysis.classes(build(np.zeros(100), wealth=wealth)).value_counts(sort=False)
    assert sizes.to_dict() == {"1": 70, "2–11": 10, "12–21": 10, "22–31": 10}


def test_groups_and_their_mixing_match_networkx(churn):
    graph, names = churn.to_networkx(), ["staff", "students"]
    ends = nx.attribute_mixing_matrix(
        graph, "group", mapping={"staff": 0, "students": 1}, normalized=False
    )
    assert analysis.mixing(churn).loc[names, names].to_numpy() == pytest.approx(
        ends / ends.sum(axis=1)[:, None]
    )
    table = analysis.who_gains(churn, "group")
    assert (table["people"] * table["mean_friends"]).tolist() == pytest.approx(ends.sum(axis=1))
    assert table["people"].sum() == len(graph)


def test_ties_for_best_connected_are_shared(build):
    history = build([0] * 4, [(0, 1, 0), (2, 3, 0)], group=["a", "b", "b", "b"])
    assert analysis.who_gains(history, "group")["best_connected"].tolist() == [0.25, 0.75]


def test_an_unknown_column_is_refused(churn):
    with pytest.raises(InputError, match="Did you mean 'wealth'"):
        analysis.who_gains(churn, "welth")
