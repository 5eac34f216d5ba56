"""DuckDB, set up never to reach the network or write in the working folder."""

from pathlib import Path

import duckdb


def connect(scratch: Path | None = None, memory: str | None = None) -> duckdb.DuckDBPyConnection:
    """Return an empty database in UTC. Beyond `memory` it spills into the `scratch` folder."""
    database = duckdb.connect(
        config={
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            "temp_directory": str(scratch or ""),
            **({"memory_limit": memory} if memory else {}),
        }
    )
    return database.execute("SET TimeZone = 'UTC'; SET enable_progress_bar = false")
