"""A primitive as a custom op of PyTorch: its fake kernel, its batching rule and its derivatives.

`torch.library.register_autograd` gives neither forward mode nor `torch.func`. So each op has a
kernel for the dispatch key `Autograd`, as PyTorch's own ops do, which serves one level of a nest of
transforms and then passes the call on.
"""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch._functorch.utils import enable_single_level_autograd_function
from torch.autograd import forward_ad
from torch.autograd.function import _SingleLevelFunction

from tessal._derivatives import arrays_for, rule_of
from tessal._libraries.base import Array
from tessal._libraries.eager import Layout, StreamLibrary, layouts
from tessal._primitives import INTEGER, Options, Primitive

_OPS = torch.library.Library("tessal", "DEF")

Kernel = Callable[[Primitive, Sequence[Array], Options, bool], list[Array]]


def _schema(primitive: Primitive) -> str:
    arguments = [f"Tensor {name}" for name in primitive.inputs]
    arguments += [f"{kind.__name__} {name}" for name, kind in primitive.options.items()]
    results = ", ".join(["Tensor"] * len(primitive.outputs))
    results = f"({results})" if len(primitive.outputs) > 1 else results
    return f"{primitive.name}({', '.join(arguments)}, bool checks) -> {results}"


def register(
    library: StreamLibrary,
    primitive: Primitive,
    kernel: Kernel,
    empty: Callable[[Any, Any, Layout], Array],
) -> None:
    """Defines the op `tessal::name` for a primitive. Its last argument is that of `Library.call`."""
    name, count = primitive.name, len(primitive.inputs)
    _OPS.define(_schema(primitive), tags=(torch.Tag.pt2_compliant_tag, torch.Tag.flexible_layout))
    op = getattr(torch.ops.tessal, name).default
    function = _autograd_function(library, primitive)

    def packed(outputs: Sequence[Array]) -> Any:
        return tuple(outputs) if len(outputs) > 1 else outputs[0]

    def compute(*arguments: Any) -> Any:
        return packed(kernel(primitive, arguments[:count], arguments[count:-1], arguments[-1]))

    def fake(*arguments: Any) -> Any:
        first, shapes = arguments[0], [x.shape for x in arguments[:count]]
        _, outputs = layouts(primitive, arguments[count:-1], first.is_cuda, *shapes)
        return packed([empty(first.device, first.dtype, layout) for layout in outputs])

    def batch(_: Any, mapped_axes: Sequence[int | None], *arguments: Any) -> tuple[Any, Any]:
        inputs = primitive.align(torch, arguments[:count], mapped_axes[:count])
        return op(*inputs, *arguments[count:]), packed([0] * len(primitive.outputs))

    def differentiate(keys: Any, *arguments: Any) -> Any:
        inputs, settings = arguments[:count], arguments[count:]
        modes = torch.is_grad_enabled(), torch._C._is_fwd_grad_enabled()

        def pass_on(*inputs: Array) -> Any:
            # An autograd function turns both modes off, but the levels under this one need them.
            with (
                torch.set_grad_enabled(modes[0]),
                forward_ad._set_fwd_grad_enabled(modes[1]),
                torch._C._AutoDispatchBelowAutograd(),
            ):
                return op.redispatch(keys & torch._C._after_autograd_keyset, *inputs, *settings)

        with enable_single_level_autograd_function():
            return function.apply(pass_on, settings[:-1], *inputs)

    _OPS.impl(name, compute, "CompositeExplicitAutograd")
    _OPS.impl(name, differentiate, "Autograd", with_keyset=True)
    torch.library.register_fake(op, fake, lib=_OPS)
    torch.library.register_vmap(op, batch, lib=_OPS)


def _autograd_function(library: StreamLibrary, primitive: Primitive) -> Any:
    """Makes the node of the autograd graph for a primitive."""
    kept, kinds = arrays_for(primitive), list(primitive.outputs.values())

    def forward(ctx: Any, pass_on: Callable[..., Any], options: Options, *inputs: Array) -> Any:
        result = pass_on(*inputs)
        outputs = result if len(kinds) > 1 else (result,)
        arrays = dict(
            zip([*primitive.inputs, *primitive.outputs], [*inputs, *outputs], strict=True)
        )
        ctx.save_for_backward(*[arrays[name] for name in kept])
        ctx.save_for_forward(*[arrays[name] for name in kept])
        ctx.mark_non_differentiable(
            *[x for x, kind in zip(outputs, kinds, strict=True) if kind == INTEGER]
        )
        ctx.set_materialize_grads(False)
        ctx.options, ctx.input_shapes = options, [x.shape for x in inputs]
        ctx.outputs = [(x.shape, x.dtype, x.device) for x in outputs]
        return result

    def backward(ctx: Any, *cotangents: Array | None) -> tuple[Array | None, ...]:
        arrays = dict(zip(kept, ctx.saved_tensors, strict=True))
        pairs = zip(ctx.input_shapes, ctx.needs_input_grad[2:], strict=True)
        wanted = [shape if is_wanted else None for shape, is_wanted in pairs]
        return (
            None,
            None,
            *rule_of(primitive).reverse(library, arrays, ctx.options, cotangents, wanted),
        )

    def jvp(ctx: Any, *tangents: Array | None) -> Any:
        # Forward mode is turned on again for the levels under this one, whose tangents the rule must
        # carry. This level's are taken off its arguments.
        with forward_ad._set_fwd_grad_enabled(True):
            primals = [forward_ad.unpack_dual(x, level=0).primal for x in ctx.saved_tensors]
            arrays = dict(zip(kept, primals, strict=True))
            found = rule_of(primitive).forward(library, arrays, ctx.options, tangents[2:])
            for index, (shape, dtype, device) in enumerate(ctx.outputs):
                if (tangent := found[index]) is not None:
                    found[index] = (
                        tangent if tangent.shape == shape else tangent.expand(shape).clone()
                    )
                elif kinds[index] != INTEGER:
                    found[index] = torch.zeros(shape, dtype=dtype, device=device)
        return tuple(found) if len(kinds) > 1 else found[0]

    methods = {function.__name__: staticmethod(function) for function in (forward, backward, jvp)}
    return type(
        f"Tessal{primitive.name.title().replace('_', '')}", (_SingleLevelFunction,), methods
    )
