import numpy as np
import pandas as pd
import pytest

import recause
from recause import RecauseError
from recause.evaluation.ranking import ranking_metrics


def with_ids(world, rows):
    users, items = world.log.users.id.to_numpy(), world.log.items.id.to_numpy()
    return pd.DataFrame({"who": users[rows.user], "what": items[rows.item], "click": rows.click.to_numpy()})


@pytest.fixture(scope="module")
def log(world):
    return with_ids(world, world.log.rows)


@pytest.fixture(scope="module")
def model(log):
    return recause.fit(log, user="who", item="what", label="click")


def test_its_own_search_beats_popularity_on_random_rows(world, held_out, log, model):
    rows = held_out.rows["holdout"]
    known = with_ids(world, rows).what.isin(log.what).to_numpy()

    def ndcg(fitted):
        scores = fitted.score(with_ids(world, rows[known]))
        return ranking_metrics(rows.user[known].to_numpy(), rows.click[known].to_numpy(), scores, [5])[1][
            "ndcg_at_5"
        ].mean()

    assert ndcg(model) > ndcg(recause.fit(log, user="who", item="what", label="click", model="popularity")) + 0.08


def test_settings_repeat_the_fit_whatever_the_row_order(log, model, monkeypatch):
    monkeypatch.setattr("recause.evaluation.validation.search", None)
    shuffled = pd.concat([log, log.head(50)]).sample(frac=1, random_state=0)
    again = recause.fit(shuffled, user="who", item="what", label="click", **model.settings)
    assert np.array_equal(again.score(log), model.score(log))


def test_recommend_is_a_plain_sort_of_unclicked_items(log, model):
    top = model.recommend(["u7", "u3"], k=10)
    assert list(top.columns) == ["user", "item", "rank", "score"]
    assert top.user.tolist() == ["u7"] * 10 + ["u3"] * 10
    for user, own in top.groupby("user"):
        pairs = pd.DataFrame(
            {"who": user, "what": sorted(set(log.what) - set(log.what[(log.who == user) & log.click]))}
        )
        best = pairs.assign(score=model.score(pairs)).nlargest(10, "score")
        assert own.item.tolist() == best.what.tolist()
        assert own.score.tolist() == pytest.approx(best.score.tolist())
        assert own["rank"].tolist() == list(range(1, 11))


def test_a_long_list_is_cut_short_and_never_padded(log, model):
    clicked = log[(log.who == "u7") & log.click]
    assert len(model.recommend("u7", k=10_000)) == log.what.nunique() - len(clicked)
    assert len(model.recommend("u7", k=10_000, include_seen=True)) == log.what.nunique()
    assert model.recommend([]).empty
    assert len(model.recommend(k=2)) == 2 * log.who.nunique()


@pytest.mark.parametrize("ids", [["00123", "123", "NA", "1e5", "é"], [2**62 + step for step in range(5)]])
def test_ids_come_back_as_given_from_a_saved_model(ids, tmp_path):
    frame = pd.DataFrame({"user": ids + ids, "item": ids + ids[1:] + ids[:1]})
    fitted = recause.fit(frame, epochs=2, dimension=2)
    fitted.save(tmp_path / "model")
    top = recause.load(tmp_path / "model").recommend(ids, k=1)
    assert top.equals(fitted.recommend(ids, k=1))
    assert top.user.tolist() == ids
    assert set(top.item) <= set(ids)


def test_save_replaces_a_model_but_nothing_else(model, tmp_path):
    model.save(tmp_path)
    model.save(tmp_path)
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(RecauseError, match="left as it is"):
        model.save(tmp_path)
    assert recause.load(tmp_path).settings == model.settings


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({}, {"user": "name"}, "no column named 'name'. The columns are"),
        ({}, {"model": "recrec"}, "Did you mean 'recrec-"),
        ({}, {"dimensions": 4}, "Did you mean 'dimension'"),
        ({"who": None}, {}, "'who' has .* missing values"),
        ({"click": 4}, {}, "must hold 0 and 1"),
        ({"click": False}, {}, "no clicks"),
        ({"what": "i1"}, {}, "no tastes to learn"),
    ],
)
def test_bad_input_is_named(log, change, options, message):
    with pytest.raises(RecauseError, match=message):
        recause.fit(log.assign(**change), **{"user": "who", "item": "what", "label": "click", **options})


def test_unknown_ids_are_named(model):
    with pytest.raises(RecauseError, match=r"no user \['nobody'\]"):
        model.recommend(["u1", "nobody"])
