"""Do study A's conclusions generalize to regression?

All models share the epsilon-insensitive loss, C, epsilon and gamma="scale", on standardized columns and
targets. Each seed draws one split, and the maps' landmarks and frequencies.
"""

from dataclasses import dataclass

import numpy as np

from kernelscale.data.catalogue import Dataset, load
from kernelscale.estimators.kernel_svr import KernelSVR
from kernelscale.estimators.linearized_svr import LinearizedSVR
from kernelscale.features.nystroem import Nystroem
from kernelscale.features.random_features import RandomFeatures
from kernelscale.report.progress import track
from kernelscale.report.record import Recorder
from scripts.common.benchmark_data import sample_dataset, standardize_targets

FEATURE_MAPS = {"nystroem": Nystroem, "random": RandomFeatures}


@dataclass(frozen=True)
class Parameters:
    datasets: tuple[str, ...] = ("abalone", "cpu_small", "kin8nm", "protein")
    max_train_rows: int = 3000
    max_test_rows: int = 2000
    n_components: tuple[int, ...] = (25, 50, 100, 200, 400)
    C: float = 1.0
    epsilon: float = 0.1
    seed_count: int = 5


def score_models(p: Parameters, dataset: Dataset, seed: int) -> dict[str, float | list[float]]:
    """The test R² of each method: one value, or one per `n_components`."""
    X, y, X_test, y_test = standardize_targets(
        sample_dataset(dataset, p.max_train_rows, p.max_test_rows, seed)
    )
    assert y is not None

    def score_linearized(features: Nystroem | RandomFeatures | str) -> float:
        model = LinearizedSVR(features, C=p.C, epsilon=p.epsilon, random_state=seed)
        return model.fit(X, y).score(X_test, y_test)

    return {
        "linear": score_linearized("passthrough"),
        "exact": KernelSVR(C=p.C, epsilon=p.epsilon).fit(X, y).score(X_test, y_test),
        **{
            name: [
                score_linearized(map_class(gamma="scale", n_components=n_components))
                for n_components in p.n_components
            ]
            for name, map_class in FEATURE_MAPS.items()
        },
    }


def run(p: Parameters, record: Recorder) -> None:
    datasets = [record.uses(load(name)) for name in p.datasets]
    runs = [
        [score_models(p, dataset, seed) for seed in range(p.seed_count)]
        for dataset in track(datasets, "data sets")
    ]
    for method in runs[0][0]:
        # Shape (n_datasets, n_seeds), or (n_sizes, n_datasets, n_seeds) for a map.
        scores = np.array([[run[method] for run in dataset_runs] for dataset_runs in runs])
        record.statistical(f"{method}/r2", np.moveaxis(scores, (0, 1), (-2, -1)), atol=1e-3)


if __name__ == "__main__":
    from kernelscale.report.runner import run_alone

    run_alone(__file__)
