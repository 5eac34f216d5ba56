"""Histories built by hand, so that the measures are tested apart from the simulator."""

import numpy as np
import pandas as pd
import pytest

from abm import History


def _build(join_times, friendships=(), *, steps=None, leave_times=np.nan, **columns):
    people = pd.DataFrame({"join_time": join_times, "leave_time": leave_times, **columns})
    rows = [(*row, np.nan)[:4] for row in friendships]
    table = pd.DataFrame(rows, columns=["requester", "recipient", "time", "end_time"])
    table = table.astype({"requester": int, "recipient": int, "time": float, "end_time": float})
    if steps is None:
        return History(people, table)
    return History(people, table, pd.DataFrame({"time": np.arange(1, steps + 1)}))


@pytest.fixture(scope="session")
def build():
    """Make a History of join times and rows of (requester, recipient, time[, end_time])."""
    return _build


@pytest.fixture(scope="session")
def from_graph():
    """Make a History in which a NetworkX graph is there from the start."""
    return lambda graph: _build(np.zeros(len(graph)), [(*edge, 0) for edge in graph.edges])


@pytest.fixture(scope="session")
def churn():
    """A small, dense network in which people leave, and friendships end and form again."""
    rng, steps, people = np.random.default_rng(3), 20, 90
    joins = np.sort(rng.integers(1, steps, people))
    leaves = np.where(rng.random(people) < 0.3, joins + rng.integers(1, 12, people), np.nan)
    leaves[leaves > steps] = np.nan
    rows, alive = [], {}
    for time in range(1, steps + 1):
        for pair in list(alive):
            if time in leaves[list(pair)] or rng.random() < 0.12:
                alive.pop(pair)[3] = time
        present = np.flatnonzero((joins <= time) & ~(leaves <= time))
        weights = 1 / (1 + np.arange(len(present))) ** 1.2
        for _ in range(2 * len(present)):
            asker, recipient = rng.choice(present, 2, p=weights / weights.sum())
            if asker != recipient and frozenset((asker, recipient)) not in alive:
                rows.append([asker, recipient, time, np.nan])
                alive[frozenset((asker, recipient))] = rows[-1]
    groups = pd.Categorical(rng.choice(["staff", "students"], people))
    wealth = rng.pareto(2, people) + 1
    return _build(joins, rows, steps=steps, leave_times=leaves, wealth=wealth, group=groups)


@pytest.fixture(scope="session")
def contacts(data):
    """Read a file of timed contacts as first contacts, in days."""

    def read(name, columns, **options):
        table = pd.read_csv(data / name, sep=r"\s+|,", names=columns, engine="python", **options)
        table = table.sort_values("time", kind="stable")
        days = (table["time"].to_numpy() - table["time"].min()) / 86_400
        ids = pd.factorize(table[["u", "v"]].to_numpy().ravel())[0].reshape(-1, 2)
        joins = pd.Series(days.repeat(2)).groupby(ids.ravel()).min()
        rows = pd.DataFrame({"u": ids.min(axis=1), "v": ids.max(axis=1), "time": days})
        rows = rows.query("u != v").drop_duplicates(["u", "v"])
        return _build(joins, rows.itertuples(index=False))

    return read
