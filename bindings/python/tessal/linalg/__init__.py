"""The functions of `numpy.linalg` and some of `scipy.linalg`, on the device of their arrays.

Arguments are NumPy, PyTorch, CuPy or JAX arrays, and results are of the same kind. No argument is
overwritten. Shapes are those of one matrix: any leading axes are a stack, and stacks broadcast. A
function that factors or solves also takes lists of matrices of mixed sizes, and then returns lists.

Beside the errors that it lists, each function raises `LinAlgError` for a matrix of the wrong shape,
`TypeError` for a wrong element type or arrays of different libraries, `ValueError` for a wrong
option or arrays on different devices, `MemoryError` if memory runs out, and `RuntimeError` if the
device fails. Under `jax.jit` and in a CUDA graph, a matrix that fails gets NaN and raises nothing.
"""

from tessal._errors import LinAlgError
from tessal.linalg._banded import solve_banded, solveh_banded
from tessal.linalg._cholesky import cholesky_downdate, cholesky_update, pivoted_cholesky
from tessal.linalg._factorizations import cho_factor, cholesky, det, ldl, lu, lu_factor, qr, slogdet
from tessal.linalg._functions import (
    expm,
    logm,
    matrix_exp,
    solve_continuous_lyapunov,
    solve_sylvester,
    sqrtm,
)
from tessal.linalg._norms import cond, matrix_norm, norm, rcond, vector_norm
from tessal.linalg._products import (
    cross,
    diagonal,
    matmul,
    matrix_power,
    matrix_transpose,
    multi_dot,
    outer,
    tensordot,
    trace,
    vecdot,
)
from tessal.linalg._results import EighResult, EigResult, QRResult, SlogdetResult, SVDResult
from tessal.linalg._solvers import (
    cho_solve,
    inv,
    lstsq,
    lu_solve,
    pinv,
    solve,
    solve_refined,
    solve_triangular,
    tensorinv,
    tensorsolve,
)
from tessal.linalg._spectra import eigh, eigvalsh, matrix_rank, polar, svd, svdvals
from tessal.linalg._unsymmetric import eig, eigvals, schur
from tessal.linalg._with_status import cholesky_ex, eigh_ex, inv_ex, lu_factor_ex, solve_ex, svd_ex

__all__ = [
    "EigResult",
    "EighResult",
    "LinAlgError",
    "QRResult",
    "SVDResult",
    "SlogdetResult",
    "cho_factor",
    "cho_solve",
    "cholesky",
    "cholesky_downdate",
    "cholesky_ex",
    "cholesky_update",
    "cond",
    "cross",
    "det",
    "diagonal",
    "eig",
    "eigh",
    "eigh_ex",
    "eigvals",
    "eigvalsh",
    "expm",
    "inv",
    "inv_ex",
    "ldl",
    "logm",
    "lstsq",
    "lu",
    "lu_factor",
    "lu_factor_ex",
    "lu_solve",
    "matmul",
    "matrix_exp",
    "matrix_norm",
    "matrix_power",
    "matrix_rank",
    "matrix_transpose",
    "multi_dot",
    "norm",
    "outer",
    "pinv",
    "pivoted_cholesky",
    "polar",
    "qr",
    "rcond",
    "schur",
    "slogdet",
    "solve",
    "solve_banded",
    "solve_continuous_lyapunov",
    "solve_ex",
    "solve_refined",
    "solve_sylvester",
    "solve_triangular",
    "solveh_banded",
    "sqrtm",
    "svd",
    "svd_ex",
    "svdvals",
    "tensordot",
    "tensorinv",
    "tensorsolve",
    "trace",
    "vecdot",
    "vector_norm",
]
