"""What the routines raise."""

import numpy as np


class LinAlgError(np.linalg.LinAlgError):
    """A matrix has the wrong shape, or is singular, not positive definite or not finite."""


class RankWarning(RuntimeWarning):
    """A condition estimate shows that the rank which was found is too high."""
