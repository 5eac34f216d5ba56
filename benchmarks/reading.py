"""Reading an edge list and Reddit dumps, against what one would write with pandas and NetworkX.

The files are generated in a temporary folder first. Each side starts from the file, and the
peers' answers are checked against ours. It takes some minutes and 6 GB, nearly all the peers'.
"""

import json
import math
import subprocess
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import networkx as nx
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

import analysis
from analysis.readers.database import connect
from benchmarks.timing import Comparison

EDGES, COMMENTS = 10_000_000, 5_000_000
START, SPAN = 1_200_000_000, 3 * 365 * 86_400
MOST_MEMORY = 2e9


def write_edges(path: Path, edges: int) -> None:
    """Write "u v time" for a growing network with skewed degrees and ten rows a person."""
    rng = np.random.default_rng(1)
    present = np.linspace(100, edges // 10, edges)
    first, second = ((present * rng.random(edges) ** power).astype(np.int64) for power in (1, 2))
    labels = rng.permutation(edges // 10)
    times = np.sort(rng.integers(START, START + SPAN, edges))
    table = pa.table({"u": labels[first], "v": labels[second], "time": times})
    pyarrow.csv.write_csv(
        table, path, pyarrow.csv.WriteOptions(include_header=False, delimiter=" ")
    )


def write_comments(path: Path, comments: int) -> None:
    """Write a dump of 1,000 communities of very unequal size, with the usual keys and a body."""
    rng = np.random.default_rng(1)
    community = np.sort((1001 ** rng.random(comments)).astype(np.int64))
    first, size = community.searchsorted(community), np.bincount(community)[community]
    place = np.arange(comments) - first
    answered = np.arange(comments) - rng.geometric(0.02, comments)
    table = pd.DataFrame(
        {
            "id": np.arange(comments),
            "community": community,
            "author": 997 * community + (place / 8 * rng.random(comments) ** 2).astype(np.int64),
            "parent": np.where((answered >= first) & (rng.random(comments) < 0.65), answered, -1),
            "time": START + SPAN * place // size,
            "deleted": rng.random(comments) < 0.08,
        }
    )
    with connect() as database:
        database.register("made", table)
        database.sql("""
            SELECT CASE WHEN deleted THEN '[deleted]' ELSE 'user' || author END AS author,
                   to_base(id, 36) AS id, 't3_' || to_base(id // 50, 36) AS link_id,
                   CASE WHEN parent < 0 THEN 't3_x' ELSE 't1_' || to_base(parent, 36) END
                       AS parent_id,
                   time AS created_utc, 'sub' || community AS subreddit, id % 17 AS score,
                   false AS edited, repeat('So it goes. ', 1 + id % 20) AS body
            FROM made ORDER BY time
        """).create_view("dump")
        database.execute("COPY dump TO ? (FORMAT json)", [str(path)])


def our_summary(path: Path) -> list[float]:
    found = analysis.summary(analysis.read(path))
    return list(found[["people", "friendships", "triangles", "clustering", "components"]])


def triangles_and_clustering(graph: nx.Graph) -> tuple[int, float]:
    """One search serves both, which is far quicker than also calling `average_clustering`."""
    triangles = nx.triangles(graph)
    total = sum(triangles[node] / math.comb(k, 2) for node, k in graph.degree if k > 1)
    return sum(triangles.values()) // 3, total / len(graph)


def networkx_summary(path: Path) -> list[float]:
    """Assortativity and the rest of our summary are left out, in the peer's favour."""
    rows = pd.read_csv(path, sep=" ", names=["u", "v", "time"])
    latest_first = rows.sort_values("time", ascending=False)  # so that the first contact stays
    graph = nx.from_pandas_edgelist(latest_first, "u", "v", "time")
    graph.remove_edges_from(list(nx.selfloop_edges(graph)))
    shape = triangles_and_clustering(graph)
    return [len(graph), graph.number_of_edges(), *shape, nx.number_connected_components(graph)]


def networkx_reddit(path: Path) -> dict[str, dict[str, float]]:
    """Clean, select and measure. Unlike ours it saves nothing, and fits and draws nothing."""
    communities: dict[str, dict[str, tuple[str, str, int]]] = defaultdict(dict)
    written: Counter[str] = Counter()
    with path.open() as lines:
        for row in map(json.loads, lines):
            author = row.get("author", "[deleted]")
            if author != "[deleted]" and row.get("body") not in ("[deleted]", "[removed]"):
                written[author] += 1
                comment = author, row["parent_id"], int(row["created_utc"])
                communities[row["subreddit"]]["t1_" + row["id"]] = comment
    found = {}
    for name, every in communities.items():
        comments = {key: row for key, row in every.items() if written[row[0]] <= 100_000}
        times = [time for *_, time in comments.values()]
        if len(times) < 1000 or max(times) - min(times) < 365 * 86_400:
            continue
        graph = nx.DiGraph()
        for author, parent, time in comments.values():
            if author not in graph or time < graph.nodes[author].get("joined", math.inf):
                graph.add_node(author, joined=time)
            if parent in comments:
                graph.add_edge(comments[parent][0], author)
        if len(graph) < 10:
            continue
        simple = nx.Graph(edge for edge in graph.edges if edge[0] != edge[1])
        simple.add_nodes_from(graph)
        triangles, clustering = triangles_and_clustering(simple)
        parts = list(nx.connected_components(simple))
        found[name] = {
            "vertices": len(graph),
            "edges": graph.number_of_edges(),
            "loops": nx.number_of_selfloops(graph),
            "triangles": triangles,
            "clustering": clustering,
            "max_in_degree": max(degree for _, degree in graph.in_degree),
            "max_out_degree": max(degree for _, degree in graph.out_degree),
            "components": len(parts),
            "largest_component_edges": sum(k for _, k in graph.out_degree(max(parts, key=len))),
        }
    return found


def our_reddit(dump: Path) -> pd.DataFrame:
    """From the dump to every community's saved History, features, class and gaps."""
    from analysis.reddit.replies import Thresholds
    from analysis.reddit.study import survey_dumps

    with TemporaryDirectory(dir=dump.parent) as out:
        page = analysis.Page("")
        return survey_dumps([dump], Path(out), page, Thresholds(), (), lambda share: None).table


def whole_command(dump: Path) -> tuple[float, float]:
    """Return the seconds and peak bytes of `befriend reddit`, with its report and predictions."""
    # A small process starts it, because a child's peak counts what its parent held at the fork.
    measure = (
        "import resource, subprocess, sys, time; start = time.perf_counter();"
        "subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL);"
        "print(time.perf_counter() - start,"
        " resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    command = [sys.executable, "-m", "befriend", "reddit", dump, "--out", dump.parent / "study"]
    seconds, peak = subprocess.check_output([sys.executable, "-c", measure, *command]).split()
    return float(seconds), float(peak) * (1 if sys.platform == "darwin" else 1024)


def comparisons() -> Iterator[Comparison]:
    answers: dict[str, object] = {}
    with TemporaryDirectory() as folder:
        write_comments(dump := Path(folder, "comments.json"), COMMENTS)
        seconds, peak = whole_command(dump)
        print(f"befriend reddit, whole: {seconds:.1f} s and {peak / 1e9:.2f} GB", flush=True)
        assert peak < MOST_MEMORY
        yield Comparison(
            f"Reply networks of {COMMENTS:,} comments",
            "json + NetworkX",
            lambda: answers.update(ours=our_reddit(dump)),
            lambda: answers.update(peer=networkx_reddit(dump)),
            target=5,
        )
        peer = pd.DataFrame(answers["peer"]).T.sort_index()
        ours = answers["ours"].set_index("community").sort_index()
        np.testing.assert_allclose(ours[peer.columns], peer)

        write_edges(edges := Path(folder, "edges.txt"), EDGES)
        yield Comparison(
            f"Read and summarise {EDGES:,} timed edges",
            "pandas + NetworkX",
            lambda: answers.update(ours=our_summary(edges)),
            lambda: answers.update(peer=networkx_summary(edges)),
            target=5,
        )
        np.testing.assert_allclose(answers["ours"], answers["peer"])
