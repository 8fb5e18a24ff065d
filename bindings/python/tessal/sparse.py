"""Least squares with SciPy's sparse matrices, by multifrontal QR."""

from typing import TYPE_CHECKING, Any, Generic, Literal, NamedTuple, overload

import numpy as np

from tessal._errors import IN_DOUBT, LinAlgError, RankWarning, describe, warn
from tessal._libraries import NUMPY, library_of
from tessal._libraries.numpy import plain_copies
from tessal._report import Report
from tessal._typing import ArrayT, Floats, NumPyLike

__all__ = ["lstsq"]


_Ordering = Literal["auto", "colamd", "amd", "nested-dissection", "natural"]

if TYPE_CHECKING:
    # A named tuple can be generic only from Python 3.11 on.
    class LstsqResult(NamedTuple, Generic[ArrayT]):
        x: ArrayT
        rank: int
        rcond: float
else:

    class LstsqResult(NamedTuple):
        """The solution, the rank, and an estimate of the reciprocal condition number of `R`."""

        x: Any
        rank: int
        rcond: float


@overload
def lstsq(
    a: object, b: NumPyLike, *, tol: float | None = None, ordering: _Ordering = "auto"
) -> "LstsqResult[Floats]": ...
@overload
def lstsq(
    a: object, b: ArrayT, *, tol: float | None = None, ordering: _Ordering = "auto"
) -> "LstsqResult[ArrayT]": ...
def lstsq(
    a: Any, b: Any, *, tol: float | None = None, ordering: _Ordering = "auto"
) -> "LstsqResult[Any]":
    """Finds the smallest `x` that minimises `|a @ x - b|`, for a sparse `(m, n)` matrix.

    `a` is one of SciPy's sparse matrices, and `b` is a dense `(m,)` or `(m, r)` array, on whose
    device the routine runs. `ordering` chooses the fill-reducing order of the columns. Returns an
    `LstsqResult`, whose `x` is refined and checked.

    With a `tol`, a column counts as dependent if what is left of it is at most `tol` times the
    longest column. With none, `a` is first scaled so that its units do not decide the rank. There
    is a `RankWarning` if `R` has a singular value under the tolerance, and an `AccuracyWarning` if
    `x` may have no correct digit.

    Raises `TypeError` if `a` is not sparse, or is complex while `b` is a real array of another
    library than NumPy; `ValueError` for a wrong option or an `a` without two axes; and
    `LinAlgError` if the shapes do not agree or `a` is not finite.
    """
    x, report, rcond, contradicts_rank = _solve(a, b, tol, ordering, wants_bound=False)
    if contradicts_rank:
        text = f"at this tolerance the rank is under {report.rank}: rcond is {rcond:.1e}"
        warn(text, RankWarning)
    if report.in_doubt:
        warn(describe((), IN_DOUBT))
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
    library = library_of(b)
    # For NumPy, the type of `a` counts in that of the solution.
    b = library.in_field([b, a.data[:0]] if library is NUMPY else [b])[0]
    dtype = str(b.dtype).rpartition(".")[2]
    if a.dtype.kind == "c" and "complex" not in dtype:
        raise TypeError(f"`a` is complex, but `b` is {dtype}")
    if b.ndim not in (1, 2) or b.shape[0] != a.shape[0]:
        raise LinAlgError(f"`b` has the shape {tuple(b.shape)}, and must have {a.shape[0]} rows")
    columns = b[:, None] if b.ndim == 1 else b
    arrays = zip((a.row, a.col, a.data), ("int64", "int64", dtype), strict=True)
    triplets = plain_copies([np.asarray(array, kind) for array, kind in arrays])

    def routine(queue: Any, inputs: list[object], outputs: list[object], allocate: Any) -> Any:
        return queue.sparse_lstsq(
            inputs, outputs, 0, allocate, a.shape, triplets, ordering, tol, wants_bound
        )

    x, (report, rcond, contradicts_rank) = library.solve_opaquely(
        routine, [columns], (a.shape[1], columns.shape[1])
    )
    return x[:, 0] if b.ndim == 1 else x, Report(*report), rcond, contradicts_rank
