"""How far is the fast exact solver from this machine's peak arithmetic throughput?"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from sklearn.metrics.pairwise import rbf_kernel

from kernelscale.data.catalogue import load
from kernelscale.estimators.kernel_svc import KernelSVC
from kernelscale.kernels.kernel import Kernel
from kernelscale.report.record import Recorder
from kernelscale.report.timing import PhaseTimer, measure
from kernelscale.utils.parallel import map_blocks, split_range
from scripts.common.fits import Case, make_fit_workload


@dataclass(frozen=True)
class Parameters:
    C: float = 32
    gamma: float = 2
    product_size: int = 3072
    block_row_count: int = 256
    repeat_count: int = 7


def make_call_workload(function: Callable[[], object]) -> Callable[[PhaseTimer], None]:
    def run_call(timer: PhaseTimer) -> None:
        with timer.phase("work"):
            function()

    return run_call


def run(p: Parameters, record: Recorder) -> None:
    X, y = record.uses(load("ijcnn1")).train
    model = KernelSVC(C=p.C, gamma=p.gamma).fit(X, y)
    row_indices, support_indices, weights = (
        np.arange(len(X)),
        model.support_.astype(np.intp),
        model.dual_coef_[0],
    )
    operator = Kernel("rbf", p.gamma).prepare(X)
    X_float32, support_float32, weights_float32 = (
        array.astype(np.float32) for array in (X, X[support_indices], weights)
    )
    square_matrix = np.random.default_rng(0).random((p.product_size,) * 2, np.float32)

    # One pass computes the decision value of every row, which the optimality check requires.
    def compute_block_with_numpy(block: slice) -> np.ndarray:
        return rbf_kernel(X_float32[block], support_float32, gamma=p.gamma) @ weights_float32

    workloads = {
        "fit": make_fit_workload(model, Case(X, y)),
        "pass_float32": make_call_workload(
            lambda: operator.points_float32.compute_matvec(
                row_indices, operator.points_float32, support_indices, weights
            )
        ),
        "pass_float64": make_call_workload(
            lambda: operator.points.compute_matvec(row_indices, operator.points, support_indices, weights)
        ),
        "pass_numpy": make_call_workload(
            lambda: map_blocks(compute_block_with_numpy, split_range(len(X), p.block_row_count))
        ),
        # A large float32 matrix product measures the processor's attainable throughput.
        "matrix_product_seconds": make_call_workload(
            lambda: map_blocks(
                lambda block: square_matrix[block] @ square_matrix, split_range(len(square_matrix), 768)
            )
        ),
    }
    for name, measurement in measure(workloads, p.repeat_count).items():
        record.timing(name, measurement.total)
    record.exact("shape", X.shape)
    record.exact("support_vectors", len(support_indices), rtol=0.02)
    record.machine("evaluations", float(model.n_kernel_evaluations_))
    record.machine("error_bound", operator.float32_error)
    X_sample = X[support_indices[: p.block_row_count]]
    record.machine(
        "observed_error",
        np.abs(operator.compute_matrix(X_sample, np.float32) - operator.compute_matrix(X_sample)).max(),
    )


if __name__ == "__main__":
    from kernelscale.report.runner import run_alone

    run_alone(__file__)
