"""Where jobs run: in this process, in local processes, or on a Dask cluster."""

import gc
import os
import signal
import threading
import time
from collections.abc import Iterator
from concurrent.futures import BrokenExecutor, CancelledError, Executor, Future
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from typing import TYPE_CHECKING, Any, Protocol

import loky
from pluggy import PluginManager

from recause.errors import RecauseError
from recause.pipelines.execution import ExecutionConfig

if TYPE_CHECKING:  # a new worker imports this module first, and cannot yet ignore Ctrl-C
    from recause.workflow.jobs import Done, Job

_MOST_BY_DEFAULT = 4  # each worker holds its own copy of the data
_QUEUED = 2  # jobs for each worker, so that none waits while this process talks to MLflow
_PATIENCE_SECONDS = 30
_NO_LEAK_CHECK = {"LOKY_MAX_MEMORY_LEAK_SIZE": "1e15"}  # loky would take a large log for one, and restart its worker


class Workers(Protocol):
    """Something that runs jobs: this process, a pool of local processes, or a Dask cluster."""

    def slots(self) -> int:
        """Return how many jobs to have submitted at once."""

    def submit(self, job: Job) -> Future[Done]: ...


@dataclass(frozen=True)
class ThisProcess:
    """Runs each job as it is submitted, in the calling process and with the session's hooks."""

    hook_manager: PluginManager

    def slots(self) -> int:
        return 1

    def submit(self, job: Job) -> Future[Done]:
        future: Future[Done] = Future()
        try:
            future.set_result(job.run(self.hook_manager))
        except Exception as error:
            future.set_exception(error)
        return future


@dataclass(frozen=True)
class _Pool:
    executor: Executor
    count: int

    def slots(self) -> int:
        return _QUEUED * self.count

    def submit(self, job: Job) -> Future[Done]:
        return self.executor.submit(job.run)


@dataclass(frozen=True)
class _Cluster:
    client: Any

    def slots(self) -> int:
        return _QUEUED * max(1, len(self.client.nthreads()))  # workers come and go

    def submit(self, job: Job) -> Future[Done]:
        return self.client.get_executor(pure=False).submit(_run_job, job)


def _run_job(job: Job) -> Done:
    return job.run()


def local_count(config: ExecutionConfig) -> int:
    """Return the number of local workers: as configured, or else as many as the cores allow, up to 4."""
    return config.workers or max(1, min(loky.cpu_count() // config.threads, _MOST_BY_DEFAULT))


def open_workers(config: ExecutionConfig, here: ThisProcess) -> AbstractContextManager[Workers]:
    """Open the workers that `config` asks for: a Dask cluster, local processes, or `here` if one is enough."""
    if config.scheduler:
        return _cluster(config.scheduler)
    return _pool(count) if (count := local_count(config)) > 1 else nullcontext(here)


@contextmanager
def _pool(count: int) -> Iterator[Workers]:
    reducers = {partial: partial.__reduce__}  # loky's own drops the name that a node's function was given
    executor = loky.ProcessPoolExecutor(
        count, reducers, initializer=_start_worker, initargs=(os.getpid(),), env=_NO_LEAK_CHECK
    )
    try:
        executor.submit(int)  # the workers start now, and load torch while MLflow opens
        yield _Pool(executor, count)
    except BrokenExecutor as error:
        raise RecauseError(
            "A worker process died, perhaps for want of memory. Run again to go on, with fewer execution.workers."
        ) from error
    finally:
        executor.shutdown(kill_workers=True)


def _start_worker(parent: int) -> None:
    def end_with_parent() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches the parent too, which ends the workers
    threading.Thread(target=end_with_parent, daemon=True).start()
    import_module("recause.workflow.jobs")
    gc.freeze()  # as the runner does


@contextmanager
def _cluster(address: str) -> Iterator[Workers]:
    try:
        from distributed import Client, KilledWorker
        from distributed.comm import CommClosedError
    except ImportError as error:
        raise RecauseError("execution.scheduler needs Dask: pip install distributed") from error
    try:
        client = Client(address, set_as_default=False)
    except (OSError, ValueError) as error:
        raise RecauseError(f"Cannot reach a Dask scheduler at {address}: {error}") from error
    try:
        try:
            client.wait_for_workers(1, timeout=_PATIENCE_SECONDS)
        except TimeoutError as error:
            raise RecauseError(f"The Dask scheduler at {address} has no workers.") from error
        yield _Cluster(client)
    except KilledWorker as error:
        raise RecauseError("Every Dask worker that took one node died, perhaps for want of memory.") from error
    except (CancelledError, CommClosedError) as error:
        raise RecauseError(f"Lost the Dask scheduler at {address}. Run again to go on.") from error
    finally:
        client.close()
