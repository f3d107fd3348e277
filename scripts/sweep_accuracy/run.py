"""How does accuracy grow with the map's `n_components`?

Study A's sweep, over five seeds. Two of its curves are run twice: as the study ran them, and corrected
(Laplacian random features with their γ, and the stack at the single maps' `n_components`). `LinearizedSVC`
minimises the objective of the study's `LinearSVC`, faster. The Gaussian maps also go beyond the study's grid,
to show their limit.
"""

from dataclasses import dataclass

import numpy as np

from kernelscale.estimators.linearized_svc import LinearizedSVC
from kernelscale.report.progress import track
from kernelscale.report.record import Recorder
from scripts.common import study_a
from scripts.common.feature_pipelines import make_sweep_map

METHODS = (
    "rff",
    "nystroem",
    "rff_laplacian",
    "rff_laplacian_as_run",
    "nystroem_laplacian",
    "stack",
    "stack_as_run",
)


@dataclass(frozen=True)
class Parameters(study_a.Protocol):
    component_counts: tuple[int, ...] = study_a.SWEEP_COMPONENT_COUNTS
    extended_component_counts: tuple[int, ...] = (1000, 2000)


def run(p: Parameters, record: Recorder) -> None:
    splits = study_a.sample_splits(p, record)

    def fit_models(method: str, component_counts: tuple[int, ...]) -> list[list[LinearizedSVC]]:
        return [
            [
                LinearizedSVC(make_sweep_map(p, split, method, n_components), C=p.C).fit(split.X, split.y)
                for split in splits
            ]
            for n_components in component_counts
        ]

    def compute_accuracies(
        models: list[list[LinearizedSVC]], on_validation: bool = False
    ) -> list[list[float]]:
        evaluation_sets = [
            (split.X_validation, split.y_validation) if on_validation else (split.X_test, split.y_test)
            for split in splits
        ]
        return [
            [
                np.mean(model.predict(X) == y)
                for model, (X, y) in zip(seed_models, evaluation_sets, strict=True)
            ]
            for seed_models in models
        ]

    for method in track(METHODS, "curves"):
        models = fit_models(method, p.component_counts)
        record.statistical(f"{method}/accuracy", compute_accuracies(models))
        if method == "nystroem":
            record.statistical("nystroem/validation_accuracy", compute_accuracies(models, on_validation=True))
        if method in ("rff", "nystroem"):
            record.statistical(
                f"{method}/extended_accuracy",
                compute_accuracies(fit_models(method, p.extended_component_counts)),
            )

    landmarks_by_seed = [
        make_sweep_map(p, split, "nystroem", max(p.component_counts)).landmarks for split in splits
    ]
    record.statistical(
        "repeated_landmarks",
        [len(landmarks) - len(np.unique(landmarks, axis=0)) for landmarks in landmarks_by_seed],
    )


if __name__ == "__main__":
    from kernelscale.report.runner import run_alone

    run_alone(__file__)
