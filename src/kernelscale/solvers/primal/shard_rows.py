"""The rows of a shard, and their basis values: cached as far as memory allows, otherwise recomputed."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from kernelscale.features.factorization import RowIndexable
from kernelscale.solvers.primal.design_matrix import DesignMatrix
from kernelscale.solvers.primal.problem import PrimalProblem
from kernelscale.solvers.primal.row_operations import (
    gather_scaled_rows,
    multiply_by_rows,
)
from kernelscale.utils.arrays import Matrix, as_matrix
from kernelscale.utils.parallel import raise_if_cancelled, split_range

TILE_BYTES = 4 * 2**20
_MIN_GRAM_BATCH_SIZE = 1024
_GRAM_BATCH_ELEMENT_COUNT = 400_000  # with smaller BLAS calls, threads contend for the GIL


@dataclass(frozen=True)
class ShardRows:
    design: DesignMatrix
    problems: Sequence[PrimalProblem]
    X: RowIndexable  # (n_rows, n_features)
    targets: np.ndarray  # (n_rows,)
    sample_weight: np.ndarray  # (n_rows,)
    cache_bytes: float
    index: int = 0  # unique among the shards of a source
    # Row indices in order of insertion, and blocks of basis values for a prefix of them.
    working_set: np.ndarray = field(default_factory=lambda: np.empty(0, np.intp))
    cache: tuple[np.ndarray, ...] = ()

    def __sizeof__(self) -> int:
        """Dask's scheduler reads this size, and so avoids transferring shards between workers."""
        return len(self.targets) * self._input_row_bytes + sum(block.nbytes for block in self.cache)

    @property
    def _cached_count(self) -> int:
        return sum(block.shape[0] for block in self.cache)

    @property
    def _input_row_bytes(self) -> int:
        return 8 * self.X.size // max(len(self.targets), 1)

    def _screen_rows(
        self, candidates: np.ndarray, basis_coef: np.ndarray, screening_distance: float
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Filter the row indices `candidates`.

        Returns the retained indices (n_retained,), their slacks (n_problems, n_terms, n_retained), and the
        basis values of as many of them as the cache can hold (n_cached, basis_size).
        """
        design, basis_coef = self.design, basis_coef.astype(self.design.dtype)
        capacity = int(self.cache_bytes // design.row_bytes) - self._cached_count
        capacity = min(capacity, len(candidates)) if self._cached_count == len(self.working_set) else 0
        cache_block = np.empty((0 if design.is_sparse else capacity, design.basis_size), design.dtype)
        retained_blocks, filled_count = [candidates[:0]], 0
        slacks = [self._compute_slacks(candidates[:0], cache_block[:0], basis_coef)]
        is_in_place = len(cache_block) == len(candidates) and screening_distance == np.inf
        for tile, basis in self._compute_tiles(candidates, cache_block if is_in_place else None):
            slack = self._compute_slacks(candidates[tile], basis, basis_coef)
            selected_indices = np.flatnonzero(slack.max(axis=(0, 1)) > -screening_distance)
            retained_blocks.append(candidates[tile][selected_indices])
            slacks.append(slack.take(selected_indices, axis=2))
            selected_indices = selected_indices[: len(cache_block) - filled_count]
            if not (is_in_place or design.is_sparse):
                out = cache_block[filled_count : filled_count + len(selected_indices)]
                np.take(basis, selected_indices, axis=0, out=out, mode="clip")
            filled_count += len(selected_indices)
        cache_block.resize((filled_count, design.basis_size), refcheck=False)  # frees the rest without a copy
        rows = np.concatenate(retained_blocks)
        return (
            rows,
            np.concatenate(slacks, axis=2),
            as_matrix(self.X[rows[:capacity]]) if design.is_sparse else cache_block,
        )

    def _compute_slacks(self, indices: np.ndarray, basis: np.ndarray, basis_coef: np.ndarray) -> np.ndarray:
        """Slacks (n_problems, n_terms, k) of the rows `indices` (k,), whose `basis` is (k, basis_size)."""
        decisions = np.zeros((len(basis_coef), 1))
        if basis_coef.any():
            decisions = multiply_by_rows(basis_coef[:, :-1], basis) + basis_coef[:, -1:]
        targets, sample_weight, slacks = self.targets[indices], self.sample_weight[indices], []
        for problem, decision in zip(self.problems, decisions, strict=True):
            signed_cost, margin = problem.build_terms(targets, sample_weight)
            slacks.append(margin - np.copysign(1.0, signed_cost) * decision)
        return np.array(slacks)

    def iterate_scaled_rows(
        self, mask: np.ndarray, signed_cost: np.ndarray, dtype: type[np.floating]
    ) -> Iterator[np.ndarray]:
        """√cost·[basis, 1] where `mask` is true, in batches sized for BLAS. Arguments are (n_working,)."""
        batch: list[np.ndarray] = []
        batch_size = max(_MIN_GRAM_BATCH_SIZE, _GRAM_BATCH_ELEMENT_COUNT // (self.design.basis_size + 1))
        for working_indices, basis in self.iterate_tiles(mask[None]):
            selected_indices = np.flatnonzero(mask[working_indices])
            scales = np.sqrt(np.abs(signed_cost[working_indices][selected_indices])).astype(basis.dtype)
            for block in split_range(len(selected_indices), batch_size):
                raise_if_cancelled()
                batch.append(gather_scaled_rows(basis, selected_indices[block], scales[block], dtype))
                if 2 * sum(map(len, batch)) >= batch_size:
                    yield np.vstack(batch) if len(batch) > 1 else batch[0]
                    batch = []
        if batch:
            yield np.vstack(batch)

    def iterate_tiles(
        self, masks: np.ndarray | None = None
    ) -> Iterator[tuple[slice | np.ndarray, np.ndarray]]:
        """Indices into the working set, with their basis values (n_indices, basis_size).

        An uncached row is skipped if its column of `masks`, of shape (k, n_working), is all zero. The next
        tile may overwrite the basis values.
        """
        start = 0
        for basis in self.cache:
            yield slice(start, start + basis.shape[0]), basis
            start += basis.shape[0]
        if start < len(self.working_set):
            if masks is None:
                working_indices = np.arange(start, len(self.working_set))
            else:
                working_indices = np.flatnonzero(masks[:, start:].any(axis=0))
                working_indices += start
            for tile, basis in self._compute_tiles(self.working_set[working_indices]):
                yield working_indices[tile], basis

    def _compute_tiles(
        self, rows: np.ndarray, out: np.ndarray | None = None
    ) -> Iterator[tuple[slice, Matrix]]:
        """Slices of `rows`, each with its basis values (k, basis_size): in `out`, or in one scratch array.

        A Dask worker returns freed memory to the system at once, so new arrays would cause page faults.
        """
        design = self.design
        tile_size = max(64, TILE_BYTES // max(design.row_bytes, self._input_row_bytes))
        scratch_size = min(tile_size, len(rows)) if out is None and not design.is_sparse else 0
        scratch = np.empty((scratch_size, design.basis_size), design.dtype)
        for tile in split_range(len(rows), tile_size):
            raise_if_cancelled()
            if design.is_sparse:
                yield tile, as_matrix(self.X[rows[tile]])
            else:
                basis = scratch[: tile.stop - tile.start] if out is None else out[tile]
                design.factorization.fill_basis(self.X[rows[tile]], basis)
                yield tile, basis
