"""Importing each library's arrays as DLPack capsules, with a queue that keeps their order."""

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

# A queue, the capsules, and the function that wraps a result as the caller's kind of array.
Imported = tuple[Queue, list[object], Callable[[Output], Any]]
Importer = Callable[[Sequence[Any]], Imported]

# The backend for each `DLDeviceType`. 3 and 11 are pinned memory on the host.
_BACKENDS = {1: "cpu", 2: "cuda", 3: "cpu", 10: "hip", 11: "cpu", 13: "cuda"}


@functools.cache
def _load_nvrtc() -> None:
    """Loads the NVRTC of the package's `cuda` extra, if it is installed, for Tessal to find."""
    for package in importlib.metadata.distributions(name="nvidia-cuda-nvrtc"):
        for name in ("libnvrtc-builtins.so", "libnvrtc.so"):
            for file in package.files or ():
                if file.name.startswith(name):
                    ctypes.CDLL(str(file.locate()))


def devices() -> list[str]:
    """Returns the names of the devices that Tessal can use, such as "cpu" and "cuda:0"."""
    _load_nvrtc()
    return _core.devices()


_QUEUES: dict[tuple[str, int | None, int], Queue] = {}
_MAX_QUEUES = 64


def _queue(device: str, stream: int | None = None, owner: object = None) -> Queue:
    """Returns the cached queue on a library's stream, or else this thread's, whose calls wait."""
    key = (device, stream, threading.get_ident() if stream is None else 0)
    if (queue := _QUEUES.get(key)) is None:
        if device.startswith("cuda"):
            _load_nvrtc()
        if len(_QUEUES) >= _MAX_QUEUES:
            _QUEUES.clear()
        queue = _QUEUES[key] = Queue(device, stream, owner)
    return queue


def _device(array: Any) -> str:
    """Returns Tessal's name for an array's device, or raises `ValueError` if it has none."""
    kind, index = array.__dlpack_device__()
    if kind not in _BACKENDS:
        raise ValueError(f"Tessal has no backend for the array's device, {kind!r}")
    return "cpu" if _BACKENDS[kind] == "cpu" else f"{_BACKENDS[kind]}:{index}"


def field(*dtypes: Any) -> np.dtype[Any]:
    """Returns the type in which NumPy would compute, with integers as `float64`.

    Raises `TypeError` for extended precision and for types that are not numbers.
    """
    if any(dtype.kind not in "biufc" or dtype.char in "gG" for dtype in dtypes):
        raise TypeError(f"Tessal cannot compute in {', '.join(map(str, dtypes))}")
    dtype: np.dtype[Any] = np.result_type(*dtypes)
    return dtype if dtype.kind in "fc" else np.dtype(float)


def host_capsule(array: Any, dtype: Any) -> object:
    """Exports a NumPy array as `dtype`, with a copy only if it has another type or is unaligned."""
    array = np.require(array, dtype, "A")
    if any(stride % array.itemsize for stride in array.strides):
        array = array.copy()
    return array.__dlpack__(max_version=(1, 0))


def _from_host(output: Any) -> Any:
    """Returns a result as a NumPy array, or as a scalar if it has no axes."""
    array = np.from_dlpack(output)
    return array if array.ndim else array[()]


def _import_numpy(arrays: Sequence[Any]) -> Imported:
    """Imports NumPy arrays and lists, promoted to one type."""
    arrays = [np.asarray(array) for array in arrays]
    dtype = field(*(array.dtype for array in arrays))
    return _queue("cpu"), [host_capsule(array, dtype) for array in arrays], _from_host


def _import_torch(tensors: Sequence[Any]) -> Imported:
    """Imports PyTorch tensors, out of the sight of `torch.compile`."""
    imported: Imported = _torch.uncompiled(_import_tensors)(tensors)
    return imported


def _import_tensors(tensors: Sequence[Any]) -> Imported:
    """Imports PyTorch tensors, on PyTorch's current stream and with its allocator."""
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


def _import_cupy(arrays: Sequence[Any]) -> Imported:
    """Imports CuPy arrays, on CuPy's current stream and with its allocator."""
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


def _import_any(arrays: Sequence[Any]) -> Imported:
    """Imports the arrays of JAX or of any other library of the array API, on Tessal's stream."""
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


def _find_importer(kind: type) -> Importer:
    """Chooses the importer for a type of array. It imports no library itself."""
    for module, name, importer in (
        ("torch", "Tensor", _import_torch),
        ("cupy", "ndarray", _import_cupy),
    ):
        if module in sys.modules and issubclass(kind, getattr(sys.modules[module], name)):
            return importer
    is_other = hasattr(kind, "__array_namespace__") and not issubclass(
        kind, np.ndarray | np.generic
    )
    return _import_any if is_other else _import_numpy


_importer: Callable[[type], Importer] = functools.lru_cache(maxsize=256)(_find_importer)


def is_on_host(array: Any) -> bool:
    """Whether an argument is a NumPy array, or something that NumPy makes an array of."""
    return _importer(type(array)) is _import_numpy


def import_arrays(*arrays: Any) -> Imported:
    """Returns the queue for one call's arrays, their capsules, and a wrapper for its results.

    Raises `TypeError` if the arrays are of different libraries.
    """
    importer = _importer(type(arrays[0]))
    if _importer(type(arrays[-1])) is not importer:
        kinds = (f"{type(array).__module__}.{type(array).__name__}" for array in arrays)
        raise TypeError(f"the arrays are of different libraries: {' and '.join(kinds)}")
    return importer(arrays)
