"""Validation and encoding of targets and weights, shared by the estimators."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.multiclass import check_classification_targets

from kernelscale.utils.sklearn_compat import check_sample_weight

type ClassWeight = Mapping[Hashable, float] | str | None


@dataclass(frozen=True)
class Targets:
    classes: np.ndarray  # (n_classes,), sorted, as `classes_`
    labels: np.ndarray  # (n_samples,), indices into `classes`
    class_weight: np.ndarray  # (n_classes,), as `class_weight_`
    sample_weight: np.ndarray  # (n_samples,), as given; ones by default

    @property
    def weights(self) -> np.ndarray:
        """The multiplier of C for each row, (n_samples,). Rows of weight zero are excluded from the fit."""
        return self.sample_weight * self.class_weight[self.labels]


def encode_targets(
    y: np.ndarray, class_weight: ClassWeight = None, sample_weight: ArrayLike | None = None
) -> Targets:
    """Encode a validated y of shape (n_samples,). "balanced" uses unweighted counts, as in `SVC`."""
    # The check takes 10% of a small fit, and always passes if y is integer with a range <= len(y) / 2.
    if not (y.dtype.kind in "biu" and len(y) and 2 * (int(y.max()) - int(y.min()) + 1) <= len(y)):
        check_classification_targets(y)
    classes, counts = np.unique(y, return_counts=True)
    labels = classes.searchsorted(y)  # faster than `return_inverse`, which sorts indices
    if len(classes) < 2:
        raise ValueError(f"A classifier needs two classes or more, but y has one class: {classes[0]}.")
    targets = Targets(
        classes,
        labels,
        resolve_class_weight(class_weight, classes, counts),
        np.ones(len(y))
        if sample_weight is None
        else check_sample_weight(sample_weight, y, dtype=np.float64, ensure_non_negative=True),
    )
    if np.count_nonzero(np.bincount(labels, targets.weights)) < 2:
        raise ValueError(
            "A classifier needs two classes or more, but the weights are zero in all but one class."
        )
    return targets


def convert_regression_targets(y: np.ndarray) -> np.ndarray:
    """y (n_samples,) as finite float64 values."""
    try:
        targets = y.astype(np.float64, copy=False)
    except (TypeError, ValueError) as error:
        raise ValueError(f"y must be numeric for regression: {error}.") from None
    if len(non_finite_values := targets[~np.isfinite(targets)]):
        first_value = non_finite_values[0]
        raise ValueError(f"y must be finite, but contains {'NaN' if np.isnan(first_value) else first_value}.")
    return targets


def resolve_class_weight(class_weight: ClassWeight, classes: np.ndarray, totals: np.ndarray) -> np.ndarray:
    """The weight of each class, given its total count or weight. All three have shape (n_classes,).

    "balanced" assigns weight 1 to a class whose total is zero.
    """
    weights = np.ones(len(classes))
    if class_weight is not None:
        class_selector = totals > 0 if class_weight == "balanced" else slice(None)
        weights[class_selector] = compute_class_weight(
            class_weight,
            classes=classes[class_selector],
            y=classes[class_selector],
            sample_weight=totals[class_selector],
        )
    if not np.all(np.isfinite(weights) & (weights >= 0)):
        raise ValueError(f"class_weight must be finite and not negative, got {class_weight}.")
    return weights
