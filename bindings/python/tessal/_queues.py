"""The devices, and the queues that are kept open on them between calls."""

import contextlib
import contextvars
import threading
from collections.abc import Iterator

from tessal import _core, _nvrtc
from tessal._core import Queue

# The handle by which CUDA and HIP name the calling thread's default stream.
_PER_THREAD_STREAM = 2

_MAX_SHARED = 64

# Queues by their device and stream.
_Queues = dict[tuple[str, int | None], Queue]


class _ThreadState(threading.local):
    """The queues that only one thread may use. They are closed by that thread, as it ends."""

    def __init__(self) -> None:
        self.queues: _Queues = {}


_SHARED: _Queues = {}
_THREAD = _ThreadState()

DEVICE_FOR_NUMPY = contextvars.ContextVar("tessal.device", default="cpu")


def devices() -> list[str]:
    """Returns the names of the devices that Tessal can use, such as "cpu" and "cuda:0"."""
    _nvrtc.load()
    return _core.devices()


@contextlib.contextmanager
def device(name: str) -> Iterator[None]:
    """Within a `with` block, runs this thread's calls with NumPy arrays on the device of a name.

    Each call copies its arguments to the device, and its results back. The arrays of other
    libraries stay on their own devices. Raises `ValueError` or `RuntimeError` if there is no such
    device.
    """
    queue_on(name)
    token = DEVICE_FOR_NUMPY.set(name)
    try:
        yield
    finally:
        DEVICE_FOR_NUMPY.reset(token)


def queue_on(device: str, stream: int | None = None, owner: object = None) -> Queue:
    """Returns the queue on a library's stream, which `owner` keeps alive.

    With no stream, it returns this thread's queue on the device, whose calls wait.
    """
    queues = _THREAD.queues if stream in (None, _PER_THREAD_STREAM) else _SHARED
    if (queue := queues.get((device, stream))) is None:
        if device.startswith("cuda"):
            _nvrtc.load()
        if len(_SHARED) >= _MAX_SHARED:
            _SHARED.clear()
        queue = queues[device, stream] = Queue(device, stream, owner)
    return queue
