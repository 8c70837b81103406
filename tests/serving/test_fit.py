import numpy as np
import pandas as pd
import pytest

import recause
from recause import RecauseError
from recause.models import models

NAMES = {"user": "who", "item": "what"}


def test_its_own_search_beats_popularity_and_impressions_help_again(
    clicked, from_clicks, from_impressions, unbiased_ndcg
):
    popularity = recause.fit(clicked, **NAMES, model="popularity")
    assert unbiased_ndcg(from_clicks.score) > unbiased_ndcg(popularity.score) + 0.08
    assert unbiased_ndcg(from_impressions.score) > unbiased_ndcg(from_clicks.score)


def test_the_objective_on_held_out_clicks_tracks_the_unbiased_metric(clicked, unbiased_ndcg):
    fits = [
        recause.fit(clicked, **NAMES, dimension=dimension, regularization=weight, popularity_power=0.35)
        for dimension in (2, 8, 48)
        for weight in (0.05, 0.35, 1.2)
    ]
    validated, unbiased = [fit.check.trials.score[0] for fit in fits], [unbiased_ndcg(fit.score) for fit in fits]
    assert np.corrcoef(validated, unbiased)[0, 1] > 0.7
    assert unbiased[np.argmax(validated)] > max(unbiased) - 0.015


@pytest.mark.parametrize("fixture", ["from_clicks", "from_impressions"])
def test_settings_repeat_one_fit_whatever_the_row_order_and_repeats(request, fixture, shown, clicked, monkeypatch):
    model, log = request.getfixturevalue(fixture), clicked if fixture == "from_clicks" else shown
    monkeypatch.setattr("recause.training.fit.coordinate_search", None)
    shuffled = pd.concat([log, log.head(50)]).sample(frac=1, random_state=0)
    again = recause.fit(shuffled, **NAMES, label=model.columns.label, **model.settings)
    assert again.explain(clicked).equals(model.explain(clicked))
    assert again.settings == model.settings
    assert again.counts["Repeats of a pair, which counts once"] == 50


@pytest.mark.parametrize(
    "name", ["recrec-f", "wmf", "expomf", "biser", "ease", "popularity", "recrec-average", "walk", "als"]
)
def test_any_model_is_served(name, clicked, tmp_path):
    few = {"epochs": 3} if "epochs" in models[name].config.model_fields else {}
    log = clicked[clicked.who < "u2"]
    model = recause.fit(log, **NAMES, model=name, **few)
    model.save(tmp_path)
    asked = {"users": ["u1", "new", "nobody"], "k": 3, "history": log.head(5).assign(who="new"), "by": "click"}
    top = recause.load(tmp_path).recommend(**asked)
    pd.testing.assert_frame_equal(top, model.recommend(**asked), rtol=1e-4)
    assert top.basis.tolist() == ["fitted"] * 3 + ["history"] * 3 + ["fallback"] * 3
    assert np.array_equal(recause.fit(log, **NAMES, **model.settings).score(log), model.score(log))


@pytest.mark.parametrize("name", ["recrec-i", "recrec-f"])
def test_a_named_model_learns_from_clicks_alone_as_it_does_in_a_run(name, world, shown, from_impressions):
    features = world.log.items.rename(columns={"id": "what"})
    settings = recause.fit(shown, **NAMES, label="click", item_features=features, model=name, epochs=2).settings
    defaults = models[name].default_config(epochs=2).model_dump()
    assert {key for key in defaults if settings[key] != defaults[key]} <= set(models[name].space)
    assert from_impressions.settings["model"] == "auto" and from_impressions.settings["impression_weight"]


def test_random_rows_choose_settings_and_are_not_trained_on(world, with_ids, clicked):
    random_rows = with_ids(world.random_rows.rows)
    model = recause.fit(clicked, **NAMES, label="click", random_rows=random_rows)
    assert model.check.comparison.protocol.tolist() == ["holdout"]
    assert np.array_equal(recause.fit(clicked, **NAMES, **model.settings).score(clicked), model.score(clicked))
    with pytest.raises(RecauseError, match="leave the random rows out"):
        recause.fit(clicked, **NAMES, label="click", random_rows=random_rows.head(100))


def test_items_with_only_features_are_ranked_for_those_who_like_them(world, clicked):
    items = world.log.items.rename(columns={"id": "what"})
    new = items.what[::5]
    model = recause.fit(clicked[~clicked.what.isin(new)], **NAMES, item_features=items)
    users = world.log.users.id[world.log.users.id.isin(model.users.id)]
    pairs = pd.DataFrame({"who": users.repeat(len(new)).to_numpy(), "what": np.tile(new, len(users))})
    scores, truth = model.score(pairs).reshape(len(users), -1), world.truth.preference[np.ix_(users.index, new.index)]
    assert np.mean([np.corrcoef(*pair)[0, 1] for pair in zip(scores, truth, strict=True)]) > 0.25
    assert set(model.recommend("u1", k=5, allow=new).item) <= set(new)


def test_a_user_with_only_features_gets_the_taste_of_their_like():
    rng = np.random.default_rng(0)
    user, item = np.nonzero((np.add.outer(np.arange(80), np.arange(60)) % 2 == 0) & (rng.random((80, 60)) < 0.5))
    people = pd.DataFrame({"user": range(82), "camp": ["even", "odd"] * 41, "age": rng.integers(18, 80, 82)})
    top = recause.fit(pd.DataFrame({"user": user, "item": item}), user_features=people).recommend([80, 81])
    assert (top.user % 2 == top.item % 2).all()


def test_low_ratings_are_no_clicks(shown):
    rated = shown.assign(rating=np.where(shown.click, 5, 2)).drop(columns="click")
    model = recause.fit(rated, **NAMES, label="rating", threshold=4, model="popularity")
    assert model.counts["Clicks: rows where 'rating' is 4 or more"] == shown.click.sum()
    with pytest.warns(UserWarning, match="Every row counts as a click, whatever its 'rating'"):
        recause.fit(rated, **NAMES, model="popularity")


@pytest.mark.parametrize(
    "ids",
    [
        ["00123", "123", "NA", "1e5", "é"],
        [2**62 + step for step in range(5)],
        [2**63 + step for step in range(5)],
        pd.Categorical(["e", "d", "c", "b", "a"], categories=list("edcbaz")),
    ],
)
def test_ids_come_back_as_given_from_a_saved_model_even_if_users_and_items_share_them(ids, tmp_path):
    frame = pd.DataFrame({"user": ids, "item": ids})
    frame = pd.concat([frame, frame.assign(item=frame.item.take([1, 2, 3, 4, 0]).array)])
    fitted = recause.fit(frame, epochs=2, dimension=2)
    fitted.save(tmp_path / "model")
    top = recause.load(tmp_path / "model").recommend(list(ids), k=5)
    assert top.equals(fitted.recommend(list(ids), k=5))
    assert top.user.tolist() == [user for user in ids for _ in range(3)]
    assert set(top.item[:3].tolist()) == set(list(ids)[2:])


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({}, {"user": "name"}, "no column named 'name'. The columns are"),
        ({}, {"model": "recrec"}, "Did you mean 'recrec-"),
        ({}, {"dimensions": 4}, "Did you mean 'dimension'"),
        ({}, {"seed": -1}, "seed must be"),
        ({}, {"label": None, "threshold": 3}, "needs a label: the column of ratings"),
        ({}, {"item_features": pd.DataFrame({"what": ["x"], "size": [1]})}, "describe none of the log's items"),
        ({}, {"learning_rate": 1e30}, "diverged"),
        ({"who": None}, {}, "Column 'who', row 0: expected an id"),
        ({"who": " "}, {}, "Column 'who', row 0: expected an id"),
        ({"who": np.inf}, {}, "Column 'who', row 0: expected an id"),
        ({"who": lambda log: log.who.astype(object).mask(log.click, 7)}, {}, "only text or only numbers"),
        ({"click": 4}, {}, "for ratings, set threshold"),
        ({"click": np.nan}, {}, "Column 'click', row 0: expected 0 or 1"),
        ({"click": False}, {}, "no clicks"),
        ({"what": "i1"}, {}, "no tastes to learn"),
        ({"who": "u1"}, {}, "no tastes to learn"),
    ],
)
def test_bad_input_is_named(shown, change, options, message):
    with pytest.raises(RecauseError, match=message):
        recause.fit(shown.assign(**change), **{**NAMES, "label": "click", **options})
