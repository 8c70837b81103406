"""Whenever a save stops, and whatever runs beside it, the folder holds a whole model."""

import os
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from itertools import count

import pandas as pd
import pytest

import recause

WATCHED = []


def _on_file_change(event, details):
    changing = event in ("os.rename", "os.remove", "os.rmdir") or (event == "open" and details[2] & os.O_CREAT)
    if changing and WATCHED:
        watch = WATCHED.pop()  # so that the watcher's own changes are not counted
        try:
            watch()
        finally:
            WATCHED.append(watch)


sys.addaudithook(_on_file_change)


def save_watched(model, folder, watch):
    """Calls `watch` just before each change that the save makes on disk."""
    WATCHED.append(watch)
    try:
        model.save(folder)
    finally:
        WATCHED.clear()


@pytest.fixture(scope="module")
def versions():
    logs = (pd.DataFrame({"user": [1, 1, 2], "item": [first, 8, 9]}) for first in (1, 2))
    return [recause.fit(log, model="popularity") for log in logs]


def version_in(folder):
    return recause.load(folder).items["id"][0]


def test_a_kill_at_any_moment_leaves_one_model_and_the_next_save_tidies_up(versions, tmp_path):
    folder, moments = tmp_path / "live/model", []
    versions[0].save(folder)
    files = len(list(folder.iterdir()))
    save_watched(versions[1], folder, lambda: moments.append(shutil.copytree(folder, tmp_path / str(len(moments)))))
    found = [version_in(moment) for moment in moments]
    assert found == sorted(found) and set(found) == {1, 2}
    for moment in moments:
        versions[0].save(moment)
        assert version_in(moment) == 1 and len(list(moment.glob("[!.]*"))) == files


def test_ctrl_c_at_any_moment_leaves_one_model(versions, tmp_path):
    for moment in count():
        changes = count()

        def interrupt(moment=moment, changes=changes):
            if next(changes) == moment:
                raise KeyboardInterrupt

        versions[0].save(tmp_path / "model")
        try:
            save_watched(versions[1], tmp_path / "model", interrupt)
            break
        except KeyboardInterrupt:
            assert version_in(tmp_path / "model") in (1, 2)
    assert moment > 5 and version_in(tmp_path / "model") == 2


def test_a_load_that_a_save_overtakes_gives_the_new_model(versions, tmp_path, monkeypatch):
    versions[0].save(tmp_path)
    read = pd.read_parquet

    def overtaken(path):
        monkeypatch.undo()
        versions[1].save(tmp_path)
        return read(path)

    monkeypatch.setattr(pd, "read_parquet", overtaken)
    assert version_in(tmp_path) == 2


def test_saves_and_loads_at_once(versions, tmp_path):
    def save_and_load(turn):
        versions[turn % 2].save(tmp_path / "model")
        return version_in(tmp_path / "model")

    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(save_and_load, range(40))) <= {1, 2}
