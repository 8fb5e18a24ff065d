"""PyTorch's tensors. Importing this module registers the custom ops `torch.ops.tessal.*`."""

import functools
import sys
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch._C import _dispatch_keys, _dispatch_tls_local_include_set
from torch.autograd import forward_ad
from torch.compiler import is_dynamo_compiling
from torch.utils._python_dispatch import is_traceable_wrapper_subclass

from tessal import _errors, _primitives
from tessal._core import Plan, Queue
from tessal._libraries import torch_ops
from tessal._libraries.base import Array, Routine
from tessal._libraries.eager import Layout, Memory, StreamLibrary, plan_in
from tessal._primitives import Options, Primitive, Shape
from tessal._queues import private_queue, queue_on

_GPU_BACKEND = "hip" if torch.version.hip else "cuda"
_FIELDS = (torch.float32, torch.float64, torch.complex64, torch.complex128)

# For the type of a first input, the type of each kind of output.
_OUTPUT_TYPES = {
    dtype: (dtype, dtype.to_real(), torch.int32, torch.promote_types(dtype, torch.complex64))
    for dtype in (*_FIELDS, torch.float16, torch.bfloat16, torch.int32)
}

_PLAIN_TYPES = (torch.Tensor, torch.nn.Parameter)

# The dispatch keys that leave a call's meaning as it is, unless a gradient is wanted.
_PLAIN_KEYS = {"", "BackendSelect", "ADInplaceOrView", "CPU", "CUDA"}
_PLAIN_KEYS |= {kind + device for kind in ("Autograd", "Autocast") for device in ("CPU", "CUDA")}
_ARE_PLAIN: dict[int, bool] = {}


class LinAlgError(_errors.LinAlgError, torch.linalg.LinAlgError):  # type: ignore[misc]
    """Tessal's error, which a program that expects PyTorch's catches too."""


def _are_plain(keys: Any) -> bool:
    if (bits := keys.raw_repr()) not in _ARE_PLAIN:
        _ARE_PLAIN[bits] = (
            set(repr(keys).removeprefix("DispatchKeySet(")[:-1].split(", ")) <= _PLAIN_KEYS
        )
    return _ARE_PLAIN[bits]


def _is_unobserved(tensors: Sequence[Array]) -> bool:
    """Whether no gradient, transform, tracer, mode or subclass needs to see a call."""
    if is_dynamo_compiling() or forward_ad._current_level >= 0:
        return False
    for x in tensors:
        if type(x) not in _PLAIN_TYPES or (x.requires_grad and torch.is_grad_enabled()):
            return False
        if not _are_plain(_dispatch_keys(x)):
            return False
    return _are_plain(_dispatch_tls_local_include_set())


@functools.cache
def _hidden(function: Callable[..., Any]) -> Callable[..., Any]:
    hidden: Callable[..., Any] = torch.compiler.disable(function)
    return hidden


def _uncompiled(function: Callable[..., Any]) -> Callable[..., Any]:
    """Hides a function from `torch.compile` if that is loaded. Loading it would take seconds."""
    return _hidden(function) if "torch._dynamo" in sys.modules else function


def _allocate(device: Any, size: int) -> tuple[object, int]:
    try:
        storage = torch.UntypedStorage(size, device=device)
    except RuntimeError as error:
        raise _as_memory_error(device, error) from error
    return storage, storage.data_ptr()


def _empty(device: Any, first: Any, layout: Layout) -> Array:
    shape, strides, kind = layout
    try:
        return torch.empty_strided(shape, strides, dtype=_OUTPUT_TYPES[first][kind], device=device)
    except RuntimeError as error:
        raise _as_memory_error(device, error) from error


@functools.cache
def _device(device: Any) -> tuple[str, int | None, Memory]:
    """Returns Tessal's name for a device, its index if it is a GPU, and its memory."""
    if device.type not in ("cpu", "cuda"):
        raise ValueError(f"Tessal has no backend for the tensor's device, {device}")
    is_gpu = device.type == "cuda"
    empty, export = functools.partial(_empty, device), torch.utils.dlpack.to_dlpack
    memory = Memory(is_gpu, lambda size: _allocate(device, size), empty, export)
    return (
        (f"{_GPU_BACKEND}:{device.index}", device.index, memory)
        if is_gpu
        else ("cpu", None, memory)
    )


@functools.lru_cache(maxsize=1024)
def _product_plan(device: Any, dtype: Any, a: Shape, b: Shape) -> tuple[str, int, Plan | None]:
    """Returns the name and the index of a GPU, and the plan of a product there, if that is plain."""
    is_plain = dtype.is_floating_point and dtype in _OUTPUT_TYPES and {len(a), len(b)} <= {2, 3}
    name, _, memory = _device(device)
    if not is_plain:
        return name, device.index, None
    return (
        name,
        device.index,
        plan_in(memory, _primitives.MATMUL, (False, False), False, dtype, a, b)[1],
    )


def _as_memory_error(device: Any, error: RuntimeError) -> Exception:
    # The CPU's allocator has no exception of its own.
    is_lack = device.type == "cpu" or isinstance(error, torch.cuda.OutOfMemoryError)
    return OutOfMemoryError(str(error)) if is_lack else error


class OutOfMemoryError(MemoryError, torch.cuda.OutOfMemoryError):  # type: ignore[misc]
    """A lack of memory, which a program that expects PyTorch's error catches too."""


class Torch(StreamLibrary):
    """Calls run in PyTorch's current stream, with memory from its allocator."""

    xp = torch

    def call(
        self,
        primitive: Primitive,
        inputs: Sequence[Array],
        options: Options = (),
        checks: bool = False,
    ) -> Sequence[Array]:
        # The dispatcher would take longer than a small call does.
        if _is_unobserved(inputs):
            return self.kernel(primitive, inputs, options, checks)
        outputs = getattr(torch.ops.tessal, primitive.name).default(*inputs, *options, checks)
        return outputs if len(primitive.outputs) > 1 else (outputs,)

    def kernel(
        self, primitive: Primitive, inputs: Sequence[Array], options: Options, checks: bool
    ) -> list[Array]:
        """Computes a primitive, with errors of the types that PyTorch's programs catch."""
        try:
            return self.compute(primitive, inputs, options, checks)
        except _errors.LinAlgError as error:
            raise LinAlgError(str(error), error.index) from None
        except MemoryError as error:
            raise OutOfMemoryError(str(error)) from None

    def quick_product(self, a: Array, b: Array) -> Array | None:
        if is_dynamo_compiling() or type(a) is not torch.Tensor or not a.is_cuda:
            return None
        # These are the parts of `_is_unobserved` that a real tensor with memory can fail.
        if a.requires_grad or b.requires_grad or a.is_neg() or b.is_neg() or a.dtype is not b.dtype:
            return None
        if forward_ad._current_level >= 0 or not _are_plain(_dispatch_tls_local_include_set()):
            return None
        try:
            name, index, plan = _product_plan(a.device, a.dtype, a.shape, b.shape)
            return (
                plan
                and plan.run(queue_on(name, torch._C._cuda_getCurrentRawStream(index)), (a, b))[0]
            )
        except (BufferError, MemoryError, RuntimeError, TypeError, ValueError):
            # The general way takes what has no memory to export, and gives each error its type.
            return None

    def solve_opaquely(
        self, routine: Routine, inputs: Sequence[Array], shape: Shape
    ) -> tuple[Array, Any]:
        found: tuple[Array, Any] = _uncompiled(Torch._solve_untraced)(self, routine, inputs, shape)
        return found

    def _solve_untraced(
        self, routine: Routine, inputs: Sequence[Array], shape: Shape
    ) -> tuple[Array, Any]:
        inputs = [x.resolve_conj().resolve_neg() for x in inputs]
        if not _is_unobserved(inputs):
            raise ValueError(
                "this routine has no gradients, and cannot be traced or transformed: detach its"
                " tensors, or use tessal.linalg"
            )
        return super().solve_opaquely(routine, inputs, shape)

    def connect(self, inputs: Sequence[Array]) -> tuple[Queue, Memory]:
        name, index, memory = _device(inputs[0].device)
        if index is None:
            return private_queue(name), memory
        return queue_on(name, torch._C._cuda_getCurrentRawStream(index)), memory

    def is_capturing(self, x: Array) -> bool:
        return bool(x.is_cuda and torch.cuda.is_current_stream_capturing())

    def kind(self, x: Array) -> str:
        return "c" if x.is_complex() else "f" if x.is_floating_point() else "i"

    def is_field(self, x: Array) -> bool:
        return x.dtype in _FIELDS

    def can_multiply(self, x: Array) -> bool:
        return x.dtype in _FIELDS or x.dtype in (torch.float16, torch.bfloat16)

    def has_ops_for(self, x: Array) -> bool:
        """Whether a tensor is no subclass with its own ops, as a distributed or a quantized one is."""
        return not is_traceable_wrapper_subclass(x)

    def astype(self, x: Array, dtype: Any) -> Array:
        return x if x.dtype == dtype else x.to(dtype)

    def as_float(self, x: Array) -> Array:
        return x if self.is_inexact(x) else x.to(torch.get_default_dtype())

    def asarray(self, x: Any, like: Array | None = None) -> Array:
        if like is None:
            return x
        if isinstance(x, int | float):
            return like.new_full((), x)
        return torch.as_tensor(x, dtype=like.dtype, device=like.device)

    def promote(self, arrays: Sequence[Array]) -> list[Array]:
        dtype = arrays[0].dtype
        if len(arrays) <= 2 and arrays[-1].dtype == dtype:
            return list(arrays)
        for x in arrays[1:]:
            dtype = dtype if x.dtype == dtype else torch.promote_types(dtype, x.dtype)
        return [self.astype(x, dtype) for x in arrays]

    def in_field(self, arrays: Sequence[Array]) -> list[Array]:
        dtype = arrays[0].dtype
        if dtype in _FIELDS and len(arrays) <= 2 and arrays[-1].dtype == dtype:
            return list(arrays)
        return super().in_field(arrays)

    def to_host(self, x: Array) -> Any:
        return x.numpy(force=True)

    def from_host(self, x: Any, like: Array) -> Array:
        return torch.as_tensor(x, device=like.device)

    def detach(self, x: Array) -> Array:
        return x.detach()

    def may_differentiate(self, *arrays: Array) -> bool:
        return not _is_unobserved(arrays)

    def is_traced(self, x: Array) -> bool:
        if torch.compiler.is_compiling() or not _are_plain(_dispatch_tls_local_include_set()):
            return True
        return self.is_capturing(x)

    def zeros(self, shape: Shape, like: Array) -> Array:
        return torch.zeros(shape, dtype=like.dtype, device=like.device)

    def eye(self, rows: int, columns: int, like: Array) -> Array:
        return torch.eye(rows, columns, dtype=like.dtype, device=like.device)

    def arange(self, count: int, like: Array) -> Array:
        return torch.arange(count, dtype=like.dtype, device=like.device)

    def copy(self, x: Array) -> Array:
        return x.clone()

    def transpose(self, x: Array) -> Array:
        return x.transpose(-1, -2)

    def permute(self, x: Array, axes: Sequence[int]) -> Array:
        return x.permute(tuple(axes))

    def flip(self, x: Array, axes: tuple[int, ...]) -> Array:
        return x.flip(axes)

    def concat(self, arrays: Sequence[Array], axis: int) -> Array:
        return torch.cat(list(arrays), axis)

    def take_along_last(self, x: Array, indices: Array) -> Array:
        return x.gather(-1, indices.expand(x.shape))

    def triangle(self, x: Array, lower: bool, strict: bool = False) -> Array:
        return x.tril(-int(strict)) if lower else x.triu(int(strict))

    def diagonal_matrix(self, x: Array) -> Array:
        return torch.diag_embed(x)

    def extreme(self, x: Array, axes: tuple[int, ...], is_max: bool) -> Array:
        return x.amax(axes) if is_max else x.amin(axes)


TORCH = Torch()


def _kernel_of_op(*arguments: Any) -> Any:
    return _uncompiled(Torch.kernel)(TORCH, *arguments)


for _primitive in _primitives.ALL:
    torch_ops.register(TORCH, _primitive, _kernel_of_op, _empty)
