"""PyTorch's side of a call: which tensors can be taken, and memory from its allocator."""

import sys
from collections.abc import Callable, Sequence
from typing import Any

from tessal._core import Output, Queue

_HIDDEN: dict[Callable[..., Any], Callable[..., Any]] = {}


def uncompiled(function: Callable[..., Any]) -> Callable[..., Any]:
    """Returns the function, hidden from `torch.compile` if that is loaded.

    This never loads the compiler, which takes seconds.
    """
    if "torch._dynamo" not in sys.modules:
        return function
    if function not in _HIDDEN:
        _HIDDEN[function] = sys.modules["torch"].compiler.disable(function)
    return _HIDDEN[function]


def _is_tracing(torch: Any) -> bool:
    """Whether `torch.jit.trace`, `make_fx` or an exporter built on them records operations."""
    tracer: Any = sys.modules.get("torch.fx.experimental.proxy_tensor")
    has_proxies = hasattr(tracer, "get_proxy_mode") and tracer.get_proxy_mode() is not None
    return has_proxies or torch.jit.is_tracing()


def refuse_transforms(torch: Any, tensors: Sequence[Any]) -> None:
    """Raises an error wherever PyTorch would need to see the operations inside the call."""
    if _is_tracing(torch):
        raise ValueError("Tessal cannot be traced: the trace would hold its result as a constant")
    for tensor in tensors:
        if tensor.requires_grad and torch.is_grad_enabled():
            raise ValueError("Tessal has no gradients: detach the tensor, or use torch.no_grad()")
        if torch._C._functorch.is_functorch_wrapped_tensor(tensor):
            raise ValueError("Tessal has no gradients or other transforms of torch.func")
        if torch.autograd.forward_ad.unpack_dual(tensor).tangent is not None:
            raise ValueError(
                "Tessal has no gradients, and would drop the tangent: detach the tensor"
            )
        if type(tensor).__torch_dispatch__ is not torch.Tensor.__torch_dispatch__:
            raise TypeError(f"a {type(tensor).__name__} has operations that Tessal would bypass")


def allocate(torch: Any, device: Any, size: int) -> tuple[object, int]:
    """A storage of `size` bytes for the current stream, and its address."""
    try:
        storage = torch.UntypedStorage(size, device=device)
    except RuntimeError as error:
        # The CPU's allocator has no exception of its own.
        if device.type == "cpu" or isinstance(error, torch.cuda.OutOfMemoryError):
            raise MemoryError from error
        raise
    return storage, storage.data_ptr()


def tensor_of(torch: Any, queue: Queue, output: Output) -> Any:
    """Returns a result as an ordinary tensor on its storage.

    `record_stream` would ignore a tensor that came through DLPack.
    """
    storage, dtype, shape, strides = queue.describe(output)
    tensor = torch.empty(0, dtype=getattr(torch, dtype), device=storage.device)
    return tensor.set_(storage, 0, shape, strides)
