"""CuPy's arrays."""

import math
from collections.abc import Sequence
from typing import Any

import cupy

from tessal._core import Queue
from tessal._libraries.base import Allocate, Array
from tessal._libraries.eager import Layout, StreamLibrary
from tessal._libraries.numpy import OUTPUT_TYPES
from tessal._libraries.standard import device_of
from tessal._primitives import Options, Primitive
from tessal._queues import queue_on


def _allocate(index: int, size: int) -> Any:
    with cupy.cuda.Device(index):
        return cupy.cuda.alloc(size)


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

    @staticmethod
    def export(x: Array) -> object:
        return x.__dlpack__(stream=-1)

    def connect(self, inputs: Sequence[Array]) -> tuple[Queue, Allocate, bool]:
        index = inputs[0].device.id

        def allocate(size: int) -> tuple[object, int]:
            memory = _allocate(index, size)
            return memory, memory.ptr

        stream = cupy.cuda.get_current_stream(index)
        return queue_on(device_of(inputs), stream.ptr, stream), allocate, True

    def empty(self, like: Array, layouts: Sequence[Layout]) -> list[Array]:
        outputs = []
        for shape, strides, kind in layouts:
            dtype = OUTPUT_TYPES[like.dtype][kind]
            memory = _allocate(like.device.id, math.prod(shape) * dtype.itemsize)
            outputs.append(
                cupy.ndarray(shape, dtype, memory, tuple(step * dtype.itemsize for step in strides))
            )
        return outputs

    def is_capturing(self, x: Array) -> bool:
        # HIP cannot be asked about its default stream, which is never captured.
        stream = cupy.cuda.get_current_stream(x.device.id)
        return stream.ptr != 0 and bool(stream.is_capturing())


CUPY = CuPy()
