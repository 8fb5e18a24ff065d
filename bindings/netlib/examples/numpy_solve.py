"""Times and checks NumPy's `solve` and `cholesky`. It knows nothing of Tessal:

    python3 numpy_solve.py 4096
    LD_PRELOAD=libtessal_netlib.so python3 numpy_solve.py 4096

The NumPy must be one that links the system's LAPACK, as Debian's does.
"""

from __future__ import annotations

import statistics
import sys
import time
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]

RUNS = 3
# LAPACK's bound on a residual, in units of n times the rounding error.
THRESHOLD = 30


def times(a: Array, x: Array) -> Array:
    """A x, by sums that use no BLAS."""
    return np.asarray((a * x).sum(axis=1))


def ratio(a: Array, x: Array, b: Array) -> float:
    """The residual of A x = b, in the units of the threshold."""
    scale = np.abs(a).sum(axis=1).max() * np.abs(x).max()
    return float(
        np.abs(times(a, x) - b).max() / (len(x) * sys.float_info.epsilon * scale)
    )


def measure(
    name: str, routine: Callable[[], Array], check: Callable[[Array], float]
) -> bool:
    """Prints the timings of a routine, and says whether its result is right."""
    seconds: list[float] = []
    for _ in range(1 + RUNS):
        start = time.perf_counter()
        result = routine()
        seconds.append(time.perf_counter() - start)
    residual, median = check(result), statistics.median(seconds[1:])
    print(
        f"{name}: first {seconds[0]:.4f} s, then {median:.4f} s, residual ratio {residual:.1e}"
    )
    return residual < THRESHOLD


def refuses(routine: Callable[[], Array]) -> bool:
    """Whether a numerical failure reaches NumPy."""
    try:
        routine()
    except np.linalg.LinAlgError:
        return True
    return False


def run(n: int) -> bool:
    """Solves and factors at one order, which is at least 2."""
    random = np.random.default_rng(n)
    a, b = random.standard_normal((n, n)), random.standard_normal(n)
    # It is positive definite, since its diagonal dominates.
    definite = a + a.T + np.diag(np.abs(a + a.T).sum(axis=1) + 1)
    ones = np.ones((n, n))
    return all(
        [
            measure(
                f"solve, n = {n}",
                lambda: np.asarray(np.linalg.solve(a, b)),
                lambda x: ratio(a, x, b),
            ),
            measure(
                f"cholesky, n = {n}",
                lambda: np.asarray(np.linalg.cholesky(definite)),
                lambda lower: ratio(definite, b, times(lower, times(lower.T, b))),
            ),
            refuses(lambda: np.asarray(np.linalg.solve(ones, b))),
            refuses(lambda: np.asarray(np.linalg.cholesky(ones))),
        ]
    )


if __name__ == "__main__":
    results = [run(int(n)) for n in sys.argv[1:] or ["4096"]]
    sys.exit(0 if all(results) else "A result is wrong.")
