"""Rows of the Gram matrix, keyed by sample, for kernels that cost more to compute than to read."""

from collections.abc import Callable

import numpy as np

from kernelscale.kernels.gram import Gram, StoredGram, collapse_duplicates
from kernelscale.kernels.symmetry import mirror_block

MIN_COST_TO_CACHE = 160  # cheaper kernel values are faster to compute than to read from memory


class RowCache:
    """Arguments are 1-D arrays of sample indices. Rows span the bound columns, and persist across solves.

    A full cache evicts only rows that are not pinned. LRU eviction would always miss once the free
    variables, which are visited cyclically, outnumber the slots.
    """

    _columns: np.ndarray
    _column_by_sample: np.ndarray  # (n_samples,), -1 if absent
    _slot_by_sample: np.ndarray  # (n_samples,), -1 if absent
    _sample_by_slot: np.ndarray  # (capacity,), -1 if empty

    def __init__(self, sample_count: int) -> None:
        self._sample_count = sample_count
        self._gram: Gram | None = None

    @property
    def nbytes(self) -> int:
        return 0 if self._gram is None else self._stored_rows.values.nbytes

    def clear(self) -> None:
        if self._gram is not None:
            self._gram = None
            del self._stored_rows

    def trim_rows(self, memory_limit: float) -> None:
        """Clear the cache if the rows that it holds exceed `memory_limit` bytes."""
        if self._gram is not None:
            row_bytes = len(self._columns) * self._gram.dtype.itemsize
            if np.count_nonzero(self._sample_by_slot >= 0) * row_bytes > memory_limit:
                self.clear()

    def bind_columns(self, gram: Gram, columns: np.ndarray, memory_limit: float) -> bool:
        """Reset the cache, unless its rows span `columns` and are shorter than 2 * len(columns).

        Returns whether the cache was reset.
        """
        columns, _ = collapse_duplicates(columns)
        if (
            gram is self._gram
            and 2 * len(columns) > len(self._columns)
            and self._column_by_sample[columns].min() >= 0
        ):
            return False
        self.clear()
        capacity = min(int(memory_limit / gram.dtype.itemsize / len(columns)), len(columns))
        self._gram, self._columns = gram, columns
        self._stored_rows = StoredGram(np.empty((capacity, len(columns)), gram.dtype), gram.error_bounds)
        self._sample_by_slot = np.full(capacity, -1)
        self._slot_by_sample, self._column_by_sample = np.full((2, self._sample_count), -1)
        self._column_by_sample[columns] = np.arange(len(columns))
        return True

    def argsort_misses_first(self, samples: np.ndarray) -> np.ndarray:
        return np.argsort(self._slot_by_sample[samples] >= 0, kind="stable")

    def fill_symmetric(self, samples: np.ndarray, out: np.ndarray) -> None:
        """out[:n, :n] = K[samples, samples], for `samples` in the order of `argsort_misses_first`."""
        assert self._gram is not None
        slots, size = self._slot_by_sample[samples], len(samples)
        miss_count = int(np.count_nonzero(slots < 0))
        self._gram.fill_symmetric(samples[:miss_count], out)
        if miss_count < size:
            self._stored_rows.fill_block(
                slots[miss_count:], self._column_by_sample[samples], out, np.arange(miss_count, size)
            )
            mirror_block(out, np.arange(miss_count, size), 0, miss_count)

    def compute_matvec(
        self,
        rows: np.ndarray,
        columns: np.ndarray,
        weights: np.ndarray,
        get_pinned_samples: Callable[[], np.ndarray],
    ) -> np.ndarray:
        """weights @ K[rows, columns]. The rows of `get_pinned_samples()` must not be evicted."""
        assert self._gram is not None
        self._insert_rows(rows, get_pinned_samples)
        slots = self._slot_by_sample[rows]
        is_hit = slots >= 0
        products = self._stored_rows.compute_matvec(
            slots[is_hit], self._column_by_sample[columns], weights[is_hit]
        )
        if not is_hit.all():
            products += self._gram.compute_matvec(rows[~is_hit], columns, weights[~is_hit])
        return products

    def _insert_rows(self, rows: np.ndarray, get_pinned_samples: Callable[[], np.ndarray]) -> None:
        assert self._gram is not None
        missing_samples = collapse_duplicates(rows[self._slot_by_sample[rows] < 0])[0]
        sample_by_slot = self._sample_by_slot
        slots = np.flatnonzero(sample_by_slot < 0)[: len(missing_samples)]
        if len(slots) < len(missing_samples):
            is_pinned = np.zeros(self._sample_count, bool)
            is_pinned[get_pinned_samples()] = is_pinned[rows] = True
            evicted_slots = np.flatnonzero((sample_by_slot >= 0) & ~is_pinned[sample_by_slot])[
                : len(missing_samples) - len(slots)
            ]
            self._slot_by_sample[sample_by_slot[evicted_slots]] = -1
            slots = np.concatenate([slots, evicted_slots])
        if len(slots):
            inserted_samples = missing_samples[: len(slots)]
            self._gram.fill_block(inserted_samples, self._columns, self._stored_rows.values, slots)
            sample_by_slot[slots], self._slot_by_sample[inserted_samples] = inserted_samples, slots
