"""Dense and sparse linear algebra on NumPy, PyTorch, CuPy and JAX arrays."""

from tessal import linalg, sparse
from tessal._arrays import devices
from tessal._core import __version__
from tessal._errors import LinAlgError, RankWarning

__all__ = ["LinAlgError", "RankWarning", "__version__", "devices", "linalg", "sparse"]
