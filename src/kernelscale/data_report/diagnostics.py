"""The exact fit's certificate and the kernel's spectrum. They run last, and are None on timeout."""

from contextlib import suppress
from dataclasses import replace
from functools import partial

import numpy as np

from kernelscale.data_report.budget import Budget
from kernelscale.data_report.clock import get_work_time
from kernelscale.data_report.model_config import ModelConfig
from kernelscale.data_report.prepared_data import PreparedData
from kernelscale.data_report.records import CertificateRecord, Spectrum
from kernelscale.data_report.trials import Trial
from kernelscale.estimators.certificate import certify
from kernelscale.kernels.kernel import Kernel
from kernelscale.utils.blas_threads import limit_blas_threads
from kernelscale.utils.deadline import DeadlineExceeded

SPECTRUM_ROW_COUNTS = (250, 500, 1000)
# Eigendecomposition is cubic in the row count.
DOUBLING_COST_FACTOR = 8


def certify_largest_fit(data: PreparedData, trials: list[Trial], budget: Budget) -> CertificateRecord | None:
    """Certify the largest exact fit that the budget allows. `trials` has increasing row counts."""
    for trial in reversed(trials):
        if trial is trials[0] or _forecast_certificate_seconds(data, trial) <= budget.remaining_seconds:
            with suppress(DeadlineExceeded, MemoryError):
                return budget.allocate_fraction(0.9).run_with_deadline(partial(_certify_trial, data, trial))
    return None


def compute_spectrum(data: PreparedData, config: ModelConfig, budget: Budget) -> Spectrum | None:
    """LAPACK cannot be cancelled, so `row_count` doubles only while its forecast is within `budget`."""
    spectrum = None
    with suppress(DeadlineExceeded):
        for row_count in sorted({min(count, data.n_train) for count in SPECTRUM_ROW_COUNTS}):
            start_time = get_work_time()
            spectrum = budget.run_with_deadline(partial(_decompose_kernel_matrix, data, config, row_count))
            if DOUBLING_COST_FACTOR * (get_work_time() - start_time) > budget.remaining_seconds:
                break
    return spectrum


def _certify_trial(data: PreparedData, trial: Trial) -> CertificateRecord:
    X, y = data.get_model_inputs(trial.config)
    model = trial.predictor.estimator
    certificate = certify(model, X, trial.predictor.scale_targets(y))
    return CertificateRecord(
        row_count=trial.config.row_count,
        tol=model.tol,
        support_vector_count=len(model.support_),
        primal=float(certificate.primal),
        dual=float(certificate.dual),
        relative_gap=float(certificate.relative_gap),
        worst_pair=float(certificate.worst_pair),
        n_free=int(certificate.n_free),
        n_at_bound=int(certificate.n_at_bound),
    )


def _forecast_certificate_seconds(data: PreparedData, trial: Trial) -> float:
    """`certify` predicts every training row in float64, then iterates over the pairs of classes."""
    row_seconds = 2 * trial.predict_row_seconds + 1e-7 * len(data.class_names)
    return trial.config.row_count * row_seconds


def _decompose_kernel_matrix(data: PreparedData, config: ModelConfig, row_count: int) -> Spectrum:
    assert config.gamma is not None
    X, _ = data.get_model_inputs(replace(config, row_count=row_count))
    matrix = Kernel("rbf", config.gamma).compute_matrix(X, X)
    # BLAS threads spin-wait, which is orders of magnitude slower when they share a core.
    with limit_blas_threads():
        eigenvalues = np.linalg.eigvalsh(matrix)[::-1].clip(min=0)
    return Spectrum(config.gamma, (eigenvalues / eigenvalues.sum()).tolist())
