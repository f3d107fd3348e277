"""Products and compiled loops over the rows of a tile of basis values.

Python wrappers allocate the arrays: Numba takes longer to compile an allocation than one of these loops.
The loops read four rows at a time, a quarter of the tile apart. The processor prefetches four such streams
up to twice as fast as one.
"""

import numpy as np
from scipy import sparse

from kernelscale.utils.jit import compile_cached

_MAX_UNPACKED_COUNT = 26  # with more coefficient vectors, BLAS amortizes its packed copy of the basis
_MIN_STREAMED_ELEMENT_COUNT = 2**19  # a smaller basis is in the CPU cache, where BLAS is as fast


def multiply_by_rows(coef: np.ndarray, basis: np.ndarray) -> np.ndarray:
    """coef (k, basis_size) @ basis.T, of shape (k, n_rows), for `basis` (n_rows, basis_size) of its dtype."""
    is_small = len(coef) == 1 and basis.size < _MIN_STREAMED_ELEMENT_COUNT
    if sparse.issparse(basis) or is_small or len(coef) > _MAX_UNPACKED_COUNT:
        return (basis @ coef.T).T
    products = np.empty((len(coef), len(basis)), basis.dtype)
    _fill_products(np.ascontiguousarray(coef), basis, products)
    return products


@compile_cached(fastmath={"reassoc", "contract", "nsz"})
def _fill_products(coef: np.ndarray, basis: np.ndarray, out: np.ndarray) -> None:
    """Tiles of 3 × 4 inner products fit 16 vector registers. An incomplete tile repeats its first index."""
    coef_count, row_count = out.shape
    stride = (row_count + 3) // 4
    for i0 in range(stride):
        i1 = i0 + stride if i0 + stride < row_count else i0
        i2 = i0 + 2 * stride if i0 + 2 * stride < row_count else i0
        i3 = i0 + 3 * stride if i0 + 3 * stride < row_count else i0
        for k0 in range(0, coef_count, 3):
            k1 = k0 + 1 if k0 + 1 < coef_count else k0
            k2 = k0 + 2 if k0 + 2 < coef_count else k0
            a0 = a1 = a2 = a3 = b0 = b1 = b2 = b3 = c0 = c1 = c2 = c3 = out.dtype.type(0)
            for j in range(basis.shape[1]):
                a, b, c = coef[k0, j], coef[k1, j], coef[k2, j]
                x0, x1, x2, x3 = basis[i0, j], basis[i1, j], basis[i2, j], basis[i3, j]
                a0, b0, c0 = a0 + a * x0, b0 + b * x0, c0 + c * x0
                a1, b1, c1 = a1 + a * x1, b1 + b * x1, c1 + c * x1
                a2, b2, c2 = a2 + a * x2, b2 + b * x2, c2 + c * x2
                a3, b3, c3 = a3 + a * x3, b3 + b * x3, c3 + c * x3
            out[k0, i0], out[k0, i1], out[k0, i2], out[k0, i3] = a0, a1, a2, a3
            out[k1, i0], out[k1, i1], out[k1, i2], out[k1, i3] = b0, b1, b2, b3
            out[k2, i0], out[k2, i1], out[k2, i2], out[k2, i3] = c0, c1, c2, c3


def accumulate_weighted_rows(sums: np.ndarray, basis: np.ndarray, weights: np.ndarray) -> None:
    """sums += weights @ [basis, 1], skipping the rows of weight zero. `sums` is float64.

    Shapes: sums (k, basis_size + 1), basis (n_rows, basis_size), weights (k, n_rows) of its dtype.
    """
    if sparse.issparse(basis):
        sums += np.column_stack([weights @ basis, weights.sum(axis=1)])
        return
    # With several sums, a block stays in the CPU cache for all of them.
    block_size = max(32, 2**16 // basis.shape[1]) if len(sums) > 1 else 2**14
    _accumulate_blocks(sums, basis, np.ascontiguousarray(weights), np.empty(block_size, np.uintp))


@compile_cached(fastmath={"reassoc", "contract", "nsz"})
def _accumulate_blocks(sums: np.ndarray, basis: np.ndarray, weights: np.ndarray, indices: np.ndarray) -> None:
    """`indices`, of shape (block_size,), is scratch space. Four rows at a time are added in their dtype."""
    row_count, basis_size = basis.shape
    start = 0
    while start < row_count:
        stop = start + len(indices) if start + len(indices) < row_count else row_count
        for k in range(len(sums)):
            count = 0
            for i in range(start, stop):
                indices[count] = i
                count += weights[k, i] != 0
            stride = (count + 3) // 4
            for p in range(stride):
                # An incomplete group repeats its first row, with weight zero.
                a = indices[p]
                b = indices[p + stride] if p + stride < count else a
                c = indices[p + 2 * stride] if p + 2 * stride < count else a
                d = indices[p + 3 * stride] if p + 3 * stride < count else a
                wa = weights[k, a]
                wb = weights[k, b] if b != a else wa - wa
                wc = weights[k, c] if c != a else wa - wa
                wd = weights[k, d] if d != a else wa - wa
                for j in range(basis_size):
                    sums[k, j] += wa * basis[a, j] + wb * basis[b, j] + wc * basis[c, j] + wd * basis[d, j]
                sums[k, basis_size] += wa + wb + wc + wd
        start = stop


def accumulate_residual_rows(
    sums: np.ndarray, basis: np.ndarray, coef: np.ndarray, targets: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """Returns products = [basis, 1] @ coef, and adds (weights · (targets − products)) @ [basis, 1] to `sums`.

    `basis` (n_rows, basis_size) is read from memory once. `sums` and `coef` have shape (basis_size + 1,), and
    the other arrays (n_rows,). `coef` and the result have the dtype of `basis`.
    """
    if sparse.issparse(basis):
        products = basis @ coef[:-1] + coef[-1]
        accumulate_weighted_rows(sums[None], basis, (weights * (targets - products))[None])
        return products
    products = np.empty(len(basis), basis.dtype)
    _accumulate_residuals(sums, basis, coef, targets, weights, products, np.empty(4, basis.dtype))
    return products


@compile_cached(allocates=False, fastmath={"reassoc", "contract", "nsz"})
def _accumulate_residuals(
    sums: np.ndarray,
    basis: np.ndarray,
    coef: np.ndarray,
    targets: np.ndarray,
    weights: np.ndarray,
    products: np.ndarray,
    residuals: np.ndarray,
) -> None:
    """`residuals`, of shape (4,), is scratch space."""
    row_count, basis_size = basis.shape
    stride = (row_count + 3) // 4
    for i in range(stride):
        a, b = basis[i], basis[min(i + stride, row_count - 1)]
        c, d = basis[min(i + 2 * stride, row_count - 1)], basis[min(i + 3 * stride, row_count - 1)]
        pa = pb = pc = pd = coef[basis_size]
        for j in range(basis_size):
            pa, pb, pc, pd = (
                pa + coef[j] * a[j],
                pb + coef[j] * b[j],
                pc + coef[j] * c[j],
                pd + coef[j] * d[j],
            )
        for k, product in enumerate((pa, pb, pc, pd)):
            row, residuals[k] = i + k * stride, 0
            if row < row_count:
                products[row], residuals[k] = product, weights[row] * (targets[row] - product)
        ra, rb, rc, rd = residuals[0], residuals[1], residuals[2], residuals[3]
        for j in range(basis_size):
            sums[j] += ra * a[j] + rb * b[j] + rc * c[j] + rd * d[j]
        sums[basis_size] += ra + rb + rc + rd


def gather_scaled_rows(
    basis: np.ndarray, indices: np.ndarray, scales: np.ndarray, dtype: type[np.floating]
) -> np.ndarray:
    """scales[:, None] * [basis[indices], 1], of shape (k, basis_size + 1), for indices and scales (k,)."""
    scaled_rows = np.empty((len(indices), basis.shape[1] + 1), dtype)
    _fill_scaled_rows(basis, indices, scales, scaled_rows)
    return scaled_rows


def add_sparse_gram(gram: np.ndarray, basis: sparse.csr_array, weights: np.ndarray, bias: float) -> None:
    """gram += Σ weights·φφᵀ for φ = [basis, bias], on the upper triangle, of shape (n_weights, n_weights).

    `basis` (n_rows, n_weights − 1) has sorted, distinct columns, and `weights` has shape (n_rows,).
    """
    _add_sparse_outer_products(gram, basis.indptr, basis.indices, basis.data, weights, bias)


@compile_cached(allocates=False)
def _add_sparse_outer_products(
    gram: np.ndarray,
    indptr: np.ndarray,
    columns: np.ndarray,
    values: np.ndarray,
    weights: np.ndarray,
    bias: float,
) -> None:
    for i in range(len(weights)):
        if weights[i] == 0:
            continue
        gram[-1, -1] += weights[i] * bias * bias
        for p in range(indptr[i], indptr[i + 1]):
            row, scaled_value = gram[columns[p]], weights[i] * values[p]
            row[-1] += scaled_value * bias
            for q in range(np.uintp(p), np.uintp(indptr[i + 1])):
                row[np.uintp(columns[q])] += scaled_value * values[q]


@compile_cached()
def _fill_scaled_rows(basis: np.ndarray, indices: np.ndarray, scales: np.ndarray, out: np.ndarray) -> None:
    basis_size = basis.shape[1]
    for k in range(len(indices)):
        index, scale = indices[k], scales[k]
        for j in range(basis_size):
            out[k, j] = scale * basis[index, j]
        out[k, basis_size] = scale
