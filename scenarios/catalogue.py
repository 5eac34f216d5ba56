"""The bundled scenarios. This module imports nothing heavy, so that listing them is instant."""

import tomllib
from pathlib import Path

FOLDER = Path(__file__).with_name("bundled")


def bundled() -> dict[str, str]:
    """Return each bundled scenario's name, with a line on what it shows."""
    return {
        path.stem: tomllib.loads(path.read_text(encoding="utf-8"))["description"]
        for path in sorted(FOLDER.glob("*.toml"))
    }
