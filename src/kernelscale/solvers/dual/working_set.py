"""Working set selection."""

import numpy as np

from kernelscale.solvers.dual.state import Subproblem
from kernelscale.utils.jit import compile_cached


def select_working_set(subproblem: Subproblem, retained_indices: np.ndarray, new_count: int) -> np.ndarray:
    """Sorted indices: `retained_indices`, and `new_count` others chosen by `mark_most_violating`."""
    is_selected = np.zeros(subproblem.size, bool)
    is_selected[retained_indices] = True
    mark_most_violating(*subproblem[1:], new_count, is_selected)
    return is_selected.nonzero()[0]


@compile_cached()
def mark_most_violating(
    lower: np.ndarray,
    upper: np.ndarray,
    coefficients: np.ndarray,
    gradient: np.ndarray,
    new_count: int,
    is_selected: np.ndarray,
) -> None:
    """Add `new_count` variables to `is_selected`, half from I_up and I_low each. Arrays have shape (n,)."""
    candidates, violations = np.empty(len(gradient), np.intp), np.empty(len(gradient))
    for direction in (1.0, -1.0):
        bounds, count = upper if direction > 0 else lower, np.intp(0)
        for i in range(len(gradient)):
            # A hash breaks ties. All initial gradients of a class tie, so the first working set is a sample.
            hash_value = (i * 2654435761 & 0xFFFFFFFF) + 1.0
            candidates[count] = i
            violations[count] = direction * gradient[i] + hash_value * 2.0**-72 * abs(gradient[i])
            count += (coefficients[i] != bounds[i]) & (not is_selected[i])

        # Quickselect: move the largest violations to the front. Its partition loop is branch-free.
        top_count, start, stop = new_count // 2, np.intp(0), count
        while start < top_count < stop:
            pivot, boundary = violations[(start + stop) // 2], start
            for i in range(start, stop):
                violation, candidate = violations[np.uintp(i)], candidates[np.uintp(i)]
                violations[np.uintp(i)], candidates[np.uintp(i)] = violations[boundary], candidates[boundary]
                violations[boundary], candidates[boundary] = violation, candidate
                boundary += violation > pivot
            if boundary >= top_count:
                stop = boundary
                continue
            # The pivot and its ties come next, so that every round makes progress.
            start = boundary
            for i in range(boundary, stop):
                if not violations[i] < pivot:
                    violations[i], violations[start] = violations[start], violations[i]
                    candidates[i], candidates[start] = candidates[start], candidates[i]
                    start += 1
        for i in range(top_count if top_count < count else count):
            is_selected[candidates[i]] = True
