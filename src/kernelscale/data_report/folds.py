"""Cross-validation folds with at least one training row of every class."""

import numpy as np

# The training and the held-out row indices.
type Fold = tuple[np.ndarray, np.ndarray]


def assign_groups(y: np.ndarray, group_count: int, *, stratify: bool) -> np.ndarray:
    """Round-robin group indices, of shape (n_rows,) like `y`. `stratify` distributes each class evenly."""
    groups = np.arange(len(y)) % group_count
    if stratify:
        groups[np.argsort(y, kind="stable")] = groups.copy()
    return groups


def split_folds(y: np.ndarray, fold_count: int, class_count: int) -> list[Fold]:
    """The first `class_count` rows (one per class, or 0 for regression) are never held out."""
    groups = np.full(len(y), -1)
    groups[class_count:] = assign_groups(y[class_count:], fold_count, stratify=class_count > 0)
    return [
        (np.flatnonzero(groups != fold), np.flatnonzero(groups == fold)) for fold in range(groups.max() + 1)
    ]
