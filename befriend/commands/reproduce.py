"""befriend reproduce"""

from typing import TYPE_CHECKING, Annotated

import typer

from befriend.commands.analyze import publish
from befriend.commands.common import (
    COMPILING,
    Json,
    Out,
    Overwrite,
    console,
    new_folder,
    progress_bar,
)

if TYPE_CHECKING:
    import pandas as pd


def reproduce(
    paper: Annotated[
        str, typer.Argument(help="tpa (temporal) or bpa (bidirectional preferential attachment).")
    ],
    out: Out = None,
    seed: Annotated[int, typer.Option(metavar="N", help="Every run's seed comes from it.")] = 1,
    overwrite: Overwrite = False,
    as_json: Json = False,
) -> None:
    """Work out a paper's results again, and exit 1 if any misses."""
    import analysis
    from scenarios import reproductions

    folder = out or new_folder(f"{paper}-paper")
    analysis.Page.check_destination(folder, overwrite=overwrite)
    with progress_bar(COMPILING, "Reproducing", total=1) as tell:
        result = reproductions.reproduce(paper, seed=seed, progress=tell)
    if not as_json:
        for title, table in result.tables.items():
            _print_table(title, table)
    publish(result.page, folder, overwrite=overwrite, as_json=as_json)
    if not result.passed:
        raise typer.Exit(1)


def _print_table(title: str, table: "pd.DataFrame") -> None:
    from rich.table import Table

    from analysis.reports.page import cells
    from scenarios.reproductions.checks import MISS

    header, *rows = cells(table)
    shown = Table(box=None, padding=(0, 1, 0, 0), pad_edge=False)
    for name in header:
        shown.add_column(name.replace("Maximum", "Max."), overflow="fold")
    for row in rows:
        shown.add_row(*row, style="bold red" if MISS in row else None)
    console.print(title, style="bold")
    console.print(shown, "")
