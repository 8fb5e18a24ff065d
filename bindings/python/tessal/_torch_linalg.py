"""The functions of `torch.linalg` that `tessal.route_torch` replaces, with PyTorch's conventions.

Each takes tensors of one type that Tessal can factor. It returns `NotImplemented` for options that
are left to PyTorch.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import torch

from tessal import _primitives as primitives
from tessal._libraries.torch import TORCH
from tessal.linalg import (
    _factorizations,
    _functions,
    _norms,
    _products,
    _solvers,
    _spectra,
    _unsymmetric,
    _with_status,
)
from tessal.linalg._results import LuFactorExResult, QRResult

Tensor = Any
Tolerance = Tensor | float | None


class LuResult(NamedTuple):
    P: Tensor
    L: Tensor
    U: Tensor


class LuFactorResult(NamedTuple):
    LU: Tensor
    pivots: Tensor


class LstsqResult(NamedTuple):
    solution: Tensor
    residuals: Tensor
    rank: Tensor
    singular_values: Tensor


def solve(A: Tensor, B: Tensor, *, left: bool = True) -> Any:
    return _with_status.solve_on_side(TORCH, A, B, left, primitives.CHECKED, True).result


def solve_triangular(
    A: Tensor, B: Tensor, *, upper: bool, left: bool = True, unitriangular: bool = False
) -> Any:
    inputs, options = (A, B if left else B.mH), (not upper, unitriangular, not left)
    x = TORCH.call(primitives.SOLVE_TRIANGULAR, inputs, options)[0]
    return x if left else x.mH


def lu(A: Tensor, *, pivot: bool = True) -> Any:
    if not pivot:
        return NotImplemented
    p, lower, upper = _factorizations.lu(A)
    return LuResult(p.to(A.dtype), lower, upper)


def lu_factor_ex(A: Tensor, *, pivot: bool = True, check_errors: bool = False) -> Any:
    if not pivot:
        return NotImplemented
    factors, pivots, info = _with_status.lu_factor_ex(A, check_errors=check_errors)
    return LuFactorExResult(factors, pivots + 1, info)


def lu_factor(A: Tensor, *, pivot: bool = True) -> Any:
    return LuFactorResult(*lu_factor_ex(A, check_errors=True)[:2]) if pivot else NotImplemented


def lu_solve(
    LU: Tensor, pivots: Tensor, B: Tensor, *, left: bool = True, adjoint: bool = False
) -> Any:
    if B.dtype != LU.dtype or pivots.dtype != torch.int32:
        return NotImplemented
    x = TORCH.call(
        primitives.LU_SOLVE, (LU, B if left else B.mH, pivots - 1), (adjoint == left,), True
    )[0]
    return x if left else x.mH


def eigvalsh(A: Tensor, UPLO: str = "L") -> Any:
    return _spectra.eigvalsh(A, UPLO)


def svd(A: Tensor, full_matrices: bool = True, *, driver: str | None = None) -> Any:
    return _spectra.svd(A, full_matrices)


def svdvals(A: Tensor, *, driver: str | None = None) -> Any:
    return _spectra.svdvals(A)


def qr(A: Tensor, mode: str = "reduced") -> Any:
    if mode == "r":
        return QRResult(A.new_empty(0), _factorizations.qr(A, "r"))
    return _factorizations.qr(A, mode) if mode in ("reduced", "complete") else NotImplemented


def _tolerances(atol: Tolerance, rtol: Tolerance) -> tuple[Tolerance, Tolerance] | None:
    """Returns `rtol` and `atol` with PyTorch's defaults, unless those depend on a tensor's values."""
    if rtol is None and isinstance(atol, torch.Tensor):
        return None
    return 0.0 if rtol is None and atol else rtol, 0.0 if atol is None else atol


def pinv(
    A: Tensor,
    rcond: Tolerance = None,
    hermitian: bool = False,
    *,
    atol: Tolerance = None,
    rtol: Tolerance = None,
) -> Any:
    if (tolerances := _tolerances(atol, rtol if rcond is None else rcond)) is None:
        return NotImplemented
    a = _solvers.as_general(TORCH, A, "hermitian" if hermitian else "general", True)
    return _solvers.truncated_pinv(TORCH, a, *tolerances)


def matrix_rank(
    A: Tensor,
    tol: Tolerance = None,
    hermitian: bool = False,
    *,
    atol: Tolerance = None,
    rtol: Tolerance = None,
) -> Any:
    if (tolerances := _tolerances(atol, rtol) if tol is None else (0.0, tol)) is None:
        return NotImplemented
    return _spectra.rank_above(TORCH, A, hermitian, *tolerances)


def lstsq(A: Tensor, B: Tensor, rcond: float | None = None, *, driver: str | None = None) -> Any:
    is_vector = B.ndim == 1 or (B.ndim == A.ndim - 1 and B.shape == A.shape[:-1])
    x, residuals, rank, values = _solvers.lstsq(A, B[..., None] if is_vector else B, rcond)
    # PyTorch leaves empty what its driver would not have found.
    driver = driver or ("gels" if A.is_cuda else "gelsy")
    return LstsqResult(
        x[..., 0] if is_vector else x,
        values.new_empty(0) if driver == "gelsy" or residuals.numel() == 0 else residuals,
        rank.new_empty(0) if driver == "gels" else rank,
        values if driver in ("gelsd", "gelss") else values.new_empty(0),
    )


def cond(A: Tensor, p: Any = None) -> Any:
    return _norms.cond(A, p) if A.numel() else NotImplemented


def matrix_norm(
    A: Tensor, ord: Any = "fro", dim: Any = (-2, -1), keepdim: bool = False, *, dtype: Any = None
) -> Any:
    needs_svd = ord in (2, -2, "nuc") and dtype is None and len(dim) == 2
    return _norms.norm(A, ord, tuple(dim), keepdim) if needs_svd else NotImplemented


def norm(
    A: Tensor, ord: Any = None, dim: Any = None, keepdim: bool = False, *, dtype: Any = None
) -> Any:
    dim = (0, 1) if dim is None and A.ndim == 2 else dim
    return (
        matrix_norm(A, ord, dim, keepdim, dtype=dtype)
        if isinstance(dim, (tuple, list))
        else NotImplemented
    )


def tensorsolve(A: Tensor, B: Tensor, dims: Any = None) -> Any:
    return _solvers.tensorsolve(A, B, dims)


REPLACEMENTS: dict[str, Callable[..., Any]] = {
    function.__name__: function
    for function in (
        *(
            _factorizations.cholesky,
            _with_status.cholesky_ex,
            _factorizations.det,
            _unsymmetric.eig,
            _spectra.eigh,
            _unsymmetric.eigvals,
            _solvers.inv,
            _with_status.inv_ex,
        ),
        *(
            _products.matrix_power,
            _functions.matrix_exp,
            _factorizations.slogdet,
            _with_status.solve_ex,
            _solvers.tensorinv,
        ),
        *(
            cond,
            eigvalsh,
            lstsq,
            lu,
            lu_factor,
            lu_factor_ex,
            lu_solve,
            matrix_norm,
            matrix_rank,
            norm,
        ),
        *(pinv, qr, solve, solve_triangular, svd, svdvals, tensorsolve),
    )
}

# The names under which PyTorch takes a function's first tensor, and its right-hand sides.
_FIRST, _SECOND = ("A", "input", "self", "LU"), ("B", "b", "other")


def _is_for_tessal(x: Any, like: Any) -> bool:
    return (
        isinstance(x, torch.Tensor)
        and TORCH.is_field(x)
        and (x.dtype, x.device, x.layout) == (like.dtype, like.device, torch.strided)
        and (x.is_cuda or x.is_cpu)
        and not x.is_nested
        and TORCH.has_ops_for(x)
    )


def routed(name: str, original: Callable[..., Any]) -> Callable[..., Any]:
    """Returns a function that calls Tessal where that can do the work, and else the `original`."""
    replacement = REPLACEMENTS[name]
    count = 2 if "solve" in name and name != "lu_solve" or name == "lstsq" else 1

    def function(*arguments: Any, **keywords: Any) -> Any:
        given, options = (
            list(arguments),
            {key: value for key, value in keywords.items() if key != "out"},
        )
        for names in (_FIRST, _SECOND)[len(given) : count]:
            given += [options.pop(key) for key in names if key in options]
        tensors = given[:count]
        is_ours = len(tensors) == count and all(_is_for_tessal(x, tensors[0]) for x in tensors)
        if is_ours and tensors[0].ndim >= 2 and keywords.get("out") is None:
            result = replacement(*given, **options)
            if result is not NotImplemented:
                return result
        return original(*arguments, **keywords)

    function.__name__, function.__doc__ = name, original.__doc__
    function.__code__ = function.__code__.replace(co_name=name)
    return function
