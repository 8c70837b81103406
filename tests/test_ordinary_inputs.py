"""Ordinary inputs that gave a wrong answer in silence, or were refused."""

import os
import re
import stat
import uuid
from contextlib import contextmanager
from decimal import Decimal
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from click.testing import CliRunner
from pyarrow import parquet

import recause
from recause.cli import cli
from recause.data.user_log.reading import Reading, read_user_log
from recause.training.fit import fit_log

GROUPS = 3  # a user likes the items whose number leaves the same remainder as theirs
FIXED = {"dimension": 8, "regularization": 0.36, "popularity_power": 0.35}


def clicks(users=90, items=45, each=8, stray=0.0, skew=0.0, seed=0):
    """Users from 1200 and items from 6000. `stray` is the weight of an item that is not to the user's taste."""
    rng, numbers, rows = np.random.default_rng(seed), np.arange(items), []
    for user in range(users):
        weights = np.where(numbers % GROUPS == user % GROUPS, 1, stray) / (1 + numbers // GROUPS) ** skew
        chosen = rng.choice(items, each, replace=False, p=weights / weights.sum())
        rows += [(1200 + user, 6000 + item) for item in chosen]
    return pd.DataFrame(rows, columns=["user", "item"])


def liked(rows):
    return rows["user"].astype(int) % GROUPS == rows["item"].astype(int) % GROUPS


def rated(high, low):
    """Users who try items at random, and whose tastes show only in their ratings."""
    log, rng = clicks(each=20, stray=1.0), np.random.default_rng(1)
    return log.assign(rating=np.where(liked(log), rng.choice(high, len(log)), rng.choice(low, len(log))))


def pairs(rows):
    return set(zip(rows["user"].astype(str), rows["item"].astype(str), strict=True))


def written(name, content, **options):
    if isinstance(content, pd.DataFrame):
        content = content.to_csv(**{"index": False, "lineterminator": "\n", **options})
    Path(name).write_bytes(content.encode())
    return name


class Refused(AssertionError):
    """The command ended with a message of its each."""


def recommend(log, *options):
    result = CliRunner().invoke(cli, ["recommend", log, "--out", "top.csv", *options], catch_exceptions=False)
    if result.exit_code:
        raise Refused(result.output.strip())
    return pd.read_csv("top.csv", dtype=str, keep_default_na=False)


def assert_reads(file, log, *options):
    """Lists of unlimited length hold every pair but the logged ones, so they show exactly what was read."""
    top = recommend(file, "--model", "popularity", "-k", "10000", *options)
    users, items = (set(log[name].astype(str)) for name in ("user", "item"))
    assert set(top["user"]) == users
    assert set(top["item"]) == items
    assert set(product(users, items)) - pairs(top) == pairs(log)


def read_as_clicks(file, log, **reading):
    """The lists, and whether each row of `log` was taken as a click."""
    indexed, origin = read_user_log(Path(file), Reading(**reading), "--{}")
    model = fit_log(indexed, origin, "auto", 0, FIXED | {"calibration": None})
    return model.recommend(k=3), model.explain(log)["clicked"].to_numpy() > 0.5


@contextmanager
def or_refused(cause):
    """A refusal will do instead, if its message matches `cause`."""
    try:
        yield
    except (Refused, recause.RecauseError) as error:
        assert re.search(cause, str(error), re.IGNORECASE), f"Refused without naming the cause: {error}"


@pytest.fixture(autouse=True)
def _in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


# Wrong in silence


@pytest.mark.parametrize("what", ["by_click", "explain"])
def test_two_unclicked_rows_do_not_make_a_log_of_impressions(what):
    """A click log with two rows labelled 0 is served much as it is without them."""
    log = clicks(users=240, items=90, each=10, stray=0.03, skew=0.7).assign(click=1)
    log.loc[[5, 900], "click"] = 0
    model = recause.fit(log, label="click", **FIXED)
    if what == "by_click":
        assert liked(model.recommend(k=5, by="click")).mean() > 0.8
    else:
        every = pd.DataFrame(product(log["user"].unique(), log["item"].unique()), columns=["user", "item"])
        assert model.explain(every[~liked(every)])["liked_unshown"].mean() < 0.5


def test_a_newcomer_with_one_click_gets_items_like_it():
    """One click in `history` picks out the taste that it belongs to, though every fitted user had many."""
    log = clicks(users=240, items=150, each=30, stray=0.02, skew=0.7).sample(frac=0.7, random_state=0)
    items = np.sort(log["item"].unique())
    history = pd.DataFrame({"user": items + 30_000, "item": items})
    assert liked(recause.fit(log, **FIXED).recommend(history=history, k=5)).mean() > 0.8


def test_history_with_nothing_new_changes_nothing():
    """Passing the rows that users were fitted on as `history` leaves their lists as they were."""
    log = clicks(stray=0.05)
    model = recause.fit(log, **FIXED)
    before, after = model.recommend(log["user"].unique()), model.recommend(history=log)
    assert (before["item"] == after["item"]).all()
    np.testing.assert_allclose(after["score"], before["score"], rtol=1e-4)


@pytest.mark.parametrize("method", ["score", "explain"])
def test_recommendations_can_be_scored_and_explained_whatever_the_log_calls_its_columns(method):
    """The table that `recommend` gives goes straight into `score` and `explain`."""
    model = recause.fit(clicks().set_axis(["shopper", "sku"], axis=1), user="shopper", item="sku", **FIXED)
    top = model.recommend(k=3)
    scores = model.score(top) if method == "score" else model.explain(top)["preference"]
    np.testing.assert_allclose(scores, top["score"], rtol=1e-4)


def test_a_block_list_for_each_user_is_obeyed_or_refused():
    """`block={user: [items]}` never passes for a list that blocks nothing."""
    model = recause.fit(clicks(), **FIXED)
    top = model.recommend([1200, 1201], k=3)
    with or_refused("block|dict|mapping"):
        again = model.recommend([1200, 1201], k=3, block=top.groupby("user")["item"].agg(list).to_dict())
        assert len(again) == 6
        assert not pairs(again) & pairs(top)


def test_a_block_file_with_a_pandas_index_blocks_its_items():
    """The row numbers that `to_csv` puts first are not taken for the ids, even if some items have such ids."""
    log = clicks().assign(item=lambda rows: rows["item"] - 6000)
    block = written("block.csv", pd.DataFrame({"item": [20, 31, 42]}), index=True)
    top = recommend(written("log.csv", log), "--model", "popularity", "-k", "100", "--block", block)
    assert set(top["item"].astype(int)) == set(log["item"]) - {20, 31, 42}


def test_a_block_file_with_whole_numbers_written_as_floats_blocks_them():
    """6013.0 in a block file bars the item 6013, or is pointed out, if the log's ids are all whole numbers."""
    log, block = written("log.csv", clicks()), written("block.txt", "6012\n6013.0\n6014.0\n")
    with or_refused(r"601\d\.0"):
        top = recommend(log, "--model", "popularity", "-k", "100", "--block", block)
        assert not set(top["item"]) & {"6012", "6013", "6014"}


def test_a_block_list_of_floats_blocks_ids_that_were_read_as_text():
    """`block=[6012.0]` bars the item "6012", or is refused as `block=[6012]` is."""
    model = recause.fit(clicks().astype(str), model="popularity")
    with or_refused(r"601\d\.0|type"):
        assert not set(model.recommend(k=100, block=[6012.0, 6013.0])["item"]) & {"6012", "6013"}


@pytest.mark.parametrize("content", ["", "item\n"], ids=["no bytes", "only a header"])
def test_an_empty_block_file_blocks_nothing(content):
    """A day on which nothing is blocked is no error."""
    log = clicks()
    assert_reads(written("log.csv", log), log, "--block", written("block.csv", content))


def test_play_counts_named_rating_are_not_cut_as_stars():
    """Counts that are mostly 1 and tail off to 10 are not read as a scale on which only 8 or more is a liking."""
    log = clicks(each=10)
    log["rating"] = np.random.default_rng(0).geometric(0.45, len(log)).clip(max=10)
    with or_refused(r"(?s)rating.*(count|threshold)"):
        _, clicked = read_as_clicks(written("log.csv", log), log)
        assert clicked.mean() > 0.9


def test_no_verdict_is_drawn_from_one_user():
    """With one held-out user, the summary does not say that the model beats popularity or loses to it."""
    file = written("log.csv", clicks(users=9, items=15, each=4, seed=1))
    result = CliRunner().invoke(cli, ["recommend", file, "--out", "top.csv", "--save-model", "model"])
    assert result.exit_code == 0
    if re.search(r"(beats|loses\s+to)\s+popularity", result.output):
        assert recause.load("model").check.comparison["users"].min() > 1


def new_items_reach_their_users(name, describe):
    """The share of users whose best of 30 items with no rows, described by one column, is to their taste."""
    rng, items = np.random.default_rng(0), 6000 + np.arange(90)
    features = pd.DataFrame({"item": items, name: [describe(item % GROUPS, rng) for item in items]})
    model = recause.fit(clicks(users=120, items=60), item_features=features, **FIXED)
    return liked(model.recommend(k=3, allow=items[60:])).mean()


@pytest.mark.parametrize("kind", [list, np.array], ids=["list", "array"])
def test_an_embedding_column_places_new_items(kind):
    """A vector for each item is used as one, or else refused by name."""
    centres = np.random.default_rng(1).normal(size=(GROUPS, 12))
    with or_refused("embedding"):
        share = new_items_reach_their_users("embedding", lambda group, rng: kind(rng.normal(centres[group], 0.2)))
        assert share > 0.8


@pytest.mark.parametrize(("name", "separator"), [("title", " "), ("keywords", ", ")], ids=["title", "keywords"])
def test_a_column_of_text_places_new_items(name, separator):
    """Items whose texts share words are alike, though no two texts are the same."""
    topics = [
        ["rocket", "orbit", "comet", "planet", "galaxy", "lunar"],
        ["garden", "tulip", "compost", "seedling", "orchard", "hedge"],
        ["pastry", "butter", "oven", "dough", "saffron", "roast"],
    ]

    def text(group, rng):
        return separator.join([*rng.choice(topics[group], 3, replace=False), f"part{rng.integers(10**6)}"])

    assert new_items_reach_their_users(name, text) > 0.8


def test_a_header_with_types_does_not_swap_users_and_items():
    """`item_id:token` is the item and `user_id:token` the user, in whichever order they come."""
    log = clicks()
    table = log[["item", "user"]].set_axis(["item_id:token", "user_id:token"], axis=1)
    assert_reads(written("log.inter", table, sep="\t"), log)


@pytest.mark.parametrize("rate", [1e4, 1e6])
def test_a_huge_learning_rate_is_an_error_and_not_garbage(rate):
    """A fit that has blown up names the learning rate, instead of giving every item one score."""
    with or_refused("learning.rate"):
        top = recause.fit(clicks(), learning_rate=rate, **FIXED).recommend(k=5)
        assert np.isfinite(top["score"]).all()
        assert top["score"].nunique() > 1
        assert liked(top).mean() > 0.8


def test_rows_before_a_change_in_the_number_of_columns_are_kept():
    """Two joined exports, of which the second has a further column, are read whole or refused."""
    log = clicks(users=500)
    early, late = log[:1500], log[1500:].assign(source="app")
    file = written("log.csv", "".join(part.to_csv(index=False, lineterminator="\n") for part in (early, late)))
    with or_refused(r"same (number of )?columns|(more|extra|\d+) (column|field|cell)|(row|line) 1,?50[12]"):
        assert_reads(file, log)


def test_a_stray_quote_in_a_tsv_does_not_merge_rows():
    """The rows between a cell that starts with a quote and one that ends with it are not lost."""
    log = clicks()
    titles = [f"Film {item}" for item in log["item"]]
    titles[100], titles[300] = '"Tis the season', 'Single on 12"'
    lines = [f"{user}\t{item}\t{title}\n" for user, item, title in zip(log["user"], log["item"], titles, strict=True)]
    with or_refused("quote"):
        assert_reads(written("log.tsv", "".join(["user\titem\ttitle\n", *lines])), log)


def test_repeated_impressions_do_not_inflate_probabilities():
    """If each pair is shown 20 times and 1% of showings are clicked, the chance of a click if shown is near 1%."""
    shown = clicks(users=200, items=60, each=20, stray=1.0)
    log = shown.loc[shown.index.repeat(20)].reset_index(drop=True)
    log["click"] = np.random.default_rng(0).random(len(log)) < np.where(liked(log), 0.022, 0.004)
    model = recause.fit(log, label="click", impression_weight=0.3, **FIXED)
    assert 0.4 < model.explain(shown)["preference"].mean() / log["click"].mean() < 2.5


def test_grades_are_used_when_every_row_meets_the_threshold():
    """Items like those that a user gave 5 come before items like those that they gave 1, even at a threshold of 1."""
    model = recause.fit(rated([5], [1]), label="rating", threshold=1, reward_share=1.0, **FIXED)
    assert liked(model.recommend(k=3)).mean() > 0.55  # a third by chance


@pytest.mark.skipif(os.name != "posix", reason="needs file modes")
def test_saved_files_follow_the_umask():
    """Under umask 022, another account can read every file of a saved model."""
    model, before = recause.fit(clicks(), **FIXED), os.umask(0o022)
    try:
        model.save("model")
    finally:
        os.umask(before)
    modes = {path.name: oct(stat.S_IMODE(path.stat().st_mode)) for path in Path("model").rglob("*") if path.is_file()}
    assert modes == dict.fromkeys(modes, "0o644")


def test_settings_on_a_new_log_are_calibrated_to_that_log():
    """After `fit(new_log, **model.settings)`, the chances of a click add up to about the new log's clicks."""
    old, log = recause.fit(clicks(users=300, items=300, each=4), **FIXED), clicks(users=120, items=60, each=12, seed=1)
    every = pd.DataFrame(product(log["user"].unique(), log["item"].unique()), columns=["user", "item"])
    assert recause.fit(log, **old.settings).score(every, by="click").sum() == pytest.approx(len(log), rel=0.2)


# Refused though ordinary


def test_a_shop_log_of_views_carts_and_purchases():
    """An `event` column of view, addtocart and purchase needs no option, and a purchase is a click."""
    log = clicks(each=10)
    log["event"] = np.random.default_rng(0).choice(["view", "addtocart", "purchase"], len(log), p=[0.7, 0.2, 0.1])
    top, clicked = read_as_clicks(written("log.csv", log), log)
    assert clicked[log["event"] == "purchase"].all()
    assert liked(top).mean() > 0.8


def test_ratings_with_no_header():
    """Four unnamed columns of ids, ids, stars and seconds are user, item, rating and time."""
    log = rated([4, 5], [1, 2, 3]).assign(time=lambda rows: 880_000_000 + 977 * rows.index)
    top, clicked = read_as_clicks(written("u.data", log, sep="\t", header=False), log)
    assert (clicked == (log["rating"] >= 4)).all()
    assert liked(top).mean() > 0.8


def test_a_first_row_of_text_ids_is_not_taken_for_a_header():
    """In a file with no header, a first user and item that do not occur again are still read."""
    letters = str.maketrans("0123456789", "bcdfghjklm")
    log = clicks().map(lambda number: str(number).translate(letters))
    log = pd.concat([pd.DataFrame({"user": ["qrst"], "item": ["vwxz"]}), log])
    assert_reads(written("log.csv", log, header=False), log)


@pytest.mark.parametrize("separator", ["::", " "], ids=["two colons", "space"])
def test_other_separators(separator):
    """Columns may be parted by `::` or by a space."""
    log = clicks()
    lines = [("user", "item"), *log.astype(str).itertuples(index=False)]
    assert_reads(written("log.dat", "".join(separator.join(line) + "\n" for line in lines)), log)


def test_ratings_of_minus_one_and_one():
    """A thumb up is a click, and a thumb down is not."""
    log = rated([1], [-1])
    top, clicked = read_as_clicks(written("log.csv", log), log)
    assert (clicked == (log["rating"] == 1)).all()
    assert liked(top).mean() > 0.8


def test_parquet_with_decimal_ids():
    """A warehouse's DECIMAL(38, 0) ids are whole numbers."""
    log = clicks()
    columns = {name: pa.array([Decimal(each) for each in log[name]], pa.decimal128(38, 0)) for name in log}
    parquet.write_table(pa.table(columns), "log.parquet")
    assert_reads("log.parquet", log)


def test_parquet_with_uuid_ids():
    """Ids of Parquet's UUID type come back in their usual spelling."""
    log = clicks().map(lambda number: uuid.uuid5(uuid.NAMESPACE_OID, str(number)))
    columns = {name: pa.array([each.bytes for each in log[name]], pa.uuid()) for name in log}
    parquet.write_table(pa.table(columns), "log.parquet")
    assert_reads("log.parquet", log)


def test_quotes_escaped_by_a_backslash():
    """A CSV may escape a quote inside a quoted cell with a backslash, as database dumps do."""
    log = clicks()
    lines = [f'{user},{item},"The \\"best\\" of {item}, live"\n' for user, item in log.itertuples(index=False)]
    assert_reads(written("log.csv", "".join(["user,item,title\n", *lines])), log)


def test_a_block_file_of_titles_with_commas():
    """Each line of a block file is one id, commas and all."""
    log, blocked = clicks(), [6001, 6003]
    titles = {item: f"Voyage {item}, The" if item % 2 else f"Voyage {item}" for item in log["item"]}
    file = written("log.csv", log.assign(item=log["item"].map(titles)))
    block = written("block.txt", "".join(f"{titles[item]}\n" for item in blocked))
    top = recommend(file, "--model", "popularity", "-k", "100", "--block", block)
    assert set(top["item"]) == {title for item, title in titles.items() if item not in blocked}


def test_mixed_line_ends():
    """A file begun on Windows and continued on Unix is read whole."""
    log = clicks()
    windows = log[:300].to_csv(index=False, lineterminator="\r\n")
    unix = log[300:].to_csv(index=False, header=False, lineterminator="\n")
    assert_reads(written("log.csv", windows + unix), log)


def test_one_click_for_each_user_is_enough_with_features():
    """If nobody clicked twice, the features still say who likes what."""
    log = clicks(users=600, items=30, each=1)
    users = pd.DataFrame({"user": log["user"], "region": [f"region {user % GROUPS}" for user in log["user"]]})
    items = pd.DataFrame({"item": range(6000, 6030), "genre": [f"genre {item % GROUPS}" for item in range(30)]})
    top = recause.fit(log, user_features=users, item_features=items, **FIXED).recommend(k=3)
    assert liked(top).mean() > 0.7


@pytest.mark.parametrize("spelling", ["text", "seconds"])
def test_three_columns_with_unusual_names_of_which_one_is_a_time(spelling):
    """A column of times is no id, so the two that are left are the user and the item."""
    log = clicks()
    seconds = 1_700_000_000 + 977 * log.index
    times = seconds if spelling == "seconds" else pd.to_datetime(seconds, unit="s")
    table = log.assign(time=times).set_axis(["patron", "volume", "borrowed"], axis=1)
    assert_reads(written("log.csv", table), log)


@pytest.mark.parametrize("options", [{}, {"label": "Book-Rating"}], ids=["found", "named"])
def test_a_rating_column_named_book_rating(options):
    """`Book-Rating` is a rating out of 10, in which 0 marks a book that was read and not rated."""
    log = rated([0, 0, 8, 9, 10], [1, 2, 3])
    file = written("log.csv", log.set_axis(["User-ID", "ISBN", "Book-Rating"], axis=1), sep=";")
    top, clicked = read_as_clicks(file, log, **options)
    assert not clicked[log["rating"].between(1, 3)].any()
    assert clicked[log["rating"] >= 8].all()
    assert liked(top).mean() > 0.8


# Requests


@pytest.mark.parametrize("by", ["preference", "next"])
def test_allow_and_block_go_by_user(by):
    """Each user's lists bind only that user, whatever the type of the ids in them."""
    model = recause.fit(clicks(users=30), by=by, calibration=None, **FIXED)
    top = model.recommend([1200, 1201, 1202], k=4, by=by)
    wanted = top[top["user"] == 1201]["item"].tail(2)
    again = model.recommend([1200, 1201, 1202], k=4, by=by, block=top.head(4), allow={"1201": wanted.astype(str)})
    lists = again.groupby("user")["item"].agg(set)
    assert len(lists[1200] - set(top["item"].head(4))) == 4
    assert lists[1201] == set(wanted)
    assert lists[1202] == set(top["item"].tail(4))


def test_further_rows_match_the_logs_names_and_ids():
    """`history` and `update` take `Rating` for `rating` and 1200 for "1200", and refuse a label of another name."""
    model = recause.fit(rated([5], [1]).astype(str), label="rating", threshold=4, model="popularity")
    rows = pd.DataFrame({"User": [1200, 7], "ITEM": model.recommend("1200", k=1)["item"].astype(int)[0], "Rating": 1})
    top = model.recommend(["1200", "7"], history=rows)
    assert set(top["basis"]) == {"fitted", "fallback"}
    assert str(rows["ITEM"][0]) not in set(top["item"])
    assert model.update(rows).users["id"].tolist() == [*model.users["id"], "7"]
    with pytest.raises(recause.RecauseError, match="label is 'rating', not 'stars'"):
        model.recommend(history=rows.rename(columns={"Rating": "stars"}))


@pytest.mark.parametrize(
    ("out", "k", "cause"), [("top.xlsx", "50", "A sheet holds"), ("top.csv", "1000000000", "at most")]
)
def test_too_long_a_table_is_refused_before_the_fit(monkeypatch, out, k, cause):
    monkeypatch.setattr("recause.training.fit.fit_log", None)
    file = written("log.csv", pd.DataFrame({"user": range(30_000), "item": range(30_000)}))
    with pytest.raises(Refused, match=cause):
        recommend(file, "--out", out, "-k", k)


@pytest.mark.skipif(os.name != "posix", reason="needs file modes")
def test_a_replaced_model_keeps_its_mode():
    model = recause.fit(clicks(), model="popularity")
    model.save("model")
    Path("model/contents.json").chmod(0o600)
    model.save("model")
    assert {stat.S_IMODE(path.stat().st_mode) for path in Path("model").glob("[!.]*")} == {0o600}
