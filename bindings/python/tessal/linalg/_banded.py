"""Linear systems whose matrices are in LAPACK's band storage."""

import operator

from tessal import _primitives as primitives
from tessal._libraries import Array, in_field
from tessal.linalg._arguments import on_matrices, require_finite
from tessal.linalg._solvers import _solve_by


@on_matrices
def solve_banded(
    l_and_u: tuple[int, int],
    ab: Array,
    b: Array,
    overwrite_ab: bool = False,
    overwrite_b: bool = False,
    check_finite: bool = True,
) -> Array:
    """Solves `a @ x == b` for a matrix with `l` diagonals below the main one and `u` above it.

    `ab` is `(l + u + 1, n)`, with `ab[u + i - j, j] == a[i, j]`. `b` is one vector `(n,)` or a
    matrix `(n, r)`. `a` needs no diagonal dominance, and a GPU shares one long system among all its
    multiprocessors. Raises `LinAlgError` for a pivot that is exactly zero.
    """
    below, above = map(operator.index, l_and_u)
    library, arrays = in_field(ab, b)
    require_finite(library, check_finite, *arrays)
    return _solve_by(library, primitives.SOLVE_BANDED, arrays, (below, above), True)


@on_matrices
def solveh_banded(
    ab: Array,
    b: Array,
    overwrite_ab: bool = False,
    overwrite_b: bool = False,
    lower: bool = False,
    check_finite: bool = True,
) -> Array:
    """Solves `a @ x == b` by Cholesky, for a Hermitian positive definite band matrix.

    `ab` is `(u + 1, n)`, and holds the upper band as `ab[u + i - j, j] == a[i, j]`, or the `lower`
    one as `ab[i - j, j] == a[i, j]`. `b` is one vector `(n,)` or a matrix `(n, r)`. Raises
    `LinAlgError` if `a` is not positive definite.
    """
    library, arrays = in_field(ab, b)
    require_finite(library, check_finite, *arrays)
    return _solve_by(library, primitives.SOLVEH_BANDED, arrays, (bool(lower),), True)
