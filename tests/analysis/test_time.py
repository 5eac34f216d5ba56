"""Join curves, join-time gaps and newcomers, against closed forms and plain loops."""

import math
from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest

import analysis
from abm import InputError

EVENLY = np.linspace(0, 1, 5001)


@pytest.mark.parametrize(
    ("joined_by", "area", "label", "shape"),
    [
        (lambda x: x**4, 1 / 5, "polynomial", "speeding up"),
        (lambda x: x**2, 1 / 3, "sublinear", "speeding up"),
        (lambda x: x, 1 / 2, "linear", "steady"),
        (lambda x: 3 * x**2 - 2 * x**3, 1 / 2, "linear", "S-shaped"),
        (lambda x: 1 - (1 - x) ** 2, 2 / 3, "superlinear", "slowing down"),
        (lambda x: 1 - (1 - x) ** 4, 4 / 5, "sigmoidal", "slowing down"),
    ],
)
def test_join_curves_are_classed_by_their_area(build, joined_by, area, label, shape):
    fit = analysis.fit_join_curve(build(1000 * np.interp(EVENLY, joined_by(EVENLY), EVENLY)))
    assert (fit.label, fit.shape) == (label, shape)
    assert (fit.area, fit.quartic_r2) == pytest.approx((area, 1), abs=1e-3)
    assert len(fit.curve) == math.ceil(1000 / 28) + 1


def test_a_steep_rise_is_left_to_the_mmf_curve(build):
    shares = EVENLY[:-1]
    fit = analysis.fit_join_curve(build(np.append(300 * (shares / (1 - shares)) ** (1 / 30), 1000)))
    assert fit.quartic_r2 < 0.95 < fit.mmf_r2
    a, b, c, d = fit.mmf
    assert (a, b ** (1 / d), c, d) == pytest.approx((0, 0.3, 1, 30), rel=0.02, abs=0.01)
    assert fit.label == "sigmoidal"


def test_bursts_are_events_oriented(build):
    fit = analysis.fit_join_curve(build(np.repeat([1, 10, 48, 92], [1, 300, 150, 300]), steps=100))
    assert (fit.label, fit.shape) == ("events-oriented", "in bursts")


def test_a_short_simulation_with_equal_cohorts_is_linear(build):
    fit = analysis.fit_join_curve(build(np.repeat([1, 2, 3], 50), steps=3))
    assert (fit.label, fit.area) == ("linear", pytest.approx(0.5))


def test_people_who_all_come_at_once_have_no_class_and_no_gaps(build):
    history = build([1, 1, 1], [(0, 1, 2)], steps=5)
    assert analysis.fit_join_curve(history).label is None
    assert analysis.join_gaps(history).table.empty


@pytest.mark.parametrize("stepwise", [True, False])
def test_gaps_match_a_count_of_all_pairs(churn, stepwise):
    history = churn if stepwise else replace(churn, steps=churn.steps[[]])
    graph = history.to_networkx(16)
    joined = dict(graph.nodes(data="join_time"))
    friends = [abs(joined[a] - joined[b]) for a, b in graph.edges]
    everyone = [abs(a - b) for a, b in combinations(joined.values(), 2)]
    gaps = analysis.join_gaps(history, 16, bins=5)
    edges = np.append(gaps.table.index, gaps.table.index[-1] + gaps.table["width"].iloc[-1])
    density, chance = (np.histogram(all_, edges, density=True)[0] for all_ in (friends, everyone))
    assert (gaps.mean, gaps.chance_mean) == pytest.approx((np.mean(friends), np.mean(everyone)))
    assert gaps.table["density"].tolist() == pytest.approx(density)
    assert gaps.table["ratio"].tolist() == pytest.approx(density / chance)


@pytest.mark.parametrize("steps", [None, 200])
def test_the_rate_of_exponential_gaps_is_recovered(build, steps):
    count, rate = 10_000, 0.4
    gaps = np.sort(np.random.default_rng(0).exponential(1 / rate, count))
    joins = np.append(0, np.floor(gaps) if steps else gaps)
    history = build(joins, [(person, 0, 100) for person in range(1, count + 1)], steps=steps)
    assert analysis.join_gaps(history).rate == pytest.approx(rate, rel=4 / math.sqrt(count))


@pytest.mark.parametrize(("after", "since"), [(0, 0), (3, 0), (8, 0), (3, 10)])
def test_newcomers_match_a_plain_loop(churn, after, since):
    graphs = [churn.to_networkx(step) for step in range(21)]
    friends, waits, count = [], [], 0
    for person, joined in churn.people["join_time"].items():
        if since <= joined <= 20 - after:
            count += 1
            if person in graphs[joined + after]:
                friends.append(graphs[joined + after].degree[person])
            ages = [age for age in range(after + 1) if graphs[joined + age].adj.get(person)]
            waits += ages[:1]
    friendless, left = np.mean(np.equal(friends, 0)), 1 - len(friends) / count
    expected = [count, np.mean(friends), friendless, left, np.mean(waits)]
    assert analysis.newcomers(churn, after, since=since).tolist() == pytest.approx(expected)


def test_the_newcomer_curve_follows_the_same_people(churn):
    curve = analysis.newcomer_curve(churn)
    assert curve["newcomers"].nunique() == 1
    assert curve.loc[10].tolist() == pytest.approx(analysis.newcomers(churn, 10).tolist())


def test_nobody_is_a_newcomer_for_longer_than_the_run(churn):
    found = analysis.newcomers(churn, 50)
    assert found["newcomers"] == 0
    assert found.drop("newcomers").isna().all()
    with pytest.raises(InputError, match="zero or more"):
        analysis.newcomers(churn, -1)


@pytest.mark.parametrize(
    ("step", "said"),
    [("1 day", "3 days"), ("2 weeks", "6 weeks"), ("hour", "3 hours"), (None, "3 steps")],
)
def test_time_is_spoken_in_the_scenarios_unit(churn, step, said):
    assert analysis.Clock.of(replace(churn, scenario={"step": step})).say(3) == said


def test_less_than_a_real_day_is_spoken_in_hours_or_minutes(build):
    clock = analysis.Clock.of(build([0]))
    assert [clock.say(days) for days in (2, 1 / 8, 1 / 48)] == ["2 days", "3 hours", "30 minutes"]
