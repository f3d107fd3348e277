"""The adaptive search: a local search of the grid, with further folds for active candidates only."""

from kernelscale.model_selection.cross_validation import CrossValidation
from kernelscale.model_selection.grid import Candidate, Grid
from kernelscale.model_selection.ranking import MAX_ACTIVE_COUNTS, Ranking, count_folds_for_rows

# Held-out rows required to compare row losses, and to compare fold scores alone.
MIN_ROWS_TO_COMPARE_LOSSES, MIN_ROWS_TO_COMPARE_SCORES = 100, 500
MIN_FOLDS_PER_ROUND = 2  # so that a single gamma still yields two parallel paths


def search_adaptively(validation: CrossValidation, grid: Grid) -> None:
    """Each round screens the new neighbors of the best candidates or, if there is none, adds folds."""
    task, fold_indices = validation.task, validation.task.valid_fold_indices
    reliable_fold_count = count_folds_for_rows(task, MIN_ROWS_TO_COMPARE_SCORES)
    screening_fold_count, center_count = reliable_fold_count, 2
    if task.scorer.is_row_average:
        screening_fold_count, center_count = count_folds_for_rows(task, MIN_ROWS_TO_COMPARE_LOSSES), 1
    pending_candidates = grid.find_nearest(C_positions=(-1, 0, 1), gamma_positions=(0, -1, 1))
    # A high-frequency decision function scores at chance level with the central gammas.
    pending_candidates += grid.find_nearest(C_positions=(1,), gamma_positions=(2,))
    fold_count = screening_fold_count
    while pending_candidates:
        # A larger gamma has more support vectors, and long paths should start first.
        pending_candidates.sort(key=lambda candidate: -grid.gammas.positions[candidate.gamma])
        validation.evaluate(dict.fromkeys(pending_candidates, fold_indices[:fold_count]))
        ranking = Ranking(validation, grid.candidates)
        # Expanding all tied best candidates traverses score plateaus, such as the majority-class accuracy.
        best_candidates = ranking.find_tied_best()
        if validation.count_folds(best_candidates[0]) >= reliable_fold_count:
            _extend_grid(grid, best_candidates)
        neighbors = (
            neighbor
            for c in best_candidates + ranking.candidates[:center_count]
            for neighbor in grid.find_neighbors(c)
        )
        pending_candidates, fold_count = (
            [c for c in neighbors if not validation.count_folds(c)],
            screening_fold_count,
        )
        if not pending_candidates:
            center_count = 1
            active_candidates = ranking.select_active(reliable_fold_count)
            validation.release_models(
                set(ranking.candidates[MAX_ACTIVE_COUNTS[0] :]) - {ranking.incumbent, *active_candidates}
            )
            min_fold_count = min(map(validation.count_folds, active_candidates), default=0)
            pending_candidates = [c for c in active_candidates if validation.count_folds(c) == min_fold_count]
            fold_count = min_fold_count + max(MIN_FOLDS_PER_ROUND, screening_fold_count // 2)


def _extend_grid(grid: Grid, best_candidates: list[Candidate]) -> None:
    """Extend each axis on whose edge all the `best_candidates` lie."""
    if all(grid.Cs.is_edge(candidate.C) for candidate in best_candidates):
        grid.Cs.extend_axis(best_candidates[0].C)
    if all(grid.gammas.is_edge(candidate.gamma) for candidate in best_candidates):
        grid.gammas.extend_axis(best_candidates[0].gamma)
