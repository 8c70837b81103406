"""Kedro's session, with our runner and with short messages for mistakes."""

import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from importlib.metadata import version as version_of
from typing import TYPE_CHECKING, Any

import click
from kedro.framework.project import pipelines
from kedro.framework.session import KedroSession
from kedro.runner import AbstractRunner, ParallelRunner, SequentialRunner

from recause.errors import RecauseError, suggest
from recause.workflow.code import require_unchanged_source
from recause.workflow.conf import current_parameters
from recause.workflow.failures import unwrapped
from recause.workflow.grid import environments, parameters_of_each
from recause.workflow.interrupts import sigterm_interrupts
from recause.workflow.live import living

if TYPE_CHECKING:
    from recause.workflow.runs import Run


class Session(KedroSession):
    """A Kedro session that uses `TrackedRunner`, and accepts several environments, as in --env coat+yahoo."""

    def run(self, **options: Any) -> dict[str, Any]:  # type: ignore[override]
        """Check each environment's inputs, then run them all together.

        Kedro wants a run to end inside its session, so each environment's begins inside the one before.
        """
        with _short_errors(), sigterm_interrupts(), self._grid() as sessions:
            workers, outputs = self._execution(options.get("runner")), {}
            checked: list[Run] = []

            def go_on(run: Run) -> None:
                from recause.workflow.runs import carry_out

                _require_separate_storage(run, checked)
                checked.append(run)
                if len(checked) == len(sessions):
                    carry_out(checked)
                else:
                    shared = run.request.execution.model_dump(include={"workers", "scheduler"})
                    outputs.update(sessions[len(checked)]._run_environment(options, shared, go_on))

            try:
                return sessions[0]._run_environment(options, workers, go_on) | outputs
            except Exception as error:
                if len(sessions) > max(1, len(checked)) and isinstance(shown := unwrapped(error), RecauseError):
                    raise RecauseError(f"{sessions[len(checked)].store['env']}: {shown}") from error
                raise

    @contextmanager
    def _grid(self) -> Iterator[list[Any]]:
        """Yield a session for each environment that --env names."""
        if len(names := environments(self.store.get("env"))) < 2:
            yield [self]
            return
        with ExitStack() as stack:
            yield [
                stack.enter_context(
                    self.create(self._project_path, self.save_on_close, name, params, self._conf_source)
                )
                for name, params in parameters_of_each(names, self.store.get("runtime_params", {})).items()
            ]

    def _run_environment(
        self, options: dict[str, Any], workers: dict[str, Any], then: Callable[[Run], None]
    ) -> dict[str, Any]:
        """Lock and check the run of this session's environment, then pass it to `then`."""
        with living(self._project_path, self.session_id) as version:
            self.session_id = self._store["session_id"] = version
            self._check(options)
            from recause.workflow.runner import TrackedRunner  # loads torch
            from recause.workflow.runs import Request

            request = Request(
                workspace=self._project_path,
                name=f"{'+'.join(self._requested(options)) or 'all pipelines'} {self.session_id}",
                given_parameters=self.store.get("runtime_params", {}),
                load_versions=options.get("load_versions") or {},
                tags=self._tags(),
                execution=current_parameters().execution.model_copy(update=workers),
            )
            # With only_missing_outputs Kedro would keep stale ones. Reuse does what is meant.
            options = options | {"runner": TrackedRunner(request, then), "only_missing_outputs": False}
            return super().run(**options)

    def _execution(self, runner: AbstractRunner | None) -> dict[str, Any]:
        """Return the `execution` parameters that --runner overrides."""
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


def _require_separate_storage(run: Run, others: list[Run]) -> None:
    if any(
        (other.dataset, other.request.execution.storage) == (run.dataset, run.request.execution.storage)
        for other in others
    ):
        raise RecauseError(f"An earlier environment also stores {run.dataset}. Give one its own execution.storage.")


@contextmanager
def _short_errors() -> Iterator[None]:
    """Unwrap the errors that a user can fix. On the command line, show one message and no traceback."""
    try:
        yield
    except Exception as error:
        if not isinstance(shown := unwrapped(error), RecauseError):
            raise
        if click.get_current_context(silent=True):
            raise click.ClickException(str(shown)) from error
        raise shown from None
