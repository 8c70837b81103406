"""Kedro's session, with our runner and with short messages for mistakes."""

import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import version
from typing import Any

import click
from kedro.framework.project import pipelines
from kedro.framework.session import KedroSession
from kedro.io import DatasetError
from kedro.runner import SequentialRunner

from recause.errors import RecauseError, suggest


class Session(KedroSession):
    def run(self, **options: Any) -> dict[str, Any]:  # type: ignore[override]
        with _short_errors(), _sigterm_interrupts():
            self._check(options)
            from recause.workflow.runner import Request, TrackedRunner  # loads torch and MLflow

            request = Request(
                workspace=self._project_path,
                name=f"{'+'.join(self._requested(options)) or 'all pipelines'} {self.session_id}",
                given_parameters=self.store.get("runtime_params", {}),
                load_versions=options.get("load_versions") or {},
                tags=self._tags(),
            )
            options["runner"] = TrackedRunner(request)
            return super().run(**options)

    def _check(self, options: dict[str, Any]) -> None:
        if type(options.get("runner") or SequentialRunner()) is not SequentialRunner:
            raise RecauseError("recause runs its nodes in order, and takes no --runner.")
        if options.get("only_missing_outputs"):
            raise RecauseError("--only-missing-outputs would reuse stale results. Choose --pipelines instead.")
        self._get_config_loader()  # the pipelines are built from its parameters
        for name in self._requested(options):
            if name not in pipelines:
                known = [name for name in pipelines if name != "__default__"]
                raise RecauseError(f"This environment has no pipeline '{name}'. {suggest(name, known)}")
        if self._requested(options) and not any(pipelines[name].nodes for name in self._requested(options)):
            raise RecauseError("Those pipelines have nothing to run with these models, policies and studies.")

    @staticmethod
    def _requested(options: dict[str, Any]) -> list[str]:
        return sorted(options.get("pipeline_names") or [])

    def _tags(self) -> dict[str, str]:
        tags = {"catalog_version": self.session_id, "recause_version": version("recause")}
        if "cli" in self.store:
            tags["mlflow.source.name"] = " ".join(["kedro", *sys.argv[1:]])
        if "username" in self.store:
            tags["mlflow.user"] = self.store["username"]
        if git := self.store.get("git"):
            tags |= {"mlflow.source.git.commit": git["commit_sha"], "git_dirty": str(git["dirty"])}
        return tags


@contextmanager
def _short_errors() -> Iterator[None]:
    """On the command line, a user's mistake is one message and no traceback."""
    try:
        yield
    except (RecauseError, DatasetError) as error:
        cause: BaseException = error
        while isinstance(cause, DatasetError) and cause.__cause__:  # Kedro wraps what a dataset raises
            cause = cause.__cause__
        shown = cause if isinstance(cause, RecauseError) else error
        if click.get_current_context(silent=True):
            raise click.ClickException(str(shown)) from error
        raise shown from None


@contextmanager
def _sigterm_interrupts() -> Iterator[None]:
    """Treat SIGTERM as Ctrl-C, so that the runs are marked before the process ends."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, previous)
