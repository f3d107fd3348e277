"""Numba compilation with an on-disk cache that is optional and is invalidated across files."""

import contextlib
import hashlib
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Any

from numba import njit


def compile_cached[F: Callable[..., Any]](
    *, depends_on: Any = None, allocates: bool = True, nogil: bool = True, **options: Any
) -> Callable[[F], F]:
    """`njit(cache=True, **options)`; uncached if no cache directory is writable.

    Numba only checks the function's own file. Pass as `depends_on` a module or definition from any other
    file whose code or types the function uses, directly or not, or a tuple of them. A function that
    `allocates` no array needs no reference counts, and compiles faster without them.
    """

    def decorate(function: F) -> F:
        if depends_on is not None:
            # Numba derives the cache file name from the qualified name.
            dependencies = depends_on if isinstance(depends_on, tuple) else (depends_on,)
            sources = b"".join(Path(inspect.getfile(dependency)).read_bytes() for dependency in dependencies)
            digest = hashlib.sha256(sources).hexdigest()
            function.__qualname__ += f"_{digest[:8]}"
        dispatcher = njit(nogil=nogil, no_cfunc_wrapper=True, _nrt=allocates, **options)(function)
        # RuntimeError: no writable directory. AttributeError: NUMBA_DISABLE_JIT returns the plain function.
        with contextlib.suppress(RuntimeError, AttributeError):
            dispatcher.enable_caching()
        return dispatcher

    return decorate
