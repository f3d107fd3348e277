"""One-vs-one voting.

`decisions` has shape (n_pairs, n_samples), so that the loops over samples vectorize. A positive value is a
vote for the pair's first class.
"""

import numpy as np

from kernelscale.utils.jit import compile_cached

UNDECIDED = -1


def predict_by_vote(
    decisions: np.ndarray, n_classes: int, error_bounds: np.ndarray | None = None
) -> np.ndarray:
    """Shape (n_samples,): the index of the class with the most votes, the first one in a tie.

    With `error_bounds` of shape (n_pairs,), a row is `UNDECIDED` if errors within them can change its class.
    """
    if n_classes == 2:
        predictions = 1 - (decisions[0] > 0)
        if error_bounds is not None:
            predictions[~(np.abs(decisions[0]) > error_bounds[0])] = UNDECIDED
        return predictions
    votes, max_vote_counts = np.zeros((2, n_classes, decisions.shape[1]), np.int32)
    bounds = np.full(len(decisions), -np.inf) if error_bounds is None else error_bounds
    _count_votes(np.ascontiguousarray(decisions, np.float64), bounds, votes, max_vote_counts)
    predictions = votes.argmax(axis=0)
    if error_bounds is not None:
        # A prediction is verified if it remains the argmax when the other classes get every uncertain vote.
        predicted_entries = predictions, np.arange(len(predictions))
        max_vote_counts[predicted_entries] = votes[predicted_entries]
        predictions[max_vote_counts.argmax(axis=0) != predictions] = UNDECIDED
    return predictions


def compute_ovr_scores(decisions: np.ndarray, n_classes: int) -> np.ndarray:
    """Shape (n_samples, n_classes), as `SVC` defines it: votes, plus confidences mapped into (-1/3, 1/3)."""
    votes, confidences = np.zeros((2, n_classes, decisions.shape[1]))
    _sum_confidences(np.ascontiguousarray(decisions, np.float64), votes, confidences)
    return (votes + confidences / (3 * (np.abs(confidences) + 1))).T


@compile_cached(allocates=False)
def add_pair_terms(class_sums: np.ndarray, intercepts: np.ndarray, decisions: np.ndarray) -> None:
    """`class_sums[c, r]` is the contribution of class c against its r-th other class, of shape
    (n_samples,).
    """
    pair = 0
    for first_class in range(len(class_sums)):
        for second_class in range(first_class + 1, len(class_sums)):
            first_sums, second_sums, out, intercept = (
                class_sums[first_class, second_class - 1],
                class_sums[second_class, first_class],
                decisions[pair],
                intercepts[pair],
            )
            for row in range(len(out)):
                out[row] = first_sums[row] + second_sums[row] + intercept
            pair += 1


@compile_cached(allocates=False)
def _count_votes(
    decisions: np.ndarray, error_bounds: np.ndarray, votes: np.ndarray, max_vote_counts: np.ndarray
) -> None:
    """Outputs (n_classes, n_samples): `votes` counts certain votes, `max_vote_counts` possible ones."""
    pair = 0
    for first_class in range(len(votes)):
        for second_class in range(first_class + 1, len(votes)):
            values, bound = decisions[pair], error_bounds[pair]
            for label, is_first in ((first_class, True), (second_class, False)):
                min_votes, max_votes = votes[label], max_vote_counts[label]
                for row in range(len(values)):
                    has_vote, is_sign_verified = (values[row] > 0) == is_first, abs(values[row]) > bound
                    min_votes[row] += has_vote & is_sign_verified
                    max_votes[row] += has_vote | (not is_sign_verified)
            pair += 1


@compile_cached(allocates=False)
def _sum_confidences(decisions: np.ndarray, votes: np.ndarray, confidences: np.ndarray) -> None:
    pair = 0
    for first_class in range(len(votes)):
        for second_class in range(first_class + 1, len(votes)):
            for row in range(decisions.shape[1]):
                value = decisions[pair, row]
                votes[first_class, row] += not value < 0
                votes[second_class, row] += value < 0
                confidences[first_class, row] += value
                confidences[second_class, row] -= value
            pair += 1
