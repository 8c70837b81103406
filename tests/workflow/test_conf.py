"""What conf/ and --params ask for is done or refused."""

import shutil

import pytest

from recause.errors import RecauseError
from recause.models import models
from recause.search.space import SearchSpace
from recause.search.task import Choices

from workspaces import REPOSITORY, Workspace


def test_brackets_in_the_workspaces_path_and_a_tilde_in_the_storage(finished, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "home [b]"))
    workspace, given = Workspace.create(tmp_path / "runs [2027]"), "execution.storage=~/kept,models=popularity"
    shutil.copytree(finished.path / "data/mlflow", workspace.path / "data/mlflow")
    workspace.run("--pipelines", "ingest", "--params", given)
    workspace.run("--pipelines", "baselines", "--params", given)
    assert workspace.last_runs()[0].data.params["world.users"] == "80"  # from its conf/local
    assert (tmp_path / "home [b]/kept/06_models").is_dir()
    assert "demo" in workspace.recause("versions", "--storage", "~/kept")


def test_a_list_under_settings_is_searched_and_settings_for_no_model_are_refused(workspace):
    workspace.run("--nodes", "preference.mf.search", "--params", "settings.mf.dimension=3+5")
    assert set(Choices.read(workspace.versions("mf/choices")[-1]).trials.dimension) == {3, 5}
    assert "wmf, which is not in models" in workspace.refuse("--params", "settings.wmf.dimension=3")


def test_a_plus_joins_values_unless_it_is_in_an_exponent():
    assert SearchSpace(models["mf"], {"regularization": "1e+1+0.5"}).options["regularization"] == [10, 0.5]
    with pytest.raises(RecauseError, match="dimension"):
        SearchSpace(models["mf"], {"dimension": "8+many"})


def test_a_validator_is_refused(empty):
    entry = "demo.counts: {type: recause.workflow.datasets.TableDataset, filepath: data/counts.csv, validator: a.b}"
    (empty.path / "conf/local/catalog.yml").write_text(entry)
    assert "demo.counts has a validator" in empty.refuse()


def test_a_copy_of_the_base_catalog_gains_the_entries_that_it_lacks(empty):
    catalog = shutil.copytree(REPOSITORY / "conf/base", empty.path / "conf/base") / "catalog.yml"
    catalog.write_text(catalog.read_text().replace('"{dataset}.counts"', '"{dataset}.unused"'))
    empty.run("--pipelines", "ingest")
    assert empty.versions("counts.csv")
