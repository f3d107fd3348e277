"""What is the test error with a few hundred landmarks on ijcnn1's official split?

C and γ are chosen on the training file alone, at the median `n_components`, by cross-validation on
consecutive blocks: the rows come from a time series, so shuffled folds would leak a row's neighbours. The
test file is used only after the selection.

C and γ are selected with uniform landmarks, and reused for support landmarks. Those depend on the processor's
rounding, which would break the grid's near ties differently from one machine to another.
"""

from dataclasses import dataclass
from itertools import product

import numpy as np
from sklearn.model_selection import KFold, cross_val_score

from kernelscale.data.catalogue import load
from kernelscale.estimators.linearized_svc import LinearizedSVC
from kernelscale.features.nystroem import Nystroem
from kernelscale.report.progress import track
from kernelscale.report.record import Recorder


@dataclass(frozen=True)
class Parameters:
    landmarks: tuple[str, ...] = ("uniform", "support")
    component_counts: tuple[int, ...] = (250, 500, 1000)
    Cs: tuple[float, ...] = (0.5, 2, 8, 32)
    gammas: tuple[float, ...] = (0.25, 0.5, 1, 2, 4)
    fold_count: int = 3
    seed_count: int = 5


def make_model(landmarks: str, n_components: int, C: float, gamma: float, seed: int) -> LinearizedSVC:
    return LinearizedSVC(
        Nystroem(gamma=gamma, n_components=n_components, landmarks=landmarks, random_state=seed), C=C
    )


def run(p: Parameters, record: Recorder) -> None:
    dataset, grid = record.uses(load("ijcnn1")), list(product(p.Cs, p.gammas))
    candidates = [
        make_model("uniform", p.component_counts[len(p.component_counts) // 2], *hyperparameters, seed=0)
        for hyperparameters in grid
    ]
    validation_errors = [
        1 - cross_val_score(candidate, *dataset.train, cv=KFold(p.fold_count)).mean()
        for candidate in track(candidates, "tuning")
    ]
    hyperparameters = grid[int(np.argmin(validation_errors))]
    record.exact("validation_error", np.reshape(validation_errors, (len(p.Cs), -1)), atol=3e-3)
    record.exact("hyperparameters", hyperparameters)

    for landmarks in p.landmarks:
        errors = [
            [
                1
                - make_model(landmarks, n_components, *hyperparameters, seed)
                .fit(*dataset.train)
                .score(*dataset.test)
                for seed in range(p.seed_count)
            ]
            for n_components in track(p.component_counts, f"fitting {landmarks} landmarks")
        ]
        record.statistical(f"{landmarks}/test_error", errors, atol=2e-4)


if __name__ == "__main__":
    from kernelscale.report.runner import run_alone

    run_alone(__file__)
