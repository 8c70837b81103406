"""Kedro's session, with our runner and with short messages for mistakes."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import version as version_of
from typing import Any

import click
from kedro.framework.project import pipelines
from kedro.framework.session import KedroSession
from kedro.runner import AbstractRunner, ParallelRunner, SequentialRunner

from recause.errors import RecauseError, suggest
from recause.workflow.code import require_unchanged_source
from recause.workflow.conf import current_parameters
from recause.workflow.failures import unwrapped
from recause.workflow.interrupts import sigterm_interrupts
from recause.workflow.live import living


class Session(KedroSession):
    def run(self, **options: Any) -> dict[str, Any]:  # type: ignore[override]
        with _short_errors(), sigterm_interrupts(), living(self._project_path, self.session_id) as version:
            self.session_id = self._store["session_id"] = version
            execution = self._execution(options.get("runner"))
            self._check(options)
            from recause.workflow.runner import Request, TrackedRunner  # loads torch and MLflow

            request = Request(
                workspace=self._project_path,
                name=f"{'+'.join(self._requested(options)) or 'all pipelines'} {self.session_id}",
                given_parameters=self.store.get("runtime_params", {}),
                load_versions=options.get("load_versions") or {},
                tags=self._tags(),
                execution=current_parameters().execution.model_copy(update=execution),
            )
            options["runner"] = TrackedRunner(request)
            options["only_missing_outputs"] = False  # Kedro would keep stale ones. Reuse does what is meant.
            return super().run(**options)

    def _execution(self, runner: AbstractRunner | None) -> dict[str, Any]:
        """What --runner changes in the `execution` parameters."""
        if runner is None or ("cli" in self.store and not self.store["cli"]["params"].get("runner", "given")):
            return {}  # the command line passes a SequentialRunner even when none is named
        if type(runner) is SequentialRunner:
            return {"workers": 1, "scheduler": None}
        if type(runner) is ParallelRunner:
            runner._manager.shutdown()  # a process that it started, for datasets in memory
            return {"workers": runner._max_workers, "scheduler": None}
        raise RecauseError(
            f"recause cannot use {type(runner).__name__}: each node needs a process to itself. "
            "Use ParallelRunner, or --params execution.scheduler=ADDRESS for Dask."
        )

    def _check(self, options: dict[str, Any]) -> None:
        require_unchanged_source()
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
        tags = {"catalog_version": self.session_id, "recause_version": version_of("recause")}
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
    except Exception as error:
        if not isinstance(shown := unwrapped(error), RecauseError):
            raise
        if click.get_current_context(silent=True):
            raise click.ClickException(str(shown)) from error
        raise shown from None
