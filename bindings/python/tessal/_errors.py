"""What the routines raise."""

import numpy as np


class LinAlgError(np.linalg.LinAlgError):
    """A matrix has the wrong shape, or is singular, not positive definite or not finite.

    It is also raised if an iteration for its values does not converge.
    """


class RankWarning(RuntimeWarning):
    """A condition estimate shows that the rank which was found is too high."""
