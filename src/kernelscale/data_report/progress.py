"""The progress of a run, on standard error: a bar on a terminal, and plain lines otherwise."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from rich.console import Console
from rich.progress import BarColumn, Progress, Task, TextColumn, TimeElapsedColumn
from rich.progress_bar import ProgressBar
from rich.table import Column

from kernelscale.report.progress import log_progress

_step_handler: ContextVar[Callable[[str], None]] = ContextVar("step_handler", default=log_progress)


class _ElapsedBarColumn(BarColumn):
    """Shows the elapsed time as a fraction of the task's total, which is in seconds."""

    def render(self, task: Task) -> ProgressBar:
        return ProgressBar(task.total, task.elapsed or 0, self.bar_width)


def log_step(description: str) -> None:
    _step_handler.get()(description)


@contextmanager
def show_progress(budget_seconds: float) -> Iterator[None]:
    """On a terminal, `log_step` replaces the bar's text, and other messages are printed above the bar."""
    if not sys.stderr.isatty():
        yield
        return
    # On a narrow terminal, only the description is truncated.
    description = TextColumn("{task.description}", markup=False, table_column=Column(ratio=1, no_wrap=True))
    columns = _ElapsedBarColumn(12), TimeElapsedColumn(), description
    console = Console(stderr=True, soft_wrap=True)
    # The refresh thread takes the GIL from timed fits, so its rate is low.
    with Progress(*columns, console=console, expand=True, transient=True, refresh_per_second=2) as progress:
        task = progress.add_task("", total=budget_seconds)
        with _step_handler.set(lambda text: progress.update(task, description=text.strip())):
            yield
