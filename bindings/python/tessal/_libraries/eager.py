"""Running a primitive at once, on arrays that are in memory."""

import abc
import math
from collections.abc import Sequence
from typing import Any

from tessal._formulas import FORMULAS
from tessal._libraries.base import Array, Library, Routine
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


class StreamLibrary(Library):
    """A library whose arrays may lie on a GPU, where Tessal works in its stream and its memory."""

    @abc.abstractmethod
    def empty(self, like: Array, shape: Shape, kind: int, by_columns: bool) -> Array:
        """Allocates an output, for a first input `like` it."""

    @abc.abstractmethod
    def run(self, routine: Routine, inputs: Sequence[Array], outputs: Sequence[Array]) -> Any:
        """Runs a routine in the current stream of the first input's device."""

    @abc.abstractmethod
    def is_capturing(self, x: Array) -> bool:
        """Whether the current stream of an array's device is being captured in a graph."""

    def allocate(
        self, primitive: Primitive, like: Array, stack: Shape, shapes: Sequence[Shape]
    ) -> list[Array]:
        """Allocates a primitive's outputs."""
        by_columns = is_by_columns(primitive)
        return [
            self.empty(like, shape, kind, by_columns and len(shape) == len(stack) + 2)
            for shape, kind in zip(shapes, primitive.outputs.values(), strict=True)
        ]

    def compute(
        self, primitive: Primitive, inputs: Sequence[Array], options: Options, checks: bool
    ) -> list[Array]:
        """Does what `Library.call` says, with no regard to derivatives."""
        stack, shapes = primitive.describe_known(tuple([x.shape for x in inputs]), options)
        outputs = self.allocate(primitive, inputs[0], stack, shapes)
        if primitive in FORMULAS:
            return _write(outputs, FORMULAS[primitive](self, *inputs, *options, checks))
        may_wait = not primitive.has_status or not self.is_capturing(inputs[0])
        if not may_wait:
            options = _without_waiting(primitive, options)
        if len(stack) > 1:
            axes = primitive.inputs.values()
            inputs = [
                self._one_stride_apart(x, stack, n) for x, n in zip(inputs, axes, strict=True)
            ]

        def routine(queue: Any, given: list[object], written: list[object], allocate: Any) -> Any:
            reads_status = checks and may_wait
            return queue.run(
                primitive.name, options, given, written, len(stack), reads_status, allocate
            )

        if failures := self.run(routine, inputs, outputs):
            primitive.report(stack, failures)
        if checks and not may_wait:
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
        x = self.empty(inputs[0], shape, SAME, by_columns=False)
        return x, self.run(routine, inputs, [x])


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
