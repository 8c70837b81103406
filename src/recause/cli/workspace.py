"""The commands that work on a workspace."""

import os
import shlex
import shutil
import sys
import threading
from pathlib import Path
from typing import TYPE_CHECKING

import click
from rich.filesize import decimal

if TYPE_CHECKING:
    from recause.workflow.pruning import StoredVersion

_STARTING_SECONDS = 5

_storage = click.option(
    "--storage", default="data", show_default=True, help="The catalog's root, as in execution.storage."
)


def _workspace() -> Path:
    from recause.workflow.scaffold import find_workspace

    return find_workspace()


@click.command()
@click.argument("folder", metavar="DIR", type=click.Path(file_okay=False, path_type=Path))
def init(folder: Path) -> None:
    """Make a workspace, in which `kedro run` works."""
    from recause.workflow.scaffold import create_workspace

    create_workspace(folder)
    click.echo(f"Made a workspace. Next: cd {shlex.quote(str(folder))} && kedro run")


@click.command()
@_storage
def versions(storage: str) -> None:
    """List the catalog's versions, newest first."""
    from recause.workflow.pruning import stored_versions

    _print_runs(stored_versions(_workspace(), storage))


@click.command()
@click.option("--keep", default=3, show_default=True, type=click.IntRange(1), help="The newest runs of each data set.")
@click.option("--keep-version", "named", multiple=True, help="A version to keep as well. May be repeated.")
@click.option("--yes", is_flag=True, help="Delete without asking.")
@_storage
def prune(keep: int, named: tuple[str, ...], yes: bool, storage: str) -> None:
    """Delete old versions that nothing needs, and the checkpoints of stopped trainings.

    Each entry's newest version stays, as do registered models and all that a kept result was made from.
    """
    from recause.workflow.live import without_runs
    from recause.workflow.pruning import unfinished_trainings, unneeded_versions

    workspace = _workspace()

    def find() -> tuple[list[StoredVersion], list[Path]]:
        return unneeded_versions(workspace, storage, keep, named), unfinished_trainings(workspace)

    with without_runs(workspace):
        unneeded, trainings = find()
    if not (unneeded or trainings):
        click.echo("There is nothing to delete.")
        return
    if unneeded:
        _print_runs(unneeded)
    for folder in trainings:
        click.echo(f"Checkpoints of a stopped training: {folder.relative_to(workspace)}")
    if not yes:
        click.confirm("Delete these?", abort=True)
    with without_runs(workspace):  # a run may have come to need some of them while the question was open
        agreed, (unneeded, stopped) = {(artifact.store.url, artifact.version) for artifact in unneeded}, find()
        unneeded = [artifact for artifact in unneeded if (artifact.store.url, artifact.version) in agreed]
        for artifact in unneeded:
            artifact.store.remove(artifact.version)
        for folder in (abandoned := set(trainings) & set(stopped)):
            shutil.rmtree(folder)
    also = f", and the checkpoints of {len(abandoned)} trainings" if abandoned else ""
    size = decimal(sum(artifact.size for artifact in unneeded))
    click.echo(f"Deleted {len(unneeded)} stored entries, {size}{also}.")


def _print_runs(stored: list[StoredVersion]) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Column, Table

    from recause.workflow.pruning import by_run

    numbers = (Column(name, justify="right") for name in ("Entries", "Size"))
    table = Table(Column("Version", no_wrap=True), "Data set", *numbers, "Registered", box=box.SIMPLE_HEAD)
    for (version, dataset), entries in by_run(stored).items():
        registered = "\n".join(uri for artifact in entries for uri in artifact.registered)
        table.add_row(
            version, dataset, str(len(entries)), decimal(sum(artifact.size for artifact in entries)), registered
        )
    Console(markup=False).print(table if stored else "Nothing is stored yet.")


@click.command()
@click.option("--port", default=5000, show_default=True, type=click.IntRange(1, 65535))
def ui(port: int) -> None:
    """Open the MLflow UI on this workspace's runs."""
    from recause.workflow.store import is_server, latest_runs_page, tracking_uri
    from recause.workflow.tracking import open_tidied_store

    workspace = _workspace()
    uri = tracking_uri(workspace)
    if is_server(uri):
        click.echo("MLFLOW_TRACKING_URI names a server, which has its own UI at that address.")
        return
    page = f"http://127.0.0.1:{port}/{latest_runs_page(open_tidied_store(workspace))}"
    click.echo(f"Open {page}\nCtrl-C stops the server.")
    if sys.stdout.isatty():
        opener = threading.Timer(_STARTING_SECONDS, click.launch, [page])
        opener.daemon = True
        opener.start()

    from mlflow.cli import server

    os.environ["MLFLOW_SERVER_ENABLE_JOB_EXECUTION"] = "false"  # a UI needs no pool of job workers
    options = ["--backend-store-uri", uri, "--no-serve-artifacts", "--host", "127.0.0.1", "--port", str(port)]
    server.main([*options, "--workers", "1", "--uvicorn-opts", "--log-level warning"])


COMMANDS = [init, ui, versions, prune]
