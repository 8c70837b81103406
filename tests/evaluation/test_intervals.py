import numpy as np
import pytest
from scipy import stats

from recause.evaluation.intervals import compare_pairs, holm, summarise


def test_intervals_cover_the_truth_about_95_times_in_100():
    rng = np.random.default_rng(0)
    values = rng.normal(size=(400, 1, 200)) + 0.1 * rng.normal(size=(400, 5, 200))
    table = summarise(values)
    assert 0.92 < ((table.ci_low < 0) & (table.ci_high > 0)).mean() < 0.98


def test_seeds_that_disagree_widen_the_interval():
    table = summarise(np.arange(3.0)[None, :, None] + np.zeros((1, 3, 100)))
    assert table.ci_high[0] - table.ci_low[0] > 1


def test_comparisons_are_paired():
    rng = np.random.default_rng(0)
    base = rng.normal(size=(1, 300))
    better = base + 0.01 + 0.1 * rng.normal(size=(1, 300))
    row = compare_pairs({"base": base, "better": better}).iloc[0]
    assert row["first"] == "better"
    assert stats.norm.isf(row.p_value / 2) == pytest.approx(stats.ttest_rel(better[0], base[0]).statistic, rel=0.1)
    assert compare_pairs({"a": base, "same": base}).p_holm[0] == 1


def test_holm():
    assert holm(np.array([0.04, 0.01, 0.03, 0.6])) == pytest.approx([0.09, 0.04, 0.09, 0.6])
