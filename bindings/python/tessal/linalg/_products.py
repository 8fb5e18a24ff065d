"""Products, and the functions that only pick elements. All keep integers as they are."""

import math
import operator
from collections.abc import Sequence
from typing import Any

from tessal._errors import LinAlgError
from tessal._libraries import Array, Library, library_of, library_of_one
from tessal.linalg._arguments import axis_index, on_matrices, require_matrix
from tessal.linalg._solvers import inv


def _promote(*arrays: Array) -> tuple[Library, list[Array]]:
    library = library_of(*arrays)
    return library, library.promote(arrays)


def _multiply(library: Library, a: Array, b: Array) -> Array:
    """Multiplies matrices of one type. Tessal has no integers, so their library multiplies those."""
    return library.matmul(a, b) if library.can_multiply(a) else a @ b


def matmul(x1: Array, x2: Array, /) -> Array:
    """Returns the product `x1 @ x2` of an `(m, k)` and a `(k, n)` matrix.

    Either may be a vector, as in NumPy. `float16` and `bfloat16` are summed in `float32`.
    """
    if type(x1) is type(x2) and (c := library_of_one(x1).quick_product(x1, x2)) is not None:
        return c
    return _product(x1, x2)


@on_matrices
def _product(x1: Array, x2: Array) -> Array:
    library, (a, b) = _promote(x1, x2)
    if a.ndim > 1 and b.ndim > 1:
        return _multiply(library, a, b)
    if a.ndim == 0 or b.ndim == 0:
        raise LinAlgError("matmul takes no numbers")
    product = _multiply(library, a[None, :] if a.ndim == 1 else a, b[:, None] if b.ndim == 1 else b)
    if a.ndim == b.ndim:
        return product[0, 0]
    return product[..., 0, :] if a.ndim == 1 else product[..., 0]


@on_matrices
def matrix_power(a: Array, n: int) -> Array:
    """Raises a square matrix to an integer power, by repeated squaring.

    A negative power is that of the inverse, and raises `LinAlgError` if `a` is singular.
    """
    library, (a,) = _promote(a)
    require_matrix(a, is_square=True)
    try:
        n = operator.index(n)
    except TypeError as error:
        raise TypeError("exponent must be an integer") from error
    if n == 0:
        order = a.shape[-1]
        return library.zeros(a.shape, a) + library.eye(order, order, a)
    square, n, result = inv(a) if n < 0 else a, abs(n), None
    while True:
        if n % 2:
            result = square if result is None else _multiply(library, result, square)
        n //= 2
        if n == 0:
            return library.copy(a) if result is a else result
        square = _multiply(library, square, square)


def multi_dot(arrays: Sequence[Array], *, out: Array | None = None) -> Array:
    """Multiplies two or more matrices in the order that takes the fewest operations.

    The first and the last may be vectors. If `out` is given, the product is copied there.
    """
    if len(arrays) < 2:
        raise ValueError("multi_dot needs two or more arrays")
    library, factors = _promote(*arrays)
    is_row, is_column = factors[0].ndim == 1, factors[-1].ndim == 1
    factors[0] = factors[0][None, :] if is_row else factors[0]
    factors[-1] = factors[-1][:, None] if is_column else factors[-1]
    if any(factor.ndim != 2 for factor in factors):
        raise LinAlgError("multi_dot takes matrices, and a vector only first or last")
    splits = _cheapest_splits([factor.shape[0] for factor in factors] + [factors[-1].shape[1]])

    def product(first: int, last: int) -> Array:
        if first == last:
            return factors[first]
        split = splits[first, last]
        return _multiply(library, product(first, split), product(split + 1, last))

    result = product(0, len(factors) - 1)[
        0 if is_row else slice(None), 0 if is_column else slice(None)
    ]
    if out is None:
        return result
    out[...] = result
    return out


def _cheapest_splits(sizes: Sequence[int]) -> dict[tuple[int, int], int]:
    """For each run of a chain, whose matrix `i` is `sizes[i] × sizes[i + 1]`, the last of its left half."""
    count = len(sizes) - 1
    costs, splits = {(i, i): 0 for i in range(count)}, {}
    for length in range(1, count):
        for first in range(count - length):
            last = first + length
            for split in range(first, last):
                cost = costs[first, split] + costs[split + 1, last]
                cost += sizes[first] * sizes[split + 1] * sizes[last + 1]
                if split == first or cost < costs[first, last]:
                    costs[first, last], splits[first, last] = cost, split
    return splits


def tensordot(x1: Array, x2: Array, /, *, axes: int | Sequence[Any] = 2) -> Array:
    """Sums products over the last `axes` of `x1` and the first of `x2`, or over two lists of axes."""
    library, (a, b) = _promote(x1, x2)
    pair = axes if isinstance(axes, Sequence) else (range(-axes, 0), range(axes))
    summed_a, summed_b = [
        [axis_index(axis, x.ndim) for axis in (listed if hasattr(listed, "__iter__") else [listed])]
        for listed, x in zip(pair, (a, b), strict=True)
    ]
    lengths = [a.shape[axis] for axis in summed_a]
    if lengths != [b.shape[axis] for axis in summed_b]:
        raise ValueError("shape-mismatch for sum")
    kept_a = [axis for axis in range(a.ndim) if axis not in summed_a]
    kept_b = [axis for axis in range(b.ndim) if axis not in summed_b]
    rows, columns = [a.shape[axis] for axis in kept_a], [b.shape[axis] for axis in kept_b]
    reshape, inner = library.xp.reshape, math.prod(lengths)
    left = reshape(library.permute(a, kept_a + summed_a), (math.prod(rows), inner))
    right = reshape(library.permute(b, summed_b + kept_b), (inner, math.prod(columns)))
    return reshape(_multiply(library, left, right), (*rows, *columns))


def vecdot(x1: Array, x2: Array, /, *, axis: int = -1) -> Array:
    """Returns the inner product of the vectors along an axis, with those of `x1` conjugated."""
    library, arrays = _promote(x1, x2)
    a, b = [library.xp.moveaxis(x, axis_index(axis, x.ndim), -1) for x in arrays]
    if a.shape[-1] != b.shape[-1]:
        raise ValueError(f"the vectors have different lengths: {a.shape[-1]} and {b.shape[-1]}")
    return library.astype(library.xp.sum(library.conj(a) * b, axis=-1), a.dtype)


def outer(x1: Array, x2: Array, /) -> Array:
    """Returns the matrix of the products of each element of one vector with each of another."""
    _, (a, b) = _promote(x1, x2)
    if a.ndim != 1 or b.ndim != 1:
        raise ValueError(
            f"Input arrays must be one-dimensional, but they have {a.ndim} and {b.ndim} axes"
        )
    return a[:, None] * b[None, :]


def cross(x1: Array, x2: Array, /, *, axis: int = -1) -> Array:
    """Returns the cross product of the vectors of three elements along an axis."""
    library, arrays = _promote(x1, x2)
    xp = library.xp
    a, b = [xp.moveaxis(x, axis_index(axis, x.ndim), -1) for x in arrays]
    if a.shape[-1] != 3 or b.shape[-1] != 3:
        raise ValueError(
            f"Both input arrays must be (arrays of) 3-dimensional vectors, but they have {a.shape[-1]} and {b.shape[-1]} elements"
        )
    parts = [a[..., i] * b[..., j] - a[..., j] * b[..., i] for i, j in ((1, 2), (2, 0), (0, 1))]
    return xp.stack(parts, axis=axis)


def _matrix(x: Array) -> tuple[Library, Array]:
    library, (a,) = _promote(x)
    if a.ndim < 2:
        raise ValueError(f"Input array must be at least 2-dimensional, but it has {a.ndim} axes")
    return library, a


def diagonal(x: Array, /, *, offset: int = 0) -> Array:
    """Returns the diagonal of a matrix that lies `offset` above the main one."""
    library, a = _matrix(x)
    return library.diagonal(a, offset)


def trace(x: Array, /, *, offset: int = 0, dtype: Any = None) -> Array:
    """Returns the sum of the diagonal that lies `offset` above the main one, formed in `dtype`."""
    library, a = _matrix(x)
    return library.xp.sum(library.diagonal(a, offset), axis=-1, dtype=dtype)


def matrix_transpose(x: Array, /) -> Array:
    """Returns the transpose of a matrix, as a view."""
    library, a = _matrix(x)
    return library.transpose(a)
