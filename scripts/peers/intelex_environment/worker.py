"""Time scikit-learn-intelex on pickled requests from stdin. Runs on Python 3.14, without kernelscale."""

import importlib
import logging
import sys
from functools import partial
from logging.handlers import BufferingHandler
from typing import Any

from scripts.common.worker_protocol import serve_requests, time_estimator

FITTED_ATTRIBUTES = (
    *("classes_", "class_weight_", "shape_fit_", "dual_coef_", "intercept_"),
    *("support_", "support_vectors_", "n_support_"),
)


def handle_request(factory_name: str, settings: dict[str, Any], **arguments: Any) -> tuple[Any, ...]:
    """Return the seconds of each phase, the model's attributes, and its predictions."""
    estimator_class = getattr(importlib.import_module("sklearnex.svm"), factory_name)
    # sklearnex falls back to scikit-learn silently. Only its log shows which backend ran each call.
    log_handler, logger = BufferingHandler(sys.maxsize), logging.getLogger("sklearnex")
    logger.handlers, logger.propagate = [log_handler], False
    logger.setLevel(logging.INFO)
    phases, model, predictions = time_estimator(partial(estimator_class, **settings), **arguments)
    messages = [entry.getMessage() for entry in log_handler.buffer]
    if not messages or not all("running accelerated version" in message for message in messages):
        sys.exit(f"scikit-learn-intelex did not run oneDAL for every call: {messages}")
    attributes = {name: getattr(model, name) for name in FITTED_ATTRIBUTES if hasattr(model, name)}
    return phases, model.get_params() | attributes, predictions


if __name__ == "__main__":
    serve_requests(handle_request)
