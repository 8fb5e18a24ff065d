"""The routines of `numpy.linalg`, for one matrix or a stack, on the device of the arrays.

Arguments are NumPy, PyTorch, CuPy or JAX arrays, and results are of the same kind. No argument is
overwritten. Shapes are those of one matrix: any leading axes are a stack, and stacks broadcast.

Beside the errors that it lists, each routine raises `TypeError` for a wrong element type or arrays
of different libraries, `ValueError` for arrays on different devices or a tensor that needs a
gradient, `MemoryError` if memory runs out, and `RuntimeError` if the device fails.
"""

from typing import Any, Literal, NamedTuple, TypeAlias

from tessal._arrays import import_arrays
from tessal._errors import LinAlgError, warn_of_doubt

__all__ = [
    "LinAlgError",
    "cholesky",
    "eigh",
    "eigvalsh",
    "inv",
    "lstsq",
    "matmul",
    "qr",
    "slogdet",
    "solve",
    "svd",
]

Array: TypeAlias = Any


class QRResult(NamedTuple):
    """The factors of `a == Q @ R`: `Q` has orthonormal columns, and `R` is upper triangular."""

    Q: Array
    R: Array


class EighResult(NamedTuple):
    """The eigenvalues in ascending order, and an eigenvector for each as a column."""

    eigenvalues: Array
    eigenvectors: Array


class SVDResult(NamedTuple):
    """The left singular vectors as columns, the values, and the right vectors as rows."""

    U: Array
    S: Array
    Vh: Array


class SlogdetResult(NamedTuple):
    """A determinant, as `sign * exp(logabsdet)`."""

    sign: Array
    logabsdet: Array


def matmul(a: Array, b: Array, /) -> Array:
    """Returns the product `a @ b` of an `(m, k)` and a `(k, n)` matrix.

    Either may be a vector, as in NumPy. This is the only routine that also takes `float16` and
    `bfloat16`.

    Raises `LinAlgError` if the shapes do not agree.
    """
    queue, (left, right), wrap = import_arrays(a, b)
    return wrap(queue.matmul(left, right)[0])


def solve(a: Array, b: Array) -> Array:
    """Returns the `x` with `a @ x == b`, for an `(n, n)` matrix `a`.

    `b` is one vector `(n,)` or a matrix `(n, r)`, and `x` has its shape. The solution is refined
    and checked, with an `AccuracyWarning` if it may have no correct digit.

    Raises `LinAlgError` if the shapes do not agree, if `a` is singular, if `a` is not finite, or if
    the solution overflows or stays inaccurate.
    """
    queue, (matrix, rhs), wrap = import_arrays(a, b)
    (x,), member_in_doubt = queue.solve(matrix, rhs)
    warn_of_doubt(member_in_doubt)
    return wrap(x)


def lstsq(a: Array, b: Array, rcond: float | None = None) -> tuple[Array, Array, Array, Array]:
    """Finds the smallest `x` that minimises `|a @ x - b|`, for an `(m, n)` matrix of any rank.

    `b` is `(m,)` or `(m, r)`. Returns `x`, the squared norm of each residual, the rank, and the
    singular values of `a` in descending order. The residuals are empty unless every member has
    `m > n` and full rank.

    Singular values up to `rcond` times the largest count as zero, and a negative `rcond` stands for
    the machine epsilon. With no `rcond`, `a` is first scaled so that its units do not decide the
    rank, and the solution is refined and checked, with an `AccuracyWarning` if it may have no
    correct digit.

    Raises `LinAlgError` if the shapes do not agree, if `a` is not finite, or if the SVD does not
    converge. With no `rcond` it also does so if the solution overflows or stays inaccurate.
    """
    queue, (matrix, rhs), wrap = import_arrays(a, b)
    results, member_in_doubt = queue.lstsq(matrix, rhs, rcond)
    warn_of_doubt(member_in_doubt)
    x, residuals, rank, values = map(wrap, results)
    return x, residuals, rank, values


def inv(a: Array) -> Array:
    """Returns the inverse of an `(n, n)` matrix, by LU with partial pivoting.

    Raises `LinAlgError` if `a` is not square, or if a pivot is exactly zero.
    """
    queue, (matrix,), wrap = import_arrays(a)
    return wrap(queue.inv(matrix)[0])


def cholesky(a: Array, /, *, upper: bool = False) -> Array:
    """Returns the Cholesky factor of a Hermitian positive definite `(n, n)` matrix.

    The factor is the lower triangular `L` of `a == L @ L.conj().T`, or with `upper` its conjugate
    transpose. Only that triangle of `a` is read.

    Raises `LinAlgError` if `a` is not square or not positive definite.
    """
    queue, (matrix,), wrap = import_arrays(a)
    return wrap(queue.cholesky(matrix, upper)[0])


def qr(
    a: Array, mode: Literal["reduced", "complete", "r"] = "reduced", *, pivoting: bool = False
) -> Any:
    """Factors an `(m, n)` matrix as `Q @ R`, by Householder reflectors.

    With `k = min(m, n)`, the mode "reduced" returns a `QRResult` of shapes `(m, k)` and `(k, n)`,
    "complete" one of `(m, m)` and `(m, n)`, and "r" only the `(k, n)` matrix `R`. With `pivoting`,
    the result is a plain tuple that ends with a permutation `P` of shape `(n,)`, where
    `a[:, P] == Q @ R`.

    Raises `ValueError` for another mode, and `LinAlgError` if `a` has fewer than two axes.
    """
    if mode not in ("reduced", "complete", "r"):
        raise ValueError(f"mode is {mode!r}, not 'reduced', 'complete' or 'r'")
    queue, (matrix,), wrap = import_arrays(a)
    parts = tuple(map(wrap, queue.qr(matrix, mode != "r", mode == "complete", pivoting)))
    return parts if pivoting else parts[0] if mode == "r" else QRResult(*parts)


def _is_upper(uplo: str) -> bool:
    if uplo not in ("L", "U", "l", "u"):
        raise ValueError(f"UPLO is {uplo!r}, not 'L' or 'U'")
    return uplo in "Uu"


def eigh(a: Array, UPLO: Literal["L", "U"] = "L") -> EighResult:
    """Returns the eigenvalues and eigenvectors of a Hermitian `(n, n)` matrix.

    The values are real and ascending, and the vectors are orthonormal columns. Only the triangle
    that `UPLO` names is read.

    Raises `LinAlgError` if `a` is not square or not finite, or if the iteration does not converge,
    and `ValueError` for another `UPLO`.
    """
    queue, (matrix,), wrap = import_arrays(a)
    return EighResult(*map(wrap, queue.eigh(matrix, _is_upper(UPLO), True)))


def eigvalsh(a: Array, UPLO: Literal["L", "U"] = "L") -> Array:
    """Returns the eigenvalues of a Hermitian `(n, n)` matrix, in ascending order.

    Only the triangle that `UPLO` names is read.

    Raises `LinAlgError` if `a` is not square or not finite, or if the iteration does not converge,
    and `ValueError` for another `UPLO`.
    """
    queue, (matrix,), wrap = import_arrays(a)
    return wrap(queue.eigh(matrix, _is_upper(UPLO), False)[0])


def svd(a: Array, full_matrices: bool = True, compute_uv: bool = True) -> Any:
    """Computes the singular value decomposition of an `(m, n)` matrix.

    Returns an `SVDResult`, or only `S` if `compute_uv` is false. `S` has the `k = min(m, n)`
    singular values in descending order. `U` and `Vh` are `(m, m)` and `(n, n)` with
    `full_matrices`, and else `(m, k)` and `(k, n)`.

    Raises `LinAlgError` if `a` has fewer than two axes or is not finite, or if the iteration does
    not converge.
    """
    queue, (matrix,), wrap = import_arrays(a)
    parts = tuple(map(wrap, queue.svd(matrix, full_matrices, compute_uv)))
    return SVDResult(*parts) if compute_uv else parts[0]


def slogdet(a: Array) -> SlogdetResult:
    """Returns the sign of the determinant of an `(n, n)` matrix, and the log of its modulus.

    A complex matrix has a sign of modulus one. A singular matrix gives 0 and `-inf`.

    Raises `LinAlgError` if `a` is not square or not finite.
    """
    queue, (matrix,), wrap = import_arrays(a)
    return SlogdetResult(*map(wrap, queue.slogdet(matrix)))
