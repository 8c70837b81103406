import json
import pickle

import pandas as pd
import pytest
import torch

from recause.data.log import Log
from recause.data.truth import Truth
from recause.errors import RecauseError
from recause.storage import Stored, checksums, seal, unseal


class Nest(Stored):
    weights: dict[str, torch.Tensor]
    tables: list[pd.DataFrame]
    truth: Truth


def test_nested_values_come_back_whole(world, tmp_path):
    shared = torch.arange(6.0).view(2, 3)
    Nest(weights={"a.b": shared, "c": shared.T}, tables=[world.log.rows], truth=world.truth).write(tmp_path / "x")
    back = Nest.read(tmp_path / "x")
    assert torch.equal(back.weights["c"], shared.T)
    assert back.tables[0].equals(world.log.rows)
    assert (back.truth.boredom.sensitivity == world.truth.boredom.sensitivity).all()
    assert {path.suffix for path in (tmp_path / "x").iterdir()} == {".json", ".parquet", ".safetensors"}


@pytest.mark.parametrize("name", ["contents.json", "tensors.safetensors", "tables.0.parquet"])
def test_a_cut_file_is_refused(world, tmp_path, name):
    Nest(weights={}, tables=[world.log.rows], truth=world.truth).write(tmp_path / "x")
    path = tmp_path / "x" / name
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(RecauseError, match="Cannot open"):
        Nest.read(tmp_path / "x")


@pytest.mark.parametrize("name", ["contents.json", "tensors.safetensors", "tables.0.parquet"])
def test_any_changed_bit_or_missing_file_is_refused(world, tmp_path, name):
    Nest(weights={}, tables=[world.log.rows], truth=world.truth).write(tmp_path / "x")
    path = tmp_path / "x" / name
    whole = path.read_bytes()
    for place in range(0, len(whole), len(whole) // 40):
        path.write_bytes(whole[:place] + bytes([whole[place] ^ 1]) + whole[place + 1 :])
        with pytest.raises(RecauseError, match=f"{name} fails its checksum"):
            Nest.read(tmp_path / "x")
    path.unlink()
    with pytest.raises(RecauseError, match=name):
        Nest.read(tmp_path / "x")


@pytest.mark.parametrize("name", ["tensors.safetensors", "tables.0.parquet"])
def test_a_pickle_is_never_run_even_with_the_right_checksums(world, tmp_path, name):
    class Toucher:
        def __reduce__(self):
            return (tmp_path / "ran").touch, ()

    folder = tmp_path / "x"
    Nest(weights={}, tables=[world.log.rows], truth=world.truth).write(folder)
    contents = unseal((folder / "contents.json").read_text(), "", 1)
    (folder / "contents.json").unlink()
    (folder / name).write_bytes(pickle.dumps(Toucher()))
    (folder / "contents.json").write_text(seal(contents | {"files": checksums(folder)}))
    with pytest.raises(RecauseError, match="Cannot open"):
        Nest.read(folder)
    assert not (tmp_path / "ran").exists()


def test_another_kind_or_a_later_format_is_refused(world, tmp_path):
    world.log.write(tmp_path / "x")
    with pytest.raises(RecauseError, match="holds a Log, not a Truth"):
        Truth.read(tmp_path / "x")
    path = tmp_path / "x" / "contents.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"format": 99}))
    with pytest.raises(RecauseError, match="Upgrade"):
        Log.read(tmp_path / "x")


def test_each_migration_since_a_folders_format_is_applied_in_order(tmp_path):
    def kind(migrations, **fields):
        return type("Any", (Stored,), {"KIND": "Length", "MIGRATIONS": migrations, "__annotations__": fields})

    steps = [lambda old: {"cm": 100 * old["m"]}, lambda old: {"mm": 10 * old["cm"]}]
    first, second, third = kind([], m=int), kind(steps[:1], cm=int), kind(steps, mm=int)
    for value in (first(m=2), second(cm=200), third(mm=2000)):
        value.write(tmp_path / str(value.format()))
        assert third.read(tmp_path / str(value.format())).mm == 2000
    with pytest.raises(RecauseError, match=r"in format 3\. Upgrade"):
        second.read(tmp_path / "3")
