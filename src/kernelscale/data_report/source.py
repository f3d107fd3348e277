"""The input files of a report and their parsing options."""

from dataclasses import dataclass

from kernelscale.data.tasks import Task


@dataclass(frozen=True)
class DataSource:
    """The arguments of `read_split`."""

    data: str
    test: str | None = None
    label: str | None = None
    task: Task | None = None
    drop: tuple[str, ...] = ()
    encoding: str | None = None
    sheet: str | None = None
