"""befriend app"""

from __future__ import annotations

import os
import shlex
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from befriend.commands.common import Changes, Seed, notices

if TYPE_CHECKING:
    from scenarios import Scenario

# Solara reads these when it is imported.
_SOLARA_SETTINGS = {
    "SOLARA_APP": "befriend.app.server",
    "SOLARA_MODE": "production",  # in any other, the page reports to solara.dev
    "SOLARA_TELEMETRY_MIXPANEL_ENABLE": "False",
    "SOLARA_THEME_SHOW_BANNER": "False",
    "SOLARA_THEME_LOADER": "plain",
    "SOLARA_THEME_TITLE": "befriend",
    "SOLARA_KERNEL_CULL_TIMEOUT": "30m",
}


def dashboard(
    scenario: Annotated[
        str, typer.Argument(help="A bundled name, a TOML file, or a saved run's folder.")
    ] = "town",
    seed: Seed = None,
    changes: Changes = None,
    host: Annotated[
        str, typer.Option(help="Anyone who can reach this address can use the page.")
    ] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free port.")] = 8765,
    open_browser: Annotated[
        bool, typer.Option("--open/--no-open", help="Open the page in a browser.")
    ] = True,
) -> None:
    """Open the dashboard, to watch a run and change its rules."""
    from abm.errors import InputError

    if not find_spec("solara"):
        root = Path(__file__).parents[2]
        checkout = root if (root / "pyproject.toml").is_file() else "PATH/TO/CHECKOUT"
        raise InputError(
            "The dashboard needs the app extra. Install it with: "
            f"pip install --editable {shlex.quote(f'{checkout}[app]')}"
        )
    os.environ.update(_SOLARA_SETTINGS)

    from befriend.app.server import serve

    chosen = _chosen(scenario, changes or [], seed)
    serve(chosen, host, port, open_browser=open_browser, tell=notices.print)


def _chosen(source: str, changes: list[str], seed: str | None) -> Scenario:
    import scenarios
    from scenarios.files import parse_changes
    from scenarios.live import check_size, from_upload

    path = Path(source)
    manifest = path if path.name == "manifest.json" else path / "manifest.json"
    if manifest.is_file():
        chosen = from_upload(str(manifest), manifest.read_text(encoding="utf-8", errors="replace"))
        chosen, source = replace(chosen, name=manifest.resolve().parent.name), "FILE"
    else:
        chosen = scenarios.load(source)
    chosen = chosen.changed(parse_changes(changes) | ({"seed": seed} if seed else {}))
    check_size(chosen.settings, "run", source, *(f"--set={change}" for change in changes))
    return chosen
