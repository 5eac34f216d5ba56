"""GraphML, GEXF and NetworkX graphs as tables of edges and of people."""

from __future__ import annotations

from collections.abc import Iterator
from io import BytesIO
from typing import TYPE_CHECKING, Any
from xml.etree import ElementTree

import pandas as pd

from abm.errors import InputError
from analysis.readers.table import Table

if TYPE_CHECKING:
    import networkx as nx

Row = dict[str, Any]


def from_networkx(graph: nx.Graph) -> tuple[Table, Table]:
    """Return a graph's edges and its nodes, with their attributes."""
    if len(set(map(str, graph))) < len(graph):
        raise InputError(
            "The graph has different nodes that are written alike, such as 7 and '7'. Rename them."
        )
    edges = [{**data, "source": str(a), "target": str(b)} for a, b, data in graph.edges(data=True)]
    nodes = [{**data, "id": str(node)} for node, data in graph.nodes(data=True)]
    return _tables(edges, nodes, "The graph")


def from_xml(content: bytes, name: str) -> tuple[Table, Table]:
    """Return a GraphML or GEXF file's edges and nodes.

    NetworkX's readers would forget which end of an undirected edge was written first.
    """
    titles: dict[tuple[str, str], str] = {}
    defaults: dict[str, Row] = {"node": {}, "edge": {}}
    rows: dict[str, list[Row]] = {"node": [], "edge": []}
    try:
        for _, element in ElementTree.iterparse(BytesIO(content)):
            element.tag = tag = element.tag.rpartition("}")[2]
            if tag in ("key", "attributes"):
                owner = element.get("for") or element.get("class")
                for key in [element] if tag == "key" else element:
                    title = key.get("attr.name") or key.get("title") or key.get("id", "")
                    for kind in {owner} & set(rows) or rows:
                        titles[str(kind), key.get("id", "")] = title
                        if (default := key.findtext("default")) is not None:
                            defaults[str(kind)][title] = default
            elif tag in rows:
                rows[tag] += _rows(element, titles, defaults[tag])
                element.clear()
    except (ElementTree.ParseError, LookupError, ValueError) as error:
        raise InputError(f"{name} is cut off or is not valid XML ({error}). Mend it.") from error
    # Spells that all end are contacts. If some last, the others are friendships that ended.
    if any("start" in edge and "end" not in edge for edge in rows["edge"]):
        for kind, ending in (("edge", "end_time"), ("node", "leave_time")):
            for row in rows[kind]:
                row[ending] = row.pop("end", None)
    return _tables(rows["edge"], rows["node"], name)


def _rows(
    element: ElementTree.Element, titles: dict[tuple[str, str], str], defaults: Row
) -> Iterator[Row]:
    """Yield an edge once for each of its spells, and a node once."""
    row = dict(defaults)
    for child in element.iter():
        if child.tag in ("data", "attvalue"):
            key = child.get("key") or child.get("for") or child.get("id", "")
            row[titles.get((element.tag, key), key)] = child.get("value", child.text)
    spells = [spell.attrib for spell in element.iter("spell")] or [{}]
    if element.tag == "node":  # a person stays from their first spell to their last
        first = {key: time for key, time in spells[0].items() if key != "end"}
        spells = [first | {key: time for key, time in spells[-1].items() if key == "end"}]
    for spell in spells:
        yield row | element.attrib | spell


def _tables(edges: list[Row], nodes: list[Row], name: str) -> tuple[Table, Table]:
    for edge in edges:
        asker = str(edge.pop("requester", None))  # an undirected graph of ours keeps it here
        if asker == edge.get("target"):
            edge["source"], edge["target"] = asker, edge.get("source")
    labels = {node.get("id"): node.pop("label", None) for node in nodes}
    if all(labels.values()) and len(set(map(str, labels.values()))) == len(labels):
        for rows, keys in ((nodes, ["id"]), (edges, ["source", "target"])):
            for row in rows:
                row.update({key: labels.get(row.get(key), row.get(key)) for key in keys})
    edge_table, node_table = _table(edges, ["source", "target"], name), _table(nodes, ["id"], name)
    edge_table.place = lambda row: f"edge {row + 1:,}"
    node_table.place = lambda row: f"node {row + 1:,}"
    return edge_table, node_table


def _table(rows: list[Row], first: list[str], name: str) -> Table:
    frame = pd.DataFrame(rows, dtype=object)
    return Table.of(frame.reindex(columns=list(dict.fromkeys([*first, *frame]))), name)
