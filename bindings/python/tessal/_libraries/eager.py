"""Running a primitive at once, on arrays that are in memory."""

import abc
import functools
import math
import operator
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

from tessal._core import Queue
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


def plan(
    primitive: Primitive, options: Options, is_on_gpu: bool, *shapes: Shape
) -> tuple[Shape, list[Layout]]:
    """Returns the stack of a call whose inputs have some shapes, and the layouts of its outputs."""
    stack, outputs = primitive.describe(shapes, options)
    by_columns = is_on_gpu and is_by_columns(primitive)
    return stack, [
        (shape, strides_of(shape, by_columns and len(shape) == len(stack) + 2), kind)
        for shape, kind in zip(outputs, primitive.outputs.values(), strict=True)
    ]


_known_plan = functools.lru_cache(maxsize=1024)(plan)
_shape = operator.attrgetter("shape")


class StreamLibrary(Library):
    """A library whose arrays may lie on a GPU, where Tessal works in its stream and its memory."""

    export: Callable[[Array], object]
    """Makes the DLPack capsule of an array, with no ordering of streams."""

    @abc.abstractmethod
    def connect(self, inputs: Sequence[Array]) -> tuple[Queue, Allocate, bool]:
        """Returns the queue for a call, the source of its scratch, and whether it is on a GPU."""

    @abc.abstractmethod
    def empty(self, like: Array, layouts: Sequence[Layout]) -> list[Array]:
        """Allocates outputs, for a first input `like` this one."""

    @abc.abstractmethod
    def is_capturing(self, x: Array) -> bool:
        """Whether the current stream of an array's device is being captured in a graph."""

    def compute(
        self, primitive: Primitive, inputs: Sequence[Array], options: Options, checks: bool
    ) -> list[Array]:
        """Does what `Library.call` says, with no regard to derivatives."""
        queue, allocate, is_on_gpu = self.connect(inputs)
        stack, layouts = _known_plan(primitive, options, is_on_gpu, *map(_shape, inputs))
        outputs = self.empty(inputs[0], layouts)
        if primitive in FORMULAS:
            return _write(outputs, FORMULAS[primitive](self, *inputs, *options, checks))
        if (checks or "solver" in primitive.options) and is_on_gpu and self.is_capturing(inputs[0]):
            options, marks_failures, checks = _without_waiting(primitive, options), checks, False
        else:
            marks_failures = False
        if len(stack) > 1 and is_on_gpu:
            axes = primitive.inputs.values()
            inputs = [
                self._one_stride_apart(x, stack, n) for x, n in zip(inputs, axes, strict=True)
            ]
        given, written = [*map(self.export, inputs)], [*map(self.export, outputs)]
        if failures := queue.run(
            primitive.name, options, given, written, len(stack), checks, allocate
        ):
            primitive.report(stack, failures)
        return (
            _write(outputs, primitive.mark_failures(self.xp, outputs))
            if marks_failures
            else outputs
        )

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
        queue, allocate, _ = self.connect(inputs)
        (x,) = self.empty(inputs[0], [(shape, strides_of(shape, False), SAME)])
        return x, routine(queue, [*map(self.export, inputs)], [self.export(x)], allocate)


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
