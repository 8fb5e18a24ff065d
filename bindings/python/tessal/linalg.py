"""The routines of `numpy.linalg`, for one matrix or a stack, on the device that the arrays are on.

Arguments are NumPy, PyTorch, CuPy or JAX arrays, and results are of the same kind.
"""

from typing import Any, Literal, NamedTuple, TypeAlias

from tessal._arrays import take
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
    Q: Array
    R: Array


class EighResult(NamedTuple):
    eigenvalues: Array
    eigenvectors: Array


class SVDResult(NamedTuple):
    U: Array
    S: Array
    Vh: Array


class SlogdetResult(NamedTuple):
    sign: Array
    logabsdet: Array


def matmul(a: Array, b: Array, /) -> Array:
    """`a @ b`. It alone also takes `float16` and `bfloat16`."""
    queue, (left, right), wrap = take(a, b)
    return wrap(queue.matmul(left, right)[0])


def solve(a: Array, b: Array) -> Array:
    """The `x` with `a @ x == b`, where `b` is one vector or a stack of matrices.

    It is refined and checked, with an `AccuracyWarning` if it may have no correct digit.
    """
    queue, (matrix, sides), wrap = take(a, b)
    (x,), member_in_doubt = queue.solve(matrix, sides)
    warn_of_doubt(member_in_doubt)
    return wrap(x)


def lstsq(a: Array, b: Array, rcond: float | None = None) -> tuple[Array, Array, Array, Array]:
    """The smallest least-squares solution, the squared residuals, the rank and the singular values.

    Values up to `rcond` times the largest count as zero. With no `rcond`, the rank is that of the
    matrix once its units are taken out, and the solution is refined and checked. The residuals are
    empty unless every member is tall and of full rank.
    """
    queue, (matrix, sides), wrap = take(a, b)
    results, member_in_doubt = queue.lstsq(matrix, sides, rcond)
    warn_of_doubt(member_in_doubt)
    x, residuals, rank, values = map(wrap, results)
    return x, residuals, rank, values


def inv(a: Array) -> Array:
    """The inverse."""
    queue, (matrix,), wrap = take(a)
    return wrap(queue.inv(matrix)[0])


def cholesky(a: Array, /, *, upper: bool = False) -> Array:
    """The lower or the upper Cholesky factor, from that triangle."""
    queue, (matrix,), wrap = take(a)
    return wrap(queue.cholesky(matrix, upper)[0])


def qr(
    a: Array, mode: Literal["reduced", "complete", "r"] = "reduced", *, pivoting: bool = False
) -> Any:
    """`Q` and `R`, or `R` alone. With `pivoting` a permutation `P` follows: `a[:, P] == Q @ R`."""
    if mode not in ("reduced", "complete", "r"):
        raise ValueError(f"mode is {mode!r}, not 'reduced', 'complete' or 'r'")
    queue, (matrix,), wrap = take(a)
    parts = tuple(map(wrap, queue.qr(matrix, mode != "r", mode == "complete", pivoting)))
    return parts if pivoting else parts[0] if mode == "r" else QRResult(*parts)


def _is_upper(uplo: str) -> bool:
    if uplo not in ("L", "U", "l", "u"):
        raise ValueError(f"UPLO is {uplo!r}, not 'L' or 'U'")
    return uplo in "Uu"


def eigh(a: Array, UPLO: Literal["L", "U"] = "L") -> EighResult:
    """The ascending eigenvalues and the eigenvectors of a Hermitian matrix, from one triangle."""
    queue, (matrix,), wrap = take(a)
    return EighResult(*map(wrap, queue.eigh(matrix, _is_upper(UPLO), True)))


def eigvalsh(a: Array, UPLO: Literal["L", "U"] = "L") -> Array:
    """Those eigenvalues alone."""
    queue, (matrix,), wrap = take(a)
    return wrap(queue.eigh(matrix, _is_upper(UPLO), False)[0])


def svd(a: Array, full_matrices: bool = True, compute_uv: bool = True) -> Any:
    """`U`, the descending singular values and `Vh`, or the values alone."""
    queue, (matrix,), wrap = take(a)
    parts = tuple(map(wrap, queue.svd(matrix, full_matrices, compute_uv)))
    return SVDResult(*parts) if compute_uv else parts[0]


def slogdet(a: Array) -> SlogdetResult:
    """The sign of the determinant, and the logarithm of its modulus."""
    queue, (matrix,), wrap = take(a)
    return SlogdetResult(*map(wrap, queue.slogdet(matrix)))
