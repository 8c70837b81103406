"""The library works without the workflow extra, and what needs the extra says so."""

import subprocess
import sys

import pytest

from recause.dependencies import installed_versions

EXTRA = installed_versions("workflow").keys() - installed_versions().keys()
WITHOUT = f"import sys; sys.modules.update(dict.fromkeys({[name.replace('-', '_') for name in EXTRA]}))\n"


def run(code, folder):
    return subprocess.run([sys.executable, "-c", WITHOUT + code], cwd=folder, capture_output=True, text=True)


def test_the_extra_has_kedro_and_mlflow():
    assert {"kedro", "kedro-viz", "mlflow", "optuna"} <= EXTRA


def test_recommend_and_load_need_none_of_it(world, tmp_path):
    world.log.with_ids().to_csv(tmp_path / "log.csv", index=False)
    arguments = ["recommend", "log.csv", "--out", "top.csv", "--save-model", "model", "--report", "report.html"]
    code = f"import recause.cli; recause.cli.cli({arguments}, standalone_mode=False); print(recause.load('model'))"
    result = run(code, tmp_path)
    assert "<Recommender auto: 600 users" in result.stdout, result.stderr


@pytest.mark.parametrize("command", [["init", "folder"], ["ui"], ["versions"], ["prune"]])
def test_a_workspace_command_names_the_extra(command, tmp_path):
    result = run(f"from recause.cli import cli; cli({command})", tmp_path)
    assert result.returncode == 1 and result.stderr.count("\n") == 1 and 'pip install ".[workflow]"' in result.stderr


def test_the_extras_versions_count_in_the_reuse_hash(monkeypatch):
    from recause.workflow import code

    before = code.platform_hash.__wrapped__()
    for name in ("kedro", "mlflow", "torch"):

        def upgraded(*extras, name=name):
            return {key: version + "1" * (key == name) for key, version in installed_versions(*extras).items()}

        monkeypatch.setattr(code, "installed_versions", upgraded)
        assert code.platform_hash.__wrapped__() != before
