"""Linear systems, inverses and least squares."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from tessal import _primitives as primitives
from tessal._errors import LinAlgError
from tessal._libraries import Array, Library, in_field
from tessal._primitives import CHECKED, MIXED_PRECISION, Options, Primitive
from tessal.linalg._arguments import (
    axis_index,
    in_class_of,
    on_matrices,
    require_finite,
    require_matrix,
)

# Above this order, a derivative of a solve reuses its factors. Up to it, one kernel does it all.
_LARGEST_REFACTORED = 64

# SciPy's names for the structures that a matrix may be assumed to have.
STRUCTURES = {
    None: "general",
    "gen": "general",
    "sym": "symmetric",
    "her": "hermitian",
    "pos": "positive definite",
    # Tessal's dense LU solves these as it does any matrix.
    "banded": "general",
} | {
    name: name
    for name in (
        "general",
        "symmetric",
        "hermitian",
        "positive definite",
        "diagonal",
        "tridiagonal",
        "lower triangular",
        "upper triangular",
    )
}


def structure_of(assume_a: str | None) -> str:
    if assume_a not in STRUCTURES:
        raise ValueError(f"assume_a is {assume_a!r}, which is no recognized matrix structure")
    return STRUCTURES[assume_a]


def _solve_by(
    library: Library,
    primitive: Primitive,
    inputs: Sequence[Array],
    options: Options,
    checks: bool = False,
) -> Array:
    """Calls a primitive whose second input holds right-hand sides, which may be one vector."""
    a, b, *rest = inputs
    if b.ndim != 1:
        return library.call(primitive, inputs, options, checks)[0]
    return library.call(primitive, (a, b[:, None], *rest), options, checks)[0][..., 0]


def square_system(library: Library, a: Array, b: Array) -> tuple[Primitive, Sequence[Array]]:
    """Chooses the primitive for a system, and returns it with its inputs."""
    if a.ndim > 1 and a.shape[-1] > _LARGEST_REFACTORED and library.may_differentiate(a, b):
        return primitives.SOLVE_FACTORED, (
            a,
            b,
            *library.call(primitives.FACTOR_FOR_SOLVES, (library.detach(a),)),
        )
    return primitives.SOLVE, (a, b)


def as_general(library: Library, a: Array, structure: str, lower: bool) -> Array:
    """Returns the matrix that the part of `a` which a structure reads stands for."""
    if structure == "general":
        return a
    require_matrix(a, is_square=True)
    if structure.endswith("triangular"):
        return library.triangle(a, structure.startswith("lower"))
    if structure.endswith("diagonal"):
        width = int(structure == "tridiagonal")
        rows = library.arange(a.shape[-1], library.real(a))
        return library.xp.where(library.xp.abs(rows[:, None] - rows) <= width, a, 0.0)
    return library.call(primitives.MIRROR, (a,), (bool(lower), structure != "symmetric"))[0]


@on_matrices
def solve(
    a: Array,
    b: Array,
    lower: bool = False,
    overwrite_a: bool = False,
    overwrite_b: bool = False,
    check_finite: bool = False,
    assume_a: str | None = None,
    transposed: bool = False,
) -> Array:
    """Returns the `x` with `a @ x == b`, or if `transposed` with `a.T @ x == b`, for an `(n, n)` matrix.

    `b` is one vector `(n,)` or a matrix `(n, r)`, and `x` has its shape. The solution is refined
    and checked, with an `AccuracyWarning` if it may have no correct digit. NaN spreads to it.

    `assume_a` takes SciPy's names. With "sym", "her" and "pos" only the upper or the `lower` triangle
    is read, and "pos" solves by Cholesky.

    Raises `LinAlgError` if `a` is singular, or not positive definite though it was assumed to be,
    or if the solution overflows or stays inaccurate.
    """
    library, (a, b) = in_field(a, b)
    if check_finite or assume_a is not None:
        require_finite(library, check_finite, a, b)
        structure = structure_of(assume_a)
        if structure.endswith("triangular"):
            return solve_triangular(
                a, b, int(transposed), structure.startswith("lower"), check_finite=False
            )
        if structure == "positive definite":
            factor = library.call(primitives.CHOLESKY, (a,), (bool(lower),), True)[0]
            factor = library.conj(factor) if transposed else factor
            return _solve_by(library, primitives.CHO_SOLVE, (factor, b), (bool(lower),))
        a = as_general(library, a, structure, lower)
    if transposed:
        require_matrix(a)
        a = library.transpose(a)
    primitive, inputs = square_system(library, a, b)
    return _solve_by(library, primitive, inputs, (CHECKED, False), True)


@on_matrices
def solve_refined(a: Array, b: Array) -> Array:
    """Solves as `solve` does, but factors in low precision and refines the solution to full accuracy.

    That is faster for a large matrix, above all on a GPU with weak `float64`. A matrix that is too
    ill conditioned for it is factored again in its own precision.
    """
    library, arrays = in_field(a, b)
    return _solve_by(library, primitives.SOLVE, arrays, (MIXED_PRECISION, False), True)


def _solve_either_way(
    library: Library,
    primitive: Primitive,
    inputs: Sequence[Array],
    options: Options,
    trans: int | str,
    checks: bool,
) -> Array:
    """Calls a primitive whose last option is `adjoint`, for SciPy's `trans`."""
    if trans not in (0, 1, 2, "N", "T", "C"):
        raise ValueError(f"trans is {trans!r}, not 0, 1, 2, 'N', 'T' or 'C'")
    a, b, *rest = inputs
    options = (*options, trans not in (0, "N"))
    if trans in (1, "T"):
        return library.conj(
            _solve_by(library, primitive, (a, library.conj(b), *rest), options, checks)
        )
    return _solve_by(library, primitive, inputs, options, checks)


@on_matrices
def solve_triangular(
    a: Array,
    b: Array,
    trans: int | str = 0,
    lower: bool = False,
    unit_diagonal: bool = False,
    overwrite_b: bool = False,
    check_finite: bool = True,
) -> Array:
    """Solves `a @ x == b` with the upper or the `lower` triangle of an `(n, n)` matrix.

    `trans` is 1 or "T" to solve with the transpose, and 2 or "C" with the conjugate transpose.
    Raises `LinAlgError` for a zero on the diagonal, unless that is taken to be a `unit_diagonal`.
    """
    library, (a, b) = in_field(a, b)
    require_finite(library, check_finite, a, b)
    x = _solve_either_way(
        library,
        primitives.SOLVE_TRIANGULAR,
        (a, b),
        (bool(lower), bool(unit_diagonal)),
        trans,
        False,
    )
    if not unit_diagonal:
        library.call(primitives.ZERO_PIVOT, (library.detach(a),), (), True)
    return x


@on_matrices
def cho_solve(
    c_and_lower: tuple[Array, bool], b: Array, overwrite_b: bool = False, check_finite: bool = True
) -> Array:
    """Solves `a @ x == b`, given what `cho_factor(a)` returned."""
    library, arrays = in_field(c_and_lower[0], b)
    require_finite(library, check_finite, arrays[1])
    return _solve_by(library, primitives.CHO_SOLVE, arrays, (bool(c_and_lower[1]),))


@on_matrices
def lu_solve(
    lu_and_piv: tuple[Array, Array],
    b: Array,
    trans: int = 0,
    overwrite_b: bool = False,
    check_finite: bool = True,
) -> Array:
    """Solves `a @ x == b`, given what `lu_factor(a)` returned. `trans` is as in `solve_triangular`.

    Raises `LinAlgError` for a pivot that is no row of `a`, as one that counts from 1 may be.
    """
    library, (factors, b) = in_field(lu_and_piv[0], b)
    require_finite(library, check_finite, b)
    pivots = library.asarray(lu_and_piv[1])
    if library.kind(pivots) not in "iu":
        raise TypeError(f"the pivots are {pivots.dtype}, not integers")
    inputs = (factors, b, library.astype(pivots, library.xp.int32))
    return _solve_either_way(library, primitives.LU_SOLVE, inputs, (), trans, True)


@on_matrices
def inv(a: Array) -> Array:
    """Returns the inverse of an `(n, n)` matrix, by LU with partial pivoting.

    Raises `LinAlgError` if a pivot is exactly zero.
    """
    library, arrays = in_field(a)
    return library.call(primitives.INV, arrays, (), True)[0]


@on_matrices
def lstsq(a: Array, b: Array, rcond: float | None = None) -> tuple[Array, Array, Array, Array]:
    """Finds the smallest `x` that minimises `|a @ x - b|`, for an `(m, n)` matrix of any rank.

    `b` is `(m,)` or `(m, r)`. Returns `x`, the squared norm of each residual, the rank, and the
    singular values of `a` in descending order. The residuals are empty unless `m > n` and every
    member has full rank. Where the call is traced, only the first condition counts.

    Singular values up to `rcond` times the largest count as zero, and a negative `rcond` stands for
    LAPACK's machine precision. With no `rcond`, `a` is first scaled so that its units do not decide the
    rank, and the solution is refined and checked, with an `AccuracyWarning` if it may have no
    correct digit.

    Raises `LinAlgError` if `a` is not finite, or if the SVD does not converge. With no `rcond` it
    also does so if the solution overflows or stays inaccurate.
    """
    given, (library, (a, b)) = b, in_field(a, b)
    if rcond is not None and math.isnan(rcond):
        raise ValueError("rcond is NaN")
    tolerance = -1.0 if rcond is None else library.epsilon(a) / 2 if rcond < 0 else float(rcond)
    xp, columns = library.xp, b[:, None] if b.ndim == 1 else b
    x, values, rank, _ = library.call(primitives.LSTSQ, (a, columns), (tolerance,), True)
    m, n = a.shape[-2:]
    if m > n and (library.is_traced(rank) or bool(xp.all(rank == n))):
        misfit = columns - library.matmul(a, x)
        residuals = xp.sum(library.real(library.conj(misfit) * misfit), axis=-2)
    else:
        residuals = library.zeros((*x.shape[:-2], 0), values)
    return (
        x[..., 0] if b.ndim == 1 else x,
        in_class_of(given, residuals),
        library.scalar(library.as_index(rank)),
        values,
    )


class _Unset:
    """The default of an argument for which `None` has a meaning."""

    def __repr__(self) -> str:
        return "<no value>"


_UNSET: Any = _Unset()


@on_matrices
def pinv(
    a: Array,
    rcond: Array | float | None = None,
    hermitian: bool = False,
    *,
    rtol: Array | float | None = _UNSET,
) -> Array:
    """Returns the pseudo-inverse of an `(m, n)` matrix.

    Singular values up to `rcond` or `rtol` times the largest count as zero. Either may have a number
    for each member, and `rtol=None` is `max(m, n)` times the machine epsilon. With neither, `a` is
    first scaled so that its units do not decide the rank. If it is `hermitian`, only its lower
    triangle is read.

    Raises `LinAlgError` if `a` is not finite, or if the SVD does not converge.
    """
    library, (a,) = in_field(a)
    require_matrix(a)
    is_unset = rtol is _UNSET or rtol is np._NoValue
    if rcond is not None and not is_unset:
        raise ValueError("`rtol` and `rcond` can't be both set.")
    a = as_general(library, a, "hermitian", True) if hermitian else a
    if rcond is None and is_unset:
        return library.call(primitives.PINV, (a,), (), True)[0]
    return truncated_pinv(library, a, rcond if is_unset else rtol, 0.0)


def truncated_pinv(
    library: Library, a: Array, rtol: Array | float | None, atol: Array | float
) -> Array:
    """Inverts the singular values of `a` that are above `atol`, and `rtol` times the largest."""
    rtol = max(a.shape[-2], a.shape[-1]) * library.epsilon(a) if rtol is None else rtol
    tolerances = [library.asarray(tolerance, library.real(a)) for tolerance in (rtol, atol)]
    return library.call(primitives.TRUNCATED_PINV, (a, *tolerances), (), True)[0]


def tensorsolve(a: Array, b: Array, axes: Sequence[int] | None = None) -> Array:
    """Returns the `x` with `tensordot(a, x, axes=x.ndim) == b`, after any `axes` of `a` have moved last.

    Raises `LinAlgError` as `solve` does, or unless `x` has as many elements as `b`.
    """
    library, (a, b) = in_field(a, b)
    if axes is not None:
        last = [axis_index(axis, a.ndim) for axis in axes]
        a = library.permute(a, [axis for axis in range(a.ndim) if axis not in last] + last)
    shape = tuple(a.shape[b.ndim :])
    n, reshape = math.prod(shape), library.xp.reshape
    if math.prod(a.shape) != n * n or math.prod(b.shape) != n:
        raise LinAlgError(
            "Input arrays must satisfy the requirement prod(a.shape[b.ndim:]) == prod(a.shape[:b.ndim])"
        )
    return reshape(solve(reshape(a, (n, n)), reshape(b, (n,))), shape)


def tensorinv(a: Array, ind: int = 2) -> Array:
    """Returns the inverse of `a` under `tensordot(..., axes=ind)`. It fails as `inv` does."""
    library, (a,) = in_field(a)
    if ind <= 0:
        raise ValueError("Invalid ind argument.")
    rows, columns, reshape = tuple(a.shape[:ind]), tuple(a.shape[ind:]), library.xp.reshape
    return reshape(inv(reshape(a, (math.prod(rows), math.prod(columns)))), columns + rows)
