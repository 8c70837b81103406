import site
import subprocess
import sys
import zipfile

from workspaces import REPOSITORY, SMALL, Workspace


def test_a_wheel_makes_a_workspace_that_runs(finished, tmp_path):
    def run(*command, cwd=tmp_path):
        result = subprocess.run(command, cwd=cwd, env={"HOME": str(tmp_path)}, capture_output=True, text=True)
        assert result.returncode == 0, result.stdout + result.stderr
        return result.stdout

    run(sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path, cwd=REPOSITORY)
    run(sys.executable, "-m", "venv", "--without-pip", ".venv")
    packages, python = next(tmp_path.glob(".venv/lib/*/site-packages")), tmp_path / ".venv/bin/python"
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        assert not any("conf/local" in name for name in wheel.namelist())
        wheel.extractall(packages)
    (packages / "libraries.pth").write_text("\n".join(site.getsitepackages()))
    assert str(packages) in run(python, "-c", "import recause; print(recause.__file__)")

    run(python, "-c", "from recause.cli import cli; cli()", "init", "my space")
    workspace = Workspace(tmp_path / "my space")
    (workspace.path / "conf/local/parameters.yml").write_text(SMALL)
    run(python, "-m", "kedro", "run", "--pipelines", "ingest", cwd=workspace.path)
    assert workspace.table("counts").equals(finished.table("counts"))


def test_init_overwrites_nothing(tmp_path):
    (tmp_path / "pyproject.toml").write_text("mine")
    assert "already has pyproject.toml" in Workspace(tmp_path).recause("init", ".", status=1)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_a_new_workspace_has_the_demos_parameters(tmp_path):
    from recause import settings

    Workspace(tmp_path).recause("init", ".")
    loader = settings.CONFIG_LOADER_CLASS(str(tmp_path / "conf"), **settings.CONFIG_LOADER_ARGS)
    assert loader["parameters"]["dataset"] == "demo"
