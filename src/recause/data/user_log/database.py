"""An in-memory DuckDB."""

from collections.abc import Iterator
from contextlib import contextmanager

import duckdb


@contextmanager
def quiet_database() -> Iterator[duckdb.DuckDBPyConnection]:
    """Open an in-memory DuckDB that shows no progress bar, installs no extensions and spills nothing to disk."""
    with duckdb.connect(config={"autoinstall_known_extensions": False, "temp_directory": ""}) as db:
        db.execute("set enable_progress_bar = false")
        yield db
