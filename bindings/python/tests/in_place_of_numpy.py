"""A pytest plugin that runs NumPy's own tests of `numpy.linalg` on Tessal's functions.

pytest -p in_place_of_numpy --pyargs numpy.linalg.tests.test_linalg
"""

import numpy as np
from tessal import linalg

for name in np.linalg.__all__:
    if name != "LinAlgError":
        setattr(np.linalg, name, getattr(linalg, name))
