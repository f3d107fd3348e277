"""How accurate and how fast are the exact SVM, the linear SVM and the two approximations?

Study A's table, with its solvers: `SVC`, and `LinearSVC` on the input features, on random features and on a
Nyström map. Each repeat has its own split and feature maps. The feature map, the fit and the prediction are
timed separately, so that both the study's timings and complete ones can be derived.
"""

import warnings
from dataclasses import dataclass, replace

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import accuracy_score, balanced_accuracy_score, recall_score
from sklearn.svm import LinearSVC

from kernelscale.report.record import Recorder
from kernelscale.report.timing import Measurement, measure
from scripts.common.feature_pipelines import (
    MainTableProtocol,
    make_main_table_maps,
    make_main_table_workloads,
    make_row_loop_workload,
)
from scripts.common.study_a import make_split_workload, record_phases, sample_splits

SCORERS = {"accuracy": accuracy_score, "balanced_accuracy": balanced_accuracy_score, "recall": recall_score}


@dataclass(frozen=True)
class Parameters(MainTableProtocol):
    # The two pipelines take nearly the same time, so comparing them needs more seeds than the table.
    paired_seed_count: int = 20


def run(p: Parameters, record: Recorder) -> None:
    splits, map_factories = (
        sample_splits(replace(p, seed_count=p.paired_seed_count), record),
        make_main_table_maps(p),
    )
    classifier_workloads = make_main_table_workloads(p, splits)
    classifier_workloads["linear_dual"] = make_split_workload(
        lambda _: LinearSVC(C=p.C, dual=True, random_state=0), splits
    )
    workloads = {
        **classifier_workloads,
        "rff_row_by_row": make_row_loop_workload(map_factories["rff"], splits),
    }
    repeat_counts = {
        name: p.paired_seed_count if name in map_factories else p.seed_count for name in workloads
    }
    # The dual solver reaches max_iter, as it did in the study. `growth` records its iteration counts.
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        measurements = measure(workloads, repeat_counts)

    for name in map_factories:
        record.timing(f"paired/{name}", measurements[name].total)
    splits = splits[: p.seed_count]
    for name, measurement in measurements.items():
        phases = {phase: seconds[: p.seed_count] for phase, seconds in measurement.phases.items()}
        record_phases(record, name, Measurement(phases))
    predictions = {
        name: [fit_output.predictions for fit_output in measurements[name].return_values[: p.seed_count]]
        for name in classifier_workloads
    }
    predictions["majority"] = [
        np.full_like(split.y_test, 1 if split.y.mean() > 0 else -1) for split in splits
    ]
    for name, seed_predictions in predictions.items():
        for metric, scorer in SCORERS.items():
            scores = [
                scorer(split.y_test, labels) for split, labels in zip(splits, seed_predictions, strict=True)
            ]
            record.statistical(f"{name}/{metric}", scores)
    record.exact("n_features", splits[0].X.shape[1])


if __name__ == "__main__":
    from kernelscale.report.runner import run_alone

    run_alone(__file__)
