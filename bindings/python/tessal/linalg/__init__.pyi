"""Each function has an overload for NumPy, and one that keeps the type of any other arrays."""

# mypy: disable-error-code="overload-overlap"
from collections.abc import Callable, Sequence
from typing import Any, Generic, Literal, NamedTuple, SupportsIndex, TypeAlias, TypeVar, overload

import numpy as np

from tessal._errors import LinAlgError
from tessal._typing import ArrayT, Floats, Integers, MatricesT, Numbers, NumPyLike, Reals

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

_T = TypeVar("_T")
_I = TypeVar("_I")
_Uplo: TypeAlias = Literal["L", "U", "l", "u"]
_ModeWithQ: TypeAlias = Literal["reduced", "complete"]
_Order: TypeAlias = float | Literal["fro", "nuc"] | None
_Sort: TypeAlias = Literal["lhp", "rhp", "iuc", "ouc"] | Callable[..., Any]
_Axes: TypeAlias = int | tuple[int, ...] | None

class QRResult(NamedTuple, Generic[_T]):
    Q: _T
    R: _T

class EigResult(NamedTuple, Generic[_T]):
    eigenvalues: _T
    eigenvectors: _T

class EighResult(NamedTuple, Generic[_T]):
    eigenvalues: _T
    eigenvectors: _T

class SVDResult(NamedTuple, Generic[_T]):
    U: _T
    S: _T
    Vh: _T

class SlogdetResult(NamedTuple, Generic[_T]):
    sign: _T
    logabsdet: _T

class _CholeskyExResult(NamedTuple, Generic[_T, _I]):
    L: _T
    info: _I

class _InvExResult(NamedTuple, Generic[_T, _I]):
    inverse: _T
    info: _I

class _SolveExResult(NamedTuple, Generic[_T, _I]):
    result: _T
    info: _I

class _LuFactorExResult(NamedTuple, Generic[_T, _I]):
    LU: _T
    pivots: _I
    info: _I

class _EighExResult(NamedTuple, Generic[_T, _I]):
    eigenvalues: _T
    eigenvectors: _T
    info: _I

class _SVDExResult(NamedTuple, Generic[_T, _I]):
    U: _T
    S: _T
    Vh: _T
    info: _I

# Products.

@overload
def matmul(x1: NumPyLike, x2: NumPyLike, /) -> Numbers: ...
@overload
def matmul(x1: MatricesT, x2: MatricesT, /) -> MatricesT: ...
@overload
def matrix_power(a: NumPyLike, n: SupportsIndex) -> Numbers: ...
@overload
def matrix_power(a: MatricesT, n: SupportsIndex) -> MatricesT: ...
@overload
def multi_dot(arrays: Sequence[NumPyLike], *, out: NumPyLike | None = None) -> Numbers: ...
@overload
def multi_dot(arrays: Sequence[ArrayT], *, out: ArrayT | None = None) -> ArrayT: ...
@overload
def tensordot(
    x1: NumPyLike, x2: NumPyLike, /, *, axes: int | Sequence[int | Sequence[int]] = 2
) -> Numbers: ...
@overload
def tensordot(
    x1: ArrayT, x2: ArrayT, /, *, axes: int | Sequence[int | Sequence[int]] = 2
) -> ArrayT: ...
@overload
def vecdot(x1: NumPyLike, x2: NumPyLike, /, *, axis: int = -1) -> Numbers | np.number[Any]: ...
@overload
def vecdot(x1: ArrayT, x2: ArrayT, /, *, axis: int = -1) -> ArrayT: ...
@overload
def outer(x1: NumPyLike, x2: NumPyLike, /) -> Numbers: ...
@overload
def outer(x1: ArrayT, x2: ArrayT, /) -> ArrayT: ...
@overload
def cross(x1: NumPyLike, x2: NumPyLike, /, *, axis: int = -1) -> Numbers: ...
@overload
def cross(x1: ArrayT, x2: ArrayT, /, *, axis: int = -1) -> ArrayT: ...
@overload
def diagonal(x: NumPyLike, /, *, offset: int = 0) -> Numbers: ...
@overload
def diagonal(x: ArrayT, /, *, offset: int = 0) -> ArrayT: ...
@overload
def trace(
    x: NumPyLike, /, *, offset: int = 0, dtype: object = None
) -> Numbers | np.number[Any]: ...
@overload
def trace(x: ArrayT, /, *, offset: int = 0, dtype: object = None) -> ArrayT: ...
@overload
def matrix_transpose(x: NumPyLike, /) -> Numbers: ...
@overload
def matrix_transpose(x: ArrayT, /) -> ArrayT: ...

# Factorizations.

@overload
def cholesky(a: NumPyLike, /, *, upper: bool = False) -> Floats: ...
@overload
def cholesky(a: MatricesT, /, *, upper: bool = False) -> MatricesT: ...
@overload
def cho_factor(
    a: NumPyLike, lower: bool = False, overwrite_a: bool = False, check_finite: bool = True
) -> tuple[Floats, bool]: ...
@overload
def cho_factor(
    a: MatricesT, lower: bool = False, overwrite_a: bool = False, check_finite: bool = True
) -> tuple[MatricesT, bool]: ...
@overload
def lu_factor(
    a: NumPyLike, overwrite_a: bool = False, check_finite: bool = True
) -> tuple[Floats, Integers]: ...
@overload
def lu_factor(
    a: MatricesT, overwrite_a: bool = False, check_finite: bool = True
) -> tuple[MatricesT, MatricesT]: ...
@overload
def lu(
    a: NumPyLike,
    permute_l: Literal[False] = False,
    overwrite_a: bool = False,
    check_finite: bool = True,
    p_indices: bool = False,
) -> tuple[Numbers, Floats, Floats]: ...
@overload
def lu(
    a: NumPyLike,
    permute_l: Literal[True],
    overwrite_a: bool = False,
    check_finite: bool = True,
    p_indices: bool = False,
) -> tuple[Floats, Floats]: ...
@overload
def lu(
    a: MatricesT,
    permute_l: Literal[False] = False,
    overwrite_a: bool = False,
    check_finite: bool = True,
    p_indices: bool = False,
) -> tuple[MatricesT, MatricesT, MatricesT]: ...
@overload
def lu(
    a: MatricesT,
    permute_l: Literal[True],
    overwrite_a: bool = False,
    check_finite: bool = True,
    p_indices: bool = False,
) -> tuple[MatricesT, MatricesT]: ...
@overload
def ldl(
    A: NumPyLike,
    lower: bool = True,
    hermitian: bool = True,
    overwrite_a: bool = False,
    check_finite: bool = True,
) -> tuple[Floats, Floats, Integers]: ...
@overload
def ldl(
    A: MatricesT,
    lower: bool = True,
    hermitian: bool = True,
    overwrite_a: bool = False,
    check_finite: bool = True,
) -> tuple[MatricesT, MatricesT, MatricesT]: ...
@overload
def qr(
    a: NumPyLike, mode: _ModeWithQ = "reduced", *, pivoting: Literal[False] = False
) -> QRResult[Floats]: ...
@overload
def qr(
    a: NumPyLike, mode: _ModeWithQ = "reduced", *, pivoting: Literal[True]
) -> tuple[Floats, Floats, Integers]: ...
@overload
def qr(a: NumPyLike, mode: Literal["r"], *, pivoting: Literal[False] = False) -> Floats: ...
@overload
def qr(a: NumPyLike, mode: Literal["r"], *, pivoting: Literal[True]) -> tuple[Floats, Integers]: ...
@overload
def qr(
    a: NumPyLike, mode: Literal["raw"], *, pivoting: Literal[False] = False
) -> tuple[Floats, Floats]: ...
@overload
def qr(
    a: MatricesT, mode: _ModeWithQ = "reduced", *, pivoting: Literal[False] = False
) -> QRResult[MatricesT]: ...
@overload
def qr(
    a: MatricesT, mode: _ModeWithQ = "reduced", *, pivoting: Literal[True]
) -> tuple[MatricesT, MatricesT, MatricesT]: ...
@overload
def qr(a: MatricesT, mode: Literal["r"], *, pivoting: Literal[False] = False) -> MatricesT: ...
@overload
def qr(
    a: MatricesT, mode: Literal["r"], *, pivoting: Literal[True]
) -> tuple[MatricesT, MatricesT]: ...
@overload
def qr(
    a: MatricesT, mode: Literal["raw"], *, pivoting: Literal[False] = False
) -> tuple[MatricesT, MatricesT]: ...
@overload
def det(a: NumPyLike) -> Floats | np.inexact[Any]: ...
@overload
def det(a: MatricesT) -> MatricesT: ...
@overload
def slogdet(a: NumPyLike) -> SlogdetResult[Floats | np.inexact[Any]]: ...
@overload
def slogdet(a: MatricesT) -> SlogdetResult[MatricesT]: ...

# Solvers.

@overload
def solve(
    a: NumPyLike,
    b: NumPyLike,
    lower: bool = False,
    overwrite_a: bool = False,
    overwrite_b: bool = False,
    check_finite: bool = False,
    assume_a: str | None = None,
    transposed: bool = False,
) -> Floats: ...
@overload
def solve(
    a: MatricesT,
    b: MatricesT,
    lower: bool = False,
    overwrite_a: bool = False,
    overwrite_b: bool = False,
    check_finite: bool = False,
    assume_a: str | None = None,
    transposed: bool = False,
) -> MatricesT: ...
@overload
def solve_refined(a: NumPyLike, b: NumPyLike) -> Floats: ...
@overload
def solve_refined(a: MatricesT, b: MatricesT) -> MatricesT: ...
@overload
def solve_triangular(
    a: NumPyLike,
    b: NumPyLike,
    trans: int | str = 0,
    lower: bool = False,
    unit_diagonal: bool = False,
    overwrite_b: bool = False,
    check_finite: bool = True,
) -> Floats: ...
@overload
def solve_triangular(
    a: MatricesT,
    b: MatricesT,
    trans: int | str = 0,
    lower: bool = False,
    unit_diagonal: bool = False,
    overwrite_b: bool = False,
    check_finite: bool = True,
) -> MatricesT: ...
@overload
def solve_banded(
    l_and_u: tuple[int, int],
    ab: NumPyLike,
    b: NumPyLike,
    overwrite_ab: bool = False,
    overwrite_b: bool = False,
    check_finite: bool = True,
) -> Floats: ...
@overload
def solve_banded(
    l_and_u: tuple[int, int],
    ab: MatricesT,
    b: MatricesT,
    overwrite_ab: bool = False,
    overwrite_b: bool = False,
    check_finite: bool = True,
) -> MatricesT: ...
@overload
def solveh_banded(
    ab: NumPyLike,
    b: NumPyLike,
    overwrite_ab: bool = False,
    overwrite_b: bool = False,
    lower: bool = False,
    check_finite: bool = True,
) -> Floats: ...
@overload
def solveh_banded(
    ab: MatricesT,
    b: MatricesT,
    overwrite_ab: bool = False,
    overwrite_b: bool = False,
    lower: bool = False,
    check_finite: bool = True,
) -> MatricesT: ...
@overload
def cho_solve(
    c_and_lower: tuple[NumPyLike, bool],
    b: NumPyLike,
    overwrite_b: bool = False,
    check_finite: bool = True,
) -> Floats: ...
@overload
def cho_solve(
    c_and_lower: tuple[MatricesT, bool],
    b: MatricesT,
    overwrite_b: bool = False,
    check_finite: bool = True,
) -> MatricesT: ...
@overload
def lu_solve(
    lu_and_piv: tuple[NumPyLike, NumPyLike],
    b: NumPyLike,
    trans: int = 0,
    overwrite_b: bool = False,
    check_finite: bool = True,
) -> Floats: ...
@overload
def lu_solve(
    lu_and_piv: tuple[MatricesT, MatricesT],
    b: MatricesT,
    trans: int = 0,
    overwrite_b: bool = False,
    check_finite: bool = True,
) -> MatricesT: ...
@overload
def inv(a: NumPyLike) -> Floats: ...
@overload
def inv(a: MatricesT) -> MatricesT: ...
@overload
def lstsq(
    a: NumPyLike, b: NumPyLike, rcond: float | None = None
) -> tuple[Floats, Reals, Integers | np.signedinteger[Any], Reals]: ...
@overload
def lstsq(
    a: MatricesT, b: MatricesT, rcond: float | None = None
) -> tuple[MatricesT, MatricesT, MatricesT, MatricesT]: ...
@overload
def pinv(
    a: NumPyLike,
    rcond: NumPyLike | float | None = None,
    hermitian: bool = False,
    *,
    rtol: NumPyLike | float | None = ...,
) -> Floats: ...
@overload
def pinv(
    a: MatricesT,
    rcond: MatricesT | float | None = None,
    hermitian: bool = False,
    *,
    rtol: MatricesT | float | None = ...,
) -> MatricesT: ...
@overload
def tensorsolve(a: NumPyLike, b: NumPyLike, axes: Sequence[int] | None = None) -> Floats: ...
@overload
def tensorsolve(a: ArrayT, b: ArrayT, axes: Sequence[int] | None = None) -> ArrayT: ...
@overload
def tensorinv(a: NumPyLike, ind: int = 2) -> Floats: ...
@overload
def tensorinv(a: ArrayT, ind: int = 2) -> ArrayT: ...

# Eigenvalues and singular values.

@overload
def eigh(
    a: NumPyLike,
    UPLO: _Uplo | NumPyLike = "L",
    *,
    b: NumPyLike | None = None,
    lower: bool | None = None,
    eigvals_only: Literal[False] = False,
    type: int = 1,
    subset_by_index: Sequence[int] | None = None,
    subset_by_value: Sequence[float] | None = None,
    overwrite_a: bool = False,
    overwrite_b: bool = False,
    check_finite: bool = False,
    driver: str | None = None,
) -> EighResult[Floats]: ...
@overload
def eigh(
    a: NumPyLike, UPLO: _Uplo | NumPyLike = "L", *, eigvals_only: Literal[True], **keywords: object
) -> Reals: ...
@overload
def eigh(
    a: MatricesT,
    UPLO: _Uplo | MatricesT = "L",
    *,
    b: MatricesT | None = None,
    lower: bool | None = None,
    eigvals_only: Literal[False] = False,
    type: int = 1,
    subset_by_index: Sequence[int] | None = None,
    subset_by_value: Sequence[float] | None = None,
    overwrite_a: bool = False,
    overwrite_b: bool = False,
    check_finite: bool = False,
    driver: str | None = None,
) -> EighResult[MatricesT]: ...
@overload
def eigh(
    a: MatricesT, UPLO: _Uplo | MatricesT = "L", *, eigvals_only: Literal[True], **keywords: object
) -> MatricesT: ...
@overload
def eigvalsh(a: NumPyLike, UPLO: _Uplo | NumPyLike = "L", **keywords: object) -> Reals: ...
@overload
def eigvalsh(a: MatricesT, UPLO: _Uplo | MatricesT = "L", **keywords: object) -> MatricesT: ...
@overload
def eig(a: NumPyLike) -> EigResult[Floats]: ...
@overload
def eig(a: MatricesT) -> EigResult[MatricesT]: ...
@overload
def eigvals(a: NumPyLike) -> Floats: ...
@overload
def eigvals(a: MatricesT) -> MatricesT: ...
@overload
def schur(
    a: NumPyLike,
    output: str = "real",
    lwork: int | None = None,
    overwrite_a: bool = False,
    sort: None = None,
    check_finite: bool = True,
) -> tuple[Floats, Floats]: ...
@overload
def schur(
    a: NumPyLike,
    output: str = "real",
    lwork: int | None = None,
    overwrite_a: bool = False,
    *,
    sort: _Sort,
    check_finite: bool = True,
) -> tuple[Floats, Floats, Any]: ...
@overload
def schur(
    a: MatricesT,
    output: str = "real",
    lwork: int | None = None,
    overwrite_a: bool = False,
    sort: None = None,
    check_finite: bool = True,
) -> tuple[MatricesT, MatricesT]: ...
@overload
def schur(
    a: MatricesT,
    output: str = "real",
    lwork: int | None = None,
    overwrite_a: bool = False,
    *,
    sort: _Sort,
    check_finite: bool = True,
) -> tuple[MatricesT, MatricesT, Any]: ...
@overload
def svd(
    a: NumPyLike,
    full_matrices: bool = True,
    compute_uv: Literal[True] = True,
    hermitian: bool = False,
) -> SVDResult[Floats]: ...
@overload
def svd(
    a: NumPyLike, full_matrices: bool = True, *, compute_uv: Literal[False], hermitian: bool = False
) -> Reals: ...
@overload
def svd(
    a: NumPyLike, full_matrices: bool, compute_uv: Literal[False], hermitian: bool = False
) -> Reals: ...
@overload
def svd(
    a: MatricesT,
    full_matrices: bool = True,
    compute_uv: Literal[True] = True,
    hermitian: bool = False,
) -> SVDResult[MatricesT]: ...
@overload
def svd(
    a: MatricesT, full_matrices: bool = True, *, compute_uv: Literal[False], hermitian: bool = False
) -> MatricesT: ...
@overload
def svd(
    a: MatricesT, full_matrices: bool, compute_uv: Literal[False], hermitian: bool = False
) -> MatricesT: ...
@overload
def svdvals(x: NumPyLike, /) -> Reals: ...
@overload
def svdvals(x: MatricesT, /) -> MatricesT: ...
@overload
def matrix_rank(
    A: NumPyLike,
    tol: NumPyLike | float | None = None,
    hermitian: bool = False,
    *,
    rtol: NumPyLike | float | None = None,
) -> Integers | np.signedinteger[Any]: ...
@overload
def matrix_rank(
    A: MatricesT,
    tol: MatricesT | float | None = None,
    hermitian: bool = False,
    *,
    rtol: MatricesT | float | None = None,
) -> MatricesT: ...
@overload
def polar(a: NumPyLike, side: Literal["right", "left"] = "right") -> tuple[Floats, Floats]: ...
@overload
def polar(
    a: MatricesT, side: Literal["right", "left"] = "right"
) -> tuple[MatricesT, MatricesT]: ...

# Functions, equations and relatives of Cholesky.

@overload
def expm(A: NumPyLike) -> Floats: ...
@overload
def expm(A: MatricesT) -> MatricesT: ...
@overload
def matrix_exp(A: NumPyLike) -> Floats: ...
@overload
def matrix_exp(A: MatricesT) -> MatricesT: ...
@overload
def sqrtm(A: NumPyLike) -> Floats: ...
@overload
def sqrtm(A: MatricesT) -> MatricesT: ...
@overload
def logm(A: NumPyLike) -> Floats: ...
@overload
def logm(A: MatricesT) -> MatricesT: ...
@overload
def solve_sylvester(a: NumPyLike, b: NumPyLike, q: NumPyLike) -> Floats: ...
@overload
def solve_sylvester(a: MatricesT, b: MatricesT, q: MatricesT) -> MatricesT: ...
@overload
def solve_continuous_lyapunov(a: NumPyLike, q: NumPyLike) -> Floats: ...
@overload
def solve_continuous_lyapunov(a: MatricesT, q: MatricesT) -> MatricesT: ...
@overload
def pivoted_cholesky(
    a: NumPyLike, tol: float | None = None
) -> tuple[Floats, Integers, Integers | np.signedinteger[Any]]: ...
@overload
def pivoted_cholesky(
    a: MatricesT, tol: float | None = None
) -> tuple[MatricesT, MatricesT, MatricesT]: ...
@overload
def cholesky_update(c: NumPyLike, x: NumPyLike, *, upper: bool = False) -> Floats: ...
@overload
def cholesky_update(c: MatricesT, x: MatricesT, *, upper: bool = False) -> MatricesT: ...
@overload
def cholesky_downdate(c: NumPyLike, x: NumPyLike, *, upper: bool = False) -> Floats: ...
@overload
def cholesky_downdate(c: MatricesT, x: MatricesT, *, upper: bool = False) -> MatricesT: ...

# Norms.

@overload
def norm(
    x: NumPyLike, ord: _Order = None, axis: _Axes = None, keepdims: bool = False
) -> Reals | np.floating[Any]: ...
@overload
def norm(x: ArrayT, ord: _Order = None, axis: _Axes = None, keepdims: bool = False) -> ArrayT: ...
@overload
def vector_norm(
    x: NumPyLike, /, *, axis: _Axes = None, keepdims: bool = False, ord: float = 2
) -> Reals | np.floating[Any]: ...
@overload
def vector_norm(
    x: ArrayT, /, *, axis: _Axes = None, keepdims: bool = False, ord: float = 2
) -> ArrayT: ...
@overload
def matrix_norm(
    x: NumPyLike, /, *, keepdims: bool = False, ord: _Order = "fro"
) -> Reals | np.floating[Any]: ...
@overload
def matrix_norm(x: ArrayT, /, *, keepdims: bool = False, ord: _Order = "fro") -> ArrayT: ...
@overload
def cond(x: NumPyLike, p: _Order = None) -> Reals | np.floating[Any]: ...
@overload
def cond(x: MatricesT, p: _Order = None) -> MatricesT: ...
@overload
def rcond(
    a: NumPyLike,
    p: float = 1,
    *,
    assume_a: str | None = None,
    lower: bool = False,
    factors: tuple[NumPyLike, NumPyLike | bool] | None = None,
) -> Reals | np.floating[Any]: ...
@overload
def rcond(
    a: MatricesT,
    p: float = 1,
    *,
    assume_a: str | None = None,
    lower: bool = False,
    factors: tuple[MatricesT, MatricesT | bool] | None = None,
) -> MatricesT: ...

# Forms with a status.

@overload
def cholesky_ex(
    A: NumPyLike, *, upper: bool = False, check_errors: bool = False
) -> _CholeskyExResult[Floats, Integers]: ...
@overload
def cholesky_ex(
    A: MatricesT, *, upper: bool = False, check_errors: bool = False
) -> _CholeskyExResult[MatricesT, MatricesT]: ...
@overload
def inv_ex(A: NumPyLike, *, check_errors: bool = False) -> _InvExResult[Floats, Integers]: ...
@overload
def inv_ex(A: MatricesT, *, check_errors: bool = False) -> _InvExResult[MatricesT, MatricesT]: ...
@overload
def lu_factor_ex(
    A: NumPyLike, *, check_errors: bool = False
) -> _LuFactorExResult[Floats, Integers]: ...
@overload
def lu_factor_ex(
    A: MatricesT, *, check_errors: bool = False
) -> _LuFactorExResult[MatricesT, MatricesT]: ...
@overload
def solve_ex(
    A: NumPyLike, B: NumPyLike, *, left: bool = True, check_errors: bool = False
) -> _SolveExResult[Floats, Integers]: ...
@overload
def solve_ex(
    A: MatricesT, B: MatricesT, *, left: bool = True, check_errors: bool = False
) -> _SolveExResult[MatricesT, MatricesT]: ...
@overload
def eigh_ex(
    A: NumPyLike, UPLO: _Uplo = "L", *, check_errors: bool = False
) -> _EighExResult[Floats, Integers]: ...
@overload
def eigh_ex(
    A: MatricesT, UPLO: _Uplo = "L", *, check_errors: bool = False
) -> _EighExResult[MatricesT, MatricesT]: ...
@overload
def svd_ex(
    A: NumPyLike, full_matrices: bool = True, *, check_errors: bool = False
) -> _SVDExResult[Floats, Integers]: ...
@overload
def svd_ex(
    A: MatricesT, full_matrices: bool = True, *, check_errors: bool = False
) -> _SVDExResult[MatricesT, MatricesT]: ...
