"""JAX's arrays. Importing this module registers Tessal's FFI target, and a primitive for each of its."""

import functools
import math
from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.extend import core
from jax.interpreters import ad, batching, mlir

from tessal import _core, _nvrtc, _primitives
from tessal._derivatives import rule_of
from tessal._formulas import FORMULAS
from tessal._libraries.base import Array, Library, Routine
from tessal._libraries.eager import is_by_columns
from tessal._libraries.standard import run_through_host
from tessal._primitives import Options, Primitive, Shape

_TARGET = "tessal"

# For each of Tessal's backends, the names of its platform in JAX and in XLA.
_PLATFORMS = {"cpu": ("cpu", "cpu"), "cuda": ("cuda", "CUDA"), "hip": ("rocm", "ROCM")}


class Jax(Library):
    """Calls are custom calls in XLA's programs, on its buffers and in its stream."""

    xp = jnp
    takes_numpy = True

    def call(
        self,
        primitive: Primitive,
        inputs: Sequence[Array],
        options: Options = (),
        checks: bool = False,
    ) -> Sequence[Array]:
        outputs: list[Array] = _BOUND[primitive].bind(
            *_vary_alike([_gathered(x) for x in inputs]), options=options, checks=checks
        )
        return outputs

    def solve_opaquely(
        self, routine: Routine, inputs: Sequence[Array], shape: Shape
    ) -> tuple[Array, Any]:
        if any(map(self.is_traced, inputs)):
            raise TypeError("this routine cannot be traced or transformed: use tessal.linalg")
        x = np.empty(shape, inputs[0].dtype)
        result = run_through_host(routine, inputs, [x])
        return jnp.asarray(x, device=inputs[0].device), result

    def kind(self, x: Array) -> str:
        return "f" if x.dtype == jnp.bfloat16 else super().kind(x)

    def as_float(self, x: Array) -> Array:
        return x if self.is_inexact(x) else x.astype(float)

    def as_index(self, x: Array) -> Array:
        return x.astype(int)

    def extreme(self, x: Array, axes: tuple[int, ...], is_max: bool) -> Array:
        # The derivative of `jnp.max` looks for elements that equal it, and is NaN if XLA has computed
        # them again with other rounding errors.
        for axis in sorted((axis % x.ndim for axis in axes), reverse=True):
            position = (jnp.argmax if is_max else jnp.argmin)(x, axis=axis, keepdims=True)
            x = jnp.take_along_axis(x, position, axis=axis).squeeze(axis)
        return x

    def detach(self, x: Array) -> Array:
        return jax.lax.stop_gradient(x)

    def may_differentiate(self, *arrays: Array) -> bool:
        return any(map(self.is_traced, arrays))

    def is_traced(self, x: Array) -> bool:
        return isinstance(x, jax.core.Tracer)


JAX = Jax()


def _whole(aval: Any) -> Any:
    """Returns the sharding in which each device of an array's mesh has all of it."""
    return aval.sharding.update(spec=jax.sharding.PartitionSpec())


def _gathered(x: Array) -> Array:
    """Gathers an array whose type says that it is split among devices."""
    aval = jax.typeof(x)
    return jax.sharding.reshard(x, _whole(aval)) if any(aval.sharding.spec) else x


def _varying_axes(aval: Any) -> frozenset[object]:
    """Returns the axes of a `shard_map` along which an array differs from device to device."""
    if hasattr(aval, "manual_axis_type"):
        return frozenset(aval.manual_axis_type.varying)
    return frozenset(aval.vma)


def _vary_alike(inputs: Sequence[Array]) -> list[Array]:
    """Lets all inputs vary along the same axes, so that the gradient of a shared one is summed."""
    each = [_varying_axes(jax.typeof(x)) for x in inputs]
    missing = [tuple(frozenset().union(*each) - axes) for axes in each]
    return [
        jax.lax.pcast(x, axes, to="varying") if axes else x
        for x, axes in zip(inputs, missing, strict=True)
    ]


def _types(
    primitive: Primitive, inputs: Sequence[Any], options: Options
) -> tuple[Shape, list[Any]]:
    """Returns the stack of a call, and the shape and type of each output."""
    stack, shapes = primitive.describe([x.shape for x in inputs], options)
    same = inputs[0].dtype
    real = jnp.finfo(same).dtype if jnp.issubdtype(same, jnp.inexact) else same
    kinds = (same, real, np.int32, np.complex128 if real == np.float64 else np.complex64)
    dtypes = [kinds[kind] for kind in primitive.outputs.values()]
    return stack, [jax.ShapeDtypeStruct(*pair) for pair in zip(shapes, dtypes, strict=True)]


def _abstract(primitive: Primitive, *inputs: Any, options: Options, checks: bool) -> list[Any]:
    first, outputs = inputs[0], _types(primitive, inputs, options)[1]
    # Outputs are not split among devices, but within a `shard_map` they vary as the inputs do.
    whole = _whole(first)
    return [
        first.update(shape=x.shape, dtype=x.dtype, weak_type=False, sharding=whole) for x in outputs
    ]


def _lower(
    primitive: Primitive, backend: str, *inputs: Array, options: Options, checks: bool
) -> Sequence[Array]:
    """Computes a primitive inside a compiled program, where a member that fails gets NaN."""
    if primitive in FORMULAS:
        return FORMULAS[primitive](JAX, *inputs, *options, checks)
    if backend == "cuda":
        _nvrtc.load()
    stack, outputs = _types(primitive, inputs, options)
    by_columns = backend != "cpu" and is_by_columns(primitive)

    def layout(axes: int) -> list[int]:
        is_matrix = by_columns and axes == len(stack) + 2
        return [*range(axes - 2), axes - 1, axes - 2] if is_matrix else list(range(axes))

    def spread(x: Array, member_axes: int) -> Array:
        """Leaves one stride between the members of an input, which is 0 if it has only one."""
        leading = x.ndim - member_axes
        is_shared = math.prod(x.shape[:leading]) == 1
        return x if is_shared else jnp.broadcast_to(x, stack + x.shape[leading:])

    call = jax.ffi.ffi_call(_TARGET, outputs, output_layouts=[layout(x.ndim) for x in outputs])
    numbers = [repr(float(number)) for number in (len(stack), by_columns, *options)]
    found = call(
        *map(spread, inputs, primitive.inputs.values()),
        call=" ".join([backend, primitive.name, *numbers]),
    )
    return primitive.mark_failures(jnp, found) if checks else found


@functools.lru_cache(maxsize=1024)
def _compiled(primitive: Primitive, options: Options) -> Any:
    def call(*inputs: Array) -> Any:
        return _BOUND[primitive].bind(*inputs, options=options, checks=False)

    call.__name__ = f"tessal_{primitive.name}"
    return jax.jit(call)


def _evaluate(primitive: Primitive, *inputs: Array, options: Options, checks: bool) -> Any:
    """Computes a primitive outside `jit`, where a member that fails raises an error."""
    with jax.disable_jit(False):
        outputs = _compiled(primitive, options)(*inputs)
    if checks:
        infos = jax.device_get(outputs[-1])
        members = np.flatnonzero(infos)
        primitive.report(
            infos.shape, zip(members.tolist(), infos.flat[members].tolist(), strict=True)
        )
    return outputs


def _batch(
    primitive: Primitive, inputs: Sequence[Array], axes: Sequence[int | None], **settings: Any
) -> Any:
    outputs = _BOUND[primitive].bind(*primitive.align(jnp, inputs, axes), **settings)
    return outputs, [0] * len(outputs)


def _jvp(
    primitive: Primitive,
    inputs: Sequence[Array],
    tangents: Sequence[Any],
    options: Options,
    checks: bool,
) -> Any:
    outputs = _BOUND[primitive].bind(*inputs, options=options, checks=checks)
    names = [*primitive.inputs, *primitive.outputs]
    arrays = dict(zip(names, map(jnp.asarray, [*inputs, *outputs]), strict=True))
    given = [None if isinstance(x, ad.Zero) else jnp.asarray(x) for x in tangents]
    with jax.numpy_rank_promotion("allow"):
        found = rule_of(primitive).forward(JAX, arrays, options, given)
    return outputs, [
        ad.Zero(jax.typeof(x).to_tangent_aval())
        if tangent is None
        else jnp.broadcast_to(tangent, x.shape)
        for x, tangent in zip(outputs, found, strict=True)
    ]


def _transpose(
    primitive: Primitive, cotangents: Sequence[Any], *inputs: Any, options: Options, checks: bool
) -> Any:
    """Transposes a primitive in an input in which it is linear, where its rule needs no output."""
    wanted = [x.aval.shape if ad.is_undefined_primal(x) else None for x in inputs]
    arrays = dict(zip(primitive.inputs, inputs, strict=True)) | dict.fromkeys(primitive.outputs)
    # The transpose of a map is the conjugate of its adjoint.
    given = [None if isinstance(x, ad.Zero) else JAX.conj(jnp.asarray(x)) for x in cotangents]
    found = rule_of(primitive).reverse(JAX, arrays, options, given, wanted)
    return [None if x is None else JAX.conj(x) for x in found]


def _register(primitive: Primitive) -> Any:
    bound = core.Primitive(f"tessal_{primitive.name}")
    bound.multiple_results = True
    bound.def_impl(functools.partial(_evaluate, primitive))
    bound.def_abstract_eval(functools.partial(_abstract, primitive))
    batching.primitive_batchers[bound] = functools.partial(_batch, primitive)
    ad.primitive_jvps[bound] = functools.partial(_jvp, primitive)
    ad.primitive_transposes[bound] = functools.partial(_transpose, primitive)
    for backend, (platform, _) in _PLATFORMS.items():
        lower = mlir.lower_fun(functools.partial(_lower, primitive, backend), multiple_results=True)
        mlir.register_lowering(bound, lower, platform=platform)
    return bound


_BOUND = {primitive: _register(primitive) for primitive in _primitives.ALL}

for _, _platform in _PLATFORMS.values():
    jax.ffi.register_ffi_target(_TARGET, _core.xla_handler(), platform=_platform)
