"""Files as people and spreadsheets save them."""

import csv
import gzip

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from recause.data.user_log.files import write_table
from recause.data.user_log.reading import Reading, read_user_log
from recause.errors import RecauseError

CLEAN = "user,item,rating\n00123,NA,4.5\n123,1e5,2\nZoë,9007199254740993001,5\n123,#1,3.5\n"
ROWS = [["00123", "NA", True], ["123", "1e5", False], ["Zoë", "9007199254740993001", True], ["123", "#1", False]]


@pytest.fixture
def read(tmp_path):
    def from_content(content, name="log.csv", files=None, **reading):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_user_log(tmp_path / name, Reading(**reading), "--{}", **files or {})[0]

    return from_content


def rows_of(log):
    return [[log.users.id[row.user], log.items.id[row.item], row.click] for row in log.rows.itertuples()]


SAVED = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "spaces after commas": CLEAN.replace(",", ", "),
    "bars": CLEAN.replace(",", "|"),
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "BOM and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "no last newline": CLEAN.strip(),
    "blank rows": "\n" + CLEAN.replace("\n", "\n\n") + ",,\n",
    "a title": "Ratings of March\n\n" + CLEAN,
    "a padded title": "Ratings of March,,\n,,\n" + CLEAN,
    "Excel's hint": "sep=;\n" + CLEAN.replace(",", ";"),
    "other names": CLEAN.replace("user,item,rating", "Customer ID, MOVIE_ID ,Stars"),
    "an empty column": CLEAN.replace("\n", ",\n"),
    "an index": "".join(f"{number or ''},{line}\n" for number, line in enumerate(CLEAN.split())),
    "quotes": "".join('"' + line.replace(",", '","') + '"\n' for line in CLEAN.split()),
    "joined files": CLEAN.replace("Zoë", "user,item,rating\nZoë"),
}


@pytest.mark.parametrize("text", SAVED.values(), ids=list(SAVED))
def test_each_way_of_saving_gives_the_same_log(read, text):
    log = read(text)
    assert rows_of(log) == ROWS
    assert log.rows.reward.tolist() == [4.5, 2, 5, 3.5]
    assert log.counts["Rows in the file"] == 4


def test_gzip_parquet_and_odd_file_names(read):
    table = pd.DataFrame([[*row[:2], 5 * row[2]] for row in ROWS], columns=["user", "item", "rating"])
    assert rows_of(read(gzip.compress(CLEAN.encode()), "log.TSV.GZ")) == ROWS
    assert rows_of(read(table.to_parquet(), "log.parquet")) == ROWS
    read("user,item\nx,y\n", "log1.csv")
    assert rows_of(read(CLEAN, "log[1].csv")) == rows_of(read(CLEAN, "it's *.csv")) == ROWS


def test_long_whole_ids_survive_a_missing_one_in_parquet(read):
    ids = pd.array([2**62 + 1, 2**62 + 2, None], dtype="Int64")
    log = read(pd.DataFrame({"user": ids, "item": ["a", "b", "c"]}).to_parquet(), "log.parquet")
    assert log.users.id.tolist() == [2**62 + 1, 2**62 + 2]


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_another_encoding_is_named_and_then_read(read, encoding):
    with pytest.raises(RecauseError, match="not UTF-8"):
        read(CLEAN.encode(encoding))
    assert rows_of(read(CLEAN.encode(encoding), encoding=encoding)) == ROWS


@pytest.mark.parametrize("header", ["who,what\n", "Visitor,thing\n", "Export,\nwho,what\n", ""])
def test_two_columns_need_no_usual_names(read, header):
    assert rows_of(read(header + "u1,i2\nu2,i3\n")) == [["u1", "i2", True], ["u2", "i3", True]]


def test_one_usual_name_settles_both_columns(read):
    assert rows_of(read("sku,who\na,b\n")) == [["b", "a", True]]


@pytest.mark.parametrize("words", [("1", "0"), ("TRUE", "false"), ("Yes", " no"), ("1.0", "0.0"), ("Y", "N")])
def test_labels(read, words):
    log = read("user,item,Clicked\na,b,{}\na,c,{}\n".format(*words))
    assert log.rows.click.tolist() == [True, False]
    assert log.counts["Clicks: rows where 'Clicked' is true"] == 1


def test_counts_and_events_are_never_all_taken_as_clicks(read):
    assert read("user,item,clicks\na,b,3\na,c,0\n", threshold=1).rows.click.tolist() == [True, False]
    assert read("user,item,event_type\na,b,click\na,c,impression\n").rows.click.tolist() == [True, False]
    with pytest.raises(RecauseError, match="Set --threshold"):
        read("user,item,clicks\na,b,3\na,c,0\n")
    assert read("user,item,event\na,b,view\na,c,Add to cart\n").rows.weight.tolist() == [1, 3]
    with pytest.raises(RecauseError, match=r"an event type that --weights gives a weight, but found 'hover'"):
        read("user,item,event\na,b,hover\n")


def test_the_rule_for_ratings_is_stated_and_can_be_changed(read):
    assert read(CLEAN).counts["Clicks: rows where 'rating' is 4 or more"] == 2
    assert read(CLEAN, threshold=3).counts["Clicks: rows where 'rating' is 3 or more"] == 3
    assert read(CLEAN, label="none").counts["Clicks: every row counts as one"] == 4


def test_empty_ids_are_a_counted_drop(read):
    log = read(CLEAN + ",x,5\n ,y,5\n")
    assert rows_of(log) == ROWS
    assert log.counts["Rows dropped for an empty 'user', the first being row 5"] == 2


@pytest.mark.parametrize(
    "times",
    [
        ["1706706300", "1707000000"],
        ["1706706300000", "1707000000000"],
        ["45322,5451388889", "45325,9444444444"],
        ["1706706300,0", "1707000000,0"],
        ["2024-01-31 13:05:00", "2024-02-03T22:40:00Z"],
        ["2024-01-31T14:05:00+01:00", "2024/02/03 22:40"],
        ["31.01.2024 13:05", "03.02.2024 22:40"],
        ["1/31/24 1:05 PM", "2/3/24 10:40 PM"],
        ["31 Jan 2024 13:05", "Feb 3, 2024 22:40"],
    ],
)
def test_times(read, times):
    log = read("user;item;time\na;b;{}\na;c;{}\na;d;\n".format(*times))
    np.testing.assert_array_equal(log.rows.time, [1706706300, 1707000000, np.nan])


def test_an_ambiguous_date_is_refused_with_the_fix(read):
    text = "user,item,date\na,b,01/02/2024\n"
    with pytest.raises(RecauseError, match=r"day or the month first\. Set --day_first"):
        read(text)
    assert read(text, day_first=True).rows.time[0] == pd.Timestamp("2024-02-01", tz="UTC").timestamp()
    assert read(text, day_first=False).rows.time[0] == pd.Timestamp("2024-01-02", tz="UTC").timestamp()


def test_features(read, tmp_path):
    prices = "".join(f"x{number};;{number},5;red|blue\n" for number in range(2, 17))
    (tmp_path / "items.csv").write_text("id;Genres;price;colour\nNA;0;1,5;red\n1e5;[3, 0];;\n" + prices)
    items = read(CLEAN, files={"item_features": tmp_path / "items.csv"}).items.set_index("id")
    assert items.tags[["NA", "1e5", "#1"]].tolist() == [["0"], ["0", "3"], []]
    assert items.traits[["NA", "x16"]].tolist() == [
        ["colour=red", "price=1/8"],
        ["colour=blue", "colour=red", "price=8/8"],
    ]
    assert read("user,item,category\na,b,x|y\nc,b,X|y\na,d,\n").items.tags.tolist() == [["x", "y"], []]


@pytest.mark.parametrize(
    ("text", "reading", "message"),
    [
        ("", {}, "has 0 bytes"),
        ("user,item\n", {}, "log.csv: A log has from 1 to"),
        ("user\na\n", {}, "has only one column"),
        ("a,b,c\nx,y,z\n", {}, r"the user or the item among \['a', 'b', 'c'\]. Use --user and --item"),
        ("user,item,User\nx,y,z\n", {}, "Several columns could be the user"),
        (CLEAN, {"item": "film"}, "--item names 'film', but the columns left are"),
        (CLEAN + "a,b,inf\n", {}, "log.csv: Column 'rating', row 5: expected .* but found 'inf'"),
        (CLEAN + "a,b,70\n", {}, "runs from 2 to 70. Set --threshold"),
        (CLEAN, {"threshold": 9}, "no clicks to learn from"),
        ("user,item,time\na,b,soon\n", {}, "Column 'time', row 1: expected a time"),
        (CLEAN + 'a,"b,5\nc,d,5\n', {}, "stray quote"),
        ("user,item\na,b\nc,d,e\nf,g\n", {}, "Line 3 has 3 cells"),
        ("user,item\n,b\n", {}, "Column 'user' is empty"),
        ("user,item,click\n" + "a,b,1\n" * 30_000 + "c,d\n", {}, "Line 30002"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_bad_files_are_named(read, text, reading, message):
    with pytest.raises(RecauseError, match=message):
        read(text, **reading)


IDS = st.text(st.characters(codec="utf-8", exclude_characters="\0\r"), min_size=1, max_size=6).filter(str.strip)


@settings(max_examples=40, derandomize=True, deadline=None)
@given(
    st.lists(
        st.tuples(IDS | st.sampled_from(["a;b", "a,b", '"', "=1+1", "'x'", "\\", "a\nb"]), IDS), min_size=1, max_size=6
    ),
    st.sampled_from(",;\t"),
)
def test_any_ids_survive_reading_and_writing(tmp_path_factory, pairs, separator):
    path = tmp_path_factory.mktemp("ids") / "log.csv"
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, delimiter=separator).writerows([("user", "item"), *pairs])
    for _ in range(2):
        rows = [tuple(row[:2]) for row in rows_of(read_user_log(path, Reading(), "--{}")[0])]
        assert rows == pairs
        write_table(pd.DataFrame(rows, columns=["user", "item"]), path)


@settings(max_examples=60, derandomize=True, deadline=None)
@given(
    st.lists(
        st.sampled_from([*CLEAN.split(), *',;\t\n\n\n"1/.:\0', "time", "tags", "click", "2024", "e9"]), max_size=25
    )
)
def test_no_file_crashes_the_reader(tmp_path_factory, pieces):
    path = tmp_path_factory.mktemp("fuzz") / "log.csv"
    path.write_text("".join(pieces), encoding="utf-8")
    try:
        log, _ = read_user_log(path, Reading(), "--{}")
    except RecauseError as error:
        assert "log.csv" in str(error)
    else:
        assert log.rows.click.any()
