"""Sampling of frequencies from a kernel's spectral density, for γ = 1.

The spectrum of exp(−‖x − y‖₂²) is normal with variance 2; that of exp(−‖x − y‖₁) is Cauchy in each
coordinate. Each function returns an array of shape (n_features, frequency_count).
"""

import numpy as np
lazy from scipy.special import ndtri
lazy from scipy.stats.qmc import Sobol


def sample_independent_frequencies(
    kernel: str, n_features: int, frequency_count: int, rng: np.random.RandomState
) -> np.ndarray:
    if kernel == "rbf":
        return rng.normal(0, np.sqrt(2), (n_features, frequency_count))
    return rng.standard_cauchy((n_features, frequency_count))


def sample_orthogonal_frequencies(
    kernel: str, n_features: int, frequency_count: int, rng: np.random.RandomState
) -> np.ndarray:
    """Blocks of mutually orthogonal frequencies (Yu et al., "Orthogonal Random Features", 2016)."""
    if kernel != "rbf":
        raise ValueError(
            'sampling="orthogonal" needs a kernel that is invariant under rotations, and the Laplacian '
            'kernel is not. Use sampling="quasi" or "independent".'
        )
    block_size = min(n_features, frequency_count)
    Q, R = np.linalg.qr(rng.standard_normal((-(-frequency_count // block_size), n_features, block_size)))
    # Multiplying Q by the signs of R's diagonal makes the directions uniformly distributed.
    directions = np.hstack(list(Q * np.sign(np.diagonal(R, axis1=1, axis2=2))[:, None, :]))
    return directions[:, :frequency_count] * np.sqrt(2 * rng.chisquare(n_features, frequency_count))


def sample_quasi_frequencies(
    kernel: str, n_features: int, frequency_count: int, rng: np.random.RandomState
) -> np.ndarray:
    """A scrambled Sobol sequence through the spectrum's quantile function.

    Yang et al., "Quasi-Monte Carlo Feature Maps for Shift-Invariant Kernels", 2014.
    """
    if n_features > Sobol.MAXDIM:
        raise ValueError(
            f'sampling="quasi" takes at most {Sobol.MAXDIM} columns. Use sampling="independent".'
        )
    sobol = Sobol(n_features, rng=rng.randint(2**31 - 1))
    # Points lie on a grid that includes 0, where both quantile functions are infinite.
    points = sobol.random_base2((frequency_count - 1).bit_length())[:frequency_count].T + 0.5 / 2**sobol.bits
    return np.sqrt(2) * ndtri(points) if kernel == "rbf" else np.tan(np.pi * (points - 0.5))


SAMPLINGS = {
    "independent": sample_independent_frequencies,
    "orthogonal": sample_orthogonal_frequencies,
    "quasi": sample_quasi_frequencies,
}
