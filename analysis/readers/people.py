"""The optional table of people: who they are, when they joined, their wealth and their group."""

from __future__ import annotations

import numpy as np
import pandas as pd

from abm.errors import InputError
from analysis.readers import names
from analysis.readers.table import Table, is_empty, labels
from analysis.readers.times import Times, holds_moments, read_times


def read_people(
    table: Table, times: Times | None, time_format: str | None
) -> tuple[pd.DataFrame, list[str]]:
    """Return a row per person, with times in seconds like the edges', and what was taken."""
    header = table.header
    if header is None:
        raise InputError(
            f"{table.name} needs a header that names its columns: id, and any of join_time, "
            "wealth and group."
        )
    ids = names.called(header, {"id"}, names.PERSON) or names.called(header, names.PERSON) or [0]
    table.refuse(is_empty(table.columns[ids[0]]), ids[0], "stands for a person. Give their id.")
    people = pd.DataFrame({"label": pd.array(labels(table.columns[ids[0]]), dtype="str")})
    table.refuse(people["label"].duplicated().to_numpy(), ids[0], "is listed twice. Keep one row.")

    found = {
        "join_time": names.called(header, names.JOIN - names.TIME, names.TIME | names.AROUND_TIME)
        or names.called(header, names.TIME, names.AROUND_TIME),
        "leave_time": names.called(header, {"leave", "left"}, names.TIME),
        "wealth": names.called(header, names.WEALTH),
        "group": names.called(header, names.GROUP),
    }
    taken = {"label": ids[0]}
    for role, columns in found.items():
        if not columns or is_empty(table.columns[column := columns[0]]).all():
            continue
        if len(columns) > 1:
            both = " and ".join(map(table.title, columns))
            raise InputError(f"{table.name} has {both}, and either could be {role}. Keep one.")
        cells = table.columns[column]
        if role == "group":
            people[role] = pd.Categorical(pd.array(cells, dtype="str"))
            people[role] = people[role].where(people[role] != "").cat.remove_unused_categories()
        elif role == "wealth":
            people[role] = wealth = table.amounts(column)
            unknown = pd.Series(cells, dtype="str").str.lower().isin(["", "na", "n/a", "nan"])
            wrong = ~(wealth >= 0) & ~unknown.to_numpy()
            table.refuse(wrong, column, "is not a wealth. Give a number of 0 or more, or nothing.")
        elif times is None:
            continue  # friendships with no times cannot be placed among the joins
        else:
            people[role] = _like(times, table, column, time_format).seconds
        taken[role] = column
    used = ", ".join(f"{table.title(column)} as {role}" for role, column in taken.items())
    unused = [table.title(c) for c in range(len(header)) if c not in taken.values()]
    note = f"From the table of {len(table):,} people, took {used}."
    return people, [note + (f" Not used: {', '.join(unused)}." if unused else "")]


def _like(times: Times, table: Table, column: int, time_format: str | None) -> Times:
    """Read people's times on the edges' clock, though they may be written in another way."""
    if not times.dated and not holds_moments(table.sample(column)):
        return read_times(table, column, times.unit)
    try:
        own = read_times(table, column, time_format)
    except InputError:
        own = read_times(table, column)
    if own.dated != times.dated:
        table.fail(
            int(np.argmax(~np.isnan(own.seconds))),
            column,
            f"cannot be compared with the edge list's times ({times.meaning}). "
            "Give dates in both, or numbers from the same start in both.",
        )
    return own
