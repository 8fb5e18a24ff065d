"""Times `tessal.linalg` beside `numpy.linalg` on the CPU, in f64.

Each cell is NumPy's time over Tessal's. For one thread each, set `RAYON_NUM_THREADS=1` and
`OPENBLAS_NUM_THREADS=1`. Arguments choose functions by name.
"""

import functools
import statistics
import sys
import timeit
from typing import Any

import numpy as np
from tessal import linalg

NAMES = [
    "cholesky",
    "solve",
    "inv",
    "det",
    "qr",
    "eigh",
    "eigvalsh",
    "svd",
    "svdvals",
    "pinv",
    "lstsq",
    "matmul",
]
SHAPES = [(4, 4), (64, 64), (10_000, 3, 3), (2000, 8, 8), (500, 16, 16), (200, 32, 32)]


def ratio(name: str, *arguments: Any) -> float:
    calls = [
        functools.partial(getattr(library, name), *arguments) for library in (linalg, np.linalg)
    ]
    slower = max(min(timeit.repeat(call, number=1, repeat=2)) for call in calls)
    number = max(1, int(0.003 / slower))
    runs = [[timeit.timeit(call, number=number) for call in calls] for _ in range(11)]
    ours, theirs = map(statistics.median, zip(*runs, strict=True))
    return float(theirs / ours)


def main() -> None:
    rng = np.random.default_rng(0)
    print("| |", " | ".join(" × ".join(map(str, shape)) for shape in SHAPES), "|")
    for name in sys.argv[1:] or NAMES:
        cells = []
        for shape in SHAPES:
            a, b = rng.normal(size=shape), rng.normal(size=shape[-1])
            a = a @ a.mT + np.eye(shape[-1]) if name in ("cholesky", "eigh", "eigvalsh") else a
            arguments = {"solve": (a, b), "lstsq": (a, b), "matmul": (a, a.copy())}.get(name, (a,))
            # NumPy's lstsq takes no stacks.
            cells.append("" if name == "lstsq" and a.ndim > 2 else f"{ratio(name, *arguments):.2f}")
        print(f"| {name} |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
