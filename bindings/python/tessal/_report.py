"""The report that the checked solver gives on each solution."""

from typing import NamedTuple


class Report(NamedTuple):
    """How one system was solved. Each error is that of its worst right-hand side."""

    method: str
    """The name of the factorization that was used."""
    rank: int
    """The numerical rank of `a`, scaled so that its units do not matter."""
    backward_error: float
    """The largest of `abs(b - a @ x) / (abs(a) @ abs(x) + abs(b))`, or that of the normal equations."""
    error_bound: float
    """An estimated bound on the largest error in `x`, over its largest element."""
    residual_norm: float
    """The 2-norm of `b - a @ x`."""
    in_doubt: bool
    """Whether rounding errors may have left no correct digit."""
