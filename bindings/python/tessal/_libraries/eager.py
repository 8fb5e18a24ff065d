"""Running a primitive at once, on arrays that are in memory."""

import abc
import dataclasses
import functools
import math
import operator
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

from tessal._core import Plan, Queue
from tessal._formulas import FORMULAS
from tessal._libraries.base import Allocate, Array, Library, Routine
from tessal._primitives import (
    LSTSQ,
    MATMUL,
    SAME,
    UNCHECKED,
    Options,
    Primitive,
    Shape,
)


def strides_of(shape: Sequence[Any], by_columns: bool) -> list[Any]:
    """Returns the strides, in elements, of a stack with no gaps."""
    strides, step = [1] * len(shape), 1
    order = list(reversed(range(len(shape))))
    if by_columns:
        order[:2] = order[1::-1]
    for axis in order:
        strides[axis], step = step, step * max(shape[axis], 1)
    return strides


def is_by_columns(primitive: Primitive) -> bool:
    """Whether a GPU stores a primitive's matrices by columns, as its factorizations work on them."""
    return primitive is not MATMUL


# An output's shape, its strides in elements, and its kind of type.
Layout: TypeAlias = tuple[Shape, Sequence[int], int]


def layouts(
    primitive: Primitive, options: Options, is_on_gpu: bool, *shapes: Shape
) -> tuple[Shape, list[Layout]]:
    """Returns the stack of a call whose inputs have some shapes, and the layouts of its outputs."""
    stack, outputs = primitive.describe(shapes, options)
    by_columns = is_on_gpu and is_by_columns(primitive)
    return stack, [
        (shape, strides_of(shape, by_columns and len(shape) == len(stack) + 2), kind)
        for shape, kind in zip(outputs, primitive.outputs.values(), strict=True)
    ]


@dataclasses.dataclass(frozen=True, eq=False)
class Memory:
    """A library's memory on one device."""

    is_on_gpu: bool
    allocate: Allocate
    empty: Callable[[Any, Layout], Array]
    """Allocates an output, given the type of the first input."""
    export: Callable[[Array], object]
    """Makes the DLPack capsule of an array, with no ordering of streams."""


@functools.lru_cache(maxsize=1024)
def plan_in(
    memory: Memory, primitive: Primitive, options: Options, checks: bool, dtype: Any, *shapes: Shape
) -> tuple[Shape, Plan]:
    """Returns the stack and the plan of a call whose outputs and scratch are in some memory."""
    stack, outputs = layouts(primitive, options, memory.is_on_gpu, *shapes)
    allocators = [functools.partial(memory.empty, dtype, layout) for layout in outputs]
    report = functools.partial(primitive.report, stack) if checks else None
    return stack, Plan(
        primitive.name, options, len(stack), allocators, report, memory.export, memory.allocate
    )


_shape = operator.attrgetter("shape")


class StreamLibrary(Library):
    """A library whose arrays may lie on a GPU, where Tessal works in its stream and its memory."""

    @abc.abstractmethod
    def connect(self, inputs: Sequence[Array]) -> tuple[Queue, Memory]:
        """Returns the queue for a call, and the memory of its device."""

    @abc.abstractmethod
    def is_capturing(self, x: Array) -> bool:
        """Whether the current stream of an array's device is being captured in a graph."""

    def compute(
        self, primitive: Primitive, inputs: Sequence[Array], options: Options, checks: bool
    ) -> list[Array]:
        """Does what `Library.call` says, with no regard to derivatives."""
        queue, memory = self.connect(inputs)
        if primitive in FORMULAS:
            _, wanted = layouts(primitive, options, memory.is_on_gpu, *map(_shape, inputs))
            outputs = [memory.empty(inputs[0].dtype, layout) for layout in wanted]
            return _write(outputs, FORMULAS[primitive](self, *inputs, *options, checks))
        if (checks or "solver" in primitive.options) and self.is_capturing(inputs[0]):
            marks_failures, options, checks = checks, _without_waiting(primitive, options), False
        else:
            marks_failures = False
        stack, plan = plan_in(
            memory, primitive, options, checks, inputs[0].dtype, *map(_shape, inputs)
        )
        if len(stack) > 1 and memory.is_on_gpu:
            axes = primitive.inputs.values()
            inputs = [
                self._one_stride_apart(x, stack, n) for x, n in zip(inputs, axes, strict=True)
            ]
        outputs = plan.run(queue, inputs)
        if marks_failures:
            return _write(outputs, primitive.mark_failures(self.xp, outputs))
        return outputs

    def _one_stride_apart(self, x: Array, stack: Shape, member_axes: int) -> Array:
        """Broadcasts an input to a stack, with a copy unless one stride leads through its members.

        A table of their offsets would need no copy, but its upload would wait.
        """
        member = tuple(x.shape[x.ndim - member_axes :])
        flat = self.xp.broadcast_to(x, stack + member).reshape((math.prod(stack), *member))
        return flat.reshape(stack + member)

    def solve_opaquely(
        self, routine: Routine, inputs: Sequence[Array], shape: Shape
    ) -> tuple[Array, Any]:
        queue, memory = self.connect(inputs)
        x = memory.empty(inputs[0].dtype, (shape, strides_of(shape, False), SAME))
        return x, routine(queue, [*map(memory.export, inputs)], [memory.export(x)], memory.allocate)


def _write(outputs: list[Array], values: Sequence[Array]) -> list[Array]:
    """Copies values to the outputs, whose layout is the one that a compiler was promised."""
    for output, value in zip(outputs, values, strict=True):
        output[...] = value
    return outputs


def _without_waiting(primitive: Primitive, options: Options) -> Options:
    """Returns options with which a primitive can be captured in a graph."""
    if primitive is LSTSQ:
        raise RuntimeError("lstsq waits for the device, so no graph can capture it: use pinv")
    return (UNCHECKED, *options[1:]) if "solver" in primitive.options else options
