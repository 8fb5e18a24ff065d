"""CuPy's arrays."""

import math
from collections.abc import Sequence
from typing import Any

import cupy

from tessal._libraries.base import Array, Routine
from tessal._libraries.eager import StreamLibrary, strides_of
from tessal._libraries.numpy import OUTPUT_TYPES
from tessal._libraries.standard import device_of
from tessal._primitives import Options, Primitive, Shape
from tessal._queues import queue_on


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

    def empty(self, like: Array, shape: Shape, kind: int, by_columns: bool) -> Array:
        dtype = OUTPUT_TYPES[like.dtype][kind]
        with cupy.cuda.Device(like.device.id):
            memory = cupy.cuda.alloc(math.prod(shape) * dtype.itemsize)
        strides = [stride * dtype.itemsize for stride in strides_of(shape, by_columns)]
        return cupy.ndarray(shape, dtype, memory, tuple(strides))

    def run(self, routine: Routine, inputs: Sequence[Array], outputs: Sequence[Array]) -> Any:
        index = inputs[0].device.id

        def allocate(size: int) -> tuple[object, int]:
            with cupy.cuda.Device(index):
                memory = cupy.cuda.alloc(size)
            return memory, memory.ptr

        stream = cupy.cuda.get_current_stream(index)
        given, written = ([x.__dlpack__(stream=-1) for x in arrays] for arrays in (inputs, outputs))
        return routine(queue_on(device_of(inputs), stream.ptr, stream), given, written, allocate)

    def is_capturing(self, x: Array) -> bool:
        # HIP cannot be asked about its default stream, which is never captured.
        stream = cupy.cuda.get_current_stream(x.device.id)
        return stream.ptr != 0 and bool(stream.is_capturing())


CUPY = CuPy()
