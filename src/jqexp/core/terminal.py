"""Tables in the terminal."""

from collections.abc import Sequence

from rich import box
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

# In characters. A longer cell is text, which can be wrapped.
_WIDEST_NUMBER = 24


def print_table(console: Console, title: str, header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    """One that is too wide is printed in parts, each of which repeats the columns that name its rows."""
    widths = [min(max(map(len, column)), _WIDEST_NUMBER) + 2 for column in zip(header, *rows, strict=True)]
    naming = next((n for n in (1, 2) if len({tuple(row[:n]) for row in rows}) == len(rows)), 1)
    parts = [list(range(min(naming, len(header))))]
    for column in range(naming, len(header)):
        if len(parts[-1]) > naming and sum(widths[each] for each in [*parts[-1], column]) > console.width:
            parts.append(list(range(naming)))
        parts[-1].append(column)
    console.print(Text(f"\n{title}", style="bold"))
    for part in parts:
        columns = (Column(Text(header[each]), overflow="fold") for each in part)
        table = Table(*columns, box=box.SIMPLE_HEAD, show_edge=False, padding=(0, 1, 0, 0), pad_edge=False)
        for row in rows:
            table.add_row(*(Text(row[each]) for each in part))
        console.print(table)
