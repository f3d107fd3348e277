"""A compact record of a two-dimensional classifier: its contour lines and the bound status of each α."""

from typing import Any

import numpy as np
from contourpy import contour_generator

from kernelscale.report.record import Recorder

# Figures import this module too, and need neither Numba nor scikit-learn.
lazy from kernelscale.estimators.certificate import certify

# Left, right, bottom and top of the plotted area.
PLOT_BOUNDS = (-1.7, 2.6, -1.3, 1.7)
# Contours are SVG paths with integer coordinates, scaled by PATH_SCALE, with a vertex every VERTEX_SPACING.
PATH_SCALE, VERTEX_SPACING = 100, 10
CONTOUR_LEVELS = {"boundary": (0,), "margins": (-1, 1)}
# Bound status of a dual coefficient: α = 0, 0 < α < C, α = C.
BOUND_STATUS_ZERO, BOUND_STATUS_FREE, BOUND_STATUS_AT_C = "0", "f", "C"


def record_contours(record: Recorder, models: list[Any], X: np.ndarray, y: np.ndarray) -> None:
    """X: (n_samples, 2), y: (n_samples,): the training set. "bound_statuses" has one code per sample."""
    x_ticks, y_ticks = np.linspace(*PLOT_BOUNDS[:2], 108), np.linspace(*PLOT_BOUNDS[2:], 76)
    grid = np.stack(np.meshgrid(x_ticks, y_ticks), axis=-1)
    decisions = [model.decision_function(grid.reshape(-1, 2)).reshape(grid.shape[:2]) for model in models]
    contours = [
        contour_generator(PATH_SCALE * x_ticks, PATH_SCALE * y_ticks, decision) for decision in decisions
    ]
    for name, levels in CONTOUR_LEVELS.items():
        paths = [
            "".join(_encode_path(line) for level in levels for line in contour.lines(level))
            for contour in contours
        ]
        record.exact(name, paths)
    record.exact(
        "bound_statuses",
        ["".join(classify_bound_statuses(certify(model, X, y).alpha, model.C)) for model in models],
    )
    record.exact("points", X.T.round(2))
    record.exact("labels", y.astype(int))


def classify_bound_statuses(alpha: np.ndarray, C: float) -> np.ndarray:
    """A `BOUND_STATUS_*` code for each element of `alpha`, shape (n_samples,)."""
    return np.select([alpha == 0, alpha < C], [BOUND_STATUS_ZERO, BOUND_STATUS_FREE], BOUND_STATUS_AT_C)


def decode_polylines(path: str) -> list[np.ndarray]:
    """The lines of a recorded path, each of shape (n_vertices, 2), in data coordinates."""
    return [np.array(line.split(), float).reshape(-1, 2) / PATH_SCALE for line in path.split("M")[1:]]


def _encode_path(line: Any) -> str:
    arc_length = np.r_[0, np.hypot(*np.diff(line, axis=0).T).cumsum()]
    sample_positions = np.linspace(0, arc_length[-1], max(int(arc_length[-1] / VERTEX_SPACING), 10))
    points = np.column_stack([np.interp(sample_positions, arc_length, coordinate) for coordinate in line.T])
    return "M" + " ".join(str(round(value)) for value in points.ravel())
