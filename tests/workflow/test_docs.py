"""The manual's commands and code run, on a small scale, and its links lead somewhere."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path
from threading import Thread

import pytest

from publishers import write_coat
from workspaces import REPOSITORY, Workspace, free_port, is_listening, wait_until

PAGES = [*sorted(REPOSITORY.glob("*.md")), *sorted(REPOSITORY.glob("docs/*.md"))]
# make is what runs these tests, benchmarks take an hour, and kedro-viz's server would ask the package index.
NOT_RUN = ("make ", "source ", "python -m benchmarks", "kedro viz run")
SERVERS = ("dask ", "moto_server", "mlflow models serve", "recause ui")
SMALLER = (
    "seeds=1,tune.trials=1,search.trials=1,ppo.rounds=1,ppo.sessions=8,environment.horizon=6,user_model.epochs=1,"
    "execution.workers=1"
)
FEWEST = "models=popularity,policies=random"  # for commands that show where a run happens, whatever it trains
FEWER = "models=recrec-i+popularity,policies=avoid,studies.run=cutoff+exposure"


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.DOTALL)


def commands(page):
    lines = "\n".join(blocks(page, "sh")).replace("\\\n", "").replace(" && ", "\n").splitlines()
    return [line for line in lines if line and not line.startswith(NOT_RUN)]


@pytest.fixture
def reader(workspace, world):
    """A workspace with what the pages take for granted."""
    world.log.with_ids().query("click and user < 'u2'")[["user", "item"]].to_csv(
        workspace.path / "clicks.csv", index=False
    )
    rows = world.log.with_ids().query("user < 'u15'")
    rows.rename(columns={"time": "when"})[["user", "item", "when"]].to_csv(
        workspace.path / "purchases.csv", index=False
    )
    return workspace


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "python")], ids=lambda page: page.name)
def test_code(page, reader):
    code = "\n".join(blocks(page, "python"))
    result = subprocess.run([sys.executable, "-c", code], cwd=reader.path, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr


def kedro_run(workspace, words, coat):
    place = words.index("--params") if "--params" in words else len(words)
    given = [re.sub(r"source=(PATH|~\S+)", f"source={coat}", word) for word in words[place + 1 : place + 2]]
    words = [*words[2:place], *words[place + 2 :]]
    if "--load-versions" in words:
        version = workspace.versions("held_out")[0].parent.name
        return workspace.run(*(re.sub(r"\d{4}-.*Z", version, word) for word in words))
    extra = (
        [f"source={coat}"] * ("coat" in words)
        + ["coat.pipelines=ingest"] * ("demo+coat" in words)
        + [FEWER] * ("--env" in words)
        + [FEWEST] * ("--runner" in words or any("execution." in word for word in given))
    )
    fewer_workers = (word.replace("max_workers=8", "max_workers=2") for word in words)
    return workspace.run(*fewer_workers, "--params", ",".join([*extra, *given, SMALLER]))


@pytest.mark.parametrize("page", [page for page in PAGES if commands(page)], ids=lambda page: page.name)
def test_commands(page, reader, tmp_path, monkeypatch):
    coat, exported, here = write_coat(tmp_path / "coat"), {}, reader
    ports = {port: str(free_port()) for port in ("5000", "5001", "8786", "8787", "9000")}
    programs = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"  # as in an activated environment
    with ExitStack() as servers:
        for line in commands(page):
            line = re.sub(
                "|".join(ports), lambda found: ports[found[0]], line.replace("recause ui", "recause ui --port 5000")
            )
            line = line.replace("--nworkers 2", "--nworkers 1")
            words = [word for word in shlex.split(line, comments=True) if word != "&"]
            if words[0] == "export":
                exported |= dict(word.split("=", 1) for word in words[1:])
                for name, value in exported.items():
                    monkeypatch.setenv(name, value)
            elif words[0] == "cd":
                here = Workspace(here.path / words[1])
                shutil.copytree(reader.path / "data/mlflow", here.path / "data/mlflow")  # making one takes seconds
            elif line.startswith(SERVERS):
                server = servers.enter_context(here.running(*words, **exported, PATH=programs))
                Thread(target=server.stdout.read, daemon=True).start()  # a full pipe would block it
                if "--port" in words:
                    port = int(words[words.index("--port") + 1])
                    wait_until(lambda port=port, server=server: is_listening(port) or server.poll() is not None)
                    assert server.poll() is None
            elif words[0] == "kedro":
                kedro_run(here, words, coat)
            elif words[0] == "recause":
                here.recause(*words[1:], answer="y\n")
            else:
                program = {"python": [sys.executable], "curl": ["curl", "--fail", "--noproxy", "*"]}[words[0]]
                subprocess.run([*program, *words[1:]], cwd=here.path, check=True)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        linked = page.parent / target if target else page
        assert linked.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(), re.MULTILINE)
            assert anchor in {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}
