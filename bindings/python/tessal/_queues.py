"""The devices, and the queues that are kept open on them between calls."""

import threading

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


def devices() -> list[str]:
    """Returns the names of the devices that Tessal can use, such as "cpu" and "cuda:0"."""
    _nvrtc.load()
    return _core.devices()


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
