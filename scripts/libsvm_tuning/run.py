"""How does C affect the support vectors, and does a grid search improve on study B's hyperparameters?

Sixty test points cannot distinguish two accurate classifiers. The search is therefore repeated on other
samples of the moons, and every model is also scored on a large independent sample.
"""

from dataclasses import dataclass

import numpy as np
from sklearn.model_selection import GridSearchCV

from kernelscale.estimators.certificate import certify
from kernelscale.report.record import Recorder
from scripts.common.moons import LabelledRows, MoonsProtocol


@dataclass(frozen=True)
class Parameters(MoonsProtocol):
    Cs: tuple[float, ...] = (0.01, 0.03, 0.1, 0.3, 1, 3, 10, 30, 100, 300, 1000, 3000, 10000)
    grid_C: tuple[float, ...] = (0.1, 1, 10)
    grid_gamma: tuple[float, ...] = (0.5, 2, 8)
    fold_count: int = 5
    holdout_row_count: int = 10_000
    holdout_seed: int = 1000
    seed_count: int = 20


def run_grid_search(p: Parameters, train: LabelledRows) -> GridSearchCV:
    return GridSearchCV(p.make_svc(), {"C": p.grid_C, "gamma": p.grid_gamma}, cv=p.fold_count).fit(*train)


def run(p: Parameters, record: Recorder) -> None:
    train, test = p.generate_split()
    certificates = [certify(p.make_svc(C=C).fit(*train), *train) for C in p.Cs]
    record.exact("free", [certificate.n_free for certificate in certificates])
    record.exact("at_bound", [certificate.n_at_bound for certificate in certificates])
    samples = [p.generate_split(seed)[0] for seed in range(p.seed_count)]
    support_counts = [[len(p.make_svc(C=C).fit(*sample).support_) for sample in samples] for C in p.Cs]
    record.statistical("resampled/vectors", support_counts)

    holdout, search = p.generate_rows(p.holdout_row_count, p.holdout_seed), run_grid_search(p, train)
    candidates = search.cv_results_["params"]
    models = [p.make_svc(**candidate).fit(*train) for candidate in candidates]
    shape = (len(p.grid_C), len(p.grid_gamma))
    record.exact("grid/validation", search.cv_results_["mean_test_score"].reshape(shape))
    record.exact("grid/test", np.reshape([model.score(*test) for model in models], shape))
    record.exact("grid/holdout", np.reshape([model.score(*holdout) for model in models], shape))
    record.exact("grid/selected_index", np.unravel_index(search.best_index_, shape))
    record.exact("test_row_count", len(test[1]))
    record.statistical("resampled/tuned", [run_grid_search(p, sample).score(*holdout) for sample in samples])
    record.statistical("resampled/fixed", [p.make_svc().fit(*sample).score(*holdout) for sample in samples])


if __name__ == "__main__":
    from kernelscale.report.runner import run_alone

    run_alone(__file__)
