"""Least squares with SciPy's sparse matrices, by multifrontal QR."""

import warnings
from typing import Any, Literal, NamedTuple

import numpy as np

from tessal._arrays import field, host_capsule, is_on_host, take
from tessal._errors import RankWarning, warn_of_doubt
from tessal._report import Report

__all__ = ["lstsq"]


class LstsqResult(NamedTuple):
    x: Any
    rank: int
    rcond: float


def lstsq(
    a: Any,
    b: Any,
    *,
    tol: float | None = None,
    ordering: Literal["auto", "colamd", "amd", "nested-dissection", "natural"] = "auto",
) -> LstsqResult:
    """The smallest `x` that minimises `|a @ x - b|`, the rank, and about 1 / the condition of `R`.

    It runs on the device of `b`, which is a vector or a matrix. `x` is the smallest solution, refined
    and checked. With a `tol`, a column counts as dependent if what is left of it is at most `tol` times
    the longest column. With none, the rank is that of the matrix once its units are taken out.
    """
    x, report, rcond, contradicts_rank = _solve(a, b, tol, ordering, wants_bound=False)
    if contradicts_rank:
        text = f"at this tolerance the rank is under {report.rank}: rcond is {rcond:.1e}"
        warnings.warn(text, RankWarning, stacklevel=2)
    warn_of_doubt(0 if report.in_doubt else None)
    return LstsqResult(x, report.rank, rcond)


def _solve(
    a: Any, b: Any, tol: float | None, ordering: str, *, wants_bound: bool
) -> tuple[Any, Report, float, bool]:
    """The solution, its report, `rcond`, and whether the factors contradict the rank."""
    if not hasattr(a, "tocoo"):
        raise TypeError(f"`a` is a {type(a).__name__}, not one of SciPy's sparse matrices")
    a = a.tocoo()
    if a.ndim != 2:
        raise ValueError(f"`a` has {a.ndim} axes, not two")
    if is_on_host(b):
        b = np.asarray(b)
        b = b.astype(field(a.dtype, b.dtype), copy=False)
    dtype = str(b.dtype).rpartition(".")[2]
    if a.dtype.kind == "c" and "complex" not in dtype:
        raise TypeError(f"`a` is complex, but `b` is {dtype}")
    queue, (sides,), wrap = take(b)
    arrays = zip((a.row, a.col, a.data), (np.int64, np.int64, dtype), strict=True)
    triplets = [host_capsule(np.ascontiguousarray(array), kind) for array, kind in arrays]
    x, report, rcond, contradicts_rank = queue.sparse_lstsq(
        sides, a.shape, triplets, ordering, tol, wants_bound
    )
    return wrap(x), Report(*report), rcond, contradicts_rank
