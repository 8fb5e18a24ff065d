"""NumPy's arrays, and whatever NumPy makes an array of."""

import contextlib
import functools
import operator
from collections.abc import Sequence
from typing import Any

import numpy as np

from tessal import _primitives
from tessal._core import Plan
from tessal._formulas import FORMULAS
from tessal._libraries.base import Array, Library, Routine
from tessal._primitives import Options, Primitive, Shape
from tessal._queues import DEVICE_FOR_NUMPY, private_queue

FIELDS = frozenset(map(np.dtype, "fdFD"))

# For the type of a first input, the type of each kind of output.
OUTPUT_TYPES = {
    np.dtype(kinds[0]): tuple(map(np.dtype, kinds))
    for kinds in ("eeiF", "ffiF", "ddiD", "FfiF", "DdiD", "iiiD")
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
    return [np.require(x, requirements=["A", "F" if x.flags.f_contiguous else "C"]) for x in arrays]


_shape = operator.attrgetter("shape")


@functools.lru_cache(maxsize=1024)
def plan_on_host(
    primitive: Primitive, options: Options, checks: bool, dtype: np.dtype[Any], *shapes: Shape
) -> Plan:
    """Returns the plan of a call whose outputs are NumPy's arrays."""
    stack, outputs = primitive.describe(shapes, options)
    allocators = [
        functools.partial(np.empty, shape, OUTPUT_TYPES[dtype][kind])
        for shape, kind in zip(outputs, primitive.outputs.values(), strict=True)
    ]
    report = functools.partial(primitive.report, stack) if checks else None
    return Plan(primitive.name, options, len(stack), allocators, report)


def _is_in_double(primitive: Primitive, options: Options) -> bool:
    # With no tolerance, the rank depends on the precision in which the matrix was given.
    return primitive in _IN_DOUBLE or (primitive is _primitives.LSTSQ and options[0] >= 0)


@functools.lru_cache(maxsize=1024)
def _product_plan(dtype: np.dtype[Any], a: Shape, b: Shape) -> Plan | None:
    is_plain = dtype in FIELDS and len(a) > 1 and len(b) > 1
    return (
        plan_on_host(_primitives.MATMUL, (False, False), False, dtype, a, b) if is_plain else None
    )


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
        dtype, device = inputs[0].dtype, DEVICE_FOR_NUMPY.get()
        if primitive in FORMULAS:
            return FORMULAS[primitive](self, *inputs, *options, checks)
        if device != "cpu":
            inputs = plain_copies(inputs)
        elif dtype in _DOUBLES and _is_in_double(primitive, options):
            return self._call_in_double(primitive, inputs, options, checks)
        plan = plan_on_host(primitive, options, checks, dtype, *map(_shape, inputs))
        try:
            return plan.run(private_queue(device), inputs)
        except BufferError:
            return plan.run(private_queue(device), plain_copies(inputs))

    def _call_in_double(
        self, primitive: Primitive, inputs: Sequence[Array], options: Options, checks: bool
    ) -> list[Array]:
        single, kinds = inputs[0].dtype, primitive.outputs.values()
        outputs = self.call(
            primitive, [x.astype(_DOUBLES[single]) for x in inputs], options, checks
        )
        with self.without_warnings():
            return [
                x.astype(OUTPUT_TYPES[single][kind]) for x, kind in zip(outputs, kinds, strict=True)
            ]

    def quick_product(self, a: Array, b: Array) -> Array | None:
        if type(a) is not np.ndarray or a.dtype is not b.dtype or DEVICE_FOR_NUMPY.get() != "cpu":
            return None
        plan = _product_plan(a.dtype, a.shape, b.shape)
        try:
            return plan and plan.run(private_queue("cpu"), (a, b))[0]
        except BufferError:
            return None

    def solve_opaquely(
        self, routine: Routine, inputs: Sequence[Array], shape: Shape
    ) -> tuple[Array, Any]:
        x, queue = np.empty(shape, inputs[0].dtype), private_queue(DEVICE_FOR_NUMPY.get())
        return x, routine(queue, plain_copies(inputs), [x], None)

    def asarray(self, x: Any, like: Array | None = None) -> Array:
        return np.asarray(x, dtype=None if like is None else like.dtype)

    def from_host(self, x: Any, like: Array) -> Array:
        return x

    def can_multiply(self, x: Array) -> bool:
        return x.dtype.char in "efdFD"

    def is_field(self, x: Array) -> bool:
        return x.dtype.char in "fdFD"

    def scalar(self, x: Array) -> Array:
        return x[()]

    def without_warnings(self) -> contextlib.AbstractContextManager[object]:
        return np.errstate(all="ignore")


NUMPY = NumPy()
