"""What does the exact SVM score with the Laplacian kernel?

Study A has no such baseline, because `SVC` has no kernel of that name. It does take a precomputed kernel
matrix.
"""

from dataclasses import dataclass

import numpy as np
from sklearn.svm import SVC

from kernelscale.kernels.kernel import Kernel
from kernelscale.report.progress import track
from kernelscale.report.record import Recorder
from scripts.common import study_a
from scripts.common.kernel_products import predict_from_dual


@dataclass(frozen=True)
class Parameters(study_a.Protocol):
    pass


def is_svc_kernel(kernel: str) -> bool:
    try:
        SVC(kernel=kernel).fit([[0], [1]], [0, 1])
    except ValueError:
        return False
    return True


def run(p: Parameters, record: Recorder) -> None:
    kernel, accuracies, convergence_flags = Kernel("laplacian", p.gamma), [], []
    for split in track(study_a.sample_splits(p, record), "seeds"):
        model = SVC(C=p.C, kernel="precomputed").fit(kernel.compute_matrix(split.X, split.X), split.y)
        accuracies.append(np.mean(predict_from_dual(model, kernel, split.X, split.X_test) == split.y_test))
        convergence_flags.append(model.fit_status_ == 0)
    record.statistical("accuracy", accuracies)
    record.exact("converged", convergence_flags)
    record.exact("built_in", is_svc_kernel("laplacian"))
    record.exact("matrix_bytes", 8 * p.n_train**2)


if __name__ == "__main__":
    from kernelscale.report.runner import run_alone

    run_alone(__file__)
