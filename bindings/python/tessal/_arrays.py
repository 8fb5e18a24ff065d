"""Importing each library's arrays as DLPack capsules, with a queue that keeps their order."""

import functools
import sys
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from tessal import _torch
from tessal._core import Output, Queue
from tessal._queues import queue_on

# A queue, the capsules, and the function that wraps a result as the caller's kind of array.
Imported = tuple[Queue, list[object], Callable[[Output], Any]]
Importer = Callable[[Sequence[Any]], Imported]

# The backend for each `DLDeviceType`. 3 and 11 are pinned host memory, and 13 is managed memory.
_BACKENDS = {1: "cpu", 2: "cuda", 3: "cpu", 10: "hip", 11: "cpu", 13: "cuda"}

# Whether `numpy.from_dlpack`, on which other libraries build, makes every array read-only.
_IMPORTS_ARE_READ_ONLY = np.lib.NumpyVersion(np.__version__) < "2.2.5"


def _device(arrays: Sequence[Any]) -> str:
    """Returns Tessal's name for the device of all the arrays, or else raises `ValueError`."""
    names = set()
    for array in arrays:
        kind, index = array.__dlpack_device__()
        if kind not in _BACKENDS:
            raise ValueError(f"Tessal has no backend for the array's device, {kind!r}")
        names.add("cpu" if _BACKENDS[kind] == "cpu" else f"{_BACKENDS[kind]}:{index}")
    if len(names) > 1:
        raise ValueError(f"the arrays are on different devices: {' and '.join(sorted(names))}")
    return names.pop()


def _capsule(array: Any, stream: int | None) -> object:
    """Exports an array for use in `stream`. Only DLPack 1 can export a read-only array."""
    try:
        return array.__dlpack__(stream=stream, max_version=(1, 0))
    except (TypeError, ValueError):
        # The argument `max_version` is new in version 2023.12 of the array API.
        return array.__dlpack__(stream=stream)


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


def _from_host(output: Output) -> Any:
    """Returns a result as a NumPy array, or as a scalar if it has no axes."""
    array = np.asarray(output)
    return array if array.ndim else array[()]


def _import_numpy(arrays: Sequence[Any]) -> Imported:
    """Imports NumPy arrays and lists, promoted to one type."""
    arrays = [np.asarray(array) for array in arrays]
    dtype = field(*(array.dtype for array in arrays))
    return queue_on("cpu"), [host_capsule(array, dtype) for array in arrays], _from_host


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
        queue = queue_on(f"{backend}:{index}", torch.cuda.current_stream(index).cuda_stream)
    else:
        queue = queue_on(_device([first]))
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
    queue = queue_on(_device(arrays), stream.ptr, stream).with_allocator(allocate)
    return queue, [array.__dlpack__(stream=-1) for array in arrays], wrap


def _import_any(arrays: Sequence[Any]) -> Imported:
    """Imports the arrays of JAX or of any other library of the array API, on Tessal's stream."""
    queue, library = queue_on(_device(arrays)), arrays[0].__array_namespace__()

    def wrap(output: Output) -> Any:
        view = library.from_dlpack(output)
        if queue.stream is None:
            return library.asarray(view, copy=True) if _IMPORTS_ARE_READ_ONLY else view
        # A library may let go of memory that its streams have yet to read. So it gets a copy of its
        # own, and exporting that makes Tessal's stream wait for it before the memory is reused.
        copy = library.asarray(view, copy=True)
        _capsule(copy, queue.stream)
        return copy

    return queue, [_capsule(array, queue.stream) for array in arrays], wrap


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
