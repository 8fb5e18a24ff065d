"""CuPy's arrays."""

import contextlib
import functools
import math
from collections.abc import Sequence
from typing import Any

import cupy

from tessal._core import Queue
from tessal._libraries.base import Array
from tessal._libraries.eager import Layout, Memory, StreamLibrary
from tessal._libraries.numpy import OUTPUT_TYPES
from tessal._libraries.standard import device_of
from tessal._primitives import Options, Primitive
from tessal._queues import queue_on


@functools.cache
def _memory(index: int) -> Memory:
    def allocate(size: int) -> tuple[Any, int]:
        with cupy.cuda.Device(index):
            pointer = cupy.cuda.alloc(size)
        return pointer, pointer.ptr

    def empty(first: Any, layout: Layout) -> Array:
        shape, strides, kind = layout
        dtype = OUTPUT_TYPES[first][kind]
        pointer, _ = allocate(math.prod(shape) * dtype.itemsize)
        return cupy.ndarray(shape, dtype, pointer, tuple(step * dtype.itemsize for step in strides))

    return Memory(True, allocate, empty, lambda x: x.__dlpack__(stream=-1))


class CuPy(StreamLibrary):
    """Calls run in CuPy's current stream, with memory from its allocator."""

    xp = cupy

    def call(
        self,
        primitive: Primitive,
        inputs: Sequence[Array],
        options: Options = (),
        checks: bool = False,
    ) -> Sequence[Array]:
        with cupy.cuda.Device(inputs[0].device.id):
            return self.compute(primitive, inputs, options, checks)

    def connect(self, inputs: Sequence[Array]) -> tuple[Queue, Memory]:
        index = inputs[0].device.id
        stream = cupy.cuda.get_current_stream(index)
        return queue_on(device_of(inputs), stream.ptr, stream), _memory(index)

    def to_host(self, x: Array) -> Any:
        with self.on_device_of(x):
            return x.get()

    def from_host(self, x: Any, like: Array) -> Array:
        with self.on_device_of(like):
            return cupy.asarray(x)

    def on_device_of(self, x: Array) -> contextlib.AbstractContextManager[object]:
        device: contextlib.AbstractContextManager[object] = cupy.cuda.Device(x.device.id)
        return device

    def is_capturing(self, x: Array) -> bool:
        # HIP cannot be asked about its default stream, which is never captured.
        stream = cupy.cuda.get_current_stream(x.device.id)
        return stream.ptr != 0 and bool(stream.is_capturing())


CUPY = CuPy()
