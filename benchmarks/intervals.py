"""How often do experiments' intervals cover the truth, and how many replicates does pairing save?

Run with: python -m benchmarks.intervals
"""

import pandas as pd

import scenarios
from scenarios.experiments.effects import compare

REPLICATES, EXPERIMENTS = 30, 200
MEASURES = ["friendships", "degree_gini", "clustering", "max_degree"]
CASES = {
    "wealth target, cap of 20": {"target": "wealth"},
    "degree target, cap of 20": {"target": {"kind": "degree", "offset": 1}},
}


def study(changes: dict[str, object]) -> pd.DataFrame:
    """Cut one long experiment into many short ones. Its overall mean stands for the truth."""
    results = scenarios.Experiment(
        "market",
        set={"arrivals.per_step": 100} | changes,
        vary={"caps.friends.limit": ["off", 20]},
        measures=MEASURES,
        replicates=REPLICATES * EXPERIMENTS,
        moments=0,
        by=[],
    ).run()
    overall = results.effects.set_index("measure")
    free, capped = (
        runs.set_index("replicate")[MEASURES] for _, runs in results.runs.groupby("arm", sort=False)
    )
    parts = (compare(part, free) for _, part in capped.groupby(capped.index // REPLICATES))
    covered = sum(overall["difference"].between(part["low"], part["high"]) for part in parts)
    return pd.DataFrame({"covered": covered / EXPERIMENTS, "pairing_gain": overall["pairing_gain"]})


if __name__ == "__main__":
    print(pd.concat({name: study(changes) for name, changes in CASES.items()}).round(3))
