"""A user's own code gives the same results here, on workers and on a cluster."""

from concurrent.futures import Future
from contextlib import nullcontext

import pandas as pd
import pytest
from distributed import LocalCluster

import abm
from scenarios import Experiment

FILES = {
    "helpers.py": "def boosted(chance):\n    return 1.5 * chance\n",
    "rules.py": """
import abm
from abm.policies import Accept, Chance
from helpers import boosted

class Open(Accept):
    base: Chance = 0.2

    def accepts(self, network, asker, recipient, luck):
        return luck.random() < boosted(self.base) * network.openness[recipient]

class Eager(abm.Person):
    def step(self):
        super().step()
        super().step()

def openness(history):
    return history.people["openness"].mean()
""",
    "scenario.toml": """
steps = 5
arrivals = { kind = "constant", per_step = 10 }
accept = "rules.py:Open"
traits.openness = { kind = "uniform" }
""",
    "study.toml": """
scenario = "scenario.toml"
replicates = 3
measures = ["friendships", "rules.py:openness"]

[vary]
accept.base = [0.2, 0.6]
"traits.openness.high" = [1, 2]

[arms.eager]
person = "rules.py:Eager"
""",
}


@pytest.fixture
def study(tmp_path):
    for name, text in FILES.items():
        (tmp_path / name).write_text(text)
    return tmp_path / "study.toml"


def test_results_do_not_depend_on_where_runs_happen(study):
    here = Experiment.load(study).run(engine="agents")
    assert here.failures.empty
    effects = here.effects.query("measure == 'friendships'")
    assert (effects["difference"] > 0).all()

    on_cores = Experiment.load(study).run(workers=2)  # and so compiled, in both at once
    options = {"n_workers": 1, "threads_per_worker": 2, "dashboard_address": None}
    with LocalCluster(host="127.0.0.1", **options) as cluster:
        on_cluster = Experiment.load(study).run(cluster=cluster.scheduler_address, engine="agents")
    for elsewhere in (on_cores, on_cluster):
        pd.testing.assert_frame_equal(elsewhere.runs, here.runs)
        pd.testing.assert_frame_equal(elsewhere.comparisons, here.comparisons)


def test_light_runs_do_not_wait_for_workers_to_start(monkeypatch):
    design = {"replicates": 5, "vary": {"schedule.friends": [2, 3]}}
    alone, shared = (Experiment("tpa", **design).run(workers=workers) for workers in (1, 2))
    pd.testing.assert_frame_equal(shared.comparisons, alone.comparisons)

    asked_for, told = [], []

    def never_starts(workers):
        asked_for.append(workers)
        return nullcontext((lambda *call: Future(), workers))

    monkeypatch.setattr("scenarios.experiments.experiment.on_cores", never_starts)
    stalled = Experiment("tpa", **design).run(workers=3, progress=told.append)
    pd.testing.assert_frame_equal(stalled.comparisons, alone.comparisons)
    assert (asked_for, told[-1]) == ([2], 10)


def test_an_edited_helper_makes_it_a_different_experiment(study, tmp_path):
    def stop(done):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        Experiment.load(study).run(tmp_path / "out", engine="agents", progress=stop)
    (tmp_path / "helpers.py").write_text(FILES["helpers.py"].replace("1.5", "2.5"))
    with pytest.raises(abm.InputError, match="different experiment"):
        Experiment.load(study).run(tmp_path / "out")
