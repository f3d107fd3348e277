"""Can we reproduce the test errors on ijcnn1 that Hsieh et al. (2014) and Zhang et al. (2012) published?

Official split, without rescaling. Hsieh et al. specify C and γ. Zhang et al. do not: we use C = 2 and γ = 2,
which are known to have a low test error, so those errors are not held-out estimates. LLSVM is Nyström with
k-means landmarks; plain random features replace Fastfood, which approximates them. Both use our default
loss, the squared hinge.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from kernelscale.data.catalogue import load
from kernelscale.estimators.kernel_svc import KernelSVC
from kernelscale.estimators.linearized_svc import LinearizedSVC
from kernelscale.features.nystroem import Nystroem
from kernelscale.features.random_features import RandomFeatures
from kernelscale.report.progress import track
from kernelscale.report.record import Recorder


@dataclass(frozen=True)
class Parameters:
    hsieh_C: float = 32
    zhang_C: float = 2
    gamma: float = 2
    n_components: int = 3000
    subsample_fraction: float = 0.2
    seed_count: int = 3


def run(p: Parameters, record: Recorder) -> None:
    dataset = record.uses(load("ijcnn1"))
    X, y = dataset.train

    def fit_subsample(seed: int) -> KernelSVC:
        row_indices = np.random.default_rng(seed).permutation(len(y))[: round(p.subsample_fraction * len(y))]
        return KernelSVC(C=p.hsieh_C, gamma=p.gamma).fit(X[row_indices], y[row_indices])

    def make_linearized_fit(features: Any, C: float) -> Callable[[int], LinearizedSVC]:
        return lambda seed: LinearizedSVC(features, C=C, random_state=seed).fit(X, y)

    kmeans_map = Nystroem(gamma=p.gamma, n_components=p.n_components, landmarks="kmeans")
    deterministic_models: dict[str, Any] = {
        "hsieh/exact": KernelSVC(C=p.hsieh_C, gamma=p.gamma),
        "zhang/exact": KernelSVC(C=p.zhang_C, gamma=p.gamma),
        "zhang/linear": LinearizedSVC("passthrough", C=p.zhang_C),
    }
    seeded_fits: dict[str, Callable[[int], Any]] = {
        "hsieh/subsample": fit_subsample,
        "hsieh/kmeans": make_linearized_fit(kmeans_map, p.hsieh_C),
        "hsieh/random": make_linearized_fit(
            RandomFeatures(gamma=p.gamma, n_components=p.n_components), p.hsieh_C
        ),
        "zhang/kmeans": make_linearized_fit(kmeans_map, p.zhang_C),
    }
    for name, model in deterministic_models.items():
        record.exact(f"{name}/error", 1 - model.fit(X, y).score(*dataset.test), atol=2e-4)
    for name, fit in track(seeded_fits.items(), "published settings"):
        record.statistical(
            f"{name}/error", [1 - fit(seed).score(*dataset.test) for seed in range(p.seed_count)], atol=2e-4
        )


if __name__ == "__main__":
    from kernelscale.report.runner import run_alone

    run_alone(__file__)
