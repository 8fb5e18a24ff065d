"""NVRTC from NVIDIA's wheels, which the extras `cuda` and `cuda13` install."""

import ctypes
import functools
import importlib.metadata
import re

_WHEELS = ("nvidia-cuda-nvrtc-cu12", "nvidia-cuda-nvrtc")

# The files for Linux and for Windows. NVRTC opens its builtins by name, so they are loaded first.
_LIBRARIES = (
    r"libnvrtc-builtins\.so[.\d]+|nvrtc-builtins64_\d+\.dll",
    r"libnvrtc\.so[.\d]+|nvrtc64_\d+_0\.dll",
)


@functools.cache
def load() -> None:
    """Loads each NVRTC that this interpreter has as a package.

    The CUDA backend then finds them by name, even in an environment that has not been activated,
    and chooses the one that suits the driver and the GPU.
    """
    for wheel in _WHEELS:
        package = next(iter(importlib.metadata.distributions(name=wheel)), None)
        files = (package and package.files) or []
        for pattern in _LIBRARIES:
            for file in files:
                if re.fullmatch(pattern, file.name):
                    ctypes.CDLL(str(file.locate()))
