"""Does the random split overestimate the accuracy?

ijcnn1's rows are a sliding window over a time series, so a random split puts near neighbours on both sides.
As a control, the exact SVM is trained on rows of the official training file alone, and scored on the official
test file.
"""

from dataclasses import dataclass

import numpy as np
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from kernelscale.data.catalogue import load
from kernelscale.kernels.kernel import Kernel
from kernelscale.report.record import Recorder
from scripts.common import study_a
from scripts.common.kernel_products import predict_from_dual


@dataclass(frozen=True)
class Parameters(study_a.Protocol):
    pass


def run(p: Parameters, record: Recorder) -> None:
    dataset = record.uses(load("ijcnn1"))
    (X, y), (X_test, y_test) = dataset.train, dataset.test
    accuracies = []
    for seed in range(p.seed_count):
        indices = np.random.RandomState(seed).permutation(len(y))[: p.n_train]
        standardize = StandardScaler().fit(X[indices]).transform
        model = SVC(C=p.C, gamma=p.gamma).fit(standardize(X[indices]), y[indices])
        predictions = predict_from_dual(
            model, Kernel("rbf", p.gamma), standardize(X[indices]), standardize(X_test)
        )
        accuracies.append(np.mean(predictions == y_test))
    record.statistical("accuracy", accuracies)
    record.exact("n_rows", len(dataset.y))
    record.exact("n_test", len(y_test))
    record.exact("positive_fraction", np.mean(dataset.y > 0))


if __name__ == "__main__":
    from kernelscale.report.runner import run_alone

    run_alone(__file__)
