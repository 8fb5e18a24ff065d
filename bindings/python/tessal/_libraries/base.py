"""What Tessal needs of an array library, in terms of the array API where libraries agree on it."""

import abc
import contextlib
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np

from tessal._core import Queue
from tessal._primitives import MATMUL, Options, Primitive, Shape

Array: TypeAlias = Any

# Returns the owner and the address of so many bytes of a library's memory.
Allocate: TypeAlias = Callable[[int], tuple[object, int]]

# Runs a routine of `Queue` with its inputs, its outputs, and the source of its scratch.
Routine: TypeAlias = Callable[[Queue, list[object], list[object], Allocate | None], Any]


class Library(abc.ABC):
    """An array library. Its methods cover what differs between libraries, and `xp` the rest."""

    xp: Any
    takes_numpy = False
    """Whether NumPy arrays may stand beside the library's own in a call."""

    @abc.abstractmethod
    def call(
        self,
        primitive: Primitive,
        inputs: Sequence[Array],
        options: Options = (),
        checks: bool = False,
    ) -> Sequence[Array]:
        """Computes a primitive's outputs.

        If it `checks` them, a member that fails raises an error, or gets NaN where the call cannot
        wait to learn of that.
        """

    @abc.abstractmethod
    def solve_opaquely(
        self, routine: Routine, inputs: Sequence[Array], shape: Shape
    ) -> tuple[Array, Any]:
        """Runs a routine that is no primitive, and so has no derivative and cannot be traced.

        Returns its one output, which has a shape and the type of the first input, and its result.
        """

    # Types.

    def kind(self, x: Array) -> str:
        """Returns NumPy's letter for the kind of an array's elements, such as `f` or `c`."""
        kind: str = x.dtype.kind
        return kind

    def is_complex(self, x: Array) -> bool:
        return self.kind(x) == "c"

    def is_inexact(self, x: Array) -> bool:
        return self.kind(x) in "fc"

    def is_field(self, x: Array) -> bool:
        """Whether an array is real or complex, in single or double precision."""
        return self.is_inexact(x) and self.xp.finfo(x.dtype).bits in (32, 64)

    def can_multiply(self, x: Array) -> bool:
        """Whether Tessal has products in an array's type, as it has in halves too."""
        return self.is_inexact(x) and self.xp.finfo(x.dtype).bits in (16, 32, 64)

    def epsilon(self, x: Array) -> float:
        return float(self.xp.finfo(x.dtype).eps)

    def astype(self, x: Array, dtype: Any) -> Array:
        return x if x.dtype == dtype else x.astype(dtype)

    def as_float(self, x: Array) -> Array:
        """Converts integers to the library's default type of floating point."""
        return x if self.is_inexact(x) else self.astype(x, self.xp.float64)

    def as_index(self, x: Array) -> Array:
        """Converts integers to the library's default type of index."""
        return self.astype(x, self.xp.int64)

    def asarray(self, x: Any, like: Array | None = None) -> Array:
        """Makes an array of the library, with the type and the device of any other."""
        return self.xp.asarray(x, dtype=None if like is None else like.dtype)

    def promote(self, arrays: Sequence[Array]) -> list[Array]:
        """Converts arrays to their common type."""
        arrays = [self.asarray(x) for x in arrays]
        dtype = self.xp.result_type(*arrays)
        return [self.astype(x, dtype) for x in arrays]

    def in_field(self, arrays: Sequence[Array]) -> list[Array]:
        """Converts arrays to a common type that can be factored, or raises `TypeError`."""
        arrays = [self.asarray(x) for x in arrays]
        for x in arrays:
            if not self.is_field(x) and self.kind(x) not in "biu":
                raise TypeError(f"array type {x.dtype} is unsupported in linalg")
        return self.promote([self.as_float(x) for x in arrays])

    # Devices.

    def to_host(self, x: Array) -> Any:
        """Returns a NumPy array with an array's values."""
        return np.asarray(x)

    def from_host(self, x: Any, like: Array) -> Array:
        """Returns a NumPy array's values, in their own type, on the device of another array."""
        return self.xp.asarray(x, device=like.device)

    def on_device_of(self, x: Array) -> contextlib.AbstractContextManager[object]:
        """Returns a context in which the library's own operations can work on an array."""
        return contextlib.nullcontext()

    # Derivatives and tracing.

    def detach(self, x: Array) -> Array:
        """Returns the array as a constant, through which no derivative passes."""
        return x

    def may_differentiate(self, *arrays: Array) -> bool:
        """Whether a derivative may later be taken with respect to any of the arrays."""
        return False

    def is_traced(self, x: Array) -> bool:
        """Whether an array's values are unknown, so that no shape can depend on them."""
        return False

    def without_warnings(self) -> contextlib.AbstractContextManager[object]:
        """Returns a context in which overflow and division by zero pass in silence."""
        return contextlib.nullcontext()

    # Making arrays, with the type and the device of another.

    def zeros(self, shape: Shape, like: Array) -> Array:
        return self.xp.zeros(shape, dtype=like.dtype)

    def eye(self, rows: int, columns: int, like: Array) -> Array:
        return self.xp.eye(rows, columns, dtype=like.dtype)

    def arange(self, count: int, like: Array) -> Array:
        return self.xp.arange(count, dtype=like.dtype)

    # Operations.

    def matmul(self, a: Array, b: Array, adjoint_a: bool = False, adjoint_b: bool = False) -> Array:
        """Multiplies stacks of matrices of one type by Tessal, which never rounds them to TF32."""
        return self.call(MATMUL, (a, b), (adjoint_a, adjoint_b))[0]

    def quick_product(self, a: Array, b: Array) -> Array | None:
        """Multiplies two arrays of one class in few steps, or gives `None` unless both are plain.

        A small product takes less time than the general way to it.
        """
        return None

    def copy(self, x: Array) -> Array:
        return x.copy()

    def scalar(self, x: Array) -> Array:
        """Returns a result as the library would, which for NumPy is a scalar if it has no axes."""
        return x

    def conj(self, x: Array) -> Array:
        return self.xp.conj(x) if self.is_complex(x) else x

    def real(self, x: Array) -> Array:
        return self.xp.real(x) if self.is_complex(x) else x

    def transpose(self, x: Array) -> Array:
        return x.swapaxes(-1, -2)

    def adjoint(self, x: Array) -> Array:
        return self.conj(self.transpose(x))

    def permute(self, x: Array, axes: Sequence[int]) -> Array:
        return self.xp.transpose(x, tuple(axes))

    def flip(self, x: Array, axes: tuple[int, ...]) -> Array:
        return self.xp.flip(x, axis=axes)

    def concat(self, arrays: Sequence[Array], axis: int) -> Array:
        return self.xp.concatenate(arrays, axis=axis)

    def unstack(self, x: Array) -> list[Array]:
        return list(x)

    def take_along_last(self, x: Array, indices: Array) -> Array:
        return self.xp.take_along_axis(x, indices, axis=-1)

    def triangle(self, x: Array, lower: bool, strict: bool = False) -> Array:
        return self.xp.tril(x, k=-int(strict)) if lower else self.xp.triu(x, k=int(strict))

    def diagonal(self, x: Array, offset: int = 0) -> Array:
        return x.diagonal(offset, -2, -1)

    def diagonal_matrix(self, x: Array) -> Array:
        n = x.shape[-1]
        return self.xp.where(self.eye(n, n, x) != 0, x[..., None], 0.0)

    def max(self, x: Array, axes: tuple[int, ...]) -> Array:
        """Returns the largest of some magnitudes, or 0 if there are none."""
        if 0 in [x.shape[axis] for axis in axes]:
            return self.xp.sum(x, axis=axes)
        return self.extreme(x, axes, is_max=True)

    def extreme(self, x: Array, axes: tuple[int, ...], is_max: bool) -> Array:
        return self.xp.max(x, axis=axes) if is_max else self.xp.min(x, axis=axes)

    def reciprocal_where(self, condition: Array, x: Array) -> Array:
        """Returns `1 / x` where a condition holds, and 0 elsewhere. Its derivatives are finite."""
        return self.xp.where(condition, 1 / self.xp.where(condition, x, 1.0), 0.0)
