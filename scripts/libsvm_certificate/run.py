"""Can LIBSVM's solution be reconstructed from what `SVC` exposes, and what is its duality gap?"""

from dataclasses import dataclass

import numpy as np
from sklearn.metrics.pairwise import rbf_kernel

from kernelscale.estimators.certificate import certify
from kernelscale.report.record import Recorder
from scripts.common.moons import MoonsProtocol

CERTIFICATE_FIELDS = (
    "sum_alpha",
    "sum_alpha_y",
    "squared_norm",
    "dual",
    "primal",
    "gap",
    "kkt_sum",
    "kkt_worst",
)


@dataclass(frozen=True)
class Parameters(MoonsProtocol):
    seed_count: int = 20


def run(p: Parameters, record: Recorder) -> None:
    (X, y), (X_test, y_test) = p.generate_split()
    model = p.make_svc().fit(X, y)
    certificate = certify(model, X, y)
    record.exact("rows", [len(y), len(y_test)])
    record.exact("accuracy", model.score(X_test, y_test))
    record.exact("vectors", len(model.support_))
    record.exact("bound_status_counts", [certificate.n_zero, certificate.n_free, certificate.n_at_bound])
    for field in (*CERTIFICATE_FIELDS, "worst_pair"):
        record.exact(field, getattr(certificate, field), atol=1e-12)

    # The exercise's hint calls rbf_kernel without γ, which then defaults to 1 / n_features.
    for name, gamma in {"reconstructed": p.gamma, "default_gamma": None}.items():
        decision_values = rbf_kernel(X_test, X, gamma=gamma) @ (certificate.alpha * y) + model.intercept_[0]
        record.exact(
            f"{name}/error", np.abs(decision_values - model.decision_function(X_test)).max(), atol=1e-13
        )

    splits = [p.generate_split(seed) for seed in range(p.seed_count)]
    record.statistical(
        "resampled/accuracy", [p.make_svc().fit(*train).score(*test) for train, test in splits]
    )


if __name__ == "__main__":
    from kernelscale.report.runner import run_alone

    run_alone(__file__)
