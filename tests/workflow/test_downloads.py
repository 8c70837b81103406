"""Downloads, from a server of our own on loopback."""

import hashlib
import shutil
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
import yaml

from publishers import write_coat

INGEST = ["--env", "coat", "--pipelines", "ingest"]
REWARDS = "coat_pseudoGT_ratingM.ascii"


@pytest.fixture
def publisher(empty, tmp_path_factory):
    """The folder that is served. The workspace's catalog points at it."""
    served = tmp_path_factory.mktemp("served")
    (write_coat(served / "files/coat") / REWARDS).rename(served / REWARDS)
    shutil.make_archive(served / "coat", "zip", served / "files")
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=served)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        path = empty.path / "conf/coat/catalog.yml"
        catalog = yaml.safe_load(path.read_text())
        for entry in catalog.values():
            name = entry["filepath"].rpartition("/")[2]
            entry["url"] = f"http://127.0.0.1:{server.server_port}/{name}"
            entry["checksum"] = f"sha256:{hashlib.sha256((served / name).read_bytes()).hexdigest()}"
        path.write_text(yaml.safe_dump(catalog))
        yield served
        server.shutdown()


def test_a_data_set_is_downloaded_once_with_progress(empty, publisher, monkeypatch):
    agents = set()
    monkeypatch.setattr(SimpleHTTPRequestHandler, "log_request", lambda got, *_: agents.add(got.headers["User-Agent"]))
    assert "100%" in empty.run(*INGEST)
    assert {agent.partition("/")[0] for agent in agents} == {"recause"}
    shutil.rmtree(publisher)
    assert "100%" not in empty.run(*INGEST)
    assert len(empty.versions("counts.csv")) == 2


def test_when_it_cannot_be_fetched_the_error_says_what_to_put_where(empty, publisher):
    (publisher / "coat.zip").rename(publisher / "by hand")
    assert f"/coat.zip and put it at {empty.path}/data/01_raw/coat.zip" in empty.refuse(*INGEST)
    shutil.copy(publisher / "by hand", empty.path / "data/01_raw/coat.zip")
    assert "Logged rows" in empty.run(*INGEST)


def test_a_cut_download_is_refused_and_not_kept(empty, publisher):
    (publisher / "coat.zip").write_bytes((publisher / "coat.zip").read_bytes()[:900])
    assert "fails its checksum" in empty.refuse(*INGEST)
    assert not [path for path in empty.path.glob("data/01_raw/**/*") if path.is_file() and path.stat().st_size > 100]


def test_what_a_killed_download_left_is_deleted(empty, publisher):
    (left := empty.path / "data/01_raw/.unfinished-coat.zip").mkdir(parents=True)
    (left / "tmp1234").write_bytes(b"PK")
    empty.run(*INGEST)
    assert not left.exists()


def test_a_changed_copy_is_refused_and_left_alone(empty, publisher):
    (empty.path / "data/01_raw").mkdir()
    (empty.path / "data/01_raw/coat.zip").write_text("mine")
    assert "fails its checksum" in empty.refuse(*INGEST)
    assert (empty.path / "data/01_raw/coat.zip").read_text() == "mine"


def test_the_reward_table_may_fail_alone(empty, publisher):
    (publisher / REWARDS).unlink()
    assert "planning cannot run" in empty.run(*INGEST)


def test_yahoo_is_never_downloaded(empty):
    assert "licence" in empty.refuse("--env", "yahoo")
