"""The commands that work on a workspace."""

import os
import sys
import threading
from pathlib import Path

import click

_STARTING_SECONDS = 5


@click.command()
@click.option("--port", default=5000, show_default=True, type=click.IntRange(1, 65535))
def ui(port: int) -> None:
    """Open the MLflow UI on this workspace's runs."""
    from kedro.utils import find_kedro_project

    from recause.workflow.store import is_server, latest_runs_page, open_store, tracking_uri

    workspace = find_kedro_project(Path.cwd())
    if workspace is None:
        raise click.ClickException("This folder is not in a recause workspace.")
    uri = tracking_uri(workspace)
    if is_server(uri):
        click.echo("MLFLOW_TRACKING_URI names a server, which has its own UI at that address.")
        return
    page = f"http://127.0.0.1:{port}/{latest_runs_page(open_store(workspace))}"
    click.echo(f"Open {page}\nCtrl-C stops the server.")
    if sys.stdout.isatty():
        opener = threading.Timer(_STARTING_SECONDS, click.launch, [page])
        opener.daemon = True
        opener.start()

    from mlflow.cli import server

    os.environ["MLFLOW_SERVER_ENABLE_JOB_EXECUTION"] = "false"  # a UI needs no pool of job workers
    options = ["--backend-store-uri", uri, "--no-serve-artifacts", "--host", "127.0.0.1", "--port", str(port)]
    server.main([*options, "--workers", "1", "--uvicorn-opts", "--log-level warning"])


COMMANDS = [ui]
