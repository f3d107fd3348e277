"""At what rate do the feature maps converge to the exact kernel?

The error is ‖K − ZZᵀ‖ / ‖K‖ in the Frobenius norm, on a block of test rows, disjoint from the landmarks. The
block's spectrum gives a lower bound: the error of the best matrix of the same rank.
"""

from dataclasses import dataclass

import numpy as np

from kernelscale.features.random_features import RandomFeatures
from kernelscale.kernels.kernel import Kernel
from kernelscale.report.record import Recorder
from kernelscale.utils.blas_threads import limit_blas_threads
from scripts.common import study_a
from scripts.common.feature_pipelines import make_sweep_map

METHODS = {"rbf": ("rff", "nystroem"), "laplacian": ("rff_laplacian", "nystroem_laplacian")}


@dataclass(frozen=True)
class Parameters(study_a.Protocol):
    component_counts: tuple[int, ...] = study_a.SWEEP_COMPONENT_COUNTS
    block_row_count: int = 1500
    profile_component_counts: tuple[int, ...] = (20, 300)


def run(p: Parameters, record: Recorder) -> None:
    splits = study_a.sample_splits(p, record)
    blocks = [split.X_test[: p.block_row_count] for split in splits]
    for kernel, methods in METHODS.items():
        grams = [Kernel(kernel, p.gamma).compute_matrix(block, block) for block in blocks]

        # Shape (block_row_count, n_seeds).
        spectrum = np.transpose([np.linalg.eigvalsh(gram)[::-1] for gram in grams])
        tail_norms = np.sqrt(np.cumsum(spectrum[::-1] ** 2, axis=0)[::-1])
        record.statistical(f"{kernel}/best_error", tail_norms[list(p.component_counts)] / tail_norms[0])
        ranks = np.unique(np.geomspace(1, max(p.component_counts), 60).round().astype(int))
        record.statistical(f"{kernel}/eigenvalues", spectrum[ranks - 1] / p.block_row_count)

        for method in methods:
            errors = np.empty((len(p.component_counts), p.seed_count))
            for size_index, seed in np.ndindex(errors.shape):
                split = splits[seed]
                features = (
                    make_sweep_map(p, split, method, p.component_counts[size_index])
                    .fit(split.X)
                    .transform(blocks[seed])
                )
                with limit_blas_threads():
                    errors[size_index, seed] = (
                        np.linalg.norm(grams[seed] - features @ features.T) / tail_norms[0, seed]
                    )
            record.statistical(f"{method}/error", errors)
    record.exact("eigenvalue_ranks", ranks)

    # The kernel estimate of one sample of random features along a line, with γ = 1, for a figure.
    offsets = np.linspace(-5, 5, 101)[:, None]
    record.exact("profile/offsets", offsets.ravel(), atol=1e-9)
    for n_components in p.profile_component_counts:
        feature_map = RandomFeatures(
            gamma=1.0, n_components=n_components, sampling="independent", random_state=p.map_seed
        )
        kernel_estimate = feature_map.fit_transform(offsets) @ feature_map.transform([[0.0]])[0]
        record.exact(f"profile/{n_components}", kernel_estimate.round(4), atol=2e-4)


if __name__ == "__main__":
    from kernelscale.report.runner import run_alone

    run_alone(__file__)
