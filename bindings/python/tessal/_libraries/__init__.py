"""The array libraries. No library is imported until one of its arrays has been seen."""

import sys

import numpy as np

from tessal._libraries.base import Array, Library
from tessal._libraries.numpy import NUMPY

__all__ = ["NUMPY", "Array", "Library", "in_field", "library_of"]


def _library_of_one(array: Array) -> Library:
    if isinstance(array, np.ndarray):
        return NUMPY
    # `torch.compile` runs these imports for real, so a first call can be traced too.
    if "torch" in sys.modules and isinstance(array, sys.modules["torch"].Tensor):
        from tessal._libraries.torch import TORCH

        return TORCH
    if "cupy" in sys.modules and isinstance(array, sys.modules["cupy"].ndarray):
        from tessal._libraries.cupy import CUPY

        return CUPY
    if "jax" in sys.modules and isinstance(array, sys.modules["jax"].Array):
        from tessal._libraries.jax import JAX

        return JAX
    if hasattr(array, "__array_namespace__") and not isinstance(array, np.generic):
        from tessal._libraries.standard import library_for

        return library_for(array.__array_namespace__())
    return NUMPY


def library_of(*arrays: Array) -> Library:
    """Returns the library of a call's arrays, where anything that is no array counts as NumPy's.

    Raises `TypeError` for arrays of different libraries. Only JAX takes NumPy's beside its own.
    """
    library = _library_of_one(arrays[0])
    for array in arrays[1:]:
        other = _library_of_one(array)
        if library is NUMPY and other.takes_numpy:
            library = other
        elif other is not library and not (other is NUMPY and library.takes_numpy):
            kinds = (f"{type(array).__module__}.{type(array).__name__}" for array in arrays)
            raise TypeError(f"the arrays are of different libraries: {' and '.join(kinds)}")
    return library


def in_field(*arrays: Array) -> tuple[Library, list[Array]]:
    """Returns the library of a call's arrays, and the arrays in one type that can be factored."""
    library = library_of(*arrays)
    return library, library.in_field(arrays)
