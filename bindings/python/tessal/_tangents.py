"""Tangents, with which one statement of a derivative serves both forward and reverse mode.

A rule says how the tangents of a primitive's inputs become those of its outputs, by linear steps.
Each step knows its adjoint. In forward mode the steps run at once. In reverse mode they are only
recorded, and their adjoints then run from the last to the first.
"""

from __future__ import annotations

import inspect
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

from tessal._libraries.base import Array, Library
from tessal._primitives import INTEGER, Options, Primitive

Step: TypeAlias = Callable[[Array], Array]


class Tangent:
    """A tangent of a stack of matrices. An instance of this base class is zero."""

    def __init__(self, library: Library) -> None:
        self.library = library

    @property
    def is_zero(self) -> bool:
        return type(self) is Tangent

    def map(self, step: Step, adjoint: Step) -> Tangent:
        """Applies a linear step, whose `adjoint` is that for the real part of the inner product."""
        return self

    def __add__(self, other: Tangent) -> Tangent:
        return other

    def __neg__(self) -> Tangent:
        return self._by_symmetric(lambda x: -x)

    def __sub__(self, other: Tangent) -> Tangent:
        return self + -other

    def _by_symmetric(self, step: Step) -> Tangent:
        return self.map(step, step)

    def times(self, factor: Array) -> Tangent:
        """Multiplies each element by that of an array, or by a real number."""
        conj = self.library.conj
        is_number = isinstance(factor, float)
        return self.map(lambda x: x * factor, lambda x: x * (factor if is_number else conj(factor)))

    def left(self, a: Array, adjoint: bool = False) -> Tangent:
        """Multiplies from the left by `a` or by its adjoint."""
        matmul = self.library.matmul
        return self.map(lambda x: matmul(a, x, adjoint), lambda x: matmul(a, x, not adjoint))

    def right(self, b: Array, adjoint: bool = False) -> Tangent:
        """Multiplies from the right by `b` or by its adjoint."""
        matmul = self.library.matmul
        return self.map(
            lambda x: matmul(x, b, False, adjoint), lambda x: matmul(x, b, False, not adjoint)
        )

    def apply(self, operator: Callable[[Array, bool], Array], adjoint: bool = False) -> Tangent:
        """Applies `operator(x, adjoint)`, which multiplies by some matrix or by its adjoint."""
        return self.map(lambda x: operator(x, adjoint), lambda x: operator(x, not adjoint))

    def conj(self) -> Tangent:
        return self._by_symmetric(self.library.conj)

    def transpose(self) -> Tangent:
        return self._by_symmetric(self.library.transpose)

    def adjoint(self, is_wanted: bool = True) -> Tangent:
        return self._by_symmetric(self.library.adjoint) if is_wanted else self

    def hermitian(self) -> Tangent:
        """Takes the Hermitian part."""
        return self._by_symmetric(lambda x: (x + self.library.adjoint(x)) * 0.5)

    def triangle(self, lower: bool, strict: bool = False) -> Tangent:
        return self._by_symmetric(lambda x: self.library.triangle(x, lower, strict))

    def real(self, dtype: Any) -> Tangent:
        """Takes the real part of a tangent of this type."""
        return self.map(self.library.real, lambda x: self.library.astype(x, dtype))

    def diagonal(self) -> Tangent:
        """Takes the diagonal of a square."""
        return self.map(self.library.diagonal, self.library.diagonal_matrix)

    def inner(self, other: Array, axes: tuple[int, ...] = (-2, -1)) -> Tangent:
        """Sums `conj(other)` times the tangent over the last two axes, or over the rows alone."""
        library, spread = self.library, (..., None, slice(None) if axes == (-2,) else None)
        return self.map(
            lambda x: library.xp.sum(library.conj(other) * x, axis=axes),
            lambda x: other * x[spread],
        )

    def part(self, axis: int, start: int, stop: int, length: int) -> Tangent:
        """Takes the rows (`axis` −2) or the columns (−1) from `start` to `stop`, of `length`."""
        return self.map(*self._cut_and_pad(axis, start, stop, length))

    def placed(self, axis: int, start: int, stop: int, length: int) -> Tangent:
        """Pads with zeros, so that `part` with these arguments would give the tangent back."""
        return self.map(*self._cut_and_pad(axis, start, stop, length)[::-1])

    def _cut_and_pad(self, axis: int, start: int, stop: int, length: int) -> tuple[Step, Step]:
        def pad(x: Array) -> Array:
            def zeros(count: int) -> Array:
                shape = list(x.shape)
                shape[axis] = count
                return self.library.zeros(tuple(shape), x)

            return self.library.concat([zeros(start), x, zeros(length - stop)], axis)

        if stop - start == length:
            return (lambda x: x,) * 2
        return lambda x: x[(..., slice(start, stop), *[slice(None)] * (-1 - axis))], pad


class _Known(Tangent):
    """A tangent in forward mode."""

    def __init__(self, library: Library, value: Array) -> None:
        super().__init__(library)
        self.value = value

    def map(self, step: Step, adjoint: Step) -> Tangent:
        return _Known(self.library, step(self.value))

    def __add__(self, other: Tangent) -> Tangent:
        return _Known(self.library, self.value + other.value) if isinstance(other, _Known) else self


class _Recorded(Tangent):
    """A tangent in reverse mode. `sources` are those that it came from, each with an adjoint."""

    def __init__(
        self,
        library: Library,
        tape: list[_Recorded],
        sources: Sequence[tuple[_Recorded, Step]] = (),
    ) -> None:
        super().__init__(library)
        self.tape, self.sources = tape, sources
        self.cotangent: Array | None = None
        tape.append(self)

    def map(self, step: Step, adjoint: Step) -> Tangent:
        return _Recorded(self.library, self.tape, [(self, adjoint)])

    def __add__(self, other: Tangent) -> Tangent:
        if not isinstance(other, _Recorded):
            return self
        return _Recorded(self.library, self.tape, [(term, lambda x: x) for term in (self, other)])

    def accumulate(self, cotangent: Array) -> None:
        self.cotangent = cotangent if self.cotangent is None else self.cotangent + cotangent


# An output's tangent, or a function that makes it, so that reverse mode can leave it out.
Deferred: TypeAlias = Tangent | Callable[[], Tangent]


class Rule:
    """The derivative of a primitive.

    `function` takes the library, and then whatever it needs by name: the primitive's inputs, options
    and outputs, and the tangent `dx` of any input `x`. It returns a tangent for each output that is
    no integer. Inputs whose tangents it does not take count as constants.
    """

    def __init__(self, primitive: Primitive, function: Callable[..., Sequence[Deferred]]) -> None:
        self.primitive, self.function = primitive, function
        self.parameters = list(inspect.signature(function).parameters)[1:]
        self.arrays = [
            name for name in self.parameters if name in primitive.inputs | primitive.outputs
        ]
        """The inputs and outputs that must be kept for the rule."""

    def _apply(
        self,
        library: Library,
        arrays: dict[str, Array],
        options: Options,
        tangents: Sequence[Tangent],
    ) -> list[Deferred]:
        """Returns the tangents of all outputs."""
        primitive = self.primitive
        known = arrays | dict(zip(primitive.options, options, strict=True))
        known |= {
            f"d{name}": tangent for name, tangent in zip(primitive.inputs, tangents, strict=True)
        }
        found = iter(self.function(library, *[known[name] for name in self.parameters]))
        return [
            Tangent(library) if kind == INTEGER else next(found)
            for kind in primitive.outputs.values()
        ]

    def forward(
        self,
        library: Library,
        arrays: dict[str, Array],
        options: Options,
        tangents: Sequence[Array | None],
    ) -> list[Array | None]:
        """Returns the outputs' tangents, which may have yet to be broadcast. `None` is zero."""
        given = [Tangent(library) if x is None else _Known(library, x) for x in tangents]
        found = [x() if callable(x) else x for x in self._apply(library, arrays, options, given)]
        return [x.value if isinstance(x, _Known) else None for x in found]

    def reverse(
        self,
        library: Library,
        arrays: dict[str, Array],
        options: Options,
        cotangents: Sequence[Array | None],
        wanted_shapes: Sequence[Sequence[int] | None],
    ) -> list[Array | None]:
        """Returns the gradient for each input whose shape is given, in PyTorch's convention."""
        tape: list[_Recorded] = []
        given = [Tangent(library) if x is None else _Recorded(library, tape) for x in wanted_shapes]
        for output, cotangent in zip(
            self._apply(library, arrays, options, given), cotangents, strict=True
        ):
            if cotangent is not None:
                tangent = output() if callable(output) else output
                if isinstance(tangent, _Recorded):
                    tangent.accumulate(cotangent)
        # Each cotangent is dropped once it has been passed on, and no cycle is left to collect.
        while tape:
            tangent = tape.pop()
            if tangent.sources and tangent.cotangent is not None:
                for source, adjoint in tangent.sources:
                    source.accumulate(adjoint(tangent.cotangent))
                tangent.cotangent = None
        return [
            _sum_to(library, x.cotangent, shape)
            if isinstance(x, _Recorded) and x.cotangent is not None and shape is not None
            else None
            for x, shape in zip(given, wanted_shapes, strict=True)
        ]


def _sum_to(library: Library, x: Array, shape: Sequence[int]) -> Array:
    """The adjoint of broadcasting an array of a shape to that of `x`."""
    extra = x.ndim - len(shape)
    axes = [axis for axis in range(x.ndim) if axis < extra or shape[axis - extra] != x.shape[axis]]
    return library.xp.reshape(library.xp.sum(x, axis=tuple(axes)), tuple(shape)) if axes else x
