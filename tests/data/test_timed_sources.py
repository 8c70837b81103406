import shutil

import numpy as np
import pandas as pd
import pytest

from recause.data.sources import movietweetings, retail
from recause.data.sources.files import SourceFiles
from recause.data.timed_world import TimedWorldConfig, generate_timed_world
from recause.errors import RecauseError

from publishers import write_movietweetings, write_retail


def test_retail_drops_and_counts_returns_and_rows_without_a_customer(tmp_path):
    archive = shutil.make_archive(tmp_path / "retail", "zip", write_retail(tmp_path / "source"))
    log = retail.read_log(SourceFiles(tmp_path / archive))
    assert list(log.counts.values())[:3] == [902, 1, 1] and len(log.rows) == 900
    assert (log.users.id[0], log.rows.time[0], log.rows.reward[0]) == (17850, 1291191960, 6)
    assert log.items.id[:2].tolist() == ["85100", "85101A"]
    assert log.items.traits[:2].tolist() == [[], ["title=red mug, size 1"]]


def test_a_damaged_sheet_is_named(tmp_path):
    folder = write_retail(tmp_path / "source", pd.DataFrame({"InvoiceNo": [1]}))
    with pytest.raises(RecauseError, match=r"Cannot read Online Retail.*StockCode"):
        retail.read_log(SourceFiles(folder))
    (folder / "Online Retail.xlsx").write_text("no sheet")
    with pytest.raises(RecauseError, match="Cannot read Online Retail"):
        retail.read_log(SourceFiles(folder))


def test_movietweetings_keeps_leading_zeros_and_names_a_bad_line(tmp_path):
    files = SourceFiles(write_movietweetings(tmp_path / "source"))
    log = movietweetings.read_log(files, files)
    assert log.shape == (60, 50) and log.rows.click.all() and log.rows.time[0] == 1365029107
    assert log.items.iloc[0].tolist() == ["0000001", ["crime", "drama"], ["title=fantômas: part 1 (1913)"]]
    (files.path / "ratings.dat").write_text("1::0000001::7::1365029107\r\n1,2,3,4\r\n")
    with pytest.raises(RecauseError, match=r"ratings\.dat, row 2"):
        movietweetings.read_log(files, files)


def test_the_timed_world_has_trends_repeats_and_sequences():
    config = TimedWorldConfig(seed=3, users=500, items=400, rows=20_000)
    log = generate_timed_world(config)
    rows = log.rows
    assert len(rows) == 20_000 and rows.time.is_monotonic_increasing
    assert rows.equals(generate_timed_world(config).rows)
    first, last = (set(part.item.value_counts().index[:20]) for part in (rows[:2000], rows[-2000:]))
    assert len(first & last) < 15
    is_staple = log.items.tags.map(lambda tags: "staple" in tags).to_numpy()[rows.item]
    again = rows.duplicated(["user", "item"])
    assert again[is_staple].mean() > again[~is_staple].mean() + 0.1
    series = rows.assign(series=np.array([traits[0].split()[0] for traits in log.items.traits])[rows.item])
    assert (series.groupby("user").series.shift() == series.series).mean() > 0.1


def test_the_smallest_timed_world():
    assert len(generate_timed_world(TimedWorldConfig(users=10, items=10, topics=2, rows=100)).rows) == 100
