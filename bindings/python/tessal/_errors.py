"""The exceptions that the routines raise, and their warnings."""

import warnings

import numpy as np


class LinAlgError(np.linalg.LinAlgError):
    """A matrix has the wrong shape, or is singular, not positive definite or not finite.

    It is also raised if an iteration for its values does not converge.
    """


class AccuracyWarning(RuntimeWarning):
    """A matrix is so near a lower rank that its solution may have no correct digit."""


class RankWarning(RuntimeWarning):
    """The rank that was found is too high for the tolerance.

    The matrix has a singular value under the tolerance, though no single column shows that.
    """


def warn_of_doubt(member: int | None) -> None:
    """Warns a public routine's caller that this member's solution is in doubt, unless `None`."""
    if member is not None:
        text = f"matrix {member} is nearly singular: its solution may have no correct digit"
        warnings.warn(text, AccuracyWarning, stacklevel=3)
