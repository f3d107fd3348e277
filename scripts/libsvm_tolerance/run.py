"""How does the tolerance affect LIBSVM's solution and fit time on study B's moons?

The study's four tolerances are extended on both sides. As in the study, one timing is the mean of `fit_count`
fits; unlike in the study, the timings are repeated and interleaved.
"""

from dataclasses import dataclass

from kernelscale.estimators.certificate import certify
from kernelscale.report.record import Recorder
from kernelscale.report.timing import measure
from scripts.common.fits import Case, make_fit_workload
from scripts.common.moons import MoonsProtocol


@dataclass(frozen=True)
class Parameters(MoonsProtocol):
    tolerances: tuple[float, ...] = (1, 1e-1, 1e-2, 1e-3, 1e-4, 1e-5, 1e-6, 1e-7, 1e-8, 1e-9, 1e-10)
    timed_tolerances: tuple[float, ...] = (1e-2, 1e-3, 1e-4, 1e-5)
    fit_count: int = 50
    repeat_count: int = 61


def run(p: Parameters, record: Recorder) -> None:
    (X, y), test = p.generate_split()
    models = [p.make_svc(tol=tol).fit(X, y) for tol in p.tolerances]
    certificates = [certify(model, X, y) for model in models]
    for field in ("dual", "gap", "worst_pair"):
        record.exact(field, [getattr(certificate, field) for certificate in certificates], atol=1e-10)
    record.exact("accuracy", [model.score(*test) for model in models])
    record.exact("vectors", [len(model.support_) for model in models])
    # 0 means that the model has no n_iter_.
    record.exact("updates", [getattr(model, "n_iter_", [0])[0] for model in models])

    workloads = {
        tol: make_fit_workload(p.make_svc(tol=tol), Case(X, y), p.fit_count) for tol in p.timed_tolerances
    }
    measurements = measure(workloads, p.repeat_count)
    record.timing("seconds", [measurements[tol].total for tol in p.timed_tolerances])


if __name__ == "__main__":
    from kernelscale.report.runner import run_alone

    run_alone(__file__)
