"""Worker processes, with a progress bar for each batch of jobs."""

import warnings
from collections.abc import Callable, Sequence
from concurrent.futures import as_completed
from dataclasses import dataclass
from typing import Any

import loky
from rich.console import Console
from rich.markup import escape
from rich.progress import MofNCompleteColumn, Progress, TimeElapsedColumn

# One thread each: the workers fill the cores, and sums do not depend on how many there are.
_ONE_THREAD = dict.fromkeys(
    (
        "OMP_NUM_THREADS",
        "OPENBLAS_NUM_THREADS",
        "MKL_NUM_THREADS",
        "TF_NUM_INTRAOP_THREADS",
        "TF_NUM_INTEROP_THREADS",
    ),
    "1",
)
# loky replaces a worker that has grown by this many bytes; importing TensorFlow exceeds its default.
_GROWTH_LIMIT = {"LOKY_MAX_MEMORY_LEAK_SIZE": "1.3e9"}
_IDLE_SECONDS = 300


@dataclass(frozen=True)
class Job:
    """A call to make on a worker. `size` is its share of the progress bar."""

    function: Callable[..., Any]
    arguments: tuple[Any, ...]
    size: int = 1


@dataclass(frozen=True)
class Workers:
    """Fresh interpreters, as a fork of TensorFlow hangs. With loky, scripts need no `__main__` guard."""

    count: int
    console: Console

    def run(self, jobs: Sequence[Job], title: str) -> None:
        """Do all jobs. The first failure, or Ctrl-C, stops every worker."""
        if not jobs:
            return
        executor = loky.get_reusable_executor(self.count, timeout=_IDLE_SECONDS, env=_ONE_THREAD | _GROWTH_LIMIT)
        columns = *Progress.get_default_columns()[:2], MofNCompleteColumn(), TimeElapsedColumn()
        with Progress(*columns, console=self.console) as progress, warnings.catch_warnings():
            # No job is lost when loky replaces a worker.
            warnings.filterwarnings("ignore", "A worker (stopped|was restarted) while some jobs were given")
            bar = progress.add_task(escape(title), total=sum(job.size for job in jobs))
            try:
                sizes = {executor.submit(job.function, *job.arguments): job.size for job in jobs}
                for future in as_completed(sizes):
                    future.result()
                    progress.advance(bar, sizes[future])
            except BaseException:
                executor.shutdown(kill_workers=True)
                raise
