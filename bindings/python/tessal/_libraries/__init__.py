"""The array libraries. No library is imported until one of its arrays has been seen."""

import sys
from collections.abc import Sequence

import numpy as np

from tessal._libraries.base import Array, Library
from tessal._libraries.numpy import FIELDS, NUMPY

__all__ = ["NUMPY", "Array", "Library", "in_field", "library_of", "library_of_one"]


def library_of_one(array: Array) -> Library:
    """Returns the library of an array, or NumPy for anything that is none."""
    if isinstance(array, np.ndarray):
        return NUMPY
    # `torch.compile` runs these imports for real, so a first call can be traced too.
    if "torch" in sys.modules and isinstance(array, sys.modules["torch"].Tensor):
        import tessal._libraries.torch as for_torch

        return for_torch.TORCH
    if "cupy" in sys.modules and isinstance(array, sys.modules["cupy"].ndarray):
        import tessal._libraries.cupy as for_cupy

        return for_cupy.CUPY
    if "jax" in sys.modules and isinstance(array, sys.modules["jax"].Array):
        import tessal._libraries.jax as for_jax

        return for_jax.JAX
    if hasattr(array, "__array_namespace__") and not isinstance(array, np.generic):
        from tessal._libraries.standard import library_for

        return library_for(array.__array_namespace__())
    return NUMPY


def library_of(*arrays: Array) -> Library:
    """Returns the library of a call's arrays, where anything that is no array counts as NumPy's.

    Raises `TypeError` for arrays of different libraries. Only JAX takes NumPy's beside its own.
    """
    library = library_of_one(arrays[0])
    for array in arrays[1:]:
        other = library if type(array) is type(arrays[0]) else library_of_one(array)
        if library is NUMPY and other.takes_numpy:
            library = other
        elif other is not library and not (other is NUMPY and library.takes_numpy):
            kinds = (f"{type(array).__module__}.{type(array).__name__}" for array in arrays)
            raise TypeError(f"the arrays are of different libraries: {' and '.join(kinds)}")
    return library


def in_field(*arrays: Array) -> tuple[Library, Sequence[Array]]:
    """Returns the library of one or two arrays, and the arrays in one type that can be factored."""
    first, last = arrays[0], arrays[-1]
    if (
        type(first) is type(last) is np.ndarray
        and first.dtype is last.dtype
        and first.dtype in FIELDS
    ):
        return NUMPY, arrays
    library = library_of_one(first) if type(first) is type(last) else library_of(*arrays)
    return library, library.in_field(arrays)
