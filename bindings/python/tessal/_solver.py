"""The solver that takes any system, and reports on its answer."""

from typing import TYPE_CHECKING, Any, Generic, NamedTuple, overload

from tessal import sparse
from tessal._entries import entries_of, is_sparse
from tessal._errors import LinAlgError, index_in
from tessal._libraries import Array, in_field
from tessal._primitives import LSTSQ
from tessal._report import Report
from tessal._typing import ArrayT, Floats, NumPyLike


if TYPE_CHECKING:
    # A named tuple can be generic only from Python 3.11 on.
    class Solution(NamedTuple, Generic[ArrayT]):
        x: ArrayT
        reports: list[Report]
else:

    class Solution(NamedTuple):
        """The solution `x`, and a report on each member of its stack, with the last axis fastest."""

        x: Array
        reports: list[Report]


@overload
def solve(a: object, b: NumPyLike) -> "Solution[Floats]": ...
@overload
def solve(a: object, b: ArrayT) -> "Solution[ArrayT]": ...
def solve(a: Any, b: Array) -> "Solution[Array]":
    """Finds the smallest `x` that minimises `|a @ x - b|`, and reports how accurate it is.

    `a` is an `(m, n)` matrix of any rank, a stack of them, or a sparse matrix. `b`
    is `(m,)` or `(m, r)`. The solver scales away their units, chooses a factorization, and refines
    and checks the solution. Returns a `Solution`. One that may have no correct digit gives no
    warning, but has `in_doubt` in its report. It has no derivative, and cannot be traced.

    Raises `LinAlgError` if the shapes do not agree, if `a` is not finite, or if the solution
    overflows or stays inaccurate, and the errors that all of `tessal.linalg` may raise.
    """
    if is_sparse(a):
        x, report = sparse._solve(entries_of(a), b, wants_bound=True)
        return Solution(x, [report])
    library, (a, b) = in_field(a, b)
    columns = b[:, None] if b.ndim == 1 else b
    stack, (shape, *_) = LSTSQ.describe([a.shape, columns.shape], (-1.0,))

    def routine(queue: Any, inputs: list[object], outputs: list[object], allocate: Any) -> Any:
        return queue.solve_with_reports(inputs, outputs, len(stack), allocate)

    try:
        x, reports = library.solve_opaquely(routine, (a, columns), shape)
    except LinAlgError as error:
        if error.index is not None:
            error._move_to(index_in(stack, error.index[0]))
        raise
    return Solution(x[..., 0] if b.ndim == 1 else x, [Report(*report) for report in reports])
