"""befriend reddit"""

from pathlib import Path
from typing import Annotated

import typer

from abm.errors import InputError
from befriend.commands.analyze import show
from befriend.commands.common import Json, Out, Overwrite, new_folder, progress_bar


def reddit(
    dumps: Annotated[
        list[Path] | None,
        typer.Argument(
            metavar="DUMP...", help="Pushshift comments as JSON lines: zst, bz2, xz, gz or plain."
        ),
    ] = None,
    min_users: Annotated[int, typer.Option(help="The fewest commenters in a community.")] = 10,
    min_comments: Annotated[int, typer.Option(help="The fewest comments in it.")] = 1000,
    min_days: Annotated[
        float, typer.Option(help="The fewest days from its first comment to its last.")
    ] = 365,
    bots: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Authors to drop, one on each line.")
    ] = None,
    simulated: Annotated[
        bool, typer.Option("--simulated", help="Study 240 simulated communities, not dumps.")
    ] = False,
    out: Out = None,
    overwrite: Overwrite = False,
    as_json: Json = False,
) -> None:
    """Build Reddit's reply networks from comment dumps, and study how they grew."""
    if simulated == bool(dumps):
        raise InputError(
            "Give either comment dumps, such as RC_2008-01.zst, or --simulated to try the study "
            "without any."
        )
    from analysis.reddit import study
    from analysis.reports.page import PAGE

    folder = out or new_folder("reddit-simulated" if simulated else "reddit")
    study.check_destination_of_study(folder, overwrite=overwrite)
    with progress_bar("Starting", "Studying communities", total=1) as tell:
        if dumps:
            page = study.study_reddit(
                dumps,
                folder,
                min_users=min_users,
                min_comments=min_comments,
                min_days=min_days,
                bots=bots or (),
                overwrite=overwrite,
                progress=tell,
            )
        else:
            from scenarios import simulated_corpus

            corpus = simulated_corpus(progress=lambda share: tell(share / 3))
            page = study.study_communities(
                corpus,
                folder,
                overwrite=overwrite,
                progress=lambda share: tell((1 + 2 * share) / 3),
            )
    show(page, folder / PAGE, as_json=as_json)
