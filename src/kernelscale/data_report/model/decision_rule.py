"""Convert a classifier's outputs to class indices."""

import numpy as np


def select_class_indices(
    scores: np.ndarray, probabilities: np.ndarray | None, threshold: float | None, positive_index: int | None
) -> np.ndarray:
    """The class with the highest score, unless there is a `threshold`. Returns shape (n_rows,).

    `scores` has shape (n_rows, n_classes), or (n_rows,) for the second of two classes. With a `threshold`,
    `positive_index` is selected where its column of `probabilities`, of shape (n_rows, 2), is at least that.
    """
    if threshold is None:
        return (scores > 0).astype(np.intp) if scores.ndim == 1 else scores.argmax(axis=1)
    assert probabilities is not None and positive_index is not None
    return apply_threshold(probabilities, threshold, positive_index)


def apply_threshold(probabilities: np.ndarray, threshold: float, positive_index: int) -> np.ndarray:
    """Class indices of shape (n_rows,), from `probabilities` of shape (n_rows, 2)."""
    return np.where(probabilities[:, positive_index] >= threshold, positive_index, 1 - positive_index)
