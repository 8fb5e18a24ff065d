"""Cholesky, LU, LDL and QR, and determinants."""

from typing import Any

from tessal import _primitives as primitives
from tessal._libraries import Array, Library, in_field
from tessal.linalg._arguments import on_matrices, require_finite, require_matrix
from tessal.linalg._results import QRResult, SlogdetResult


@on_matrices
def cholesky(a: Array, /, *, upper: bool = False) -> Array:
    """Returns the Cholesky factor of a Hermitian positive definite `(n, n)` matrix.

    The factor is the lower triangular `L` of `a == L @ L.conj().T`, or with `upper` its conjugate
    transpose. Only that triangle of `a` is read. Raises `LinAlgError` if `a` is not positive
    definite.
    """
    library, arrays = in_field(a)
    return library.call(primitives.CHOLESKY, arrays, (not upper,), True)[0]


@on_matrices
def cho_factor(
    a: Array, lower: bool = False, overwrite_a: bool = False, check_finite: bool = True
) -> tuple[Array, bool]:
    """Returns `(c, lower)` for `cho_solve`, where `c` is the upper or the `lower` Cholesky factor.

    Raises `LinAlgError` if `a` is not positive definite.
    """
    library, arrays = in_field(a)
    require_finite(library, check_finite, *arrays)
    return library.call(primitives.CHOLESKY, arrays, (bool(lower),), True)[0], lower


@on_matrices
def lu_factor(
    a: Array, overwrite_a: bool = False, check_finite: bool = True
) -> tuple[Array, Array]:
    """Returns `(lu, piv)` for `lu_solve`, from the LU factorization of an `(m, n)` matrix.

    `lu` has `U` in its upper triangle, and the unit lower triangular `L` under that. Step `i`
    exchanged the rows `i` and `piv[i]`, counted from 0. A zero pivot gives an `AccuracyWarning`.
    """
    library, arrays = in_field(a)
    require_finite(library, check_finite, *arrays)
    factors, pivots, _ = library.call(primitives.LU_FACTOR, arrays, (), True)
    return factors, pivots


def permute_rows(library: Library, x: Array, pivots: Array, undoes: bool) -> Array:
    """Makes the interchanges of some pivots on the rows of `x`, or undoes them."""
    return library.call(primitives.PERMUTE_ROWS, (x, pivots), (undoes,))[0]


def _permutation(library: Library, pivots: Array, length: int, undoes: bool = False) -> Array:
    """Returns where each of so many rows came from, or if it `undoes` the pivots, where it went."""
    rows = library.arange(length, pivots)[:, None]
    return library.as_index(permute_rows(library, rows, pivots, undoes)[..., 0])


@on_matrices
def lu(
    a: Array,
    permute_l: bool = False,
    overwrite_a: bool = False,
    check_finite: bool = True,
    p_indices: bool = False,
) -> tuple[Array, ...]:
    """Returns `(P, L, U)` with `a == P @ L @ U`, for an `(m, n)` matrix.

    With `k = min(m, n)`, `L` is `(m, k)` and unit lower triangular, and `U` is `(k, n)`. With
    `permute_l` the result is `(P @ L, U)`. With `p_indices`, `P` is a vector and `a == L[P] @ U`.
    """
    library, (a,) = in_field(a)
    require_finite(library, check_finite, a)
    factors, pivots, _ = library.call(primitives.LU_FACTOR, (a,))
    m, k = a.shape[-2], pivots.shape[-1]
    lower = library.triangle(factors[..., :k], True, strict=True) + library.eye(m, k, a)
    upper = library.triangle(factors[..., :k, :], False)
    if permute_l:
        return permute_rows(library, lower, pivots, True), upper
    if p_indices:
        return _permutation(library, pivots, m, undoes=True), lower, upper
    return permute_rows(library, library.eye(m, m, library.real(a)), pivots, True), lower, upper


@on_matrices
def ldl(
    A: Array,
    lower: bool = True,
    hermitian: bool = True,
    overwrite_a: bool = False,
    check_finite: bool = True,
) -> tuple[Array, Array, Array]:
    """Returns `(lu, d, perm)` with `A == lu @ d @ lu.conj().T`, for a Hermitian `(n, n)` matrix.

    `d` is block diagonal, with blocks of order 1 and 2, and `lu[perm]` is unit triangular. It and
    the part of `A` that is read are the `lower` triangle or the upper. Unless `hermitian`, a complex
    `A` is symmetric and nothing is conjugated.
    """
    library, (a,) = in_field(A)
    require_matrix(a)
    require_finite(library, check_finite, a)
    # Reversing its rows and columns makes an upper triangle a lower one.
    a = a if lower else library.flip(a, (-2, -1))
    factor, blocks, pivots = library.call(primitives.LDL, (a,), (bool(hermitian),))
    n = a.shape[-1]
    outer, order = permute_rows(library, factor, pivots, True), _permutation(library, pivots, n)
    if lower:
        return outer, blocks, order
    return (
        library.flip(outer, (-2, -1)),
        library.flip(blocks, (-2, -1)),
        n - 1 - library.flip(order, (-1,)),
    )


@on_matrices
def qr(a: Array, mode: str = "reduced", *, pivoting: bool = False) -> Any:
    """Factors an `(m, n)` matrix as `Q @ R`, by Householder reflectors.

    With `k = min(m, n)`, the mode "reduced" returns a `QRResult` of shapes `(m, k)` and `(k, n)`,
    "complete" one of `(m, m)` and `(m, n)`, and "r" only the `(k, n)` matrix `R`. The mode "raw"
    returns the transpose of what LAPACK's `geqrf` leaves, and the `(k,)` factors of its reflectors.

    With `pivoting`, in any mode but "raw", the result is a plain tuple that ends with a permutation
    `P` of shape `(n,)`, where `a[:, P] == Q @ R`.
    """
    if mode not in ("reduced", "complete", "r", "raw"):
        raise ValueError(f"mode is {mode!r}, not 'reduced', 'complete', 'r' or 'raw'")
    library, arrays = in_field(a)
    if mode == "raw":
        if pivoting:
            raise ValueError("the mode 'raw' has no pivoting")
        factors, tau = library.call(primitives.GEQRF, arrays)
        return library.transpose(factors), tau
    if pivoting:
        q, r, pivots = library.call(primitives.QR_PIVOTED, arrays, (mode == "complete",))
        order = _permutation(library, pivots, r.shape[-1])
        return (r, order) if mode == "r" else (q, r, order)
    if mode == "r":
        return library.call(primitives.QR_R, arrays)[0]
    return QRResult(*library.call(primitives.QR, arrays, (mode == "complete",)))


@on_matrices
def det(a: Array) -> Array:
    """Returns the determinant of an `(n, n)` matrix. It overflows only if it is out of range."""
    library, arrays = in_field(a)
    return library.scalar(library.call(primitives.DET, arrays)[0])


@on_matrices
def slogdet(a: Array) -> SlogdetResult:
    """Returns the sign of the determinant of an `(n, n)` matrix, and the log of its modulus.

    A complex matrix has a sign of modulus one. A singular matrix gives 0 and `-inf`.
    """
    library, arrays = in_field(a)
    return SlogdetResult(*map(library.scalar, library.call(primitives.SLOGDET, arrays)))
