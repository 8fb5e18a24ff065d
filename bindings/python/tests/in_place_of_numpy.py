"""A pytest plugin that runs NumPy's own tests of `numpy.linalg` on Tessal's functions.

pytest -p in_place_of_numpy --pyargs numpy.linalg.tests.test_linalg
"""

import numpy as np
import pytest
from tessal import linalg

# The tests that are left out, by the start of their class and name, each with its reason.
LEFT_OUT = {}

for name in np.linalg.__all__:
    if name not in ("LinAlgError", "eig", "eigvals"):
        setattr(np.linalg, name, getattr(linalg, name))


def pytest_collection_modifyitems(items):
    for item in items:
        for start, reason in LEFT_OUT.items():
            if item.nodeid.partition("::")[2].startswith(start):
                item.add_marker(pytest.mark.skip(reason=reason))
