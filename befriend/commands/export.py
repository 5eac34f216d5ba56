"""befriend export"""

from pathlib import Path
from typing import Annotated

import typer

from befriend.commands.common import Overwrite, console


def export(
    run: Annotated[Path, typer.Argument(help="A folder that `befriend run` wrote.")],
    file: Annotated[Path, typer.Argument(help="A name ending in .csv, .graphml or .gexf.")],
    at: Annotated[
        float | None,
        typer.Option(metavar="STEP", help="Only the network at this moment, not all it ever held."),
    ] = None,
    overwrite: Overwrite = False,
) -> None:
    """Write a saved run's network, with its times, for other tools."""
    import abm
    import analysis

    analysis.export(abm.History.load(run), file, at=at, overwrite=overwrite)
    console.print(f"Wrote {file}", soft_wrap=True)
