import numpy as np
import pandas as pd
import pytest

import recause
from recause import RecauseError

CAUSES = ["clicked", "liked_unshown", "shown_unliked", "neither"]


@pytest.mark.parametrize("by", ["preference", "click"])
def test_recommend_is_a_plain_sort_of_unseen_items(shown, from_impressions, by):
    top = from_impressions.recommend(["u7", "u3"], k=10, by=by)
    assert list(top.columns) == ["user", "item", "rank", "score", "basis", "by"]
    assert top.user.tolist() == ["u7"] * 10 + ["u3"] * 10
    for user, listed in top.groupby("user"):
        pairs = pd.DataFrame({"who": user, "what": sorted(set(shown.what) - set(shown.what[shown.who == user]))})
        best = pairs.assign(score=from_impressions.score(pairs, by=by)).nlargest(10, "score")
        assert listed.item.tolist() == best.what.tolist()
        assert listed.score.tolist() == pytest.approx(best.score.tolist(), rel=1e-5)
        assert listed["rank"].tolist() == list(range(1, 11))
    assert from_impressions.recommend(by=by).query("user == 'u7'").item.tolist() == top.item[:10].tolist()


def test_a_long_list_is_cut_short_and_never_padded(clicked, from_clicks):
    assert len(from_clicks.recommend("u7", k=10_000)) == clicked.what.nunique() - (clicked.who == "u7").sum()
    assert len(from_clicks.recommend("u7", k=10_000, include_seen=True)) == clicked.what.nunique()
    assert from_clicks.recommend([]).empty
    assert len(from_clicks.recommend(k=2)) == 2 * clicked.who.nunique()


def test_allow_and_block_lists(from_clicks):
    best = from_clicks.recommend("u7", k=6).item.tolist()
    assert from_clicks.recommend("u7", k=4, block=[*best[:2], "gone"]).item.tolist() == best[2:]
    assert from_clicks.recommend("u7", allow=best[::-1], block=best[3]).item.tolist() == best[:3] + best[4:]
    assert from_clicks.recommend("u7", allow=[]).empty


def test_folded_in_users_do_nearly_as_well_as_fitted_ones(clicked, from_clicks, unbiased_ndcg):
    history = clicked.assign(who="twin of " + clicked.who)

    def scores(**options):
        top = from_clicks.recommend(history.who.unique(), k=1000, include_seen=True, **options).set_index(
            ["user", "item"]
        )
        return lambda rows: top.score[list(zip("twin of " + rows.who, rows.what, strict=True))].to_numpy()

    folded = unbiased_ndcg(scores(history=history))
    assert folded > unbiased_ndcg(from_clicks.score) - 0.01
    assert folded > unbiased_ndcg(scores()) + 0.05  # the fallback


def test_a_history_is_added_to_the_log_and_its_label_is_heeded(shown, from_impressions):
    first, second = from_impressions.recommend("u7", k=2).item
    history = pd.DataFrame({"who": ["u7", "u7", "new"], "what": [first, "gone", second], "click": [1, 1, 0]})
    top = from_impressions.recommend(history=history, k=1000)
    assert top.groupby("user").basis.first().to_dict() == {"u7": "history", "new": "fallback"}
    assert set(top.item[top.user == "u7"]) == set(shown.what) - set(shown.what[shown.who == "u7"]) - {first}
    assert second not in set(top.item[top.user == "new"])


def test_an_id_of_another_type_never_passes_for_a_new_user():
    model = recause.fit(pd.DataFrame({"user": ["1", "1", "2"], "item": ["a", "b", "a"]}), model="popularity")
    assert model.recommend([1]).item.equals(model.recommend(["1"]).item)


def test_similar_items_are_liked_by_the_same_users(world, from_impressions):
    similar = from_impressions.similar_items(from_impressions.items.id[:100], k=3)
    truth = np.corrcoef((world.truth.preference - world.truth.preference.mean(1, keepdims=True)).T)
    first, second = (similar[name].str[1:].astype(int) for name in ("item", "similar"))
    assert (first != second).all()
    assert truth[first, second].mean() > 0.35


def test_logged_pairs_have_exact_causes(shown, from_impressions):
    table = from_impressions.explain(shown)
    assert table.clicked.equals(shown.click.astype(float))
    assert table.shown_unliked.equals(1 - table.clicked)
    assert not table[["liked_unshown", "neither"]].any(axis=None)
    assert table.preference.tolist() == from_impressions.score(shown).tolist()


def test_unlogged_pairs_follow_bayes_rule(clicked, from_clicks, from_impressions):
    pairs = from_impressions.recommend(clicked.who[:50], allow=clicked.what).rename(
        columns={"user": "who", "item": "what"}
    )
    known = from_impressions.explain(pairs)
    assert known.liked_unshown.tolist() == pytest.approx(known.preference.tolist())
    assert not known.shown_unliked.any()
    for table in (from_clicks.explain(pairs), from_impressions.explain(pairs, unlogged="unknown")):
        p, q = table.preference, table.exposure
        expected = (
            np.column_stack([0 * p, p * (1 - q), q * (1 - p), (1 - p) * (1 - q)]) / (1 - p * q).to_numpy()[:, None]
        )
        assert table[CAUSES].to_numpy() == pytest.approx(expected)


def every_pair(model):
    pairs = pd.merge(model.users.id.rename("who"), model.items.id.rename("what"), how="cross")
    return pairs, (pairs.who.str[1:].astype(int), pairs.what.str[1:].astype(int))


def test_from_clicks_alone_only_the_product_is_calibrated_and_the_output_says_so(clicked, from_clicks):
    table = from_clicks.explain(every_pair(from_clicks)[0])
    assert (table.preference * table.exposure).sum() == pytest.approx(len(clicked), rel=0.1)
    assert set(table.basis) == {"exposure prior"}
    assert from_clicks.check.reliability is None


@pytest.mark.parametrize("basis", ["impressions", "random rows"])
def test_calibrated_probabilities_match_the_planted_ones(world, with_ids, clicked, from_impressions, basis):
    model = from_impressions
    if basis == "random rows":
        model = recause.fit(
            clicked, user="who", item="what", label="click", random_rows=with_ids(world.random_rows.rows)
        )
    pairs, places = every_pair(model)
    table, bins = model.explain(pairs), model.check.reliability
    assert model.basis == basis
    if basis == "impressions":
        assert table.exposure.mean() == pytest.approx(world.truth.exposure[places].mean(), rel=0.05)
    else:  # exposure is what the clicks need, given preference
        assert (table.preference * table.exposure).sum() == pytest.approx(len(clicked), rel=0.1)
    assert table.preference.mean() == pytest.approx(
        world.truth.preference[places].mean(), abs=0.03 if basis == "random rows" else 0.12
    )
    assert (bins.predicted - bins.observed).abs().mean() < 0.05


def test_underexposed_items_are_those_that_users_missed(world, from_impressions):
    missed = (world.truth.preference * (1 - world.truth.exposure)).sum(0)
    found = from_impressions.underexposed_items(10).item.str[1:].astype(int)
    assert missed[found].mean() > np.quantile(missed, 0.85)


def test_save_replaces_a_model_but_nothing_else(from_impressions, tmp_path):
    from_impressions.save(tmp_path)
    from_impressions.save(tmp_path)
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(RecauseError, match="left as it is"):
        from_impressions.save(tmp_path)
    assert recause.load(tmp_path).settings == from_impressions.settings


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda model: model.score(pd.DataFrame({"who": ["nobody"], "what": ["i1"]})), r"no user \['nobody'\]"),
        (lambda model: model.recommend([None]), "user id is missing"),
        (lambda model: model.recommend("u1", k=0), "k must be"),
        (lambda model: model.recommend("u1", by="fame"), "by must be 'preference' or 'click' or 'next'"),
        (lambda model: model.similar_items("gone"), r"no item \['gone'\]"),
        (lambda model: model.underexposed_items(unlogged="unshown"), "clicks alone does not say"),
    ],
)
def test_bad_requests_are_named(from_clicks, call, message):
    with pytest.raises(RecauseError, match=message):
        call(from_clicks)
