"""Cooperative timeouts. The deadline is a context variable, so every solver and worker thread inherits it."""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_deadline = ContextVar("deadline", default=math.inf)


class DeadlineExceeded(Exception):
    """Raised by a fit or a prediction that is still running when the enclosing `limit_time` expires."""


@contextmanager
def limit_time(timeout: float | None) -> Iterator[None]:
    """Set a deadline `timeout` seconds from now. A nested call cannot extend the enclosing deadline."""
    deadline = math.inf if timeout is None else time.monotonic() + timeout
    with _deadline.set(min(deadline, _deadline.get())):
        yield


def check_deadline() -> None:
    if time.monotonic() >= _deadline.get():
        raise DeadlineExceeded("The time limit expired.")
