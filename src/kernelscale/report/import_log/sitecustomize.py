"""Append the path of each source file that this interpreter loads to $KERNELSCALE_IMPORT_LOG.

The runner puts this directory on an experiment's PYTHONPATH, so its child processes log too. They may run
another Python version in another environment: use the standard library only.
"""

import os
import subprocess
import sys
from importlib.machinery import SourceFileLoader
from types import CodeType
from typing import Any

# Unbuffered appends persist if the process is killed, and do not interleave between processes.
_log_descriptor = os.open(os.environ["KERNELSCALE_IMPORT_LOG"], os.O_WRONLY | os.O_APPEND)
_original_get_code = SourceFileLoader.get_code
_original_popen_init = subprocess.Popen.__init__


def _log_path(path: str) -> None:
    os.write(_log_descriptor, os.fsencode(os.path.abspath(path)) + b"\0")  # noqa: PTH100


def _log_and_get_code(self: SourceFileLoader, fullname: str) -> CodeType | None:
    _log_path(self.path)
    return _original_get_code(self, fullname)


def _log_and_start_process(self: subprocess.Popen, args: Any, *options: Any, **keyword_options: Any) -> None:
    """Log a child's script from the parent, because a child started with -I does not load this module."""
    for argument in args if isinstance(args, list | tuple) else []:
        _log_path(os.path.join(os.fsdecode(keyword_options.get("cwd") or ""), os.fsdecode(argument)))  # noqa: PTH118
    _original_popen_init(self, args, *options, **keyword_options)


# Not an audit hook, which would also run inside timed code.
SourceFileLoader.get_code = _log_and_get_code  # type: ignore[assignment, method-assign]
subprocess.Popen.__init__ = _log_and_start_process  # type: ignore[method-assign]
# A script that is run by path has no loader.
_log_path(sys.argv[0])
