"""Identical samples with the same target act as one variable, whose bound is the sum of theirs."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from kernelscale.kernels.tiles import Rows
from kernelscale.utils.jit import compile_cached

# Up to this many groups are ordered by their values alone, so that the solution is invariant to row order
# and repetition. More groups retain the input order, which has better memory locality.
_MAX_GROUPS_IN_CANONICAL_ORDER = 1000


@dataclass(frozen=True)
class DuplicateGroups:
    members: np.ndarray  # (n_members,) sample indices
    group_indices: np.ndarray  # (n_members,)
    representatives: np.ndarray  # (n_groups,) sample indices

    @classmethod
    def from_samples(cls, members: np.ndarray, rows: Rows | None, targets: np.ndarray | None = None) -> Self:
        """`targets` has shape (n_samples,). Without `rows` to compare, each member is its own group."""
        if rows is None:
            return cls(members, np.arange(len(members)), members)
        keys = _hash_rows(rows, members)
        member_targets = np.zeros(len(members)) if targets is None else targets[members]
        order = keys.argsort() if targets is None else np.lexsort([member_targets, keys])
        group_indices = np.empty(len(members), np.intp)
        sorted_keys = keys[order]
        if (sorted_keys[1:] != sorted_keys[:-1]).all():  # the usual case, which needs no further compilation
            first_members, group_indices[order] = order, np.arange(len(members))
        else:
            first_members = _assign_groups(rows, members, keys, member_targets, order, group_indices)
        if len(first_members) > _MAX_GROUPS_IN_CANONICAL_ORDER:
            order = first_members.argsort()
            ranks = np.empty_like(order)
            ranks[order] = np.arange(len(order))
            group_indices, first_members = ranks[group_indices], first_members[order]
        return cls(members, group_indices, members[first_members])

    def sum_by_group(self, values: np.ndarray) -> np.ndarray:
        """From shape (n_samples,) to (n_groups,)."""
        sums = np.bincount(self.group_indices, values[self.members], minlength=len(self.representatives))
        return sums.astype(np.float64, copy=False)

    def distribute_to_members(self, coefficients: np.ndarray, bounds: np.ndarray) -> np.ndarray:
        """(k, n_groups) to (k, n_members). Saturating `bounds` (n_samples,) in order preserves sparsity."""
        if len(self.members) == len(self.representatives):
            return coefficients[:, self.group_indices]
        return _distribute_to_members(
            coefficients, self.sum_by_group(bounds), self.group_indices, bounds[self.members]
        )


@compile_cached(depends_on=Rows, fastmath={"reassoc"})
def _hash_rows(rows: Rows, members: np.ndarray) -> np.ndarray:
    """Shape (n_members,): a projection on a fixed pseudo-random direction, so that sorting groups equal
    rows.
    """
    column_count = rows.dense.shape[1]
    direction, keys = np.empty(max(column_count, 1021)), np.empty(len(members))
    for column in range(len(direction)):
        direction[column] = np.sqrt(column + np.pi) * 1e3 % 1.0
    for index in range(len(members)):
        row, key = members[index], 0.0
        for column in range(column_count):
            key += rows.dense[row, column] * direction[column]
        for entry in range(rows.indptr[row], rows.indptr[row + 1]):
            key += rows.values[entry] * direction[(column_count + rows.columns[entry]) % 1021]
        keys[index] = key
    return keys


@compile_cached(depends_on=Rows)
def _assign_groups(
    rows: Rows,
    members: np.ndarray,
    keys: np.ndarray,
    targets: np.ndarray,
    order: np.ndarray,
    group_indices: np.ndarray,
) -> np.ndarray:
    """Arrays have shape (n_members,).

    Fills `group_indices`; returns the index of each group's first member.
    """
    first_members, group_count = np.empty(len(members), np.intp), 0
    for index in order:
        first_member = first_members[group_count - 1] if group_count else index
        is_equal = (
            group_count > 0 and keys[index] == keys[first_member] and targets[index] == targets[first_member]
        )
        if is_equal:
            a, b = members[index], members[first_member]
            start_a, start_b, length = rows.indptr[a], rows.indptr[b], rows.indptr[a + 1] - rows.indptr[a]
            is_equal = length == rows.indptr[b + 1] - start_b
            for column in range(rows.dense.shape[1]):
                is_equal &= rows.dense[a, column] == rows.dense[b, column]
            for entry in range(length if is_equal else 0):
                is_equal &= rows.columns[start_a + entry] == rows.columns[start_b + entry]
                is_equal &= rows.values[start_a + entry] == rows.values[start_b + entry]
        if not is_equal:
            group_count += 1
        first_members[group_count - 1] = min(index, first_member) if is_equal else index
        group_indices[index] = group_count - 1
    return first_members[:group_count]


@compile_cached()
def _distribute_to_members(
    coefficients: np.ndarray, group_bounds: np.ndarray, group_indices: np.ndarray, bounds: np.ndarray
) -> np.ndarray:
    out, remainders = np.empty((len(coefficients), len(group_indices))), np.empty(len(group_bounds))
    for problem_index in range(len(coefficients)):
        for group in range(len(group_bounds)):
            alpha = abs(coefficients[problem_index, group])
            remainders[group] = np.inf if alpha >= group_bounds[group] else alpha
        for member in range(len(group_indices)):
            group = group_indices[member]
            alpha = min(remainders[group], bounds[member])
            group_coefficient = coefficients[problem_index, group]
            out[problem_index, member] = -alpha if group_coefficient < 0 else alpha
            remainders[group] -= alpha
            # A rounding residue must not become a support vector.
            if remainders[group] < 1e-13 * abs(group_coefficient):
                remainders[group] = 0.0
    return out
