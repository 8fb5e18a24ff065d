"""Eigenvalues of Hermitian matrices, singular values, and what is made of them."""

from collections.abc import Sequence
from typing import Any

from tessal import _primitives as primitives
from tessal._libraries import Array, Library, in_field, library_of
from tessal.linalg._arguments import on_matrices, require_finite
from tessal.linalg._results import EighResult, SVDResult


def is_lower(uplo: str) -> bool:
    if uplo not in ("L", "U", "l", "u"):
        raise ValueError(f"UPLO is {uplo!r}, not 'L' or 'U'")
    return uplo in "Ll"


def _eigenpairs(
    library: Library, a: Array, lower: bool, has_vectors: bool
) -> tuple[Array, Array | None]:
    outputs = library.call(
        primitives.EIGH if has_vectors else primitives.EIGVALSH, (a,), (lower,), True
    )
    return outputs[0], outputs[1] if has_vectors else None


def _of_pencil(
    library: Library, a: Array, b: Array, lower: bool, has_vectors: bool, kind: int
) -> tuple[Array, Array | None]:
    """Solves a generalized problem of one of SciPy's types, by way of `b == L @ L.conj().T`."""
    if kind not in (1, 2, 3):
        raise ValueError(f"type is {kind!r}, not 1, 2 or 3")
    factor = library.call(primitives.CHOLESKY, (b,), (lower,), True)[0]

    def solve(x: Array, adjoint: bool) -> Array:
        return library.call(
            primitives.SOLVE_TRIANGULAR, (factor, x), (lower, False, adjoint == lower)
        )[0]

    def multiply(x: Array, adjoint: bool) -> Array:
        return library.call(primitives.MULTIPLY_TRIANGULAR, (factor, x), (lower, adjoint == lower))[
            0
        ]

    # The standard problem has L⁻¹ A L⁻ᴴ for type 1, and else Lᴴ A L.
    reduce, adjoint = (solve, False) if kind == 1 else (multiply, True)
    a = library.call(primitives.MIRROR, (a,), (lower, True))[0]
    w, v = _eigenpairs(
        library, reduce(library.adjoint(reduce(a, adjoint)), adjoint), True, has_vectors
    )
    return w, None if v is None else multiply(v, False) if kind == 3 else solve(v, True)


def _subset(
    library: Library, w: Array, by_index: Sequence[int] | None, by_value: Sequence[float] | None
) -> slice:
    """Returns the eigenvalues that the caller wants, as a slice."""
    n, xp = w.shape[-1], library.xp
    if by_value is None:
        low, high = (0, n - 1) if by_index is None else (int(by_index[0]), int(by_index[1]))
        if not 0 <= low <= high < n:
            raise ValueError(
                f"subset_by_index is [{low}, {high}], which is no range within 0 to {n - 1}"
            )
        return slice(low, high + 1)
    if by_index is not None:
        raise ValueError("Either index or value subset can be requested.")
    if not by_value[0] < by_value[1]:
        raise ValueError(f"subset_by_value is {list(by_value)}, which is no interval")
    if library.is_traced(w):
        raise ValueError(
            "subset_by_value cannot be traced, as it decides a shape: use subset_by_index"
        )
    counts = [
        xp.reshape(xp.sum(library.as_index(w <= bound), axis=-1), (-1,)) for bound in by_value
    ]
    if counts[0].shape[0] == 0:
        return slice(0)
    if not all(bool(xp.all(count == count[0])) for count in counts):
        raise ValueError(
            "subset_by_value takes other indices in different members: use subset_by_index"
        )
    return slice(int(counts[0][0]), int(counts[1][0]))


@on_matrices
def eigh(
    a: Array,
    UPLO: Any = "L",
    *,
    b: Array | None = None,
    lower: bool | None = None,
    eigvals_only: bool = False,
    type: int = 1,
    subset_by_index: Sequence[int] | None = None,
    subset_by_value: Sequence[float] | None = None,
    overwrite_a: bool = False,
    overwrite_b: bool = False,
    check_finite: bool = False,
    driver: str | None = None,
) -> Any:
    """Returns the eigenvalues and eigenvectors of a Hermitian `(n, n)` matrix, as an `EighResult`.

    The values are real and ascending, and the vectors are orthonormal columns. Only the triangle
    that `UPLO` or `lower` names is read.

    With a positive definite `b`, which may also come second as in SciPy, the problem is
    `a @ v == w * b @ v`, or for `type` 2 and 3 that of `a @ b` and `b @ a`. `subset_by_index` keeps
    the values from one index to another, both included, and `subset_by_value` those above one bound
    and up to another. `driver` has no effect.

    Raises `LinAlgError` if `a` is not finite, if `b` is not positive definite, or if the iteration
    does not converge.
    """
    if not isinstance(UPLO, str):
        b, UPLO = b if UPLO is None else UPLO, "L"
    lower = is_lower(UPLO) if lower is None else bool(lower)
    library, arrays = in_field(a) if b is None else in_field(a, b)
    require_finite(library, check_finite, *arrays)
    if b is None:
        w, v = _eigenpairs(library, arrays[0], lower, not eigvals_only)
    else:
        w, v = _of_pencil(library, arrays[0], arrays[1], lower, not eigvals_only, type)
    if subset_by_index is not None or subset_by_value is not None:
        wanted = _subset(library, w, subset_by_index, subset_by_value)
        w, v = w[..., wanted], None if v is None else v[..., wanted]
    return w if v is None else EighResult(w, v)


def eigvalsh(a: Array, UPLO: Any = "L", **keywords: Any) -> Array:
    """Returns only the eigenvalues that `eigh` would, with any of its keywords."""
    return eigh(a, UPLO, eigvals_only=True, **keywords)


@on_matrices
def svd(
    a: Array, full_matrices: bool = True, compute_uv: bool = True, hermitian: bool = False
) -> Any:
    """Computes the singular value decomposition of an `(m, n)` matrix.

    Returns an `SVDResult`, or only `S` if `compute_uv` is false. `S` has the `k = min(m, n)`
    singular values in descending order. `U` and `Vh` are `(m, m)` and `(n, n)` with
    `full_matrices`, and else `(m, k)` and `(k, n)`. If `a` is `hermitian`, they come from the
    eigenvalues and vectors of its lower triangle.

    Raises `LinAlgError` if `a` is not finite, or if the iteration does not converge.
    """
    library, (a,) = in_field(a)
    if hermitian:
        return _svd_of_hermitian(library, a, bool(compute_uv))
    if not compute_uv:
        return library.call(primitives.SVDVALS, (a,), (), True)[0]
    return SVDResult(*library.call(primitives.SVD, (a,), (bool(full_matrices),), True)[:3])


def _svd_of_hermitian(library: Library, a: Array, has_vectors: bool) -> Any:
    xp, (w, v) = library.xp, _eigenpairs(library, a, True, has_vectors)
    order = xp.argsort(-xp.abs(library.detach(w)), axis=-1)
    w = library.take_along_last(w, order)
    if v is None:
        return xp.abs(w)
    u = library.take_along_last(v, order[..., None, :])
    return SVDResult(u, xp.abs(w), library.adjoint(xp.where(w[..., None, :] < 0, -u, u)))


def svdvals(x: Array, /) -> Array:
    """Returns the singular values of a matrix, in descending order. It fails as `svd` does."""
    return svd(x, compute_uv=False)


@on_matrices
def matrix_rank(
    A: Array,
    tol: Array | float | None = None,
    hermitian: bool = False,
    *,
    rtol: Array | float | None = None,
) -> Array:
    """Returns the number of singular values of an `(m, n)` matrix that are above a tolerance.

    That is `tol`, or else `rtol` times the largest, which by default is `max(m, n)` times the machine
    epsilon. Either may have a number for each member. It fails as `svd` does.
    """
    if tol is not None and rtol is not None:
        raise ValueError("`tol` and `rtol` can't be both set.")
    library = library_of(A)
    a = library.asarray(A)
    if a.ndim < 2:
        return library.as_index(library.xp.any(a != 0))
    return rank_above(
        library, a, hermitian, rtol if tol is None else 0.0, 0.0 if tol is None else tol
    )


def rank_above(
    library: Library, a: Array, hermitian: bool, rtol: Array | float | None, atol: Array | float
) -> Array:
    """Counts the singular values of `a` that are above `atol`, and `rtol` times the largest."""
    s = svd(library.detach(a), compute_uv=False, hermitian=hermitian)
    rtol = max(a.shape[-2], a.shape[-1]) * library.epsilon(s) if rtol is None else rtol
    relative, absolute = [library.asarray(tolerance, s)[..., None] for tolerance in (rtol, atol)]
    is_above = (s > absolute) & ((s > relative * s[..., :1]) | (relative == 0))
    return library.xp.sum(library.as_index(is_above), axis=-1)


@on_matrices
def polar(a: Array, side: str = "right") -> tuple[Array, Array]:
    """Returns `(u, p)` with `a == u @ p`, or for the `side` "left" with `a == p @ u`.

    `u` has the shape of `a`, and orthonormal rows or columns. `p` is Hermitian and positive
    semidefinite. It fails as `svd` does.
    """
    if side not in ("right", "left"):
        raise ValueError("`side` must be either 'right' or 'left'")
    library, (a,) = in_field(a)
    left, _, right, _ = library.call(primitives.SVD, (a,), (False,), True)
    u = library.matmul(left, right)
    # Made from u, p has the right derivative at repeated singular values too.
    p = (
        library.matmul(u, a, adjoint_a=True)
        if side == "right"
        else library.matmul(a, u, adjoint_b=True)
    )
    return u, p / 2 + library.adjoint(p) / 2
