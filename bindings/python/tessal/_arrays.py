"""Each library's arrays as DLPack capsules, on the queue that keeps their stream's order."""

import ctypes
import functools
import importlib.metadata
import sys
import threading
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from tessal import _core, _torch
from tessal._core import Output, Queue

# A queue, the capsules, and what makes the caller's kind of array of a result.
Taken = tuple[Queue, list[object], Callable[[Output], Any]]
Taker = Callable[[Sequence[Any]], Taken]

# By `DLDeviceType`. 3 and 11 are pinned memory on the host.
_BACKENDS = {1: "cpu", 2: "cuda", 3: "cpu", 10: "hip", 11: "cpu", 13: "cuda"}


@functools.cache
def _load_nvrtc() -> None:
    """Puts that of the `cuda` extra on the loader's path."""
    for package in importlib.metadata.distributions(name="nvidia-cuda-nvrtc"):
        for name in ("libnvrtc-builtins.so", "libnvrtc.so"):
            for file in package.files or ():
                if file.name.startswith(name):
                    ctypes.CDLL(str(file.locate()))


def devices() -> list[str]:
    """The names of the devices that Tessal can use."""
    _load_nvrtc()
    return _core.devices()


_QUEUES: dict[tuple[str, int | None, int], Queue] = {}
_MOST_QUEUES = 64


def _queue(device: str, stream: int | None = None, owner: object = None) -> Queue:
    """That of a library's stream, or else the thread's own, whose calls wait."""
    key = (device, stream, threading.get_ident() if stream is None else 0)
    if (queue := _QUEUES.get(key)) is None:
        if device.startswith("cuda"):
            _load_nvrtc()
        if len(_QUEUES) >= _MOST_QUEUES:
            _QUEUES.clear()
        queue = _QUEUES[key] = Queue(device, stream, owner)
    return queue


def _device(array: Any) -> str:
    kind, index = array.__dlpack_device__()
    if kind not in _BACKENDS:
        raise ValueError(f"Tessal has no backend for the array's device, {kind!r}")
    return "cpu" if _BACKENDS[kind] == "cpu" else f"{_BACKENDS[kind]}:{index}"


def field(*dtypes: Any) -> np.dtype[Any]:
    """The type in which NumPy would compute, with integers as `float64`."""
    if any(dtype.kind not in "biufc" or dtype.char in "gG" for dtype in dtypes):
        raise TypeError(f"Tessal cannot compute in {', '.join(map(str, dtypes))}")
    dtype: np.dtype[Any] = np.result_type(*dtypes)
    return dtype if dtype.kind in "fc" else np.dtype(float)


def host_capsule(array: Any, dtype: Any) -> object:
    """It copies only an array that has another type, or whose elements are not aligned."""
    array = np.require(array, dtype, "A")
    if any(stride % array.itemsize for stride in array.strides):
        array = array.copy()
    return array.__dlpack__(max_version=(1, 0))


def _from_host(output: Any) -> Any:
    array = np.from_dlpack(output)
    return array if array.ndim else array[()]


def _of_numpy(arrays: Sequence[Any]) -> Taken:
    arrays = [np.asarray(array) for array in arrays]
    dtype = field(*(array.dtype for array in arrays))
    return _queue("cpu"), [host_capsule(array, dtype) for array in arrays], _from_host


def _of_torch(tensors: Sequence[Any]) -> Taken:
    taken: Taken = _torch.uncompiled(_of_tensors)(tensors)
    return taken


def _of_tensors(tensors: Sequence[Any]) -> Taken:
    torch, first = sys.modules["torch"], tensors[0]
    _torch.refuse_transforms(torch, tensors)
    if first.is_cuda:
        index, backend = first.get_device(), "hip" if torch.version.hip else "cuda"
        queue = _queue(f"{backend}:{index}", torch.cuda.current_stream(index).cuda_stream)
    else:
        queue = _queue(_device(first))
    allocate = functools.partial(_torch.uncompiled(_torch.allocate), torch, first.device)
    queue = queue.with_allocator(allocate)
    dlpack = torch.utils.dlpack
    capsules = [dlpack.to_dlpack(tensor.resolve_conj().resolve_neg()) for tensor in tensors]
    return queue, capsules, functools.partial(_torch.uncompiled(_torch.tensor_of), torch, queue)


def _of_cupy(arrays: Sequence[Any]) -> Taken:
    cupy, device = sys.modules["cupy"], arrays[0].device

    def allocate(size: int) -> tuple[object, int]:
        with cupy.cuda.Device(device.id):
            memory = cupy.cuda.alloc(size)
        return memory, memory.ptr

    def wrap(output: Output) -> Any:
        memory, name, shape, strides = queue.describe(output)
        dtype = np.dtype(name)
        return cupy.ndarray(shape, dtype, memory, tuple(step * dtype.itemsize for step in strides))

    stream = cupy.cuda.get_current_stream(device.id)
    queue = _queue(_device(arrays[0]), stream.ptr, stream).with_allocator(allocate)
    return queue, [array.__dlpack__(stream=-1) for array in arrays], wrap


def _of_any(arrays: Sequence[Any]) -> Taken:
    """JAX's, and those of any other library of the array API."""
    queue, library = _queue(_device(arrays[0])), arrays[0].__array_namespace__()

    def wrap(output: Output) -> Any:
        view = library.from_dlpack(output)
        if queue.stream is None:
            return view
        # A library may let go of memory that its streams have yet to read. So it gets a copy of its
        # own, and exporting that makes Tessal's stream wait for it before the memory is reused.
        copy = library.asarray(view, copy=True)
        copy.__dlpack__(stream=queue.stream)
        return copy

    return queue, [array.__dlpack__(stream=queue.stream) for array in arrays], wrap


def _find_taker(kind: type) -> Taker:
    for module, name, taker in (("torch", "Tensor", _of_torch), ("cupy", "ndarray", _of_cupy)):
        if module in sys.modules and issubclass(kind, getattr(sys.modules[module], name)):
            return taker
    is_other = hasattr(kind, "__array_namespace__") and not issubclass(
        kind, np.ndarray | np.generic
    )
    return _of_any if is_other else _of_numpy


_taker: Callable[[type], Taker] = functools.lru_cache(maxsize=256)(_find_taker)


def is_on_host(array: Any) -> bool:
    """Whether it is NumPy's, or something that NumPy makes an array of."""
    return _taker(type(array)) is _of_numpy


def take(*arrays: Any) -> Taken:
    """The arguments of one call, which are all of one library."""
    taker = _taker(type(arrays[0]))
    if _taker(type(arrays[-1])) is not taker:
        kinds = (f"{type(own).__module__}.{type(own).__name__}" for own in arrays)
        raise TypeError(f"the arrays are of different libraries: {' and '.join(kinds)}")
    return taker(arrays)
