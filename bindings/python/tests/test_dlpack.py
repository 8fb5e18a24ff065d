"""The DLPack protocol, with mock producers that put any device's label on host memory."""

import contextlib
import ctypes
import sys
import threading
import types

import numpy as np
import pytest
import scipy.sparse
import tessal
from tessal import linalg

CPU, CUDA, CUDA_HOST, ROCM, ROCM_HOST, CUDA_MANAGED = 1, 2, 3, 10, 11, 13
PER_THREAD_STREAM = 2

capsule_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


class Labelled:
    """A producer of DLPack 0.8, which does not know the argument `max_version`."""

    def __init__(self, array, kind=CPU, index=0):
        self.array, self.label = array, (kind, index)
        self.shape, self.ndim, self.dtype = array.shape, array.ndim, array.dtype

    def __dlpack_device__(self):
        return self.label

    def __dlpack__(self, *, stream=None):
        capsule = self.array.__dlpack__()
        # A `DLTensor` begins with an address and a `DLDevice`.
        device = capsule_pointer(capsule, b"dltensor") + ctypes.sizeof(ctypes.c_void_p)
        (ctypes.c_int32 * 2).from_address(device)[:] = self.label
        return capsule


NAMESPACE = types.ModuleType("mock")
vars(NAMESPACE).update(
    asarray=lambda x, device=None: x,
    astype=lambda x, dtype, copy: x,
    result_type=lambda *arrays: arrays[0].dtype,
    finfo=np.finfo,
    isdtype=np.isdtype,
)


class ApiArray(Labelled):
    """An array of the array API. Results come back as NumPy's, which keep their labels."""

    device = "cpu"

    def __array_namespace__(self):
        return NAMESPACE


def test_results_are_writable():
    a = np.array([[2.0, 1.0], [1.0, 3.0]])
    sparse = tessal.sparse.lstsq(scipy.sparse.coo_array(a), a).x
    others = linalg.inv(np.empty((0, 0))), linalg.matmul(a.astype("e"), a.astype("e"))
    for result in (*linalg.qr(1j * a, pivoting=True), tessal.solve(a, a).x, sparse, *others):
        result[...] = 7
        assert (result == 7).all()


def test_array_api_results_are_writable():
    xp = pytest.importorskip("array_api_strict")
    x = linalg.inv(2 * xp.eye(2))
    x += 1
    np.testing.assert_array_equal(np.from_dlpack(x), [[1.5, 1], [1, 1.5]])


@pytest.mark.parametrize("name", ["numpy", "array_api_strict"])
def test_inputs_may_be_read_only(name):
    xp = pytest.importorskip(name)
    frozen = np.frombuffer(np.array([4.0, 0, 0, 16]).tobytes()).reshape(2, 2)
    a, b = xp.asarray(frozen), xp.broadcast_to(xp.asarray(16.0), (2,))
    np.testing.assert_array_equal(np.from_dlpack(linalg.solve(a, b)), [4, 1])
    x = tessal.sparse.lstsq(scipy.sparse.coo_array(frozen), b).x
    np.testing.assert_allclose(np.from_dlpack(x), [4, 1])


def test_libraries_of_before_dlpack_1_work():
    np.testing.assert_array_equal(linalg.inv(ApiArray(2 * np.eye(2))), np.eye(2) / 2)
    xp = pytest.importorskip("array_api_strict")
    with xp.ArrayAPIStrictFlags(api_version="2022.12"):
        x = linalg.inv(2 * xp.eye(2))
    np.testing.assert_array_equal(np.from_dlpack(x), np.eye(2) / 2)


@pytest.mark.parametrize("kind", [CUDA_HOST, ROCM_HOST, CUDA_MANAGED])
def test_numpy_arrays_in_pinned_or_managed_memory_mix_with_others(kind):
    plain = 2 * np.eye(2)
    special = np.from_dlpack(Labelled(4 * np.eye(2), kind, 1))
    assert special.__dlpack_device__() == (kind, 1)
    for x in (linalg.matmul(special, plain), linalg.matmul(plain, special)):
        np.testing.assert_array_equal(x, 8 * np.eye(2))
        assert x.__dlpack_device__() == (CPU, 0)


@pytest.mark.parametrize("kind", [CUDA_HOST, ROCM_HOST, CUDA_MANAGED])
def test_a_sparse_matrix_may_be_in_pinned_or_managed_memory(kind):
    a = scipy.sparse.eye_array(2, format="coo")
    a.data = np.from_dlpack(Labelled(np.array([2.0, 4.0]), kind))
    np.testing.assert_allclose(tessal.sparse.lstsq(a, [8, 8]).x, [4, 2])


@pytest.mark.parametrize("kind", [CUDA_HOST, ROCM_HOST])
def test_a_result_of_pinned_arrays_is_not_labelled_as_pinned(kind):
    pinned = ApiArray(2 * np.eye(2), kind, 1)
    for other in (pinned, ApiArray(2 * np.eye(2))):
        x = linalg.matmul(pinned, other)
        np.testing.assert_array_equal(x, 4 * np.eye(2))
        assert x.__dlpack_device__() == (CPU, 0)


@pytest.mark.parametrize(
    "labels",
    [
        [(CPU, 0), (CUDA, 0)],
        [(CUDA, 0), (CUDA_HOST, 0)],
        [(CUDA_MANAGED, 0), (CUDA, 1)],
        [(ROCM, 0), (CUDA, 0)],
    ],
)
def test_arrays_on_different_devices_are_refused(labels):
    with pytest.raises(ValueError, match="different devices"):
        linalg.matmul(*(ApiArray(np.eye(2), *label) for label in labels))


@pytest.fixture
def mock_cupy(monkeypatch):
    """A CuPy whose arrays are in managed memory, with queues that run on the CPU.

    A queue on the per-thread stream may serve only the thread whose stream that is.
    """

    class Array(Labelled):
        device = types.SimpleNamespace(id=0)

        def __init__(self, shape, dtype, memory, strides):
            super().__init__(np.ndarray(shape, dtype, memory.bytes, 0, strides), CUDA_MANAGED)

    def alloc(size):
        block = np.empty(size + 64, "b")
        block = block[-block.ctypes.data % 64 :]
        return types.SimpleNamespace(bytes=block, ptr=block.ctypes.data)

    class MockQueue:
        def __init__(self, device, stream, owner):
            assert (device, stream) == ("cuda:0", cupy.stream.ptr)
            self.thread = threading.current_thread() if stream == PER_THREAD_STREAM else None
            cupy.queues_opened += 1

    class MockPlan:
        def __init__(self, *arguments):
            self.plan = tessal._core.Plan(*arguments)

        def run(self, queue, inputs):
            assert queue.thread in (None, threading.current_thread())
            return self.plan.run(tessal._core.Queue("cpu", None, None), inputs)

    cupy = types.SimpleNamespace(ndarray=Array, queues_opened=0)
    cupy.stream = types.SimpleNamespace(is_capturing=lambda: False)
    vars(cupy).update(asarray=lambda x, dtype: x, result_type=lambda x: x.dtype, finfo=np.finfo)
    cupy.cuda = types.SimpleNamespace(
        alloc=alloc,
        Device=lambda _: contextlib.nullcontext(),
        get_current_stream=lambda _: cupy.stream,
    )
    monkeypatch.setitem(sys.modules, "cupy", cupy)
    monkeypatch.delitem(sys.modules, "tessal._libraries.cupy", raising=False)
    monkeypatch.setattr(tessal._queues, "Queue", MockQueue)
    monkeypatch.setattr("tessal._libraries.eager.Plan", MockPlan)
    monkeypatch.setattr(tessal._queues, "_SHARED", {})
    yield cupy
    del sys.modules["tessal._libraries.cupy"]


@pytest.mark.parametrize(("stream", "queues"), [(PER_THREAD_STREAM, 3), (0x1000, 1)])
def test_each_thread_keeps_a_queue_on_its_default_stream(mock_cupy, stream, queues):
    mock_cupy.stream.ptr = stream
    a, traces = mock_cupy.ndarray((2, 2), float, mock_cupy.cuda.alloc(32), None), []
    a.array[:] = 2 * np.eye(2)

    def invert_twice():
        traces.extend(linalg.inv(a).array.trace() for _ in range(2))

    # A thread that starts after another has ended usually gets its identifier.
    for _ in range(3):
        thread = threading.Thread(target=invert_twice)
        thread.start()
        thread.join()
    assert traces == [1] * 6
    assert mock_cupy.queues_opened == queues
