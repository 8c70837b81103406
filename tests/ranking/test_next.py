"""`by="next"` through `recause.fit`, on logs with planted patterns."""

import os

import numpy as np
import pandas as pd
import pytest

import recause
from recause import RecauseError
from recause.data.user_log.frames import log_from_frame
from recause.data.user_log.roles import Columns
from recause.training.cutoffs import cuts
from recause.training.two_stage import in_order, past_of

DAY = 86_400


def aisles(top):
    return top["item"].str[:2]


def next_rows(model):
    return model.check.comparison.query("by == 'next'").set_index(["protocol", "rival"])


def test_the_default_question_follows_the_log_and_every_list_names_it(timed, shop, quick_fit):
    plain = quick_fit(shop)
    assert set(timed.recommend("u1")["by"]) == {"next"} and set(plain.recommend("u1")["by"]) == {"preference"}
    assert set(timed.recommend("u1", by="click")["by"]) == {"click"}
    assert np.array_equal(timed.score(shop, by="preference"), timed.explain(shop)["preference"])
    with pytest.raises(RecauseError, match="no ranker"):
        plain.recommend(by="next")
    with pytest.raises(RecauseError, match="Only the model auto"):
        recause.fit(shop, model="ease", by="next")
    assert next_rows(quick_fit(shop, by="next")).index[0][0] == "random"


@pytest.mark.parametrize(("role", "protocol"), [("time", "future"), ("order", "last")])
def test_it_beats_trending_and_buy_again_on_the_last_rows(role, protocol, shop, quick_fit):
    rows = next_rows(quick_fit(shop, **{role: "when"}))
    assert rows.loc[[(protocol, "trending"), (f"{protocol}_repeats", "buy-again")], "ci_low"].min() > 0
    assert len(rows.loc[protocol]) == 2 and len(rows.loc[f"{protocol}_repeats"]) == 3


@pytest.mark.parametrize("columns", [{"time": "when"}, {"order": "when"}, {}])
def test_signals_never_see_a_target(columns, shop):
    log = in_order(log_from_frame(shop.drop_duplicates(["user", "item"]), Columns(**columns)))
    events = past_of(log, None, 0).events
    events = type(events)(
        events.user, np.arange(len(events)), events.time, events.weight, (400, len(events)), events.clock
    )
    found = list(cuts(events, np.random.default_rng(0)))
    for cut in found:
        assert not np.isin(cut.targets.item, cut.past.item).any() and not (cut.checks & cut.teaches).any()
    checked, taught = (
        np.concatenate([cut.targets.item[getattr(cut, part)[cut.targets.user]] for cut in found])
        for part in ("checks", "teaches")
    )
    assert len(checked) > 100 and not np.isin(checked, taught).any()


def test_on_noise_it_gains_nothing_over_popularity_and_says_when_it_falls_back(quick_fit):
    rng = np.random.default_rng(0)
    noise = pd.DataFrame(
        {"user": rng.integers(900, size=9000), "item": rng.zipf(1.3, 9000) % 300, "t": rng.random(9000)}
    )
    model = quick_fit(noise, time="t")
    rows = next_rows(model).loc["future"]
    assert (rows["model"] < rows["popularity"] + 0.005).all()
    assert model.two_stage.rankers.unseen.name == ("ranker" if rows["lead"].min() > 0 else rows["lead"].idxmin())


def test_it_follows_what_is_rising_and_not_what_was_popular(quick_fit):
    rng = np.random.default_rng(0)
    day = rng.uniform(0, 60, 8000)
    item = (day * 2 - rng.exponential(6, 8000)).astype(int)
    log = pd.DataFrame({"user": rng.integers(1500, size=8000), "item": item, "t": 1.7e9 + day * DAY})
    log.loc[0, "t"] = 4e9  # a mistyped year
    model = quick_fit(log, time="t")
    top = model.recommend(k=3, reasons=True)
    assert (top["item"] > 105).mean() > 0.9
    assert top["reason"].str.fullmatch("(rising|popular) this week").mean() > 0.5
    newer = model.update(pd.DataFrame({"user": range(15), "item": 999, "t": 1.7e9 + 60.5 * DAY}))
    assert newer.recommend(range(100, 200), k=5)["item"].eq(999).sum() > 80


def test_one_click_gives_a_newcomer_a_list_like_it(timed):
    for by in ("next", "preference"):
        top = timed.recommend(history=pd.DataFrame({"user": ["new"], "item": ["a3-5"]}), k=3, by=by, reasons=True)
        assert set(aisles(top)) == {"a3"} and set(top["basis"]) == {"history"}
        assert top["reason"].str.endswith("a3-5").all()
    clicks = pd.DataFrame({"user": "new", "item": ["a3-15", "a3-5"]})
    assert timed.recommend(history=clicks)["item"][0] == "a3-6"
    assert timed.recommend(history=clicks[::-1])["item"][0] == "a3-16"
    assert set(timed.recommend("nobody")["basis"]) == {"fallback"}


@pytest.mark.parametrize("by", ["next", "preference", "click"])
def test_a_history_with_nothing_new_changes_nothing(timed, shop, by):
    rows, expected = shop[shop.user.isin(["u1", "u2"])], timed.recommend(["u1", "u2", "u1"], by=by)
    for history in (rows, rows[["user", "item"]], rows[:0], rows.assign(item="unknown")):
        pd.testing.assert_frame_equal(timed.recommend(["u1", "u2", "u1"], history=history, by=by), expected, rtol=1e-4)


def test_lists_obey_their_limits_and_agree_with_score(timed, shop):
    seen, users = set(shop.item[shop.user == "u1"]), ["u1", "u2"]
    top = timed.recommend(users)
    np.testing.assert_allclose(timed.score(top), top["score"], rtol=1e-4, atol=1e-4)
    assert set(timed.recommend("u1", k=500)["item"]) == set(timed.items["id"]) - seen
    assert set(timed.recommend("u1", k=500, include_seen=True)["item"]) == set(timed.items["id"])
    assert seen & set(timed.recommend("u1", k=3, include_seen=True)["item"])
    allowed = set(timed.items["id"][::9]) - seen
    narrow = timed.recommend("u1", k=50, allow=allowed, block=[min(allowed)])
    assert set(narrow["item"]) == allowed - {min(allowed)}
    np.testing.assert_allclose(timed.score(narrow), narrow["score"], rtol=1e-4, atol=1e-4)
    assert timed.recommend(users, allow=[]).empty and timed.recommend([], reasons=True).empty


def test_a_reason_names_what_the_user_did(timed, shop):
    top = timed.recommend(k=2, include_seen=True, reasons=True)
    counts = shop.value_counts(["user", "item"])
    often = top[top["reason"] == "you take this often"]
    assert len(often) > 20 and counts[list(zip(often["user"], often["item"], strict=True))].min() >= 3
    named = top.assign(source=top["reason"].str.extract(r" (a\d-\d+)$")[0]).dropna()
    assert len(named) > 100 and set(zip(named["user"], named["source"], strict=True)) <= set(counts.index)


def test_settings_saving_and_row_order_all_give_the_same_lists(timed, shop, titles, tmp_path):
    timed.save(tmp_path)
    again = recause.fit(shop.sample(frac=1, random_state=0), time="when", item_features=titles, **timed.settings)
    for model in (again, recause.load(tmp_path)):
        pd.testing.assert_frame_equal(model.recommend(reasons=True), timed.recommend(reasons=True))


def _placed_well(model, shop, by):
    new = [f"a{aisle}-new" for aisle in range(6)]
    top = model.recommend(k=1, allow=new, by=by)
    return (aisles(top).to_numpy() == aisles(shop).groupby(shop.user).first()[top["user"]].to_numpy()).mean()


@pytest.mark.parametrize("by", ["next", "preference"])
@pytest.mark.parametrize("form", ["words", "arrays", "text", "columns"])
def test_content_places_new_items(form, by, shop, titles, quick_fit):
    vectors = np.eye(8)[titles.item.str[1].astype(int)] + 0.1 * np.random.default_rng(0).normal(size=(len(titles), 8))
    features = {
        "words": titles,
        "arrays": titles[["item"]].assign(vector=list(vectors)),
        "text": titles[["item"]].assign(vector=[str(vector) for vector in vectors.tolist()]),
        "columns": titles[["item"]].join(pd.DataFrame(vectors).add_prefix("e")),
    }[form]
    model = quick_fit(shop, item_features=features, dimension=8, **({"time": "when"} if by == "next" else {}))
    assert _placed_well(model, shop, by) > 0.9


@pytest.mark.skipif("RECAUSE_TEST_TEXT_MODEL" not in os.environ, reason="it downloads a model")
def test_a_sentence_model_places_items_that_share_no_word(shop, titles, quick_fit):
    unlike = ["Lawn sprinkler", "Frying skillet", "Desk seat", "Jogging sneakers", "Infant swaddle", "Banjo tuner"]
    features = titles.assign(title=[*titles.title[:-6], *unlike])
    assert _placed_well(quick_fit(shop, item_features=features, dimension=8), shop, "preference") < 0.4
    model = quick_fit(shop, item_features=features[:-3], dimension=8, text_model=os.environ["RECAUSE_TEST_TEXT_MODEL"])
    assert _placed_well(model.update(shop[:0], item_features=features[-3:]), shop, "preference") > 0.8


def test_update_takes_in_rows_and_items_without_a_search(timed, shop, monkeypatch):
    monkeypatch.setattr("recause.training.fit.coordinate_search", None)
    monkeypatch.setattr("recause.training.fit.fit_rankers", None)
    buyers = shop[shop.item.str.startswith("a2")].user.unique()
    day = pd.DataFrame(
        {"user": [*buyers[:30], "first-timer"], "item": "hit", "when": shop.when.max() + pd.Timedelta("1D")}
    )
    newer = timed.update(
        pd.concat([day, shop[:50]]), item_features=pd.DataFrame({"item": ["b"], "title": ["office chair"]})
    )
    assert newer.settings | {"calibration": None} == timed.settings | {"calibration": None}
    assert newer.counts["Rows added"] == 31
    top = newer.recommend(k=1, allow=["hit", "a0-0"])
    assert top["item"][top["user"].isin(buyers[30:])].eq("hit").mean() > 0.8
    assert set(newer.recommend("first-timer")["basis"]) == {"fitted"}
    assert set(newer.recommend(buyers, k=1, allow=["b", "a0-new"])["item"]) == {"b"}
    assert "hit" not in set(timed.items["id"])
    pd.testing.assert_frame_equal(timed.update(shop[-20:]).recommend(), timed.recommend())


def test_event_weights_steer_both_answers_and_a_dislike_takes_a_click_back(quick_fit):
    rng = np.random.default_rng(0)
    user = np.arange(600).repeat(10)
    bought = rng.random(6000) < 0.5  # everyone views items below 40, and buys items from 40 up
    log = pd.DataFrame({"user": user, "item": rng.integers(40, size=6000) + 40 * bought, "t": rng.random(6000)})
    log["event"] = np.where(bought, "Buy", "view")
    for weights, expected in (({"view": 1, "buy": 8}, True), ({"view": 8, "buy": 1}, False)):
        model = quick_fit(log, time="t", event="event", weights=weights)
        for by in ("next", "click"):
            assert ((model.recommend(by=by)["item"] >= 40) == expected).mean() > 0.9
    regretted = pd.concat([log, log[:1].assign(event="dislike", t=2.0)])
    assert quick_fit(regretted, event="event").explain(log[:2])["clicked"].tolist() == [0, 1]
    with pytest.raises(RecauseError, match="row 0: expected an event type that weights gives a weight"):
        quick_fit(log, event="event", weights={"cart": 2})


def test_a_cart_that_is_usually_bought_comes_first(quick_fit):
    rng = np.random.default_rng(0)
    views = pd.DataFrame(
        {"user": np.arange(500).repeat(8), "item": rng.integers(200, size=4000), "t": rng.random(4000)}
    )
    views["event"] = np.where(rng.random(4000) < 0.2, "cart", "view")
    carts = views[views.event == "cart"]
    log = pd.concat([views, carts.assign(event="purchase", t=carts.t + 0.08)]).query("t < 1")
    waiting = carts[carts.t > 0.93].drop_duplicates("user")
    top = quick_fit(log, time="t", event="event").recommend(waiting.user, k=2, include_seen=True)
    assert len(top.merge(waiting)) > 0.8 * len(waiting)


@pytest.mark.parametrize("by", ["next", "preference"])
def test_a_crawler_spoils_no_one_elses_list(by, shop, quick_fit):
    crawl = pd.DataFrame(
        {"user": "bot", "item": [*(f"x{n}" for n in range(4000)), *["a0-0"] * 500], "when": shop.when.max()}
    )
    clean, crawled = (quick_fit(log, time="when") for log in (shop, pd.concat([shop, crawl])))
    lists = [model.recommend(shop.user.unique(), k=3, by=by) for model in (clean, crawled)]
    aisle = aisles(shop).groupby(shop.user).first()
    precision = [(aisles(top).to_numpy() == aisle[top["user"]].to_numpy()).mean() for top in lists]
    assert precision[1] > 0.97 * precision[0] > 0.6
    assert len(crawled.recommend("bot", by=by)) == 10


def test_numeric_times_of_later_rows_are_read_as_the_logs_were():
    columns = Columns(time="t", time_unit=(1, 0))
    assert columns.rows(pd.DataFrame({"t": [45_000]}), [0], [0])["time"][0] == 45_000


@pytest.mark.parametrize("times", [[1, 2, 3, 4], [1, 1, 1, 2], [1, None, 2, None]])
@pytest.mark.parametrize("role", ["time", "order"])
def test_a_tiny_log_still_gives_lists(role, times):
    log = pd.DataFrame({"user": ["a", "a", "b", "b"], "item": ["x", "y", "y", "z"], "t": times})
    assert recause.fit(log, **{role: "t"}).recommend()["item"].tolist() == ["z", "x"]
