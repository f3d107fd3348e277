"""How does SMO's solution change with each update, and what is the final bound status of each α?

The textbook solver runs on study B's moons. It is stopped early for a few snapshots, then run to convergence.
Each rule's history is measured against the optimum of the same stored Gram matrix.
"""

import warnings
from dataclasses import dataclass

from sklearn.exceptions import ConvergenceWarning

from kernelscale.estimators.certificate import certify
from kernelscale.estimators.textbook_svc import TextbookSVC
from kernelscale.report.record import Recorder
from kernelscale.solvers.smo import RULES, solve_dual
from scripts.common.kernel_products import compute_rounded_gram
from scripts.common.moons import MoonsProtocol
from scripts.common.moons_contours import record_contours


@dataclass(frozen=True)
class Parameters(MoonsProtocol):
    snapshot_update_counts: tuple[int, ...] = (1, 5, 15, 40)
    optimum_tol: float = 1e-10
    seed_count: int = 20


def run(p: Parameters, record: Recorder) -> None:
    (X, y), _ = p.generate_split()
    model = TextbookSVC(C=p.C, gamma=p.gamma, tol=p.tol).fit(X, y)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        snapshots = [
            TextbookSVC(C=p.C, gamma=p.gamma, max_iter=max_iter).fit(X, y)
            for max_iter in p.snapshot_update_counts
        ]
    record_contours(record, [*snapshots, model], X, y)
    record.exact("snapshot/dual", [snapshot.duals_[-1] for snapshot in snapshots])

    # The bound statuses are evaluated on LIBSVM's solution, which the study describes.
    certificate = certify(p.make_svc().fit(X, y), X, y)
    record.exact("libsvm/alpha", certificate.alpha.round(6), atol=1e-5)
    record.exact("libsvm/margins", certificate.margins.round(6), atol=1e-5)

    gram = compute_rounded_gram(X, p.gamma)
    optimum = solve_dual(gram, y, p.C, tol=p.optimum_tol).objectives[-1]
    record.exact("optimum", optimum)
    samples = [p.generate_split(seed)[0] for seed in range(p.seed_count)]
    for rule in RULES:
        solution = solve_dual(gram, y, p.C, rule, p.tol)
        record.exact(
            f"{rule}/suboptimality", [float(f"{optimum - dual:.3g}") for dual in solution.objectives], 0.02
        )
        record.exact(
            f"{rule}/violation", [float(f"{violation:.3g}") for violation in solution.violations], 0.02
        )
        update_counts = [
            solve_dual(compute_rounded_gram(X, p.gamma), y, p.C, rule, p.tol).update_count for X, y in samples
        ]
        record.statistical(f"{rule}/updates", update_counts)


if __name__ == "__main__":
    from kernelscale.report.runner import run_alone

    run_alone(__file__)
