"""Cholesky with pivoting, and the updates of a Cholesky factor."""

import numpy as np

from tessal import _errors
from tessal import _primitives as primitives
from tessal._libraries import Array, Library, in_field
from tessal.linalg._arguments import on_matrices, require_matrix
from tessal.linalg._factorizations import _permutation, permute_rows


@on_matrices
def pivoted_cholesky(a: Array, tol: float | None = None) -> tuple[Array, Array, Array]:
    """Returns `(L, p, rank)` with `a[p][:, p] == L @ L.conj().T`, for a semidefinite matrix.

    `a` is `(n, n)`, and only its lower triangle is read. `L` is zero from column `rank` on.
    The factorization stops at a pivot that is no more than `tol`, which by default is `n` times the
    unit roundoff times the largest diagonal element. Raises `LinAlgError` if `a` is indefinite or
    not finite. A traced call does not check that `a` is semidefinite.
    """
    if tol is not None and not tol >= 0:
        raise ValueError(f"tol is {tol}, and must be at least 0")
    library, (a,) = in_field(a)
    options = (-1.0 if tol is None else float(tol),)
    factor, pivots, _ = library.call(primitives.PIVOTED_CHOLESKY, (a,), options, True)
    rank = library.xp.sum(library.real(library.diagonal(factor)) > 0, axis=-1)
    if not library.is_traced(a) and (library.to_host(rank) < a.shape[-1]).any():
        root = permute_rows(library, library.detach(factor), pivots, True)
        _require_semidefinite(library, library.detach(a), root, tol or 0.0)
    return factor, _permutation(library, pivots, a.shape[-1]), library.scalar(rank)


def _require_semidefinite(library: Library, a: Array, root: Array, tol: float) -> None:
    """Raises `LinAlgError` unless `root @ root.conj().T` leaves only a small remainder of `a`."""

    def largest(x: Array) -> Array:
        return library.max(library.xp.abs(library.triangle(x, True)), (-2, -1))

    epsilon = library.epsilon(a)
    with library.without_warnings():
        bound = tol + (epsilon**0.5 + a.shape[-1] * epsilon) * largest(a)
        is_small = largest(a - library.matmul(root, root, False, True)) - bound <= 0
    for member in np.flatnonzero(~library.to_host(is_small))[:1]:
        index = _errors.index_in(a.shape[:-2], int(member))
        raise _errors.LinAlgError(_errors.describe(index, 1, _errors.INDEFINITE), index)


def _modify(primitive: primitives.Primitive, c: Array, x: Array, upper: bool) -> Array:
    library, (c, x) = in_field(c, x)
    require_matrix(c)
    inputs = (library.adjoint(c) if upper else c, x[:, None] if x.ndim == 1 else x)
    factor = library.call(primitive, inputs, (), primitive.has_status)[0]
    return library.adjoint(factor) if upper else factor


@on_matrices
def cholesky_update(c: Array, x: Array, *, upper: bool = False) -> Array:
    """Returns the Cholesky factor of `a + x @ x.conj().T`, from the `(n, n)` factor `c` of `a`.

    `x` is `(n, k)` or `(n,)`. The factors are lower triangular, or with `upper` upper, as those of
    `cholesky` are. `c` may be singular, or all zeros.
    """
    return _modify(primitives.CHOLESKY_UPDATE, c, x, upper)


@on_matrices
def cholesky_downdate(c: Array, x: Array, *, upper: bool = False) -> Array:
    """Returns the Cholesky factor of `a - x @ x.conj().T`, with the arguments of `cholesky_update`.

    Raises `LinAlgError` if that matrix is not positive definite.
    """
    return _modify(primitives.CHOLESKY_DOWNDATE, c, x, upper)
