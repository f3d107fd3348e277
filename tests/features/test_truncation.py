import numpy as np
import pytest

from kernelscale.features.truncation import compute_low_rank_approximation


@pytest.mark.parametrize("use_arpack", [False, True])
@pytest.mark.parametrize("seed", range(4))
def test_error_equals_norm_of_discarded_eigenvalues(seed, use_arpack):
    rng = np.random.default_rng(seed)
    factor, rank = rng.normal(size=(30, 12)), int(rng.integers(1, 12))
    gram = factor @ factor.T
    approximation = compute_low_rank_approximation(gram, rank, use_arpack=use_arpack)
    assert np.linalg.matrix_rank(approximation) == rank
    assert np.linalg.norm(gram - approximation) == pytest.approx(
        np.linalg.norm(np.linalg.eigvalsh(gram)[:-rank])
    )


@pytest.mark.parametrize(("rank", "use_arpack"), [(0, False), (6, False), (5, True)])
def test_out_of_range_rank_is_rejected(rank, use_arpack):
    with pytest.raises(ValueError, match="rank must be between"):
        compute_low_rank_approximation(np.eye(5), rank, use_arpack=use_arpack)
