"""A program that the type checker must accept. It holds the stubs to real array types."""

from typing import Any, assert_type

import numpy as np
import tessal
from numpy.typing import NDArray
from tessal import linalg


class Tensor:
    """Stands for the array of another library."""

    ndim: int

    def __dlpack__(self, *, stream: int | None = None) -> object: ...
    def __array__(self) -> NDArray[Any]:
        raise NotImplementedError


def use(host: NDArray[np.int64], tensor: Tensor) -> None:
    assert_type(linalg.inv(host), NDArray[np.inexact[Any]])
    assert_type(linalg.svd([[1.0, 2.0]], compute_uv=False), NDArray[np.floating[Any]])
    assert_type(linalg.lu_solve(linalg.lu_factor(tensor), tensor), Tensor)
    assert_type(linalg.eigh(tensor, b=tensor).eigenvectors, Tensor)
    assert_type(linalg.qr([tensor, tensor]).R, list[Tensor])
    assert_type(linalg.cholesky_ex(tensor).info, Tensor)
    assert_type(tessal.solve(tensor, tensor).x, Tensor)
    assert_type(tessal.sparse.solve(object(), tensor, method="lu"), Tensor)
    assert_type(tessal.sparse.factor(object()).solve(host, "T"), NDArray[np.inexact[Any]])
    assert_type(tessal.sparse.factor(object()).inertia.negative, int)
    assert_type(tessal.sparse.lstsq(object(), host).x, NDArray[np.inexact[Any]])
