import numpy as np
import pytest

from kernelscale.kernels.symmetry import mirror_block


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_mirror_block_writes_only_the_transposed_block(dtype):
    rng = np.random.default_rng(0)
    for _ in range(200):
        first, middle, last = np.sort(rng.integers(61, size=3))
        rows, columns = rng.permutation([(first, middle), (middle, last)])
        K = rng.normal(size=(60, 67)).astype(dtype)
        expected = K.copy()
        expected[slice(*columns), slice(*rows)] = K[slice(*rows), slice(*columns)].T
        mirror_block(K, np.arange(*rows), *columns)
        np.testing.assert_array_equal(K, expected)
