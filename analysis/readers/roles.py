"""Which columns of an edge list hold the two people, and which the time."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple, NoReturn

import numpy as np

from abm.errors import InputError, suggest
from analysis.readers import names
from analysis.readers.table import Table, numbers
from analysis.readers.times import DAY, holds_moments, may_be_spreadsheet_days

#: SocioPatterns' badges report contacts every 20 seconds.
BADGE_INTERVAL = 20


class Roles(NamedTuple):
    """Places of columns, from 0, and the unit that such a file's bare times are known to have."""

    requester: int
    recipient: int
    time: int | None = None
    unit: str | None = None


def choose(table: Table, columns: Sequence[str] | None, *, wants_time: bool = False) -> Roles:
    """Take the `columns` that the user gave, or find them. Refuse to choose between equals."""
    if len(table.columns) < 2:
        raise InputError(
            f"{table.name} has only one column, and an edge list needs two people on each row. "
            "Part them with a comma, semicolon, tab, bar or space."
        )
    if columns is not None:
        places = [find(table, column) for column in columns]
        if len(places) not in (2, 3) or len(set(places)) < len(places):
            raise InputError(
                f"--columns {','.join(columns)} should name two different columns of people and, "
                "if there is one, a third of times: for example, --columns 1,2,4."
            )
        if table.doubtful:
            table.notes.append(f"Took {_first_row(table)} as a row, and not as a header.")
        return Roles(places[0], places[1], places[2] if len(places) > 2 else None)
    if table.declared is not None:
        return Roles(0, 1, table.declared[2] if len(table.declared) > 2 else None)
    if table.doubtful:
        first = ",".join(column[0].as_py() for column in table.columns[:2])
        raise InputError(
            f"It is not clear whether {table.name}, {_first_row(table)} is a header, a title or "
            f"people who never appear again. Give --columns {first!r} for a header, start the line "
            "with '# ' for a title, or give --columns 1,2 for people."
        )
    return _by_name(table, table.header) if table.header else _by_content(table, wants_time)


def _first_row(table: Table) -> str:
    cells = ", ".join(column[0].as_py() for column in table.columns)
    return f"{table.place(0)} ({cells[:60]})"


def find(table: Table, column: str) -> int:
    """Return the place of a column given by its name, in any case, or by its number from 1."""
    header = [name.casefold() for name in table.header or ()]
    if column.casefold() in header:
        return header.index(column.casefold())
    if column.isdecimal() and 1 <= int(column) <= len(table.columns):
        return int(column) - 1
    valid = header or [str(place + 1) for place in range(len(table.columns))]
    raise InputError(f"{table.name} has no column '{column}'. {suggest(column, valid)}")


def _by_name(table: Table, header: list[str]) -> Roles:
    pairs = names.named_pairs(header)
    if ours := [pair for pair in pairs if header[pair[0]].startswith("requester")]:
        pairs = ours[-1:]  # `export` puts labels after row numbers
    if len(pairs) > 1:
        by_id = [pair for pair in pairs if all("id" in names.words(header[end]) for end in pair)]
        pairs = by_id if len(by_id) == 1 else _unclear(table, "the people", *pairs[0])
    others = [column for column in range(len(header)) if not pairs or column not in pairs[0]]
    time = _time_by_name(table, header, others, None if not pairs else pairs[0])
    if not pairs:
        measures = names.NEVER_TIME - {"id"}
        rest = [
            column
            for column in others
            if column != time
            and header[column]
            and measures.isdisjoint(names.words(header[column]))
        ]
        people = [column for column in rest if names.PERSON & {*names.words(header[column])}]
        ends = rest if len(rest) == 2 else people
        if len(ends) != 2:
            _unclear(table, "the people", 0, 1, time)
        pairs = [(ends[0], ends[1])]
    unit = "days" if ours else "seconds" if time == 0 and _is_badge_clock(table) else None
    return Roles(*pairs[0], time, unit)


def _time_by_name(
    table: Table, header: list[str], columns: list[int], pair: tuple[int, int] | None
) -> int | None:
    words = {column: set(names.words(header[column])) for column in columns}
    possible = [c for c in columns if not words[c] & names.NEVER_TIME and len(table.sample(c))]
    hinted = [column for column in possible if words[column] & names.TIME]
    moments = [
        column
        for column in possible
        if holds_moments(table.sample(column))
        and (column in hinted or not words[column] & names.PERSON)
    ]
    for found in (
        [c for c in names.called(header, names.TIME, names.AROUND_TIME) if c in possible],
        [column for column in hinted if column in moments],
        moments,
        [c for c in names.called(header, names.COARSE_TIME) if c in possible],
    ):
        if len(found) > 1:
            _unclear(table, "the time", *(pair or (0, 1)), found[0])
        if found:
            return found[0]
    if hinted:
        _unclear(table, "the time, if any", *(pair or (0, 1)), hinted[0])
    if pair:
        _refuse_spreadsheet_days(table, possible, pair)
    return None


def _by_content(table: Table, wants_time: bool) -> Roles:
    width = len(table.columns)
    if width == 2:
        return Roles(0, 1)
    moments = [column for column in range(width) if holds_moments(table.sample(column))]
    later = [column for column in moments if column >= 2]
    if moments == [0] or (not moments and _is_badge_clock(table)):
        return Roles(1, 2, 0, "seconds")
    if len(later) > 1 or (later and len(moments) == 2):
        _unclear(table, "the time", 0, 1, later[0])
    if later:
        return Roles(0, 1, later[0])
    if _overlap(table, 1, 2) > max(0.3, 3 * _overlap(table, 0, 1)):
        _unclear(table, "the people", 1, 2, 0)
    if wants_time and width == 3:
        return Roles(0, 1, 2)
    _refuse_spreadsheet_days(table, range(2, width), (0, 1))
    for column in range(width - 1, 1, -1):
        values = numbers(table.sample(column))
        if len(values) < 3 or np.isnan(values).any() or values.min() < 0:
            continue
        is_varied = len(np.unique(values)) > max(10, len(values) / 10)
        is_rising = np.mean(np.diff(values) >= 0) > 0.95
        # Weights too can be sorted, but they crowd at the low end, and times do not.
        is_long = np.ptp(values) > DAY and np.median(values) - values.min() > np.ptp(values) / 10
        if is_varied and is_rising and is_long and values.min() == 0:
            return Roles(0, 1, column, "seconds")
        if is_long or (is_varied and is_rising):
            _unclear(table, f"the time, if any: column {column + 1} may be a weight", 0, 1, column)
    return Roles(0, 1)


def _refuse_spreadsheet_days(table: Table, columns: Sequence[int], pair: tuple[int, int]) -> None:
    for column in columns:
        if may_be_spreadsheet_days(numbers(table.sample(column))):
            what = (
                f"the time, if any: column {table.title(column)} may be a weight, or dates to be "
                "read with --time-format spreadsheet"
            )
            _unclear(table, what, *pair, column)


def _is_badge_clock(table: Table) -> bool:
    def ticks(column: int) -> bool:
        values = np.unique(numbers(table.sample(column)))
        return len(values) > 1 and not (np.diff(values) % BADGE_INTERVAL).any()

    return ticks(0) and not ticks(1) and _overlap(table, 0, 1) <= _overlap(table, 1, 2)


def _overlap(table: Table, one: int, other: int) -> float:
    """Return the share of their values that two columns have in common; 0 if too few to tell."""
    first, second = (set(table.sample(column).to_pylist()) for column in (one, other))
    return len(first & second) / len(first | second) if len(first | second) > 20 else 0


def _unclear(table: Table, what: str, one: int, other: int, time: int | None = None) -> NoReturn:
    shown = ", ".join(
        f"{table.title(column)} ({table.columns[column][0].as_py()[:24]})"
        for column in range(min(12, len(table.columns)))
    )
    pair = f"{table.title(one)},{table.title(other)}"
    example = pair if time is None else f"{pair},{table.title(time)}, or {pair} for no times"
    raise InputError(
        f"It is not clear where {table.name} has {what}. Its columns are {shown}. Name the two "
        f"people and then the time, as in --columns {example}."
    )
