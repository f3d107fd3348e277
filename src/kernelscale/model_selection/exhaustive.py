"""The exhaustive search: every candidate on every fold."""

from kernelscale.model_selection.cross_validation import CrossValidation
from kernelscale.model_selection.grid import Grid


def search_exhaustively(validation: CrossValidation, grid: Grid) -> None:
    """Evaluate the central gammas first, so that the most likely optima complete before a timeout."""
    candidates = grid.candidates

    def release_non_best_models() -> None:
        if complete_candidates := list(filter(validation.is_complete, candidates)):
            best_candidate = validation.select_best(complete_candidates)
            validation.release_models(
                candidate for candidate in complete_candidates if candidate != best_candidate
            )

    sorted_candidates = sorted(candidates, key=lambda candidate: abs(grid.gammas.positions[candidate.gamma]))
    validation.evaluate(
        dict.fromkeys(sorted_candidates, validation.task.valid_fold_indices), release_non_best_models
    )
