"""One display for a whole run: a line for its stages, and one for the jobs of the moment."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta

from rich.console import Console
from rich.markup import escape
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn
from rich.table import Column


class RunProgress:
    """In a terminal it is redrawn in place, and gone at the end. A log file gets a line as each stage begins."""

    def __init__(self, console: Console) -> None:
        self.console = console
        title = TextColumn("{task.description}", table_column=Column(width=34, no_wrap=True, overflow="ellipsis"))
        columns = title, BarColumn(20), MofNCompleteColumn(), TimeElapsedColumn()
        self._display = Progress(*columns, console=console, transient=True, disable=not console.is_interactive)
        self._stages = self._display.add_task("", total=0, visible=False)
        self._expected = 0
        self._begun = 0
        self._start = time.monotonic()

    @contextmanager
    def shown(self) -> Iterator[None]:
        self._display.start()
        try:
            yield
        finally:
            self._display.live.stop()

    def expect(self, stages: int) -> None:
        """This many more."""
        self._expected += stages

    def begin(self, stage: str) -> None:
        self._begun += 1
        self.rename(stage)

    def rename(self, stage: str) -> None:
        total = max(self._expected, self._begun)
        self._display.update(self._stages, description=escape(stage), completed=self._begun - 1, total=total)
        self._display.update(self._stages, visible=True)
        if not self.console.is_interactive:
            self.console.print(
                f"{timedelta(seconds=round(time.monotonic() - self._start))} {stage}", markup=False, highlight=False
            )

    @contextmanager
    def jobs(self, title: str, total: int) -> Iterator[Callable[[int], None]]:
        """Gives the function that counts finished work."""
        bar = self._display.add_task(escape(f"  {title}"), total=total)
        try:
            yield lambda size: self._display.advance(bar, size)
        finally:
            self._display.remove_task(bar)
