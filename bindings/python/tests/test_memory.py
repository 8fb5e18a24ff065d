"""Tests of how much host memory the package keeps, and of running out of it."""

import os
import pathlib
import subprocess
import sys

import numpy as np
import pytest
from tessal import linalg

STATM = pathlib.Path("/proc/self/statm")


def resident():
    return int(STATM.read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")


@pytest.mark.skipif(not STATM.exists(), reason="the system does not report resident memory")
def test_scratch_is_not_kept():
    a, before = np.broadcast_to(np.eye(3), (4_000_000, 3, 3)), resident()
    assert linalg.det(a).sum() == len(a)
    assert resident() - before < 100 << 20


# It raises the cap a little at a time, so that each large allocation in turn is the one that fails.
UNDER_CAPS = """
import pathlib, resource, sys
import numpy as np, scipy.sparse as sp, tessal

def grid(side):
    chain = sp.diags_array([-1.0, 2.0, -1.0], offsets=[-1, 0, 1], shape=(side, side))
    return sp.kronsum(chain, chain).tocoo()

def problem(side):
    a = eval(sys.argv[1])
    b = np.ones((*a.shape[:-1], 1))
    return lambda: eval(sys.argv[2], globals(), {"a": a, "b": b})

problem(20)()
solve, refusals, spare = problem(150), 0, 1 << 20
while True:
    used = int(pathlib.Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_AS, (used + spare, -1))
    try:
        solve()
        break
    except MemoryError:
        refusals, spare = refusals + 1, spare * 3 // 2
    finally:
        resource.setrlimit(resource.RLIMIT_AS, (-1, -1))
print(refusals)
"""


@pytest.mark.skipif(not STATM.exists(), reason="the system does not report its address space")
@pytest.mark.parametrize(
    ("matrix", "call"),
    [
        ("grid(side)", "tessal.sparse.lstsq(a, b, ordering='colamd')"),
        ("grid(side)", "tessal.sparse.lstsq(a, b, ordering='amd')"),
        ("grid(side)", "tessal.sparse.lstsq(a, b, ordering='nested-dissection')"),
        ("sp.eye_array(4 * side**2, 5 * side**2)", "tessal.solve(a, b)"),
        ("np.tile([[2.0, 1.0], [0.0, 3.0]], (2 * side**2, 1, 1))", "tessal.solve(a, b)"),
    ],
)
def test_a_memory_cap_gives_an_error_and_never_ends_the_process(matrix, call):
    run = subprocess.run(
        [sys.executable, "-c", UNDER_CAPS, matrix, call],
        capture_output=True,
        text=True,
        check=False,
    )
    assert run.returncode == 0, run.stderr
    assert int(run.stdout) > 3
