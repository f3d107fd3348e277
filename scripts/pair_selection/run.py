"""How many pair updates does each selection rule need, as the problem grows?

The textbook SMO runs on ijcnn1 with study A's rows and kernel. Only the rule changes: the update and the
stopping test are the same. A larger C needs more updates, so it is run on fewer rows.
"""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np
from sklearn.svm import SVC

from kernelscale.report.progress import track
from kernelscale.report.record import Recorder
from kernelscale.solvers.smo import RULES, solve_dual
from kernelscale.solvers.status import Status
from scripts.common.kernel_products import compute_rounded_gram
from scripts.common.study_a import Protocol, sample_splits


@dataclass(frozen=True)
class Parameters(Protocol):
    row_counts: tuple[int, ...] = (250, 500, 1000, 2000, 4000, 8000)
    large_C_row_counts: tuple[int, ...] = (250, 500, 1000, 2000)
    large_C: float = 32.0
    tol: float = 1e-3


def run(p: Parameters, record: Recorder) -> None:
    cases = {"default_C": (p.C, p.row_counts), "large_C": (p.large_C, p.large_C_row_counts)}
    update_counts, libsvm_update_counts = defaultdict(list), []
    for split in track(sample_splits(p, record), "seeds"):
        X, y = split.X[: max(p.row_counts)], split.y[: max(p.row_counts)]
        gram = compute_rounded_gram(X, p.gamma)
        for case, (C, row_counts) in cases.items():
            for rule in RULES:
                solutions = [
                    solve_dual(gram[:row_count, :row_count], y[:row_count], C, rule, p.tol)
                    for row_count in row_counts
                ]
                counts = [
                    solution.update_count if solution.status is Status.CONVERGED else np.nan
                    for solution in solutions
                ]
                update_counts[f"{case}/{rule}"].append(counts)
        libsvm_update_counts.append(SVC(C=p.C, gamma=p.gamma, tol=p.tol).fit(X, y).n_iter_[0])

    for name, seed_counts in update_counts.items():
        record.statistical(f"{name}/updates", np.transpose(seed_counts))
    record.statistical("libsvm/updates", libsvm_update_counts)


if __name__ == "__main__":
    from kernelscale.report.runner import run_alone

    run_alone(__file__)
