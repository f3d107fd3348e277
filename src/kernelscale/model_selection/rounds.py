"""Run a strategy within a time limit, then again after each update of the feature scales."""

from collections.abc import Callable
from contextlib import suppress
from copy import deepcopy
from typing import NamedTuple

import numpy as np

from kernelscale.model_selection.cross_validation import CrossValidation
from kernelscale.model_selection.feature_scales import has_improved, learn_fold_scales
from kernelscale.model_selection.grid import Grid
from kernelscale.model_selection.task import SearchTask
from kernelscale.utils.deadline import DeadlineExceeded, check_deadline, limit_time


class SearchResult(NamedTuple):
    """The cross-validation results and the grid of the selected round."""

    validation: CrossValidation
    grid: Grid
    is_timed_out: bool


def run_rounds(
    task: SearchTask,
    grid: Grid,
    run_strategy: Callable[[CrossValidation, Grid], None],
    max_rescaling_count: int,
    timeout: float | None,
    rng: np.random.RandomState,
) -> SearchResult:
    """Raises `DeadlineExceeded` if no fit finishes within `timeout`, or if an enclosing limit expires."""
    validation = CrossValidation(task)
    with suppress(DeadlineExceeded), limit_time(timeout):
        run_strategy(validation, grid)
        for _ in range(max_rescaling_count):
            best_candidate, next_grid = validation.select_best(grid.candidates), deepcopy(grid)
            validation.release_buffers()
            next_validation = CrossValidation(task, learn_fold_scales(validation, best_candidate, rng))
            run_strategy(next_validation, next_grid)
            next_best_candidate = next_validation.select_best(next_grid.candidates)
            if not has_improved(
                next_validation.get_scores(next_best_candidate), validation.get_scores(best_candidate)
            ):
                break
            validation, grid = next_validation, next_grid
        return SearchResult(validation, grid, False)
    check_deadline()
    if not validation.results:
        raise DeadlineExceeded(f"No fit finished within timeout={timeout:g} s. Increase timeout.")
    return SearchResult(validation, grid, True)
