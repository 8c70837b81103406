"""Samples of everything that a release stores, with the answers that it gave on them.

`python tests/format_samples.py NAME` writes tests/formats/NAME.tar.xz. Run it on the commit to be released. It uses
only documented names, so it runs on any release.
"""

import json
import shutil
import sys
from contextlib import chdir
from hashlib import sha256
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import numpy as np
import pandas as pd
import torch

import recause
from recause.workflow.catalog import open_catalog
from recause.workflow.checkpoint_dataset import CheckpointDataset
from recause.workflow.scaffold import shipped_conf

from publishers import write_taobao
from workspaces import Workspace

SAMPLES = Path(__file__).parent / "formats"
_COMMON = (
    "seeds=1,search.trials=1,user_model.dimension=2,user_model.hidden=2,user_model.epochs=2,ppo.network.width=8,"
    "ppo.network.layers=1,ppo.rounds=1,ppo.sessions=8,environment.horizon=3,execution.workers=1"
)
PARAMETERS = {
    "demo": f"{_COMMON},world.users=40,world.items=24,world.tags=4,world.shown_per_user=12,world.random_per_user=8,"
    "models=recrec-i+ease,settings.recrec-i.dimension=2,policies=cirs+cirs-recrec,execution.search_parts=2,tune.trials=1",
    "log": f"{_COMMON},source=log.csv,models=recrec-i+popularity,settings.recrec-i.dimension=2,policies=avoid",
    "taobao": f"{_COMMON},source=taobao,reading.sessions=4,reading.steps=3,policies=cirs",
}


def model_answers(folder):
    """What a saved recommender or planner says: ids, which must stay equal, and numbers, which may round otherwise."""
    model = recause.load(folder)
    users, items = model.users["id"][:2].tolist(), model.items["id"][:3].tolist()
    if not isinstance(model, recause.Recommender):
        return {"ids": model.next_items(users, [items[:1], []], [[model.rewards[1]], []]), "numbers": []}
    newcomer = "new" if isinstance(users[0], str) else -1
    history = pd.DataFrame({model.columns.user: newcomer, model.columns.item: items[1:]})
    top = model.recommend([*users, newcomer], k=3, history=history)
    pairs = pd.DataFrame({model.columns.user: users[0], model.columns.item: items})
    numbers = [*top["score"], *model.score(pairs), *model.score(pairs, by="click")]
    if model.basis:
        numbers += [*model.explain(pairs)["liked_unshown"]]
    return {"ids": top["item"].tolist(), "numbers": numbers}


def field_digests(value, path=""):
    """A checksum of each plain value, array and column inside a loaded catalog entry, by its path."""
    if hasattr(value, "model_dump"):
        value = value.model_dump()
    if isinstance(value, dict | pd.DataFrame):
        parts = value.items()
    elif isinstance(value, list | tuple):
        parts = enumerate(value)
    else:
        if isinstance(value, pd.Series | np.ndarray | torch.Tensor):
            value = (
                [part.tolist() if isinstance(part, np.ndarray) else part for part in value.tolist() or []]
                if value.ndim
                else value.item()
            )
        return {path: sha256(repr(value).encode()).hexdigest()[:8]}
    return {name: digest for key, part in parts for name, digest in field_digests(part, f"{path}/{key}").items()}


def entry_digests(workspace):
    entries = sorted({json.loads(path.read_text())["entry"] for path in workspace.glob("data/**/lineage.json")})
    with chdir(workspace):
        catalogs = {name: open_catalog(name) for name in {entry.partition(".")[0] for entry in entries}}
        return {entry: field_digests(catalogs[entry.partition(".")[0]].load(entry)) for entry in entries}


def saved_models(workspace):
    """By their path in the workspace."""
    folders = [*workspace.glob("saved/*")]
    folders += [path for kind in ("recommender", "planner") for path in workspace.glob(f"data/*/*/{kind}/*/{kind}")]
    return {folder.relative_to(workspace).as_posix(): folder for folder in folders}


def _run_pipelines(workspace):
    shutil.copytree(shipped_conf() / "base", workspace.path / "conf/base")  # as a user may
    catalog = workspace.path / "conf/base/catalog.yml"
    catalog.write_text(catalog.read_text().replace("every_seconds: 30", "every_seconds: 0"))
    workspace.run("--pipelines", "ingest,tune", "--params", PARAMETERS["demo"])
    workspace.run("--params", PARAMETERS["demo"])

    with chdir(workspace.path):
        log = open_catalog().load("demo.log")
    rows, tags = log.with_ids(), log.items.set_index("id")["tags"].str.join("|")
    rows.assign(tags=rows["item"].map(tags)).to_csv(workspace.path / "log.csv", index=False)
    workspace.run("--env", "log", "--params", PARAMETERS["log"])

    for path in write_taobao(workspace.path / "taobao").iterdir():  # weights of three values compress well
        weights = {name: 0.05 * (8 * table).round().sign() for name, table in torch.load(path).items()}
        torch.save(weights, path)
    with patch.object(CheckpointDataset, "confirm"):  # so that the checkpoint stays, as after a kill
        workspace.run("--env", "taobao", "--params", PARAMETERS["taobao"])
    return rows, tags


def _save_models(folder, rows, tags):
    clicks = rows[rows["click"]]
    numbered = pd.DataFrame({"who": clicks["user"].str[1:].astype(int), "what": clicks["item"].str[1:].astype(int)})
    features = tags.rename_axis("item").reset_index()
    recause.fit(rows, label="click", item_features=features, dimension=2).save(folder / "saved/impressions")
    recause.fit(numbered, user="who", item="what", model="recrec-f", dimension=2).save(folder / "saved/numbered")
    recause.fit(rows, label="reward", threshold=0.5, model="ease").save(folder / "saved/ease")
    recause.fit(clicks[["user", "item"]], model="biser", dimension=2, epochs=2).save(folder / "saved/biser")
    recause.load(max(folder.glob("data/06_models/demo/planner/*/planner"))).save(folder / "saved/planner")


def make_samples(name):
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        _save_models(folder, *_run_pipelines(Workspace.create(folder)))
        bulky = [
            ".git",
            "taobao",
            "data/mlflow",
            "data/.runs",
            "data/08_reporting/*/*.png",
            "data/08_reporting/*/*.html",
        ]
        for path in [path for pattern in bulky for path in folder.glob(pattern)]:
            shutil.rmtree(path)
        models = {path: model_answers(model) for path, model in saved_models(folder).items()}
        (folder / "answers.json").write_text(json.dumps({"models": models, "entries": entry_digests(folder)}))
        shutil.make_archive(str(SAMPLES / name), "xztar", folder)


if __name__ == "__main__":
    make_samples(sys.argv[1])
