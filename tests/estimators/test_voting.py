from itertools import combinations, product

import numpy as np
import pytest

from kernelscale.estimators.voting import UNDECIDED, predict_by_vote


def compute_majority_class(decisions, n_classes):
    pairs = combinations(range(n_classes), 2)
    votes = [
        first_class if value > 0 else second_class
        for value, (first_class, second_class) in zip(decisions, pairs, strict=True)
    ]
    return np.bincount(votes).argmax()


@pytest.mark.parametrize("n_classes", [2, 3, 5])
def test_row_is_undecided_iff_bounded_errors_can_change_its_class(n_classes):
    rng = np.random.default_rng(n_classes)
    decisions = rng.normal(size=(300, n_classes * (n_classes - 1) // 2)).round(1)
    error_bounds = rng.uniform(0.1, 0.4, decisions.shape[1])
    assert list(predict_by_vote(decisions.T, n_classes)) == [
        compute_majority_class(row, n_classes) for row in decisions
    ]

    expected = []
    for row in decisions:
        sign_patterns = product(
            *({value - bound > 0, value + bound > 0} for value, bound in zip(row, error_bounds, strict=True))
        )
        possible_classes = {compute_majority_class(signs, n_classes) for signs in sign_patterns}
        expected.append(possible_classes.pop() if len(possible_classes) == 1 else UNDECIDED)
    assert list(predict_by_vote(decisions.T, n_classes, error_bounds)) == expected
    assert 0 < expected.count(UNDECIDED) < len(expected)
