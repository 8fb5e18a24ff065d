"""CuPy's streams and kinds of memory. These tests need CuPy and an NVIDIA GPU."""

import concurrent.futures
import os
import subprocess
import sys
import types

import numpy as np
import pytest
from tessal import linalg

CUDA, CUDA_MANAGED = 2, 13


@pytest.fixture
def cupy(gpu):
    cupy = pytest.importorskip("cupy")
    if cupy.cuda.runtime.is_hip:
        pytest.skip("this CuPy is for ROCm")
    return cupy


def test_threads_work_in_their_default_streams(cupy):
    def invert(scale):
        with cupy.cuda.Stream.ptds:
            # The products delay the matrix, so a call in another stream would read it too early.
            a = cupy.eye(2048)
            for _ in range(10):
                a = a @ a
            a *= scale
            return float(linalg.matmul(linalg.inv(a), cupy.ones(2048)).sum())

    # The second pool's threads get the identifiers of the first's.
    for _ in range(2):
        with concurrent.futures.ThreadPoolExecutor(4) as pool:
            scales = [2**i for i in range(8)]
            assert list(pool.map(invert, scales)) == [2048 / scale for scale in scales]


def test_a_result_outlives_the_thread_of_its_default_stream(cupy):
    def decompose(scale):
        with cupy.cuda.Stream.ptds as stream:
            values = linalg.eigh(cupy.diag(scale * cupy.arange(1.0, 301))).eigenvalues
            stream.synchronize()
            return values

    for scale in (1, 2):
        with concurrent.futures.ThreadPoolExecutor(1) as pool:
            values = pool.submit(decompose, scale).result()
        total = linalg.matmul(values, cupy.ones(300))
        assert float(total) == pytest.approx(scale * 300 * 301 / 2)


def test_the_per_thread_stream_may_be_cupys_default(cupy):
    program = """
import cupy, tessal
assert cupy.cuda.get_current_stream().ptr == 2
assert tessal.linalg.solve(4 * cupy.eye(3), cupy.ones(3)).tolist() == [0.25] * 3
"""
    environment = {**os.environ, "CUPY_CUDA_PER_THREAD_DEFAULT_STREAM": "1"}
    subprocess.run([sys.executable, "-c", program], env=environment, check=True)


def test_managed_and_ordinary_arrays_mix_and_results_follow_the_allocator(cupy):
    ordinary = 4 * cupy.eye(3)
    with cupy.cuda.using_allocator(cupy.cuda.MemoryPool(cupy.cuda.malloc_managed).malloc):
        managed = 16 * cupy.eye(3)
        assert managed.__dlpack_device__()[0] == CUDA_MANAGED
        x = linalg.solve(ordinary, managed)
        assert x.__dlpack_device__()[0] == CUDA_MANAGED
        np.testing.assert_array_equal(x.get(), 4 * np.eye(3))
        # An empty array has no memory, so CuPy labels it as ordinary.
        assert linalg.matmul(cupy.empty((0, 3)), managed).shape == (0, 3)
    x = linalg.solve(managed, ordinary)
    assert x.__dlpack_device__()[0] == CUDA
    np.testing.assert_array_equal(x.get(), np.eye(3) / 4)


def test_another_librarys_arrays_on_a_gpu_may_be_managed(cupy):
    namespace = types.ModuleType("mock")
    vars(namespace).update(
        asarray=lambda x, device=None: x,
        astype=lambda x, dtype, copy: x,
        result_type=lambda *arrays: arrays[0].dtype,
        finfo=np.finfo,
        isdtype=np.isdtype,
    )

    class ApiArray:
        def __init__(self, array):
            self.array = array

        def __getattr__(self, name):
            return getattr(self.array, name)

        def __array_namespace__(self):
            return namespace

    with cupy.cuda.using_allocator(cupy.cuda.malloc_managed):
        managed = 2 * cupy.eye(3)
    x = linalg.matmul(ApiArray(managed), ApiArray(4 * cupy.eye(3)))
    np.testing.assert_array_equal(x, 8 * np.eye(3))


def test_a_graph_captures_a_call_that_would_wait(cupy):
    a, stream = 4 * cupy.eye(3), cupy.cuda.Stream(non_blocking=True)
    cupy.cuda.Device().synchronize()
    with stream:
        linalg.cholesky(a)
        cupy.where(cupy.zeros((), "i")[..., None, None] != 0, float("nan"), a)
        stream.begin_capture()
        factor = linalg.cholesky(a)
        stream.end_capture().launch(stream)
        assert factor.trace() == 6


def test_numpy_may_view_managed_memory(cupy):
    with cupy.cuda.using_allocator(cupy.cuda.malloc_managed):
        managed = 4 * cupy.eye(3)
    cupy.cuda.Device().synchronize()
    x = linalg.solve(np.from_dlpack(managed), np.ones(3))
    np.testing.assert_array_equal(x, [0.25] * 3)
    assert x.__dlpack_device__() == (1, 0)
