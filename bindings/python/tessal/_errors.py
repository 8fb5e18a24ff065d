"""What the routines raise, and what they warn of."""

import warnings

import numpy as np


class LinAlgError(np.linalg.LinAlgError):
    """A matrix has the wrong shape, or is singular, not positive definite or not finite.

    It is also raised if an iteration for its values does not converge.
    """


class AccuracyWarning(RuntimeWarning):
    """A matrix is so near a lower rank that its solution may have no correct digit."""


class RankWarning(RuntimeWarning):
    """A matrix has a singular value under the tolerance that was given, though no column shows it."""


def warn_of_doubt(member: int | None) -> None:
    """Warns the caller of a public routine of the member whose solution is in doubt, if there is one."""
    if member is not None:
        text = f"matrix {member} is nearly singular: its solution may have no correct digit"
        warnings.warn(text, AccuracyWarning, stacklevel=3)
