"""That the reproductions can fail. CI runs `befriend reproduce` to see them pass."""

import numpy as np
import pandas as pd
import pytest

import abm
import analysis
from scenarios.reproductions import Check, Reproduction, bpa, reproduce, tpa


def judged(means):
    result = Reproduction(analysis.Page("Table 2"))
    tpa.judge_table(result, tpa.paper_table(), means, means * 0)
    return result.conclude(seed=1, findings=["It works."])


def test_every_rows_cohorts_add_up_to_its_people():
    table = tpa.paper_table()
    rows = table.loc["TPA"].index
    assert (len(table), len(rows)) == (24, 18)
    assert all(sum(tpa.cohorts(growth, people)) == people for people, growth, _ in rows)


def test_the_papers_own_figures_pass():
    result = judged(tpa.paper_table())
    assert result.passed
    assert "It works." in result.page.findings


def test_one_wrong_cell_is_a_miss_and_is_named():
    means = tpa.paper_table()
    means.iloc[7, means.columns.get_loc("mean_path")] *= 1.03
    result = judged(means)
    assert [miss.claim for miss in result.misses] == ["TPA 6,200 polynomial A: mean path"]
    assert result.page.findings[0].startswith("Not reproduced: 1 of")
    assert "It works." not in result.page.findings
    assert result.page.to_html().count("MISS") == 1


def test_a_bias_too_small_for_any_row_is_still_a_miss():
    means = tpa.paper_table()
    means["clustering"] *= 0.92
    assert [miss.claim for miss in judged(means).misses] == ["Mean error of clustering, %"]


def test_an_undefined_figure_is_a_miss():
    assert not Check("anything", np.nan).passed


def test_bpas_trends_tell_the_two_models_apart():
    steps = np.arange(8)
    hill = 600 - 30 * (steps - 3.5) ** 2
    changing = pd.DataFrame(dict(zip(bpa.TRENDS, [steps, hill, hill + 30, -steps], strict=True)))
    flat = pd.DataFrame(dict(zip(bpa.TRENDS, [6, 1, 9 + steps, 0.39], strict=True)))
    assert all(check.passed for check in bpa.evolution_checks(changing, flat))
    with np.errstate(invalid="ignore"):
        assert not any(check.passed for check in bpa.evolution_checks(flat, changing))


def test_a_bpa_run_matches_an_independent_implementation():
    # The mean and standard deviation of its single runs, after 500, 8,000 and 64,000 draws.
    means = [[1.37, 231, 237, 0.963], [2.64, 557, 594, 0.689], [7.07, 97, 132, 0.316]]
    deviations = [[0.04, 22, 20, 0.011], [0.05, 23, 23, 0.012], [0.04, 10, 10, 0.002]]
    history = bpa.grow(bpa.PEOPLE, 64_000, seed=1)
    ours = analysis.evolution(history, [1, 16, 128], measures=bpa.TRENDS, friendless=False)
    assert (np.abs(ours.to_numpy() - means) < 4 * np.array(deviations)).all()


def test_an_unknown_paper_is_refused():
    with pytest.raises(abm.InputError, match="Did you mean 'tpa'"):
        reproduce("tpaa")
