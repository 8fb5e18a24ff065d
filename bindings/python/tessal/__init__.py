"""Dense and sparse linear algebra on NumPy, PyTorch, CuPy and JAX arrays."""

from tessal import linalg, sparse
from tessal._core import __version__
from tessal._errors import AccuracyWarning, LinAlgError, RankWarning
from tessal._queues import device, devices
from tessal._report import Report
from tessal._routing import Routing, route_torch
from tessal._solver import Solution, solve

__all__ = [
    "AccuracyWarning",
    "LinAlgError",
    "RankWarning",
    "Report",
    "Routing",
    "Solution",
    "__version__",
    "device",
    "devices",
    "linalg",
    "route_torch",
    "solve",
    "sparse",
]
