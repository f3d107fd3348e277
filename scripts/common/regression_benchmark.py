"""The quality metrics of exact regression and one-class models."""

import numpy as np
from sklearn.metrics import r2_score

from kernelscale.report.record import Recorder
from scripts.common.exact_benchmark import record_certificate
from scripts.common.fits import Case, FitOutput


def record_regression_quality(
    record: Recorder, prefix: str, case: Case, fit_output: FitOutput, baseline_output: FitOutput
) -> None:
    record.exact(f"{prefix}/r2", r2_score(case.y_test, fit_output.predictions), atol=1e-3)
    record_certificate(record, prefix, case, fit_output.model)


def record_one_class_quality(
    record: Recorder, prefix: str, case: Case, fit_output: FitOutput, baseline_output: FitOutput
) -> None:
    record.exact(
        f"{prefix}/agreement", np.mean(fit_output.predictions == baseline_output.predictions), atol=2e-3
    )
    record_certificate(record, prefix, case, fit_output.model)
