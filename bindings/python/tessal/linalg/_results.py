"""The named tuples that the functions return."""

from typing import NamedTuple

from tessal._libraries import Array


class QRResult(NamedTuple):
    """The factors of `a == Q @ R`: `Q` has orthonormal columns, and `R` is upper triangular."""

    Q: Array
    R: Array


class EigResult(NamedTuple):
    """The eigenvalues in no particular order, and a right eigenvector for each as a column."""

    eigenvalues: Array
    eigenvectors: Array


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


class CholeskyExResult(NamedTuple):
    """The Cholesky factor, and each member's status."""

    L: Array
    info: Array


class InvExResult(NamedTuple):
    """The inverse, and each member's status."""

    inverse: Array
    info: Array


class SolveExResult(NamedTuple):
    """The solution, and each member's status."""

    result: Array
    info: Array


class LuFactorExResult(NamedTuple):
    """Both factors in one matrix, the row interchanges, and each member's status."""

    LU: Array
    pivots: Array
    info: Array


class EighExResult(NamedTuple):
    """The fields of an `EighResult`, and each member's status."""

    eigenvalues: Array
    eigenvectors: Array
    info: Array


class SVDExResult(NamedTuple):
    """The fields of an `SVDResult`, and each member's status."""

    U: Array
    S: Array
    Vh: Array
    info: Array
