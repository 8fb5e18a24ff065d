"""The solver that takes any system, and reports on its answer."""

from typing import Any, NamedTuple

from tessal import sparse
from tessal._arrays import take
from tessal._report import Report


class Solution(NamedTuple):
    x: Any
    reports: list[Report]
    """One for each member of a stack, with the last axis fastest."""


def solve(a: Any, b: Any) -> Solution:
    """The smallest `x` that minimises `|a @ x - b|`, and what it is worth.

    `a` is a matrix of any shape and rank, a stack of them, or one of SciPy's sparse matrices.
    """
    if hasattr(a, "tocoo"):
        x, report, _, _ = sparse._solve(a, b, None, "auto", wants_bound=True)
        return Solution(x, [report])
    queue, (matrix, sides), wrap = take(a, b)
    result, reports = queue.solve_with_reports(matrix, sides)
    return Solution(wrap(result), [Report(*report) for report in reports])
