import shutil

import numpy as np
import pandas as pd
import pytest

from recause.data.sources.files import SourceFiles
from recause.data.sources.kuairec import KuaiRecConfig, read
from recause.errors import RecauseError

from publishers import write_kuairec


def read_folder(folder):
    return read(SourceFiles(folder), KuaiRecConfig())


def test_the_big_matrix_is_the_log_and_the_small_one_the_rewards(tmp_path):
    folder = write_kuairec(tmp_path / "new")
    log, truth = read_folder(folder)
    big, small = (pd.read_csv(folder / f"{name}_matrix.csv") for name in ("big", "small"))
    assert len(log.rows) == len(big) - 9
    assert log.rows.time.isna().sum() == big.drop_duplicates().timestamp.isna().sum() > 0
    assert log.rows.reward.max() == 5 < big.watch_ratio.max()
    assert log.items.tags[:2].tolist() == [["0"], ["1", "30"]]
    assert log.items.id[log.playable("item")].tolist() == list(range(0, 150, 3))
    assert (truth.reward.shape, truth.reward[0, 0]) == ((20, 50), 0)
    np.testing.assert_allclose(truth.reward[small.user_id // 2, small.video_id // 3], small.watch_ratio.clip(upper=5))


def test_both_layouts_read_alike(tmp_path):
    (new, new_truth), (old, old_truth) = (
        read_folder(write_kuairec(tmp_path / layout, layout)) for layout in ("new", "old")
    )
    assert old.rows.equals(new.rows)
    assert old.items.tags.equals(new.items.tags)
    assert np.array_equal(old_truth.reward, new_truth.reward)
    assert 5 not in set(old.items.id)


@pytest.mark.parametrize("names", [["small_matrix.csv"], ["big_matrix.csv", "small_matrix.csv"]])
def test_a_mixture_is_refused(tmp_path, names):
    new, old = (write_kuairec(tmp_path / layout, layout) for layout in ("new", "old"))
    for name in names:
        shutil.copy(old / name, new)
    with pytest.raises(RecauseError, match="mixes"):
        read_folder(new)


def test_the_parts_give_a_biased_sample_that_is_masked_and_labelled(published):
    log, truth = read_folder(published("kuairec"))
    assert log.shape == truth.reward.shape == (1411, 3327)
    assert len(log.rows) / truth.reward.size == pytest.approx(0.15, abs=0.002)
    assert log.rows.reward.mean() > 1.3 * truth.reward.mean()
    assert (truth.logged_pairs_are_masked, truth.label, log.has_times) == (True, "kuairec-parts", False)
