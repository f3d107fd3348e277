"""What are the error and the run time of the best rank-k approximation of a Gram matrix?

The matrix is study A's: G = NᵀN + 50·SᵀS, the sum of rank-100 noise and a dominant rank-20 signal.
It is truncated at every rank by a partial SVD (ARPACK) and by a full one (LAPACK). G is singular, so a
full-rank control matrix, with more rows in N, tests whether the singularity causes ARPACK's slowdown.
Everything runs on one thread: at this size, synchronization would dominate a threaded run.
"""

from collections.abc import Callable
from dataclasses import dataclass
from random import Random

import numpy as np
from threadpoolctl import threadpool_limits

from kernelscale.features.truncation import compute_low_rank_approximation
from kernelscale.report.record import Recorder
from kernelscale.report.timing import PhaseTimer, measure


@dataclass(frozen=True)
class Parameters:
    size: int = 200
    noise_rank: int = 100
    signal_rank: int = 20
    signal_scale: float = 50
    seed: int = 42
    control_step: int = 5
    repeat_count: int = 10


def make_gram_matrix(p: Parameters, noise_rank: int) -> np.ndarray:
    rng = np.random.RandomState(p.seed)
    noise, signal = rng.randn(noise_rank, p.size), rng.randn(p.signal_rank, p.size)
    return noise.T @ noise + p.signal_scale * signal.T @ signal


def make_truncation_workload(
    gram: np.ndarray, rank: int, use_partial_svd: bool
) -> Callable[[PhaseTimer], float]:
    def run_truncation(timer: PhaseTimer) -> float:
        with timer.phase("truncate"):
            approximation = compute_low_rank_approximation(
                gram, 1 if timer.is_warmup else rank, use_arpack=use_partial_svd
            )
        return float(np.linalg.norm(gram - approximation) / np.linalg.norm(gram))

    return run_truncation


def run(p: Parameters, record: Recorder) -> None:
    gram, control_gram = make_gram_matrix(p, p.noise_rank), make_gram_matrix(p, 2 * p.size)
    ranks, control_ranks = range(1, p.size), range(p.control_step, p.size, p.control_step)
    cases = {
        "partial": (gram, ranks, True),
        "full": (gram, ranks, False),
        "control": (control_gram, control_ranks, True),
    }
    workloads = [
        ((name, k), make_truncation_workload(matrix, k, use_partial_svd))
        for name, (matrix, case_ranks, use_partial_svd) in cases.items()
        for k in case_ranks
    ]
    # In order of rank, a temporary load on the machine would bias one bin of ranks and look like a trend.
    Random(p.seed).shuffle(workloads)
    with threadpool_limits(1):
        measurements = measure(dict(workloads), p.repeat_count)

    record.exact("matrix_rank", np.linalg.matrix_rank(gram))
    record.exact("ranks", ranks)
    record.exact("control_ranks", control_ranks)
    for name, (_, case_ranks, _) in cases.items():
        record.timing(f"{name}/seconds", [measurements[name, k].total for k in case_ranks])
    for name in ("partial", "full"):
        record.exact(f"{name}/error", [measurements[name, k].return_values[0] for k in ranks], atol=1e-10)


if __name__ == "__main__":
    from kernelscale.report.runner import run_alone

    run_alone(__file__)
