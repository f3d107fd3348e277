"""The worker's side of `worker_process`. It runs in a peer's environment, so it imports only NumPy."""

import os
import pickle
import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np


def time_estimator(
    build_model: Callable[[], Any], X: np.ndarray, y: np.ndarray, X_test: np.ndarray | None, call_count: int
) -> tuple[dict[str, float], Any, np.ndarray | None]:
    """Return the seconds of each phase, the fitted model, and its predictions on `X_test`."""
    models = [build_model() for _ in range(call_count)]
    start_time = time.perf_counter()
    for model in models:
        model.fit(X, y)
    phases, predictions = {"fit": (time.perf_counter() - start_time) / call_count}, None
    if X_test is not None:
        start_time = time.perf_counter()
        predictions = model.predict(X_test)
        phases["predict"] = time.perf_counter() - start_time
    return phases, model, predictions


def serve_requests(handle_request: Callable[..., Any]) -> None:
    """Call `handle_request` with each pickled dictionary of keyword arguments on stdin, until EOF."""
    # Native libraries may print to stdout, so responses use a private copy of the descriptor.
    response_stream = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    while sys.stdin.buffer.peek(1):  # type: ignore[union-attr]
        pickle.dump(handle_request(**pickle.load(sys.stdin.buffer)), response_stream)
        response_stream.flush()
