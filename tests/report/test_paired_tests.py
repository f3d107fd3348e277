from math import comb

import pytest

from kernelscale.report.paired_tests import compute_mcnemar_p_value, count_discordant_pairs


def test_count_discordant_pairs_ignores_rows_where_models_agree():
    assert count_discordant_pairs([1, 1, 1, 0, 0], [1, 0, 0, 1, 0]) == (2, 1)


@pytest.mark.parametrize(("model_count", "reference_count"), [(0, 0), (0, 5), (2, 10), (7, 7), (40, 61)])
def test_mcnemar_p_value_matches_binomial_tail(model_count, reference_count):
    tail_probability = sum(
        comb(model_count + reference_count, count) for count in range(model_count + 1)
    ) / 2 ** (model_count + reference_count)
    assert compute_mcnemar_p_value(model_count, reference_count, "less") == pytest.approx(tail_probability)
    assert compute_mcnemar_p_value(reference_count, model_count, "greater") == pytest.approx(tail_probability)
    assert compute_mcnemar_p_value(model_count, reference_count) == pytest.approx(
        min(1, 2 * tail_probability)
    )
