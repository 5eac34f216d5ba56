"""befriend analyze"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from befriend.commands.common import Json, Out, Overwrite, console, new_folder, progress_bar

if TYPE_CHECKING:
    from analysis import Page


def analyze(
    run: Annotated[Path, typer.Argument(help="A folder that `befriend run` wrote.")],
    out: Out = None,
    overwrite: Overwrite = False,
    as_json: Json = False,
) -> None:
    """Measure a saved run, print the findings, and write a report."""
    import analysis
    from abm import History

    name = run.resolve().name
    folder = out or new_folder(f"{name}-report")
    analysis.Page.check_destination(folder, overwrite=overwrite)
    history = History.load(run)
    with progress_bar("Measuring", "Measuring", total=1) as tell:
        page = analysis.report(history, title=f"How {name} grew", progress=tell)
    publish(page, folder, overwrite=overwrite, as_json=as_json)


def publish(page: "Page", folder: Path, *, overwrite: bool, as_json: bool) -> None:
    """Save a report, and print its findings or its JSON."""
    show(page, page.save(folder, overwrite=overwrite), as_json=as_json)


def show(page: "Page", path: Path, *, as_json: bool) -> None:
    """Print a saved report's findings or its JSON."""
    from rich.table import Table

    page.results["report"] = str(path)
    if as_json:
        print(page.to_json())
        return
    findings = Table.grid(padding=(0, 1))
    for finding in page.findings:
        findings.add_row("•", finding)
    console.print(page.title, style="bold")
    console.print(findings, width=min(console.width, 100))
    console.print(f"\nSaved the report as {path}", soft_wrap=True)
