"""Files whose rows, roles or values are easy to get wrong without a sign of it."""

import csv
import gzip
import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from recause.data.user_log.files import Dialect, write_table
from recause.data.user_log.lists import read_list
from recause.data.user_log.reading import Reading, read_user_log
from recause.errors import RecauseError

STARS = "user,item,rating\n" + "".join(f"u{row % 50},i{row % 61},{1 + row % 5}\n" for row in range(300))


@pytest.fixture(autouse=True)
def _in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def read(text, item_features=None, **reading):
    Path("log.csv").write_bytes(text.encode())
    if item_features:
        Path("items.csv").write_bytes(item_features.encode())
    return read_user_log(Path("log.csv"), Reading(**reading), "--{}", item_features=item_features and Path("items.csv"))


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        ("a,b,9", "Rows dropped for a 'rating' off its scale, which ends at 5, the first being row 301"),
        ("a,b,", "Rows dropped for an empty 'rating', the first being row 301"),
        ("a,b,N/A", "Rows dropped for an empty 'rating', the first being row 301"),
        (",,4", "Rows dropped for an empty 'user', the first being row 301"),
        ("   ", "Lines of spaces"),
        ("(300 rows)", "Lines dropped for having one cell, such as '(300 rows)'"),
        ("USER,ITEM,RATING", "Copies of the header"),
    ],
)
def test_a_stray_line_is_dropped_and_counted(line, reason):
    log, origin = read(f"{STARS}{line}\n")
    assert (len(log.rows), origin.columns.threshold, log.counts[reason]) == (300, 4, 1)


def test_a_usual_name_among_the_rows_is_no_header():
    assert len(read("who,what\na,x\nb,book\nc,y\nc,x\n")[0].rows) == 4


def test_a_column_of_outcomes_is_the_label():
    assert read("user,item,purchased\na,x,1\nb,y,0\n")[0].rows.click.tolist() == [True, False]


def test_zeros_that_outnumber_low_ratings_are_unrated_items():
    log, _ = read(STARS + "".join(f"v{row},i1,0\n" for row in range(400)))
    assert log.counts["Clicks: rows where 'rating' is 4 or more, or 0 for not rated"] == 520


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("user_id,timestamp\na,1706706300\nb,1706706400\n", "which column is the item"),
        ("user_id,seen\na,2024-01-31\nb,2024-02-01\n", "which column is the item"),
        ("username,client_id,sku,product\na,web,1,x\nb,web,2,y\nc,ios,1,x\n", r"\['client_id', 'username'\].* --user"),
        ("user,item\na,x\nitem,user\ny,b\n", "Row 2 is a header with the columns in another order"),
        ("user,item\na,x\nuser,item,source\nb,y,app\nc,y,app\nd,y,app\n", "Line 1 has 2 cells"),
        (f"user,item\na,x\nb,{'y' * 200_000}\n", "row 2: expected an id of at most 4,096 characters"),
        ("user,item,time\na,x,24-03-15\n", "the day or the year first. Set --day_first .* --time to none"),
        ("user,item,time\na,x,soon\n", "--time to none"),
    ],
    ids=lambda value: value[:30],
)
def test_a_file_with_two_readings_or_none_is_refused(text, message):
    with pytest.raises(RecauseError, match=message):
        read(text)


@pytest.mark.parametrize(
    ("text", "day_first", "time"),
    [
        ("25/12/98", None, "1998-12-25"),
        ("98-12-25", None, "1998-12-25"),
        ("24-03-15", False, "2024-03-15"),
        ("24-03-15", True, "2015-03-24"),
        ("20240131130500", None, "2024-01-31 13:05"),
        ("31-Jan-24", None, "2024-01-31"),
    ],
)
def test_short_and_compact_times(text, day_first, time):
    log, _ = read(f"user,item,time\na,x,{text}\n", day_first=day_first)
    assert log.rows.time[0] == pd.Timestamp(time, tz="UTC").timestamp()


def test_features_lose_their_total_and_keep_their_prices():
    log, _ = read(STARS, ',item,price\n0,i1,"1,250.50"\n1,i2,$100.50\n2, i3 ,7\n3,Total,1358\n')
    traits = log.items.set_index("id").traits
    assert "Total" not in traits
    assert [traits[item][-1] for item in ("i1", "i2", "i3")] == ["price=1250.5", "price=100.5", "price=7"]


def test_a_list_keeps_commas_ignores_spaces_and_shows_what_matched_nothing():
    log, origin = read('user,item\na,Mug\na,"Mug, red"\nb,gin\n')
    Path("block.txt").write_text("Mug, red\ngin \nrum\n")
    ids, counts = read_list(Path("block.txt"), log, origin.columns, Dialect(), "--{}")
    assert ids.tolist() == ["Mug, red", "gin", "rum"]
    assert counts["Lines of block.txt that match no item, such as ['rum']"] == 1


@pytest.mark.parametrize("name", ["top.csv", "top.csv.gz"])
def test_formulas_are_guarded_and_read_back_as_ids(name):
    items = ["=1+1", "+SUM(A1)", "@a|b", "'=x", "-5", "@name"]
    table = pd.DataFrame({"user": "a", "item": items})
    assert write_table(table, Path(name)) == 4
    assert pd.read_csv(name).item.tolist() == [f"'{item}" for item in items[:4]] + items[4:]
    assert read_user_log(Path(name), Reading(), "--{}")[0].with_ids().item.tolist() == items
    assert write_table(table, Path(name), exact=True) == 0
    assert pd.read_csv(name).item.tolist() == items


def test_a_replaced_file_keeps_its_mode_and_its_links():
    Path("target.csv").touch(0o600)
    Path("link.csv").symlink_to("target.csv")
    write_table(pd.DataFrame({"user": [1]}), Path("link.csv"))
    assert Path("link.csv").is_symlink() and Path("target.csv").read_text() == "user\n1\n"
    assert Path("target.csv").stat().st_mode & 0o777 == 0o600


@settings(max_examples=40, derandomize=True, deadline=None)
@given(
    seed=st.integers(0, 99),
    separator=st.sampled_from([",", ";", "\t", "|", " ", "::"]),
    ends=st.sampled_from([["\n"], ["\r\n"], ["\r"], ["\n", "\r\n"]]),
    header=st.sampled_from([None, "user item rating time", "user_id:token item_id:token rating:float timestamp:float"]),
    start=st.sampled_from(["", "\ufeff", "\n", "Export\n\n"]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    name=st.sampled_from(["log.txt", "log.csv.gz"]),
)
def test_any_dialect_gives_the_clean_tables_log(tmp_path_factory, seed, separator, ends, header, start, quoting, name):
    rng = np.random.default_rng(seed)
    rows = [
        [f"u{rng.integers(9)}", f"{rng.integers(20):03}", 1 + row % 5, 1_700_000_000 + 60 * row] for row in range(40)
    ]
    text = io.StringIO()
    csv.writer(text, delimiter="\a", quoting=quoting).writerows([header.split(), *rows] if header else rows)
    lines = text.getvalue().replace("\a", separator).splitlines()
    content = (start + "".join(line + rng.choice(ends) for line in lines)).encode()
    path = tmp_path_factory.mktemp("dialect") / name
    path.write_bytes(gzip.compress(content) if name.endswith(".gz") else content)
    found = read_user_log(path, Reading(), "--{}")[0].with_ids()
    assert found[["user", "item", "reward", "time"]].to_numpy().tolist() == rows
    assert found.click.equals(found.reward >= 4)
