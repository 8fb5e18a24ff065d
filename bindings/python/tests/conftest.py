"""Settings and fixtures that the tests of the Python package share."""

import os

import pytest
import tessal

# JAX would otherwise reserve most of a GPU, which the other libraries' tests need.
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")


@pytest.fixture
def gpu():
    if not any(name.startswith(("cuda", "hip")) for name in tessal.devices()):
        pytest.skip("there is no GPU")
