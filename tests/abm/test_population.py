"""Arrivals, wealth, traits and groups."""

import numpy as np
import pytest
from scipy import stats
from support import FALSE_ALARM, crowd, flow, model, p_value

import abm
from abm.policies import arrivals, traits, wealth

T = np.arange(1, 41)


def planned(policy, steps=40):
    return policy.plan(steps, np.random.default_rng(1))


def logistic(time):
    return 1 / (1 + np.exp((20 - time) / 4))


@pytest.mark.parametrize(
    ("policy", "joined"),
    [
        (arrivals.Cohorts(sizes=[3, 0, 4]), [3, 3, *[7] * 38]),
        (arrivals.AllAtOnce(people=9), [9] * 40),
        (arrivals.Constant(per_step=0.3), 0.3 * T),
        (arrivals.Power(first=5, exponent=2), 5 * T * (T + 1) * (2 * T + 1) / 6),
        (arrivals.Exponential(first=2, growth=0.1), 20 * (1.1**T - 1)),
        (arrivals.Saturating(people=1000, half_life=8), 1000 * (1 - 2 ** (-T / 8))),
        (
            arrivals.Logistic(people=500, midpoint=20, width=4),
            500 * (logistic(T) - logistic(0)) / (1 - logistic(0)),
        ),
        (
            arrivals.Constant(per_step=1, bursts=[{"step": 5, "people": 10, "length": 4}]),
            T + 2.5 * np.clip(T - 4, 0, 4),
        ),
    ],
)
def test_the_join_curve_is_the_formula_rounded(policy, joined):
    assert np.cumsum(planned(policy)) == pytest.approx(joined, abs=0.5 + 1e-9)


def test_poisson_arrivals_follow_their_law_whatever_the_length_of_the_run():
    counts = planned(arrivals.Poisson(per_step=2), 5000)
    law = [*stats.poisson.pmf(range(6), 2), stats.poisson.sf(5, 2)]
    assert p_value(np.minimum(counts, 6), law) > FALSE_ALARM
    assert (planned(arrivals.Poisson(per_step=2), 9) == counts[:9]).all()


def test_a_ceiling_holds_back_even_growth_that_overflows():
    boom = arrivals.Exponential(first=1, growth=9, ceiling=30)
    history = model(arrivals=boom, schedule="newcomers", steps=400).run()
    assert history.steps["arrivals"][:4].tolist() == [1, 10, 19, 0]
    assert len(history.people) == 30


def test_leavers_free_places_under_a_ceiling():
    running = model(
        arrivals=arrivals.Constant(per_step=50, ceiling=20),
        departures={"kind": "fixed", "rate": 0.5},
        steps=30,
    )
    steps = running.run().steps
    present = (steps["arrivals"] - steps["departures"]).cumsum()
    assert (present.shift(fill_value=0) + steps["arrivals"] == 20).all()


def drawn(distribution, people=50_000):
    return distribution.quantile(np.random.default_rng(1).random(people))


@pytest.mark.parametrize("alpha", [0, 1, 2.5])
def test_integer_pareto_follows_its_law(alpha):
    values = drawn(wealth.Pareto(alpha=alpha, low=2, high=12))
    assert p_value(values.astype(int), [0, 0, *np.arange(2.0, 13) ** -alpha]) > FALSE_ALARM


@pytest.mark.parametrize("alpha", [0.5, 1, 1.2])
def test_pareto_past_its_table_inverts_the_exact_sum(alpha):
    sums = np.cumsum(np.arange(1.0, 2_000_001) ** -alpha)
    fractions = np.random.default_rng(1).random(5000)
    exact = 1 + np.searchsorted(sums / sums[-1], fractions, side="right")
    assert (wealth.Pareto(alpha=alpha, high=2_000_000).quantile(fractions) == exact).all()


def test_wealth_up_to_a_billion_needs_no_long_table():
    rich = wealth.Pareto(alpha=1.05, high=10**9)
    history = model(arrivals=crowd(3000), wealth=rich, target="wealth", steps=1).run()
    assert 1e8 < history.people["wealth"].max() <= 1e9


@pytest.mark.parametrize(
    ("distribution", "law"),
    [
        (wealth.ContinuousPareto(alpha=2.5, low=2, high=50), stats.truncpareto(1.5, 25, scale=2)),
        (wealth.ContinuousPareto(alpha=1, low=2, high=50), stats.loguniform(2, 50)),
        (traits.Uniform(low=-1, high=3), stats.uniform(-1, 4)),
        (traits.Normal(mean=1, sd=2), stats.norm(1, 2)),
        (traits.Lognormal(median=3, sigma=0.5), stats.lognorm(0.5, scale=3)),
    ],
)
def test_continuous_distributions_match_scipy(distribution, law):
    fractions = np.linspace(0.001, 0.999, 50)
    assert distribution.quantile(fractions) == pytest.approx(law.ppf(fractions))


def test_given_values_go_to_people_in_order_and_must_suffice():
    given = wealth.Given(values=np.array([5, 1, 2.5]))
    assert model(arrivals=flow(1), wealth=given, steps=3).run().people["wealth"].tolist() == [
        5,
        1,
        2.5,
    ]
    with pytest.raises(abm.InputError, match="wealth has 3 values, but 4 people join"):
        model(arrivals=flow(1), wealth=given, steps=4)


def test_traits_are_independent_and_adding_one_shifts_no_other_draw():
    shared = {"arrivals": crowd(2000), "wealth": "pareto", "steps": 1}
    plain = model(**shared).run()
    rich = model(**shared, traits={"a": "uniform", "b": traits.Bernoulli(chance=0.3)}).run()
    assert rich.friendships.equals(plain.friendships)
    assert rich.people["wealth"].equals(plain.people["wealth"])
    assert p_value(rich.people["b"].astype(int), [0.7, 0.3]) > FALSE_ALARM
    assert stats.pearsonr(rich.people["a"], rich.people["b"]).pvalue > FALSE_ALARM


@pytest.mark.parametrize(
    ("schedule", "turns"),
    [("everyone", 1), ({"kind": "sample", "per_step": 3000}, 1), ("fading", 2)],
)
def test_groups_have_their_own_share_wealth_and_activity(schedule, turns):
    groups = {
        "stars": {"share": 0.2, "wealth": wealth.Equal(value=9), "activity": 2.5},
        "fans": {"share": 0.8, "activity": 0.5},
    }
    history = model(
        arrivals=crowd(3000), groups=groups, schedule=schedule, steps=1, record_requests=True
    ).run()
    group = history.people["group"]
    assert p_value(group.cat.codes, [0.2, 0.8]) > FALSE_ALARM
    assert (history.people["wealth"] == np.where(group == "stars", 9, 1)).all()
    requests = group[history.requests["requester"]].value_counts() / group.value_counts()
    assert requests[["stars", "fans"]].tolist() == pytest.approx(
        [2.5 * turns, 0.5 * turns], rel=0.15
    )
