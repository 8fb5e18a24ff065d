"""Norms and condition numbers. No norm overflows or underflows on the way to a result that does not."""

import math
import operator
from collections.abc import Sequence
from typing import Any

from tessal import _primitives as primitives
from tessal._errors import LinAlgError
from tessal._libraries import Array, Library, in_field, library_of
from tessal.linalg._arguments import axis_index, on_matrices, require_matrix
from tessal.linalg._solvers import as_general, structure_of
from tessal.linalg._spectra import svdvals

Order = float | str | None


def _as_float(x: Array) -> tuple[Library, Array]:
    library = library_of(x)
    x = library.asarray(x)
    return library, x if library.kind(x) == "O" else library.promote([library.as_float(x)])[0]


def _axes(axis: Any, x: Array) -> tuple[int, ...]:
    try:
        listed = axis if isinstance(axis, tuple) else (operator.index(axis),)
    except TypeError as error:
        raise TypeError("'axis' must be None, an integer or a tuple of integers") from error
    axes = tuple(axis_index(one, x.ndim) for one in listed)
    if len(set(axes)) < len(axes):
        raise ValueError("Duplicate axes given.")
    return axes


def _keeping_axes(library: Library, result: Array, x: Array, axes: Sequence[int]) -> Array:
    return library.xp.reshape(
        result, tuple(1 if axis in axes else x.shape[axis] for axis in range(x.ndim))
    )


def _euclidean(library: Library, x: Array, axes: tuple[int, ...]) -> Array:
    """The 2-norm over some axes, each vector of which becomes a column for Tessal."""
    kept = [axis for axis in range(x.ndim) if axis not in axes]
    shape, reshape = tuple(x.shape[axis] for axis in kept), library.xp.reshape
    length = math.prod([x.shape[axis] for axis in axes])
    columns = reshape(library.permute(x, [*axes, *kept]), (length, math.prod(shape)))
    norms = library.call(primitives.COLUMN_NORMS, (columns,))[0]
    return reshape(norms, shape) if shape else norms[0]


def _of_vectors(library: Library, x: Array, order: Order, axes: tuple[int, ...]) -> Array:
    xp = library.xp
    if isinstance(order, str):
        raise ValueError(f"Invalid norm order '{order}' for vectors")
    order = 2 if order is None else order
    if order == 2 and library.is_field(x):
        return _euclidean(library, x, axes)
    sizes = xp.abs(x)
    if order == 0:
        return xp.sum(library.astype(x != 0, sizes.dtype), axis=axes)
    if order == 1:
        return xp.sum(sizes, axis=axes)
    if not library.is_inexact(x) and not math.isinf(order):
        return xp.sum(sizes**order, axis=axes) ** (1 / order)
    dominant = library.max(sizes, axes) if order > 0 else library.extreme(sizes, axes, is_max=False)
    if math.isinf(order):
        return dominant
    # Each term is scaled by the one that dominates the sum, unless that alone decides the norm.
    dominant = library.detach(dominant)
    decides = (dominant == 0) | ~xp.isfinite(dominant)
    scale, is_idle = [
        _keeping_axes(library, y, x, axes) for y in (xp.where(decides, 1.0, dominant), decides)
    ]
    with library.without_warnings():
        total = xp.sum(xp.where(is_idle, 1.0, sizes / scale) ** float(order), axis=axes)
        return dominant * library.astype(
            xp.where(decides, 1.0, total) ** (1 / float(order)), sizes.dtype
        )


def _of_matrices(library: Library, x: Array, order: Order, axes: tuple[int, ...]) -> Array:
    xp, (rows, columns) = library.xp, axes
    if order in (None, "fro", "f"):
        return _of_vectors(library, x, 2, axes)
    if order in (2, -2, "nuc"):
        sizes, axis = svdvals(xp.moveaxis(x, axes, (-2, -1))), -1
    elif order in (1, -1, math.inf, -math.inf):
        summed, other = (rows, columns) if order in (1, -1) else (columns, rows)
        sizes, axis = xp.sum(xp.abs(x), axis=summed), other - (other > summed)
    else:
        raise ValueError("Invalid norm order for matrices.")
    if isinstance(order, str):
        return xp.sum(sizes, axis=axis)
    return (
        library.max(sizes, (axis,)) if order > 0 else library.extreme(sizes, (axis,), is_max=False)
    )


def norm(
    x: Array, ord: Order = None, axis: int | tuple[int, ...] | None = None, keepdims: bool = False
) -> Array:
    """Returns a vector norm along one axis, or a matrix norm over two.

    With no `axis`, that is over all of a vector or a matrix, and if there is no `ord` either, the
    2-norm of all elements.
    """
    library, x = _as_float(x)
    axes = tuple(range(x.ndim)) if axis is None else _axes(axis, x)
    if len(axes) == 1 or (axis is None and ord is None):
        result = _of_vectors(library, x, ord, axes)
    elif len(axes) == 2:
        result = _of_matrices(library, x, ord, axes)
    else:
        raise ValueError("Improper number of dimensions to norm.")
    return _keeping_axes(library, result, x, axes) if keepdims else result


def vector_norm(
    x: Array,
    /,
    *,
    axis: int | tuple[int, ...] | None = None,
    keepdims: bool = False,
    ord: float = 2,
) -> Array:
    """Returns the vector norm of the elements along any axes, which by default are all."""
    library, x = _as_float(x)
    axes = tuple(range(x.ndim)) if axis is None else _axes(axis, x)
    # PyTorch would take no axes for all of them.
    result = (
        _of_vectors(library, x, ord, axes)
        if axes
        else _of_vectors(library, x[..., None], ord, (x.ndim,))
    )
    return _keeping_axes(library, result, x, axes) if keepdims else result


def matrix_norm(x: Array, /, *, keepdims: bool = False, ord: Order = "fro") -> Array:
    """Returns a norm of a matrix: "fro", "nuc", or that of order 1, 2 or infinity, of either sign."""
    return norm(x, ord, (-2, -1), keepdims)


@on_matrices
def cond(x: Array, p: Order = None) -> Array:
    """Returns the condition number of a matrix in the norm `p`, which is infinite if it is singular.

    By default that is the 2-norm. Any norm but those of order 2 and −2 needs a square matrix.
    """
    library, (a,) = in_field(x)
    require_matrix(a)
    if a.shape[-2] == 0 or a.shape[-1] == 0:
        raise LinAlgError("cond is not defined on empty arrays")
    xp = library.xp

    def anywhere(condition: Array) -> Array:
        return xp.any(xp.any(condition, axis=-1), axis=-1)

    def finite_or_zero(x: Array) -> Array:
        return xp.where(anywhere(~xp.isfinite(x))[..., None, None], 0.0, x)

    finite = finite_or_zero(a)
    with library.without_warnings():
        if p in (None, 2, -2):
            s = svdvals(finite)
            ratio = s[..., -1] / s[..., 0] if p == -2 else s[..., 0] / s[..., -1]
        else:
            inverse, info = library.call(primitives.INV, (finite,))
            product = matrix_norm(finite, ord=p) * matrix_norm(finite_or_zero(inverse), ord=p)
            ratio = xp.where((info != 0) | anywhere(~xp.isfinite(inverse)), math.inf, product)
    return library.scalar(
        xp.where(anywhere(xp.isnan(a)), math.nan, xp.where(xp.isnan(ratio), math.inf, ratio))
    )


@on_matrices
def rcond(
    a: Array,
    p: float = 1,
    *,
    assume_a: str | None = None,
    lower: bool = False,
    factors: tuple[Array, Any] | None = None,
) -> Array:
    """Estimates `1 / cond(a, p)` for a `p` of 1 or infinity, as LAPACK does. It is 0 if `a` is singular.

    The estimate is never too small, and seldom three times too large. `assume_a` and `lower` are as in
    `solve`. With the `factors` that `lu_factor(a)` or `cho_factor(a)` returned, it takes only a few
    solves. It has no derivative.
    """
    if p not in (1, math.inf):
        raise ValueError(f"p is {p!r}, not 1 or infinity")
    library, (a,) = in_field(a)
    structure = structure_of(assume_a)
    if factors is not None and isinstance(factors[1], bool):
        structure, lower = "positive definite", factors[1]
    full = as_general(library, a, structure, lower)
    if structure.endswith("triangular") and factors is None:
        factor, kind, lower = a, primitives.TRIANGULAR, structure.startswith("lower")
    else:
        kind = (
            primitives.POSITIVE_DEFINITE if structure == "positive definite" else primitives.GENERAL
        )
        if factors is not None:
            factor, kind = (
                in_field(factors[0], a)[1][0],
                kind if isinstance(factors[1], bool) else primitives.GENERAL,
            )
        elif kind == primitives.GENERAL:
            factor = library.call(primitives.LU_FACTOR, (full,))[0]
        else:
            factor = library.call(primitives.CHOLESKY, (a,), (bool(lower),), True)[0]
    size = library.astype(matrix_norm(full, ord=p), library.real(factor).dtype)
    return library.scalar(
        library.call(
            primitives.RCOND, (factor, library.asarray(size)), (kind, p != 1, bool(lower))
        )[0]
    )
