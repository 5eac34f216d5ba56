"""The bundled files. This module imports nothing heavy, so that listing them is instant."""

import tomllib
from functools import cache
from pathlib import Path

FOLDER = Path(__file__).with_name("bundled")
STUDIES = Path(__file__).with_name("studies")


@cache
def bundled() -> dict[str, str]:
    """Return each bundled scenario's name, with a line on what it shows."""
    return _descriptions(FOLDER)


def studies() -> dict[str, str]:
    """Return each bundled experiment's name, with a line on what it asks."""
    return _descriptions(STUDIES)


def _descriptions(folder: Path) -> dict[str, str]:
    return {
        path.stem: tomllib.loads(path.read_text(encoding="utf-8"))["description"]
        for path in sorted(folder.glob("*.toml"))
    }
