"""NumPy's arrays, and whatever NumPy makes an array of."""

import contextlib
from collections.abc import Sequence
from typing import Any

import numpy as np

from tessal import _primitives
from tessal._formulas import FORMULAS
from tessal._libraries.base import Array, Library, Routine
from tessal._primitives import Options, Primitive, Shape
from tessal._queues import DEVICE_FOR_NUMPY, queue_on

_FIELDS = frozenset(map(np.dtype, "fdFD"))

# For the type of a first input, the type of each kind of output.
OUTPUT_TYPES = {
    np.dtype(same): (np.dtype(same), np.dtype(real), np.dtype(np.int32))
    for same, real in zip("efdFDi", "efdfdi", strict=True)
}

# NumPy computes these in double precision whatever their type, and programs count on that accuracy.
_IN_DOUBLE = frozenset(
    primitive
    for primitive in _primitives.ALL
    if primitive.name.startswith(("cholesky", "det", "eig", "geqrf", "inv", "qr", "slogdet", "svd"))
    or primitive is _primitives.SOLVE
)
_DOUBLES = {np.dtype("f"): np.dtype("d"), np.dtype("F"): np.dtype("D")}


def plain_copies(arrays: Sequence[Array]) -> list[Any]:
    """Returns arrays that are aligned and have no gaps, with a copy of any that was not so."""
    return [np.require(x, requirements="AF" if x.flags.f_contiguous else "AC") for x in arrays]


def _is_in_double(primitive: Primitive, options: Options) -> bool:
    # With no tolerance, the rank depends on the precision in which the matrix was given.
    return primitive in _IN_DOUBLE or (primitive is _primitives.LSTSQ and options[0] >= 0)


class NumPy(Library):
    """Calls run on the CPU, or on the device that `tessal.device` names. They always wait."""

    xp = np

    def call(
        self,
        primitive: Primitive,
        inputs: Sequence[Array],
        options: Options = (),
        checks: bool = False,
    ) -> Sequence[Array]:
        stack, shapes = primitive.describe_known(tuple([x.shape for x in inputs]), options)
        if primitive in FORMULAS:
            return FORMULAS[primitive](self, *inputs, *options, checks)
        types, device = OUTPUT_TYPES[inputs[0].dtype], DEVICE_FOR_NUMPY.get()
        if device == "cpu" and types[0] in _DOUBLES and _is_in_double(primitive, options):
            doubles = [x.astype(_DOUBLES[types[0]]) for x in inputs]
            pairs = zip(
                self.call(primitive, doubles, options, checks),
                primitive.outputs.values(),
                strict=True,
            )
            with self.without_warnings():
                return [x.astype(types[kind]) for x, kind in pairs]
        outputs = [
            np.empty(shape, types[kind]) for shape, kind in zip(shapes, primitive.outputs.values())
        ]  # noqa: B905 (a check would slow tiny calls)
        run = queue_on(device).run
        if device != "cpu":
            inputs = plain_copies(inputs)
        try:
            failures = run(primitive.name, options, inputs, outputs, len(stack), checks, None)
        except BufferError:
            failures = run(
                primitive.name, options, plain_copies(inputs), outputs, len(stack), checks, None
            )
        if failures:
            primitive.report(stack, failures)
        return outputs if stack else [x if x.ndim else x[()] for x in outputs]

    def solve_opaquely(
        self, routine: Routine, inputs: Sequence[Array], shape: Shape
    ) -> tuple[Array, Any]:
        x, queue = np.empty(shape, inputs[0].dtype), queue_on(DEVICE_FOR_NUMPY.get())
        return x, routine(queue, plain_copies(inputs), [x], None)

    def asarray(self, x: Any, like: Array | None = None) -> Array:
        return np.asarray(x, dtype=None if like is None else like.dtype)

    def in_field(self, arrays: Sequence[Array]) -> list[Array]:
        first, last = arrays[0], arrays[-1]
        is_plain = type(first) is type(last) is np.ndarray and len(arrays) <= 2
        if is_plain and first.dtype is last.dtype and first.dtype in _FIELDS:
            return list(arrays)
        return super().in_field(arrays)

    def promote(self, arrays: Sequence[Array]) -> list[Array]:
        first, last = arrays[0], arrays[-1]
        is_plain = type(first) is type(last) is np.ndarray and len(arrays) <= 2
        if is_plain and first.dtype is last.dtype and first.dtype.isnative:
            return list(arrays)
        return super().promote(arrays)

    def can_multiply(self, x: Array) -> bool:
        return x.dtype.char in "efdFD"

    def is_field(self, x: Array) -> bool:
        return x.dtype.char in "fdFD"

    def without_warnings(self) -> contextlib.AbstractContextManager[object]:
        return np.errstate(all="ignore")


NUMPY = NumPy()
