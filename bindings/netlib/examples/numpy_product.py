"""Times and checks NumPy's matrix product. It knows nothing of Tessal:

    python3 numpy_product.py 4096
    LD_PRELOAD=libtessal_netlib.so python3 numpy_product.py 4096

The NumPy must be one that links the system's BLAS, as Debian's does.
"""

import statistics
import sys
import time

import numpy as np

RUNS = 3


def measure(n: int) -> bool:
    """Prints the timings for one order, and says whether the product is right."""
    random = np.random.default_rng(n)
    a, b, x = random.random((n, n)), random.random((n, n)), random.random(n)
    c = np.zeros((n, n))
    seconds: list[float] = []
    for _ in range(1 + RUNS):
        start = time.perf_counter()
        np.matmul(a, b, out=c)
        seconds.append(time.perf_counter() - start)

    # C x = A (B x), by sums that use no BLAS. All terms are positive, so none cancel.
    got, expected = (c * x).sum(axis=1), (a * (b * x).sum(axis=1)).sum(axis=1)
    error = float(np.max(np.abs(got - expected) / expected))
    median = statistics.median(seconds[1:])
    print(
        f"n = {n}: first {seconds[0]:.4f} s, then {median:.4f} s, "
        f"{2e-9 * n**3 / median:.1f} Gflop/s, relative error {error:.1e}"
    )
    return error <= 2 * (n + 2) * sys.float_info.epsilon


if __name__ == "__main__":
    results = [measure(int(n)) for n in sys.argv[1:] or ["4096"]]
    sys.exit(0 if all(results) else "The product is wrong.")
