"""The base class of the dual solver's estimators: parameters, input validation and fitted attributes."""

from collections.abc import Callable
from numbers import Integral, Real
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import Tags
from sklearn.utils.validation import check_consistent_length, check_is_fitted, column_or_1d, validate_data

from kernelscale.estimators.convergence import print_progress, warn_if_not_converged
from kernelscale.estimators.kernel_expansion import KernelExpansion
from kernelscale.estimators.user_kernel import KernelFunction, call_kernel, get_input_shape
from kernelscale.kernels.gamma import resolve_gamma
from kernelscale.kernels.kernel import KERNELS, Kernel
from kernelscale.kernels.tiles import Rows
from kernelscale.solvers.dual.formulation import Formulation, SvmSolution
from kernelscale.solvers.dual.gram_operator import GramOperator
from kernelscale.solvers.dual.problem import InitialPoint, Optimizations, Progress, SolverOptions
from kernelscale.solvers.status import Status
from kernelscale.utils.arrays import Matrix, MatrixLike, as_read_only, is_sparse
from kernelscale.utils.resources import MEGABYTE
from kernelscale.utils.sklearn_compat import CachedParamsEstimator, Interval, StrOptions
from kernelscale.utils.throttle import Throttle

HARD_MARGIN_C = 1e100  # replaces an infinite C


class BaseKernelSVM(CachedParamsEstimator):
    """Subclasses define `__init__` and `fit`: validate the data, then `_fit_formulation` and
    `_report_status`.
    """

    kernel: str | KernelFunction
    degree: int
    gamma: float | str
    coef0: float
    shrinking: bool
    tol: float
    cache_size: float
    verbose: bool
    max_iter: int
    warm_start: bool

    _parameter_constraints: ClassVar[dict[str, list[object]]] = {
        "kernel": [StrOptions({*KERNELS, "precomputed"}), callable],
        "degree": [Interval(Integral, 0, None, closed="left")],
        "gamma": [StrOptions({"scale", "auto"}), Interval(Real, 0, None, closed="left")],
        "coef0": [Interval(Real, None, None, closed="neither")],
        "shrinking": ["boolean"],
        "tol": [Interval(Real, 0, None, closed="neither")],
        "cache_size": [Interval(Real, 0, None, closed="neither")],
        "verbose": [Interval(Integral, 0, None, closed="left"), "boolean"],
        "max_iter": [Interval(Integral, -1, None, closed="left")],
        "warm_start": ["boolean"],
    }

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self.kernel == "precomputed"
        tags.input_tags.sparse = self.kernel != "precomputed"
        return tags

    # Prediction reads the expansion, so these are read-only: a write could have no effect.
    @property
    def dual_coef_(self) -> Matrix:
        check_is_fitted(self)
        return _set_read_only(self._coefficient_type(self._output_sign * self._expansion.coefficients))

    @property
    def intercept_(self) -> np.ndarray:
        check_is_fitted(self)
        return as_read_only(self._output_sign * self._expansion.intercepts)

    @property
    def coef_(self) -> Matrix:
        if self.kernel != "linear":
            raise AttributeError("coef_ is only available with the linear kernel.")
        check_is_fitted(self)
        return _set_read_only(self._output_sign * self._expansion.linear_weights)

    @property
    def _output_sign(self) -> int:
        """The factor from LIBSVM's signs to scikit-learn's."""
        return 1

    @property
    def _sparse_format(self) -> str | bool:
        return False if self.kernel == "precomputed" else "csr"

    def _validate_training_data(self, X: MatrixLike, y: ArrayLike) -> tuple[Matrix, np.ndarray]:
        """As in `SVC`, a callable kernel receives X unchanged, whatever its type."""
        self._validate_params()
        if not callable(self.kernel):
            return validate_data(self, X, y, accept_sparse=self._sparse_format, dtype=np.float64, order="C")
        check_consistent_length(X, y)
        return validate_data(self, X, skip_check_array=True), column_or_1d(y, warn=True)

    def _validate_input(self, X: MatrixLike) -> Matrix:
        """The rows, or their kernel values against the support vectors if the user supplies the kernel."""
        check_is_fitted(self)
        if callable(self.kernel):
            return call_kernel(self.kernel, X, self._training_input)[:, self.support_]
        X = validate_data(
            self, X, reset=False, accept_sparse=self._sparse_format, dtype=(np.float64, np.float32)
        )
        return X[:, self.support_] if self.kernel == "precomputed" else X

    def _resolve_kernel(self, X: Matrix, sample_weight: np.ndarray) -> Kernel | None:
        if callable(self.kernel) or self.kernel == "precomputed":
            return None
        gamma = 0.0 if self.kernel == "linear" else resolve_gamma(self.gamma, X, sample_weight)
        return Kernel(self.kernel, gamma, self.degree, self.coef0)

    def _build_operator(self, X: Matrix, kernel: Kernel | None) -> GramOperator:
        memory_limit = self.cache_size * MEGABYTE
        if kernel:
            return GramOperator.from_kernel(kernel.prepare(X), memory_limit)
        K = call_kernel(self.kernel, X, X) if callable(self.kernel) else X
        if K.shape[0] != K.shape[1]:
            raise ValueError(f"The kernel matrix of the training rows must be square, not {K.shape}.")
        return GramOperator.from_matrix(K, memory_limit)

    def _get_optimizations(self) -> Optimizations:
        return Optimizations(screening=self.shrinking)

    def _get_solver_options(self) -> SolverOptions:
        throttle = Throttle(1.0)

        def report_progress(progress: Progress) -> None:
            if throttle.try_acquire():
                print_progress(
                    self, "{:,} iterations, violation {:.2g} among {:,} variables".format(*progress)
                )

        max_iterations = None if self.max_iter == -1 else int(self.max_iter)
        on_progress = report_progress if self.verbose else None
        return SolverOptions(float(self.tol), max_iterations, self._get_optimizations(), on_progress)

    def _fit_formulation(
        self,
        X: Matrix,
        sample_weight: np.ndarray,
        bounds: np.ndarray,
        build_formulation: Callable[[Rows | None], Formulation],
    ) -> SvmSolution:
        """Solve and set the fitted attributes. `sample_weight` and `bounds` have shape (n_samples,)."""
        kernel, options = self._resolve_kernel(X, sample_weight), self._get_solver_options()
        operator = self._build_operator(X, kernel)
        formulation = build_formulation(operator.rows if options.optimizations.merging else None)
        solution = formulation.solve(operator, bounds, options, self._get_initial_points(X, formulation))
        self._store_solution(X, kernel, solution)
        return solution

    def _get_initial_points(self, X: Matrix, formulation: Formulation) -> list[InitialPoint] | None:
        if not (self.warm_start and hasattr(self, "_expansion")):
            return None
        if get_input_shape(X) != self.shape_fit_ or len(formulation.groups) != len(self.n_support_):
            return None
        coefficients = np.zeros((len(self._expansion.coefficients), self.shape_fit_[0]))
        coefficients[:, self.support_] = self._expansion.coefficients
        return formulation.build_initial_points(coefficients)

    def _store_solution(self, X: Matrix, kernel: Kernel | None, solution: SvmSolution) -> None:
        support, counts = solution.support, solution.support_counts
        vectors = X[support] if kernel else np.empty((0, 0))
        self._expansion = KernelExpansion(kernel, vectors, counts, solution.coefficients, solution.intercepts)
        self._training_input = X if callable(self.kernel) else None
        self._coefficient_type: Callable[[np.ndarray], Matrix] = (
            type(X) if kernel and is_sparse(X) else np.asarray
        )
        self.support_, self.n_support_ = support.astype(np.int32), counts.astype(np.int32)
        self.support_vectors_ = vectors
        self.shape_fit_, self.gamma_ = get_input_shape(X), kernel.gamma if kernel else 0.0
        self.n_iter_ = solution.iteration_counts if len(counts) > 1 else solution.stats.iteration_count
        self.fit_status_ = int(solution.status is not Status.CONVERGED)
        self.n_kernel_evaluations_ = solution.stats.evaluation_count

    def _report_status(self, solution: SvmSolution) -> None:
        violation, iteration_count, _ = solution.stats
        if self.verbose:
            summary = f"{iteration_count:,} iterations, {len(self.support_):,} support vectors"
            print_progress(self, f"done: {summary}, violation {violation:.2g}")
        warn_if_not_converged(self, solution.status, "violation", violation)


def _set_read_only(matrix: Matrix) -> Matrix:
    (matrix.data if is_sparse(matrix) else matrix).flags.writeable = False
    return matrix
