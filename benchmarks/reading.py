"""Reading and indexing a CSV with ids kept as text, against pandas."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv

from benchmarks.measure import alone, show_ratio, timed
from recause.data.user_log.reading import Reading, read_user_log


def with_pandas(path):
    def read():
        table = pd.read_csv(path, dtype=str, keep_default_na=False)
        return [len(pd.factorize(table[name])[1]) for name in table]

    return timed(read, 3)


def with_recause(path):
    return timed(lambda: list(read_user_log(path, Reading(), "--{}")[0].shape), 3)


def main():
    rng = np.random.default_rng(107)
    for rows in (1_000_000, 10_000_000):
        with TemporaryDirectory() as folder:
            path, users = Path(folder, "log.csv"), pa.array([f"{number:09}" for number in rng.permutation(rows // 20)])
            items = pa.array([f"sku-{number}" for number in range(50_000)])
            table = pa.table(
                {
                    "user": users.take(rng.integers(len(users), size=rows)),
                    "item": items.take(rng.zipf(1.1, rows) % len(items)),
                }
            )
            csv.write_csv(table, path, csv.WriteOptions(quoting_style="none"))
            ((shape, seconds), peak), ((peers_shape, peers_seconds), peers_peak) = (
                alone(reader, path) for reader in (with_recause, with_pandas)
            )
        assert shape == peers_shape
        show_ratio(
            f"Reading {rows:,} rows", seconds, "pandas", peers_seconds, 3, f"{peak:.2f} GB against {peers_peak:.2f}"
        )
