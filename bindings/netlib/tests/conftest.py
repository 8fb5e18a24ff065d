"""What the tests share. `.ci/preload` runs them, with the library preloaded."""

import os
import pathlib
import sysconfig

import pytest


@pytest.fixture(scope="session")
def tessal():
    """The path of the drop-in library."""
    return os.environ["LD_PRELOAD"]


@pytest.fixture(scope="session")
def system():
    """The folder under which Debian keeps each BLAS and LAPACK."""
    return pathlib.Path("/usr/lib", sysconfig.get_config_var("MULTIARCH"))
