"""Functions of matrices, and matrix equations."""

import numpy as np

from tessal import _primitives as primitives
from tessal._errors import NOT_REAL
from tessal._libraries import Array, in_field
from tessal.linalg._arguments import on_matrices


@on_matrices
def expm(A: Array) -> Array:
    """Returns the exponential of an `(n, n)` matrix.

    A matrix that holds NaN or an infinity gives NaN throughout.
    """
    library, arrays = in_field(A)
    return library.call(primitives.EXPM, arrays)[0]


@on_matrices
def matrix_exp(A: Array) -> Array:
    """Returns what `expm` does, under PyTorch's name."""
    return expm(A)


def _principal(primitive: primitives.Primitive, a: Array) -> Array:
    """Computes a function that is complex for a real matrix with a negative eigenvalue."""
    library, (a,) = in_field(a)
    if library.is_complex(a) or library.is_traced(a):
        return library.call(primitive, (a,), (False,), True)[0]
    x, info = library.call(primitive, (a,), (False,))
    infos = library.to_host(info)
    if (infos == NOT_REAL).any():
        return library.call(primitive, (a + 0j,), (True,), True)[0]
    primitive.report(infos.shape, [(int(k), int(infos.flat[k])) for k in np.flatnonzero(infos)])
    return x


@on_matrices
def sqrtm(A: Array) -> Array:
    """Returns the principal square root of an `(n, n)` matrix.

    The root of a real stack is real, unless a member has a negative eigenvalue beyond rounding.
    Then it is complex, but in a traced call, whose type is fixed, that member fails. Raises
    `LinAlgError` if a matrix is not finite, or has a defective zero eigenvalue.
    """
    return _principal(primitives.SQRTM, A)


@on_matrices
def logm(A: Array) -> Array:
    """Returns the principal logarithm of an `(n, n)` matrix, real or complex as for `sqrtm`.

    Raises `LinAlgError` if a matrix is singular or not finite.
    """
    return _principal(primitives.LOGM, A)


@on_matrices
def solve_sylvester(a: Array, b: Array, q: Array) -> Array:
    """Solves `a @ x + x @ b == q` for the `(m, n)` matrix `x`.

    Raises `LinAlgError` if `a` and `-b` share an eigenvalue to rounding, or are not finite.
    """
    library, arrays = in_field(a, b, q)
    return library.call(primitives.SOLVE_SYLVESTER, arrays, (), True)[0]


@on_matrices
def solve_continuous_lyapunov(a: Array, q: Array) -> Array:
    """Solves `a @ x + x @ a.conj().T == q` for an `(n, n)` `x`, as `solve_sylvester` does."""
    library, arrays = in_field(a, q)
    return library.call(primitives.SOLVE_LYAPUNOV, arrays, (), True)[0]
