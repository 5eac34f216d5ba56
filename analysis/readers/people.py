"""The optional table of people: who they are, when they joined, their wealth and their group."""

from __future__ import annotations

import numpy as np
import pandas as pd

from abm.errors import InputError
from analysis.readers import labels, names
from analysis.readers.table import Table, is_empty, matches, numbers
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
    found = {
        "join_time": names.called(header, names.JOIN - names.TIME, names.TIME | names.AROUND_TIME)
        or names.called(header, names.TIME, names.AROUND_TIME),
        "leave_time": names.called(header, {"leave", "left"}, names.TIME | names.AROUND_TIME),
        "wealth": names.called(header, names.WEALTH),
        "group": names.called(header, names.GROUP),
    }
    ids = (names.called(header, {"id"}, names.PERSON) or names.called(header, names.PERSON) or [0])[
        0
    ]
    if any(ids in columns for columns in found.values()):
        raise InputError(f"{table.name} does not say who is meant. Give it a column called id.")
    notes = [*table.notes, *_drop_total(table, ids, found["wealth"])]
    labels.require_people(table, [ids])
    [codes], distinct = labels.encode(table, [ids])
    table.refuse(pd.Series(codes).duplicated().to_numpy(), ids, "is listed twice. Keep one row.")
    people = pd.DataFrame({"label": pd.array(distinct, dtype="str")})

    taken = {"label": ids}
    for role, columns in found.items():
        if not columns or is_empty(table.columns[column := columns[0]]).all():
            continue
        if len(columns) > 1:
            both = " and ".join(map(table.title, columns))
            raise InputError(f"{table.name} has {both}, and either could be {role}. Keep one.")
        cells = table.columns[column]
        if role == "group":
            [codes], groups = labels.encode(table, [column])
            each = pd.Series(groups.take(codes), dtype="str")
            people[role] = each.where(each != "").astype("category")
            notes += labels.note_lookalikes(groups, "group")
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
    return people, [note + (f" Not used: {', '.join(unused)}." if unused else ""), *notes]


def _drop_total(table: Table, ids: int, wealth: list[int]) -> list[str]:
    """A spreadsheet's last row may add up the others, and would be the richest person of all."""
    if not wealth or not matches(table.columns[ids][-1:], r"(?i)^(grand )?(totals?|sum):?$")[0]:
        return []
    amounts = numbers(table.columns[wealth[0]])
    if not np.isclose(amounts[-1], np.nansum(amounts[:-1]), rtol=0.01):
        return []
    note = f"Skipped {table.place(len(table) - 1)} of the people as a total."
    table.without(np.arange(len(table)) == len(table) - 1)
    return [note]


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
