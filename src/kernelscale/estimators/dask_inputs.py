"""Validation and encoding of class labels in a Dask array, without collecting them on the client."""

from functools import partial

import dask.array as da
import numpy as np
from sklearn.utils import assert_all_finite
from sklearn.utils.multiclass import check_classification_targets

from kernelscale.estimators.inputs import encode_targets
from kernelscale.features.dask_arrays import map_chunks


def encode_dask_labels(y: da.Array, sample_weight: da.Array) -> tuple[np.ndarray, da.Array, np.ndarray]:
    """The classes (n_classes,), each row's class index (n_samples,) and each class's weight (n_classes,).

    `y` and `sample_weight` have shape (n_samples,) and the same chunks.
    """
    chunk_summaries = [summary for summary in map_chunks(_sum_by_class, y, sample_weight) if len(summary[0])]
    classes, class_weight_totals = _sum_by_class(*map(np.concatenate, zip(*chunk_summaries, strict=True)))
    # Two rows per class are enough to run the checks of the in-memory path.
    encode_targets(np.repeat(classes, 2), None, np.repeat(class_weight_totals, 2))
    return (
        classes,
        y.map_blocks(partial(np.searchsorted, classes), meta=np.empty(0, np.intp)),
        class_weight_totals,
    )


def _sum_by_class(y: np.ndarray, sample_weight: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct labels of y (n_rows,) and the total weight of each."""
    try:
        assert_all_finite(y, input_name="y")
        classes, class_indices = np.unique(y, return_inverse=True)
    except TypeError as error:
        raise ValueError(f"y has missing labels, or labels of several types: {error}.") from None
    if y.dtype.kind == "f":
        # A continuous y is rejected here, before all its distinct values are sent to the client.
        check_classification_targets(np.repeat(classes, 2))
    return classes, np.bincount(class_indices, sample_weight)
