"""Write a History's network in the formats that other tools read."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Any

import networkx as nx
import pandas as pd

from abm.errors import InputError
from abm.history import History, moment
from abm.storage import PathLike, atomic
from analysis.style import defuse


def export(
    history: History, path: PathLike, *, at: float | None = None, overwrite: bool = False
) -> None:
    """Write an edge list (.csv), GraphML (.graphml) or dynamic GEXF for Gephi (.gexf).

    It holds everyone who ever joined and every friendship ever made, with their start and end
    times, or with `at`, only those of that moment. An edge list cannot show the friendless.
    """
    writers = {".csv": _write_csv, ".graphml": _write_graphml, ".gexf": _write_gexf}
    suffix = Path(path).suffix.lower()
    if suffix not in writers:
        raise InputError(f"{path} names no known format. End it in one of {', '.join(writers)}.")
    people, friendships = history.people, history.friendships
    if at is not None:
        if not 0 <= moment(at) <= history.end:
            raise InputError(f"The moment {at:g} is outside the run. Give 0 to {history.end:g}.")
        people, friendships = history.people_at(at), history.friendships_at(at)
    with atomic(path, overwrite=overwrite) as draft:
        writers[suffix](people, friendships, draft)


def _write_csv(people: pd.DataFrame, friendships: pd.DataFrame, path: Path) -> None:
    table = friendships.convert_dtypes()  # whole end times are written as such
    if "label" in people:
        labels = people["label"].map(defuse)
        for side in ("requester", "recipient"):
            table[f"{side}_label"] = table[side].map(labels)
    table.to_csv(path, index=False)


def _attributes(table: pd.DataFrame) -> list[dict[str, Any]]:
    """Return each row's values without the missing ones, and without what XML cannot hold."""
    return [
        {
            name: re.sub(r"[\x00-\x08\x0b\x0c\x0e-\x1f]", "\ufffd", value)
            if isinstance(value, str)
            else value
            for name, value in row.items()
            if value == value
        }
        for row in table.to_dict("records")
    ]


def _graph(people: pd.DataFrame, friendships: pd.DataFrame, **attributes: str) -> nx.MultiGraph:
    graph = nx.MultiGraph(**attributes)  # a pair can become friends again
    graph.add_nodes_from(zip(people.index.tolist(), _attributes(people), strict=True))
    for row, friendship in enumerate(_attributes(friendships)):
        graph.add_edge(friendship["requester"], friendship.pop("recipient"), row, **friendship)
    return graph


def _write_graphml(people: pd.DataFrame, friendships: pd.DataFrame, path: Path) -> None:
    nx.write_graphml(_graph(people, friendships), path, named_key_ids=True)


def _write_gexf(people: pd.DataFrame, friendships: pd.DataFrame, path: Path) -> None:
    reserved = ("start", "end", "id", "pid", "parents", "spells", "slices", "viz")
    people = people.rename(columns={name: f"trait_{name}" for name in reserved})
    spans = {"join_time": "start", "time": "start", "leave_time": "end", "end_time": "end"}
    tables = (
        table.rename(columns=spans).astype({"start": float}) for table in (people, friendships)
    )
    nx.write_gexf(_graph(*tables, mode="dynamic"), path)
