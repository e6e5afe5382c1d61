"""Local worker processes or a Dask cluster."""

import os
import threading
import time
import warnings
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import CancelledError, as_completed
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any

import loky
from rich.console import Console

from jqexp.core.errors import InputError
from jqexp.workflow.progress import RunProgress

# One thread each: the workers fill the cores, and sums do not depend on how many there are.
_THREADS = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "TF_NUM_INTRAOP_THREADS",
    "TF_NUM_INTEROP_THREADS",
)
# loky replaces a worker that has grown by this many bytes; importing TensorFlow exceeds its default.
_LEAK = {"LOKY_MAX_MEMORY_LEAK_SIZE": "1.3e9"}
# glibc would hand each batch's arrays back to the system and fault them in again, for a tenth of the chain's time.
_MALLOC = {"MALLOC_MMAP_THRESHOLD_": str(8 << 20), "MALLOC_TRIM_THRESHOLD_": str(64 << 20)}
_ENVIRONMENT = dict.fromkeys(_THREADS, "1") | _LEAK | _MALLOC
_IDLE_SECONDS = 300
_CONNECT_SECONDS = 20
_WATCH_SECONDS = 0.5


@dataclass(frozen=True, eq=False)
class Job:
    """A call that writes its result into the cache, and so can safely be made twice. `size` is its share of the bar."""

    function: Callable[..., Any]
    arguments: tuple[Any, ...]
    size: int = 1
    label: str = ""


@dataclass(frozen=True)
class Workers:
    """`count` local processes, or those behind a Dask `client`."""

    count: int
    progress: RunProgress
    client: Any = None

    @property
    def console(self) -> Console:
        return self.progress.console

    def run(self, jobs: Sequence[Job], title: str) -> None:
        """Do all jobs. The first failure, or Ctrl-C, stops the rest."""
        if not jobs:
            return
        finished = self._on_cluster(jobs, title) if self.client else self._surviving_crashes(jobs, title)
        with self.progress.jobs(title, sum(job.size for job in jobs)) as advance, closing(finished):
            for job in finished:
                advance(job.size)

    def _surviving_crashes(self, jobs: Sequence[Job], title: str) -> Generator[Job, None, None]:
        """A dying process takes its neighbours' jobs with it. Those that were running are then redone one by one."""
        left, alone, crashed = dict.fromkeys(jobs), 0, set()
        while left:
            batch = list(left)[:1] if alone else list(left)
            try:
                for job in self._locally(batch):
                    del left[job]
                    alone = max(alone - 1, 0)
                    yield job
            except loky.BrokenProcessPool:
                if len(batch) == 1 and batch[0] in crashed:
                    raise _keeps_crashing(batch[0], title) from None
                crashed |= {batch[0]} if len(batch) == 1 else set()
                alone = alone or self.count

    def _locally(self, jobs: Sequence[Job]) -> Iterator[Job]:
        """On fresh interpreters, as a fork of TensorFlow hangs. With loky, scripts need no `__main__` guard."""
        executor = loky.get_reusable_executor(
            self.count, timeout=_IDLE_SECONDS, env=_ENVIRONMENT, initializer=_end_with, initargs=(os.getpid(),)
        )
        try:
            with warnings.catch_warnings():
                # No job is lost when loky replaces a worker.
                warnings.filterwarnings("ignore", "A worker (stopped|was restarted) while some jobs were given")
                futures = {executor.submit(job.function, *job.arguments): job for job in jobs}
                for future in as_completed(futures):
                    future.result()
                    yield futures[future]
        except BaseException:
            executor.shutdown(kill_workers=True)
            raise

    def _on_cluster(self, jobs: Sequence[Job], title: str) -> Generator[Job, None, None]:
        import distributed

        if not self.client.scheduler_info()["workers"]:
            self.console.print("Waiting for the scheduler's first worker")
        # Wrapped, since Dask would rebuild the dataclasses among a task's arguments.
        futures = {self.client.submit(partial(job.function, *job.arguments), pure=False): job for job in jobs}
        try:
            for future in distributed.as_completed(futures, loop=self.client.loop):
                try:
                    future.result()
                except distributed.KilledWorker:
                    raise _keeps_crashing(futures[future], title) from None
                except CancelledError:
                    raise InputError("the connection to the Dask scheduler was lost; finished work is kept") from None
                yield futures[future]
        finally:
            self.client.cancel(list(futures))


def _end_with(parent: int) -> None:
    """Has a worker exit once its parent is gone. A killed parent cannot stop it, and it would hold its cores."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(_WATCH_SECONDS)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def _keeps_crashing(job: Job, title: str) -> InputError:
    return InputError(f"workers keep dying on {job.label or title}: out of memory, or a crash in a library")


@contextmanager
def started(count: int | None, scheduler: str | None = None) -> Iterator[Workers]:
    """A worker for each core unless told otherwise, or the workers of the Dask scheduler at this address."""
    progress = RunProgress(Console(stderr=True))
    if scheduler is None:
        with progress.shown():
            yield Workers(count or loky.cpu_count(), progress)
        return
    import distributed

    try:
        client = distributed.Client(scheduler, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as cause:
        raise InputError(f"--scheduler {scheduler}: {cause}") from None
    with client, progress.shown():
        yield Workers(0, progress, client)
