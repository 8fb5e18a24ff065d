"""PyTorch's `_ex` forms, which never wait for a GPU, and give a status for each member.

The status `info` is 0 for success, or the pivot that failed, counted from 1. It is −1 for a matrix
that is not finite, and −2 if an iteration did not converge. The other results of a member that
failed mean nothing. With `check_errors`, a function waits and raises the error instead.
"""

from tessal import _primitives as primitives
from tessal._libraries import Array, Library, in_field
from tessal.linalg._arguments import on_matrices, require_matrix
from tessal.linalg._results import (
    CholeskyExResult,
    EighExResult,
    InvExResult,
    LuFactorExResult,
    SolveExResult,
    SVDExResult,
)
from tessal.linalg._solvers import square_system
from tessal.linalg._spectra import is_lower


@on_matrices
def cholesky_ex(A: Array, *, upper: bool = False, check_errors: bool = False) -> CholeskyExResult:
    """Returns what `cholesky` does, and a status."""
    library, arrays = in_field(A)
    return CholeskyExResult(*library.call(primitives.CHOLESKY, arrays, (not upper,), check_errors))


@on_matrices
def inv_ex(A: Array, *, check_errors: bool = False) -> InvExResult:
    """Returns what `inv` does, and a status."""
    library, arrays = in_field(A)
    return InvExResult(*library.call(primitives.INV, arrays, (), check_errors))


@on_matrices
def lu_factor_ex(A: Array, *, check_errors: bool = False) -> LuFactorExResult:
    """Returns what `lu_factor` does, and a status. The pivots count from 0, as `lu_solve` takes them."""
    library, (a,) = in_field(A)
    result = LuFactorExResult(*library.call(primitives.LU_FACTOR, (a,)))
    if check_errors:
        library.call(primitives.ZERO_PIVOT, (library.detach(result.LU),), (), True)
    return result


@on_matrices
def solve_ex(A: Array, B: Array, *, left: bool = True, check_errors: bool = False) -> SolveExResult:
    """Solves `A @ X == B`, or unless `left` `X @ A == B`, and returns `X` and a status.

    The solution is refined, but not checked as that of `solve` is. As in PyTorch, a `B` of the shape
    `A.shape[:-1]` is a stack of vectors.
    """
    library, (a, b) = in_field(A, B)
    return solve_on_side(library, a, b, left, primitives.UNCHECKED, check_errors)


def solve_on_side(
    library: Library, a: Array, b: Array, left: bool, solver: int, checks: bool
) -> SolveExResult:
    """Solves with PyTorch's rules for the shape of `b`."""
    require_matrix(a)
    is_vector = b.ndim == 1 or (
        left and b.ndim == a.ndim - 1 and tuple(b.shape) == tuple(a.shape[:-1])
    )
    if left:
        columns = b[..., None] if is_vector else b
    else:
        columns = library.adjoint(b[None, :] if is_vector else b)
    primitive, inputs = square_system(library, a, columns)
    x, info = library.call(primitive, inputs, (solver, not left), checks)
    if is_vector:
        return SolveExResult(x[..., 0] if left else library.conj(x[..., 0]), info)
    return SolveExResult(x if left else library.adjoint(x), info)


@on_matrices
def eigh_ex(A: Array, UPLO: str = "L", *, check_errors: bool = False) -> EighExResult:
    """Returns what `eigh` does, and a status."""
    library, arrays = in_field(A)
    return EighExResult(*library.call(primitives.EIGH, arrays, (is_lower(UPLO),), check_errors))


@on_matrices
def svd_ex(A: Array, full_matrices: bool = True, *, check_errors: bool = False) -> SVDExResult:
    """Returns what `svd` does, and a status."""
    library, arrays = in_field(A)
    return SVDExResult(*library.call(primitives.SVD, arrays, (bool(full_matrices),), check_errors))
