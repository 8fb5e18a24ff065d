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


@pytest.fixture(scope="module")
def on_torchs_best_device():
    """Makes new tensors on the GPU, if there is one."""
    torch = pytest.importorskip("torch")
    if torch.cuda.is_available():
        torch.set_default_device("cuda")
    yield
    torch.set_default_device(None)
