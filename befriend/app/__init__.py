"""The dashboard. In Jupyter, end a cell with ``Dashboard("platform")``."""

import os
from contextlib import suppress
from pathlib import Path

# On its first import in Jupyter, Solara reports to solara.dev unless it finds this file.
with suppress(OSError, RuntimeError):
    _home = Path(os.environ.get("SOLARA_HOME") or Path.home() / ".solara")
    _home.mkdir(parents=True, exist_ok=True)
    (_home / ".jupyter_checked").touch()

from befriend.app.page import Dashboard

__all__ = ["Dashboard"]
