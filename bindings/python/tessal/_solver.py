"""The solver that takes any system, and reports on its answer."""

from typing import Any, NamedTuple

from tessal import sparse
from tessal._arrays import import_arrays
from tessal._report import Report


class Solution(NamedTuple):
    """The result of `solve`: the solution `x`, and how accurate it is."""

    x: Any
    reports: list[Report]
    """One for each member of a stack, with the last axis fastest."""


def solve(a: Any, b: Any) -> Solution:
    """Finds the smallest `x` that minimises `|a @ x - b|`, and reports how accurate it is.

    `a` is an `(m, n)` matrix of any rank, a stack of them, or one of SciPy's sparse matrices. `b`
    is `(m,)` or `(m, r)`. The solver scales away their units, chooses a factorization, and refines
    and checks the solution. Returns a `Solution`. One that may have no correct digit gives no
    warning, but has `in_doubt` in its report.

    Raises `LinAlgError` if the shapes do not agree, if `a` is not finite, or if the solution
    overflows or stays inaccurate, and the errors that all of `tessal.linalg` may raise.
    """
    if hasattr(a, "tocoo"):
        x, report, _, _ = sparse._solve(a, b, None, "auto", wants_bound=True)
        return Solution(x, [report])
    queue, (matrix, rhs), wrap = import_arrays(a, b)
    result, reports = queue.solve_with_reports(matrix, rhs)
    return Solution(wrap(result), [Report(*report) for report in reports])
