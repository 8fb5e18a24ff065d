"""The types of arrays in the public signatures. A result has the type of the caller's arrays."""

from collections.abc import Sequence
from typing import Any, Protocol, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray


class SupportsDLPack(Protocol):
    """An array of PyTorch, CuPy, JAX or another library of the array API."""

    @property
    def ndim(self) -> int: ...
    def __dlpack__(self, *arguments: Any, **keywords: Any) -> Any: ...


# An array of any library, and that or a list of such arrays.
ArrayT = TypeVar("ArrayT", bound=SupportsDLPack)
MatricesT = TypeVar("MatricesT", bound=SupportsDLPack | Sequence[SupportsDLPack])

Nested: TypeAlias = "Sequence[complex | Nested]"
# What NumPy makes an array of, and the arrays that it then gets back.
NumPyLike: TypeAlias = "NDArray[Any] | np.number[Any] | Nested"
Floats: TypeAlias = NDArray[np.inexact[Any]]
Reals: TypeAlias = NDArray[np.floating[Any]]
Numbers: TypeAlias = NDArray[np.number[Any]]
Integers: TypeAlias = NDArray[np.signedinteger[Any]]
