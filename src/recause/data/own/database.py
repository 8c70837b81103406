"""DuckDB, kept from the network, the current folder and the terminal."""

from collections.abc import Iterator
from contextlib import contextmanager

import duckdb


@contextmanager
def quiet_database() -> Iterator[duckdb.DuckDBPyConnection]:
    with duckdb.connect(config={"autoinstall_known_extensions": False, "temp_directory": ""}) as db:
        db.execute("set enable_progress_bar = false")
        yield db
