"""The arrays of any other library of the array API."""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from tessal._formulas import FORMULAS
from tessal._libraries.base import Array, Library, Routine
from tessal._libraries.numpy import plan_on_host
from tessal._primitives import Options, Primitive, Shape
from tessal._queues import private_queue

# The backend for each `DLDeviceType`. 3 and 11 are pinned host memory, and 13 is managed memory.
_BACKENDS = {1: "cpu", 2: "cuda", 3: "cpu", 10: "hip", 11: "cpu", 13: "cuda"}

_KINDS = {"b": "bool", "i": "integral", "f": "real floating", "c": "complex floating"}


def device_of(arrays: Sequence[Array]) -> str:
    """Returns Tessal's name for the device of all the arrays, or else raises `ValueError`."""
    names = set()
    for array in arrays:
        kind, index = array.__dlpack_device__()
        if kind not in _BACKENDS:
            raise ValueError(f"Tessal has no backend for the array's device, {kind!r}")
        names.add("cpu" if _BACKENDS[kind] == "cpu" else f"{_BACKENDS[kind]}:{index}")
    if len(names) > 1:
        raise ValueError(f"the arrays are on different devices: {' and '.join(sorted(names))}")
    return names.pop()


def _capsule(array: Array, stream: int | None) -> object:
    """Exports an array for use in `stream`. Only DLPack 1 can export a read-only array."""
    try:
        return array.__dlpack__(stream=stream, max_version=(1, 0))
    except (TypeError, ValueError):
        # The argument `max_version` is new in version 2023.12 of the array API.
        return array.__dlpack__(stream=stream)


def run_through_host(routine: Routine, inputs: Sequence[Array], outputs: list[Any]) -> Any:
    """Runs a routine on the inputs' device, in a stream of Tessal's, with NumPy arrays as outputs.

    The array API has no way to write to a library's memory.
    """
    queue = private_queue(device_of(inputs))
    return routine(queue, [_capsule(x, queue.stream) for x in inputs], outputs, None)


class Standard(Library):
    """Calls wait, and their results pass through the host."""

    def __init__(self, xp: Any) -> None:
        self.xp = xp

    def call(
        self,
        primitive: Primitive,
        inputs: Sequence[Array],
        options: Options = (),
        checks: bool = False,
    ) -> Sequence[Array]:
        if primitive in FORMULAS:
            return FORMULAS[primitive](self, *inputs, *options, checks)
        dtype, shapes = self._numpy_type(inputs[0]), [tuple(x.shape) for x in inputs]
        plan = plan_on_host(primitive, options, checks, dtype, *shapes)
        queue = private_queue(device_of(inputs))
        outputs = plan.run(queue, [_capsule(x, queue.stream) for x in inputs])
        return [self.xp.asarray(x, device=inputs[0].device) for x in outputs]

    def solve_opaquely(
        self, routine: Routine, inputs: Sequence[Array], shape: Shape
    ) -> tuple[Array, Any]:
        x = np.empty(shape, self._numpy_type(inputs[0]))
        result = run_through_host(routine, inputs, [x])
        return self.xp.asarray(x, device=inputs[0].device), result

    def _numpy_type(self, x: Array) -> np.dtype[Any]:
        kind = self.kind(x)
        bits = self.xp.iinfo(x.dtype).bits if kind == "i" else self.xp.finfo(x.dtype).bits
        return np.dtype(f"{kind}{bits // (4 if kind == 'c' else 8)}")

    def kind(self, x: Array) -> str:
        return next((kind for kind, name in _KINDS.items() if self.xp.isdtype(x.dtype, name)), "O")

    def astype(self, x: Array, dtype: Any) -> Array:
        return self.xp.astype(x, dtype, copy=False)

    def asarray(self, x: Any, like: Array | None = None) -> Array:
        if like is None:
            return self.xp.asarray(x)
        return self.astype(self.xp.asarray(x, device=like.device), like.dtype)

    def zeros(self, shape: Shape, like: Array) -> Array:
        return self.xp.zeros(shape, dtype=like.dtype, device=like.device)

    def eye(self, rows: int, columns: int, like: Array) -> Array:
        return self.xp.eye(rows, columns, dtype=like.dtype, device=like.device)

    def arange(self, count: int, like: Array) -> Array:
        return self.xp.arange(count, dtype=like.dtype, device=like.device)

    def copy(self, x: Array) -> Array:
        return self.xp.asarray(x, copy=True)

    def transpose(self, x: Array) -> Array:
        return x.mT

    def permute(self, x: Array, axes: Sequence[int]) -> Array:
        return self.xp.permute_dims(x, tuple(axes))

    def concat(self, arrays: Sequence[Array], axis: int) -> Array:
        return self.xp.concat(arrays, axis=axis)

    def unstack(self, x: Array) -> list[Array]:
        return [x[index, ...] for index in range(x.shape[0])]

    def diagonal(self, x: Array, offset: int = 0) -> Array:
        return self.xp.linalg.diagonal(x, offset=offset)


library_for = functools.cache(Standard)
