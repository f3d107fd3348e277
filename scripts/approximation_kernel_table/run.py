"""Can we reproduce the kernel errors that Si, Hsieh and Dhillon published for ijcnn1?

They use γ = 1 and rank 128 from 256 columns, on the training file. The error of the whole matrix is
estimated on the block between two random sets of rows. Random features use 256 and 128 components.
"""

from dataclasses import dataclass

import numpy as np

from kernelscale.data.catalogue import load
from kernelscale.features.base import FeatureMap
from kernelscale.features.nystroem import Nystroem
from kernelscale.features.random_features import RandomFeatures
from kernelscale.kernels.kernel import Kernel
from kernelscale.report.record import Recorder


@dataclass(frozen=True)
class Parameters:
    gamma: float = 1.0
    n_components: int = 256
    rank: int = 128
    block_row_count: int = 3000
    seed_count: int = 10


def make_feature_maps(p: Parameters, seed: int) -> dict[str, FeatureMap]:
    nystroem_maps = {
        name: Nystroem(
            gamma=p.gamma, n_components=p.n_components, rank=p.rank, landmarks=name, random_state=seed
        )
        for name in ("uniform", "kmeans", "rpcholesky")
    }
    random_maps = {
        name: RandomFeatures(
            gamma=p.gamma, n_components=n_components, sampling="independent", random_state=seed
        )
        for name, n_components in {"random": p.n_components, "random_at_rank": p.rank}.items()
    }
    return {**nystroem_maps, **random_maps}


def run(p: Parameters, record: Recorder) -> None:
    X = record.uses(load("ijcnn1")).train[0]
    errors: dict[str, list[float]] = {}
    for seed in range(p.seed_count):
        X_left, X_right = X[np.random.default_rng(seed).integers(len(X), size=(2, p.block_row_count))]
        exact_block = Kernel("rbf", p.gamma).compute_matrix(X_left, X_right)
        for name, feature_map in make_feature_maps(p, seed).items():
            difference = feature_map.fit(X).transform(X_left) @ feature_map.transform(X_right).T - exact_block
            errors.setdefault(name, []).append(
                float(np.linalg.norm(difference) / np.linalg.norm(exact_block))
            )
    for name, seed_errors in errors.items():
        record.statistical(f"{name}/error", seed_errors, atol=1e-4)


if __name__ == "__main__":
    from kernelscale.report.runner import run_alone

    run_alone(__file__)
