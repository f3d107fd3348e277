"""How do the tolerance, shrinking and the kernel cache affect LIBSVM on a real data set?

LIBSVM fits ijcnn1 with study A's rows and kernel, one setting changed at a time. A larger C takes more
updates, so `tol` is also varied at `large_C`. Repeats cycle through the seeds, so ratios are paired.
"""

from dataclasses import dataclass
from typing import Any

from sklearn.svm import SVC

from kernelscale.estimators.certificate import certify
from kernelscale.report.record import Recorder
from kernelscale.report.timing import measure
from scripts.common.fits import Workload
from scripts.common.study_a import Protocol, make_split_workload, sample_splits


@dataclass(frozen=True)
class Parameters(Protocol):
    row_count: int = 12_000
    tol: float = 1e-3
    loose_tol: float = 1e-2
    tight_tol: float = 1e-5
    cache_mb: float = 200
    small_cache_mb: float = 1
    large_C: float = 100.0
    # Repeats per seed for the settings "loose" and "tight", whose timings decide claim B6b.
    repeats_per_seed: int = 2


def run(p: Parameters, record: Recorder) -> None:
    splits = sample_splits(p, record)
    defaults = {"C": p.C, "gamma": p.gamma, "tol": p.tol, "cache_size": p.cache_mb}
    configurations: dict[str, dict[str, Any]] = {
        "default": {},
        "loose": {"tol": p.loose_tol},
        "tight": {"tol": p.tight_tol},
        "no_shrinking": {"shrinking": False},
        "small_cache": {"cache_size": p.small_cache_mb},
        "large_C_loose": {"C": p.large_C, "tol": p.loose_tol},
        "large_C_tight": {"C": p.large_C, "tol": p.tight_tol},
    }

    def make_workload(overrides: dict[str, Any]) -> Workload:
        return make_split_workload(lambda _: SVC(**defaults | overrides), splits, p.row_count, predict=False)

    repeat_counts = {
        name: p.seed_count * (p.repeats_per_seed if name in ("loose", "tight") else 1)
        for name in configurations
    }
    measurements = measure(
        {name: make_workload(overrides) for name, overrides in configurations.items()}, repeat_counts
    )
    models = {
        name: [fit_output.model for fit_output in measurements[name].return_values[: p.seed_count]]
        for name in configurations
    }
    for name in configurations:
        record.timing(f"{name}/seconds", measurements[name].total)
        record.statistical(f"{name}/updates", [model.n_iter_[0] for model in models[name]])

    certificates = {
        name: [
            certify(model, split.X[: p.row_count], split.y[: p.row_count])
            for model, split in zip(models[name], splits, strict=True)
        ]
        for name in ("default", "no_shrinking", "small_cache")
    }
    for name, seed_certificates in certificates.items():
        record.exact(f"{name}/dual", [certificate.dual for certificate in seed_certificates])
        record.exact(f"{name}/primal", [certificate.primal for certificate in seed_certificates], rtol=1e-4)
        pairs = zip(seed_certificates, certificates["default"], strict=True)
        record.statistical(
            f"{name}/max_alpha_difference",
            [
                abs(certificate.alpha - default_certificate.alpha).max()
                for certificate, default_certificate in pairs
            ],
        )


if __name__ == "__main__":
    from kernelscale.report.runner import run_alone

    run_alone(__file__)
