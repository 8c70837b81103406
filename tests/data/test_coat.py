import shutil

import numpy as np
import pytest

from recause.data.sources import coat
from recause.data.sources.core import RatingsConfig
from recause.data.sources.files import SourceFiles
from recause.errors import RecauseError

from publishers import write_coat


def read_logs(files):
    return coat.read_logs(files, RatingsConfig())


@pytest.fixture
def folder(tmp_path):
    return write_coat(tmp_path / "source" / "coat")


def test_ratings_become_rows(folder):
    log, _ = read_logs(SourceFiles(folder))
    ratings = np.loadtxt(folder / "train.ascii")
    assert len(log.rows) == (ratings > 0).sum()
    assert (log.rows.click == (ratings[log.rows.user, log.rows.item] >= 4)).all()
    assert log.items.tags[2] == ["kind:c d"]
    assert not log.has_times


@pytest.mark.parametrize("form", ["zip", "gztar", "parent folder"])
def test_an_archive_reads_like_its_folder(folder, tmp_path, form):
    path = (
        folder.parent
        if form == "parent folder"
        else tmp_path / shutil.make_archive(tmp_path / "a", form, folder.parent)
    )
    assert read_logs(SourceFiles(path))[0].rows.equals(read_logs(SourceFiles(folder))[0].rows)


@pytest.mark.parametrize(
    "resave",
    [
        lambda text: b"\xef\xbb\xbf" + text,
        lambda text: text.replace(b"\r\n", b"\n\n"),
        lambda text: text.replace(b" ", b"\t"),
        lambda text: text.replace(b" ", b","),
    ],
)
def test_a_resaved_file_reads_the_same(folder, resave):
    clean = read_logs(SourceFiles(folder))[0].rows
    (folder / "TRAIN.ascii").write_bytes(resave((folder / "train.ascii").read_bytes()))
    (folder / "train.ascii").unlink()
    assert read_logs(SourceFiles(folder))[0].rows.equals(clean)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda text: b"", "test.ascii is empty"),
        (lambda text: text[:100], "test.ascii, line 2: expected 40 values"),
        (lambda text: b"9" + text[1:], "test.ascii, line 1: .* found '9'"),
        (lambda text: b"Ratings\n" + text, "line 1: .* found 'Ratings'"),
        (lambda text: text[: 81 * 3], "test.ascii has 3 rows"),
    ],
)
def test_a_malformed_file_is_named(folder, damage, message):
    (folder / "test.ascii").write_bytes(damage((folder / "test.ascii").read_bytes()))
    with pytest.raises(RecauseError, match=message):
        read_logs(SourceFiles(folder))


def test_a_cut_archive_is_refused(folder, tmp_path):
    archive = tmp_path / shutil.make_archive(tmp_path / "a", "zip", folder)
    archive.write_bytes(archive.read_bytes()[:500])
    with pytest.raises(RecauseError, match="not a folder or a whole zip"):
        read_logs(SourceFiles(archive))


def test_published_counts(published):
    log, random_rows = read_logs(SourceFiles(published("coat")))
    assert log.shape == (290, 300)
    assert (len(log.rows), log.rows.click.sum()) == (6960, 1905)
    assert (len(random_rows.rows), random_rows.rows.click.sum()) == (4640, 860)
