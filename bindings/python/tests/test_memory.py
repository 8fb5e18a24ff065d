"""The host's memory."""

import os
import pathlib

import numpy as np
import pytest
from tessal import linalg

STATM = pathlib.Path("/proc/self/statm")


def resident():
    return int(STATM.read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")


@pytest.mark.skipif(not STATM.exists(), reason="the system does not report resident memory")
@pytest.mark.parametrize("order", [200, 1000, 3000])
@pytest.mark.parametrize("end", [0, -1])
def test_dropped_results_leave_little_resident(order, end):
    column, before = np.ones((order, 1)), resident()
    results = [linalg.matmul(column, column.T) for _ in range(50_000_000 // order**2)]
    assert resident() - before > 250 << 20
    while results:
        results.pop(end)
    assert resident() - before < 100 << 20
