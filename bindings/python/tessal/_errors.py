"""The exceptions that the routines raise, and their warnings."""

import os
import re
import sys
import traceback
import warnings
from collections.abc import Sequence

import numpy as np

# The values of a status that name no pivot.
NOT_FINITE, NOT_CONVERGED, INACCURATE, IN_DOUBT, INVALID_PIVOT = -1, -2, -3, -4, -5
NOT_REAL = -6

SINGULAR = "is singular: pivot {} is zero (counting from 0)"
NOT_POSITIVE_DEFINITE = "is not positive definite: pivot {} is not positive (counting from 0)"
INDEFINITE = "is not positive semidefinite"
NO_ROOT = "has no principal square root: it has a defective zero eigenvalue, or nearly so"
NO_LOGARITHM = "has no logarithm: it is singular, or so nearly that the result overflows"
NO_SOLUTION = "has no unique solution: its Sylvester equation is singular to working precision"
_CAUSES = {
    NOT_FINITE: "holds NaN or an infinity",
    NOT_CONVERGED: "has values whose iteration did not converge",
    INACCURATE: "has no accurate solution in this precision",
    IN_DOUBT: "is nearly singular: its solution may have no correct digit",
    INVALID_PIVOT: "has a pivot that is none of its rows, which count from 0",
    NOT_REAL: "has a negative eigenvalue, so the result is complex: pass a complex array",
}


def _name(index: Sequence[int]) -> str:
    return f"matrix {tuple(index) if len(index) > 1 else sum(index)}"


class LinAlgError(np.linalg.LinAlgError):
    """A matrix has the wrong shape, or is singular, not positive definite or not finite.

    It is also raised if an iteration for its values does not converge.
    """

    index: tuple[int, ...] | None
    """The index in its stack or list of the first matrix that failed, unless a shape is wrong."""

    def __init__(self, message: str = "", index: tuple[int, ...] | None = None) -> None:
        super().__init__(message)
        self.index = index

    def _move_to(self, index: tuple[int, ...]) -> None:
        """Makes the error name its matrix by another index."""
        self.args = (re.sub(r"matrix (\d+|\(.*?\))", _name(index), str(self), count=1),)
        self.index = index


class AccuracyWarning(RuntimeWarning):
    """A matrix is so near a lower rank that its solution may have no correct digit."""


class RankWarning(RuntimeWarning):
    """The rank that was found is too high for the tolerance.

    The matrix has a singular value under the tolerance, though no single column shows that.
    """


def index_in(stack: Sequence[int], member: int) -> tuple[int, ...]:
    """Returns the index in a stack of a member that is counted with the last axis fastest."""
    return tuple(map(int, np.unravel_index(member, stack)))


def describe(index: Sequence[int], info: int, pivot_failure: str = SINGULAR) -> str:
    """Says what a status means for the matrix at an index."""
    return f"{_name(index)} {_CAUSES.get(info) or pivot_failure.format(info - 1)}"


def warn(message: str, category: type[Warning] = AccuracyWarning) -> None:
    """Issues a warning at the line that called into the package."""
    package = os.path.dirname(__file__) + os.sep
    frames = enumerate(traceback.walk_stack(sys._getframe()), start=2)
    level = max(
        level for level, (frame, _) in frames if frame.f_code.co_filename.startswith(package)
    )
    warnings.warn(message, category, stacklevel=level)
