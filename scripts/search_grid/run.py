"""Which cells of the default grid does the adaptive search evaluate, and what do the others score?"""

from dataclasses import dataclass

import numpy as np

from kernelscale.data.catalogue import load
from kernelscale.estimators.kernel_svc import KernelSVC
from kernelscale.model_selection.search import KernelSearchCV
from kernelscale.report.record import Recorder
from scripts.common.search_cases import sample_case


@dataclass(frozen=True)
class Parameters:
    row_count: int = 6000
    fold_count: int = 5
    seed: int = 0


def run(p: Parameters, record: Recorder) -> None:
    X, y, X_test, y_test = sample_case(record.uses(load("ijcnn1")), p.row_count, p.seed)
    assert y is not None
    exhaustive_search = KernelSearchCV(KernelSVC(), cv=p.fold_count, search="exhaustive").fit(X, y)
    Cs, gammas = (np.unique(exhaustive_search.cv_results_[f"param_{name}"].data) for name in ("C", "gamma"))
    # Explicit values prevent grid extension, so that both searches have the same cells.
    adaptive_search = KernelSearchCV(KernelSVC(), Cs=Cs, gammas=gammas, cv=p.fold_count).fit(X, y)

    shape = len(Cs), len(gammas)
    record.exact("Cs", Cs)
    record.exact("gamma_factors", gammas / np.median(gammas))
    record.exact("scores", exhaustive_search.cv_results_["mean_test_score"].reshape(shape), atol=1e-3)
    # Rounding can reorder tied candidates, and with them the cells that are visited.
    record.machine("fold_counts", adaptive_search.cv_results_["n_splits_evaluated"].reshape(shape))
    for name, search in {"exhaustive": exhaustive_search, "adaptive": adaptive_search}.items():
        record.machine(f"{name}/best_cell", np.unravel_index(search.best_index_, shape))
        record.exact(f"{name}/test_score", search.score(X_test, y_test), atol=3e-3)


if __name__ == "__main__":
    from kernelscale.report.runner import run_alone

    run_alone(__file__)
