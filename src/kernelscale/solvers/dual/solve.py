"""The dual solver's entry point: search in float32 where that is safe, and finish in float64."""

import numpy as np

from kernelscale.solvers.dual.decomposition import solve_by_decomposition
from kernelscale.solvers.dual.gram_operator import MIN_SIZE_FOR_FLOAT32, GramOperator
from kernelscale.solvers.dual.mixed_precision import (
    refine_in_float64,
    verify_rounding,
)
from kernelscale.solvers.dual.optimality import INNER_TOLERANCE_FACTOR
from kernelscale.solvers.dual.problem import (
    DualProblem,
    DualSolution,
    InitialPoint,
    SolverOptions,
    SolverStats,
)
from kernelscale.solvers.dual.state import SolverState, Subproblem
from kernelscale.solvers.dual.warm_start import apply_warm_start, initialize_with_sum
from kernelscale.solvers.status import Status
from kernelscale.utils.parallel import raise_if_cancelled


def solve_dual(
    operator: GramOperator,
    problem: DualProblem,
    options: SolverOptions,
    initial_point: InitialPoint | None = None,
) -> DualSolution:
    """Raises `DeadlineExceeded` if an enclosing `limit_time` expires."""
    raise_if_cancelled()
    samples, linear_term, lower, upper, total = problem
    subproblem = Subproblem(samples, lower, upper, np.zeros(len(samples)), linear_term.copy())
    if not (total or (lower.any() and upper.any())):  # zero is the only feasible point
        intercept = subproblem.compute_intercept()
        return DualSolution(
            *subproblem[3:],
            intercept,
            Status.CONVERGED,
            SolverStats(0.0, 0, 0),
            InitialPoint(*subproblem[3:]),
        )

    max_iterations = (
        max(10**7, 1000 * subproblem.size) if options.max_iterations is None else options.max_iterations
    )
    state = SolverState(options, operator.cache, operator.memory_limit, max_iterations)
    initial_evaluation_count, float64 = operator.evaluation_count, operator.float64
    use_float32 = options.optimizations.float32 and subproblem.size >= MIN_SIZE_FOR_FLOAT32
    search_gram = (operator.float32 if use_float32 else None) or float64
    if total:
        initialize_with_sum(search_gram, subproblem, linear_term, total, initial_point)
    elif initial_point is not None:
        apply_warm_start(search_gram, subproblem, linear_term, initial_point)
    solve_by_decomposition(search_gram, subproblem, INNER_TOLERANCE_FACTOR * options.tol, state)

    search_coefficients, search_gradient = subproblem.coefficients.copy(), subproblem.gradient.copy()
    if search_gram is not float64:
        refine_in_float64(float64, search_gram, subproblem, linear_term, state)
    violation = verify_rounding(float64, subproblem, linear_term, state)

    status = Status.CONVERGED
    if not violation <= options.tol:
        status = Status.STALLED if state.remaining_iterations > 0 else Status.ITERATION_LIMIT
    stats = SolverStats(
        violation, state.iteration_count, operator.evaluation_count - initial_evaluation_count
    )
    # The coefficients and gradient of the search phase are consistent in one precision, so a later solve
    # that starts from them keeps the same error bound.
    warm_start = InitialPoint(search_coefficients, search_gradient)
    return DualSolution(
        subproblem.coefficients,
        subproblem.gradient,
        subproblem.compute_intercept(),
        status,
        stats,
        warm_start,
    )
