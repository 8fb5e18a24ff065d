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
_Queues = dict[tuple[str, int], Queue]


class _ThreadState(threading.local):
    """The queues that only one thread may use. They are closed by that thread, as it ends."""

    def __init__(self) -> None:
        self.queues: _Queues = {}
        self.private: dict[str, Queue] = {}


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
    private_queue(name)
    token = DEVICE_FOR_NUMPY.set(name)
    try:
        yield
    finally:
        DEVICE_FOR_NUMPY.reset(token)


def _open(device: str, stream: int | None, owner: object) -> Queue:
    if device.startswith("cuda"):
        _nvrtc.load()
    return Queue(device, stream, owner)


def private_queue(device: str) -> Queue:
    """Returns this thread's queue on a device, whose calls wait."""
    try:
        return _THREAD.private[device]
    except KeyError:
        pass
    return _THREAD.private.setdefault(device, _open(device, None, None))


def queue_on(device: str, stream: int, owner: object = None) -> Queue:
    """Returns the queue on a library's stream, which `owner` keeps alive."""
    queues = _THREAD.queues if stream == _PER_THREAD_STREAM else _SHARED
    if (queue := queues.get((device, stream))) is None:
        if len(_SHARED) >= _MAX_SHARED:
            _SHARED.clear()
        queue = queues[device, stream] = _open(device, stream, owner)
    return queue
