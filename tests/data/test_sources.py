import shutil
import tarfile
from zipfile import ZipFile

import numpy as np
import pandas as pd
import pytest

from recause.data.semi_synthetic import SemiSyntheticConfig, semi_synthesise
from recause.data.sources import sources
from recause.data.sources.files import SourceFiles
from recause.errors import RecauseError

from publishers import write_coat, write_kuairand, write_kuairec, write_ml100k, write_yahoo

TRAIN = "ydata-ymusic-rating-study-v1_0-train.txt"
EARLIER = "log_standard_4_08_to_4_21_pure.csv"


def read(name, path, **settings):
    return sources[name].read_logs(SourceFiles(path), sources[name].config(**settings))


def test_yahoo_from_its_flat_archive(tmp_path):
    folder = write_yahoo(tmp_path / "yahoo")
    archive = (tmp_path / shutil.make_archive(tmp_path / "dataset", "gztar", folder)).rename(tmp_path / "dataset.tgz")
    log, random_rows = read("yahoo", archive)
    user, item, rating = np.loadtxt(folder / TRAIN, dtype=int).T
    assert log.users.id[log.rows.user].tolist() == user.tolist()
    assert log.items.id[log.rows.item].tolist() == item.tolist()
    assert log.rows.click.tolist() == (rating >= 4).tolist()
    assert log.users.id[random_rows.rows.user].max() == 40


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1\t1\t5\n1\t2\t7\n", "row 2: rating should be 1 to 5, not 7"),
        ("1\t1\t5\n1\t2", "row 2: rating should be"),
        ("user\tsong\trating\n1\t1\t5\n", "row 1: user should be a whole number"),
        ("1\t5\n", "should have 3 columns"),
        ("1\t1\t5\n1\t1\t5\t9\n", "line 2"),
        ("", "No columns"),
    ],
)
def test_malformed_ratings_are_named(tmp_path, text, message):
    folder = write_yahoo(tmp_path / "yahoo")
    (folder / TRAIN).write_text(text)
    with pytest.raises(RecauseError, match=f"train.txt.*{message}"):
        read("yahoo", folder)


def test_resaved_ratings_read_the_same(tmp_path):
    folder = write_yahoo(tmp_path / "yahoo")
    clean = read("yahoo", folder)[0].rows
    (folder / TRAIN).write_bytes(
        b"\xef\xbb\xbf" + (folder / TRAIN).read_bytes().replace(b"\n", b"\r\n\r\n").replace(b"\t", b";")
    )
    assert read("yahoo", folder)[0].rows.equals(clean)


def test_kuairand_counts_each_filter(tmp_path):
    folder = write_kuairand(tmp_path / "kuairand")
    table = pd.read_csv(folder / EARLIER)
    pd.concat([table, table.head(7)]).to_csv(folder / EARLIER, index=False)
    log, _ = read("kuairand", folder, label="is_like", tabs=1)
    both = pd.concat([table, pd.read_csv(folder / "log_standard_4_22_to_5_08_pure.csv")]).query("tab == 1")
    assert list(log.counts.items())[:4] == [
        ("Standard rows in the files", 807),
        ("Standard rows without duplicates", 800),
        ("Standard rows on tabs 1", len(both)),
        ("Standard rows with is_like, which are clicks", both.is_like.sum()),
    ]
    assert log.rows.time.tolist() == (both.time_ms / 1000).tolist()
    assert log.items.tags[:3].tolist() == [["39"], ["0", "12"], []]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda table: table.assign(video_id=999), "row 1: video_id should be in video_features"),
        (lambda table: table.assign(is_click=2), "is_click should be 0 or 1"),
        (lambda table: table.assign(tab=None), "row 1: tab should be a whole number"),
        (lambda table: table.assign(time_ms="1.65E+12"), "invalid value '1.65E"),
        (lambda table: table.drop(columns="is_click"), "'is_click' does not exist"),
    ],
)
def test_a_malformed_kuairand_log_is_named(tmp_path, change, message):
    folder = write_kuairand(tmp_path / "kuairand")
    change(pd.read_csv(folder / EARLIER)).to_csv(folder / EARLIER, index=False)
    with pytest.raises(RecauseError, match=f"{EARLIER}.*{message}"):
        read("kuairand", folder)


def test_the_published_kuairand_files_read(published):
    log, random_rows = read("kuairand", published("kuairand"))
    assert len(log.items) == 7583
    assert 0.95 < len(log.rows) / log.counts["Standard rows in the files"] < 1
    assert log.rows.click.mean() > random_rows.rows.click.mean()


def test_semi_synthetic_worlds_follow_eq_17_and_18(tmp_path):
    ratings = sources["ml100k"].read_ratings(SourceFiles(write_ml100k(tmp_path / "ml") / "u.data"))
    mild, strong = (semi_synthesise(ratings, SemiSyntheticConfig(bias_strength=p)) for p in (0.5, 1.5))
    assert np.array_equal(mild.truth.preference, strong.truth.preference)
    assert 0.0179 < mild.truth.preference.min() < mild.truth.preference.max() <= 0.5
    cubed = mild.truth.exposure**3
    np.testing.assert_allclose(
        strong.truth.exposure, (cubed * mild.truth.exposure.sum() / cubed.sum()).clip(max=1), rtol=1e-4
    )
    for log, test_rows, truth in (mild, strong):
        assert sorted([*log.pair_keys(), *test_rows.pair_keys()]) == list(range(60 * 120))
        assert len(log.rows) == pytest.approx((truth.preference * truth.exposure).sum(), rel=0.2)
        assert len(log.rows) + test_rows.rows.click.sum() == pytest.approx(truth.preference.sum(), rel=0.15)


@pytest.mark.parametrize("name", ["../u.data", "/u.data", "ml/../../u.data", "C:\\u.data"])
def test_an_archive_with_a_path_outside_its_folder_is_refused(tmp_path, name):
    with ZipFile(tmp_path / "ml.zip", "w") as zipped, tarfile.open(tmp_path / "ml.tar", "w") as tarred:
        zipped.writestr(name, "1 1 5 1")
        tarred.addfile(tarfile.TarInfo(name))
    for archive in ("ml.zip", "ml.tar"):
        with pytest.raises(RecauseError, match="path outside its folder"):
            SourceFiles(tmp_path / archive).read("u.data")


def test_a_file_past_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr("recause.data.sources.files.MOST_BYTES", 10)
    with pytest.raises(RecauseError, match="has over 10 bytes"):
        SourceFiles(write_ml100k(tmp_path / "ml")).read("u.data")


@pytest.mark.parametrize(
    ("name", "write"),
    [("coat", write_coat), ("yahoo", write_yahoo), ("kuairand", write_kuairand), ("kuairec", write_kuairec)],
)
def test_no_damage_to_a_file_crashes_its_reader(tmp_path, name, write):
    folder, rng, source = write(tmp_path / name), np.random.default_rng(0), sources[name]
    paths, refused = sorted(path for path in folder.rglob("*") if path.is_file()), 0
    for _ in range(60):
        path = paths[rng.integers(len(paths))]
        whole = path.read_bytes()
        start = rng.integers(min(len(whole), rng.choice([60, 10**6])))
        noise = rng.choice([b"", b"\n", b",", b'"', b"-", b"\xff", b"nan", b"1e99", b"9" * 25, b"[", b" "])
        path.write_bytes(whole[:start] + noise + whole[start + rng.choice([0, 1, 7, 10**6]) :])
        try:
            (getattr(source, "read_logs", None) or source.read)(SourceFiles(folder), source.config())
        except RecauseError:
            refused += 1
        path.write_bytes(whole)
    assert 10 < refused < 60
