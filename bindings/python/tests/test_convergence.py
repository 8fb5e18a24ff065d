"""Tests that an iteration which gives up raises `LinAlgError`, and says so."""

import os
import subprocess
import sys

import pytest

PROGRAM = """
import numpy as np
from tessal import linalg

a = np.random.default_rng(0).standard_normal((8, 6, 6))
try:
    linalg.{routine}(a + a.mT)
except np.linalg.LinAlgError as error:
    print(error)
"""


@pytest.mark.parametrize("routine", ["eigh", "svd"])
def test_too_few_sweeps(routine):
    # The package keeps its queues, and each reads the variable when it is made.
    printed = subprocess.check_output(
        [sys.executable, "-c", PROGRAM.format(routine=routine)],
        env={**os.environ, "TESSAL_SWEEPS": "1"},
        text=True,
    )
    assert "did not converge" in printed
