"""The dashboard. In Jupyter, end a cell with ``Dashboard("platform")``."""

from contextlib import suppress

from solara.checks import jupyter_checked_path

from befriend.app.page import Dashboard

__all__ = ["Dashboard"]

# The first component shown in Jupyter reports to solara.dev, unless Solara finds this file.
with suppress(OSError):
    jupyter_checked_path.parent.mkdir(parents=True, exist_ok=True)
    jupyter_checked_path.touch()
