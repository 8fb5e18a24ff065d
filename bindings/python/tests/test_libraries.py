"""The arrays of other libraries. Each is skipped unless it is installed, with the device."""

import gc

import numpy as np
import pytest
import scipy.sparse
import tessal
from cases import CASES, TESTS_ALL, as_tuple
from tessal import linalg


@pytest.fixture(params=["torch cpu", "torch cuda", "cupy", "jax", "array_api_strict"])
def library(request):
    """The functions that convert a NumPy array to a library's array, and back."""
    name, *device = request.param.split()
    if name == "cupy" or device == ["cuda"]:
        request.getfixturevalue("gpu")
    module = pytest.importorskip(name)
    if name == "torch":
        return lambda a: module.tensor(a, device=device[0]), lambda a: a.cpu().numpy()
    if name == "jax":
        return module.numpy.asarray, np.asarray
    return module.asarray, getattr(module, "asnumpy", np.from_dlpack)


def test_results_are_of_the_callers_kind(library):
    theirs, numpys = library
    host = np.random.default_rng(0).uniform(-1, 1, (2, 9, 6, 6)).astype(np.float32) + 3 * np.eye(
        6, dtype="f"
    )
    a = theirs(host)
    u, s, vh = linalg.svd(a.mT)
    q, r, p = linalg.qr(a, pivoting=True)
    x = linalg.solve(a, a[0, 0, ...])
    assert {type(result) for result in (u, s, q, p, x, linalg.slogdet(a).sign)} == {type(a)}
    del a
    gc.collect()
    np.testing.assert_allclose(numpys(u) * numpys(s)[..., None, :] @ numpys(vh), host.mT, atol=1e-4)
    permuted = np.take_along_axis(host, numpys(p)[..., None, :], -1)
    np.testing.assert_allclose(numpys(linalg.matmul(q, r)), permuted, atol=1e-4)
    np.testing.assert_allclose(numpys(x), np.linalg.solve(host, host[0, 0]), atol=1e-4)
    if "jax" not in type(q).__module__:
        with pytest.raises(TypeError, match="different libraries"):
            linalg.solve(q, host)
    assert numpys(linalg.matmul(q, theirs(host.astype(np.complex64)))).dtype == np.complex64
    assert numpys(linalg.inv(theirs(np.int32([[4]])))) == 0.25


@pytest.mark.parametrize("name", CASES)
def test_each_function_gives_what_it_does_for_numpy(name, library, monkeypatch):
    theirs, numpys = library
    arguments = CASES[name].arguments("float32")
    given = [theirs(x) for x in arguments]
    if not TESTS_ALL and type(given[0]).__module__.startswith(("jax", "torch")):
        pytest.skip("the tests of derivatives cover this library")
    if hasattr(given[0], "__array_namespace__") and not hasattr(given[0], "conj"):
        # The cases use these methods, which the array API has only as functions.
        xp = given[0].__array_namespace__()
        methods = {
            "conj": lambda x: x,
            "sum": xp.sum,
            "reshape": lambda x, *shape: xp.reshape(x, shape),
        }
        for method, function in methods.items():
            monkeypatch.setattr(type(given[0]), method, function, raising=False)
    function = CASES[name].function
    for ours, expected in zip(
        as_tuple(function(*given)), as_tuple(function(*arguments)), strict=True
    ):
        np.testing.assert_allclose(numpys(ours), expected, rtol=2e-3, atol=2e-3)


def test_a_sparse_solve_is_of_the_kind_of_its_right_side(library):
    theirs, numpys = library
    x = tessal.sparse.lstsq(2 * scipy.sparse.eye_array(3), theirs(np.float32([2, 4, 6]))).x
    np.testing.assert_allclose(numpys(x), [1, 2, 3], atol=1e-6)


def test_empty_and_scalar_results_have_numpys_shapes(library):
    theirs, numpys = library
    for left, right in [((3,), (3,)), ((0, 3), (3, 2)), ((2, 0), (0, 2)), ((0, 2, 3), (3, 1))]:
        a, b = np.ones(left, "f"), np.ones(right, "f")
        product = numpys(linalg.matmul(theirs(a), theirs(b)))
        np.testing.assert_array_equal(product, a @ b, strict=True)


def test_no_result_is_overwritten_by_later_calls(library):
    theirs, numpys = library
    scaled = [theirs(np.float32(scale * np.diag(range(1, 41)))) for scale in (1, 2, 3)]
    for scale, values in enumerate([linalg.eigh(a).eigenvalues for a in scaled], 1):
        np.testing.assert_allclose(numpys(values), scale * np.arange(1, 41), rtol=1e-5)


def test_cupys_pool_holds_results_and_lends_what_it_has_cached(gpu):
    cupy = pytest.importorskip("cupy")
    pool, a = cupy.get_default_memory_pool(), 2 * cupy.eye(4096)
    linalg.inv(a)
    before = pool.used_bytes()
    hoard = cupy.empty(cupy.cuda.Device().mem_info[0] - (64 << 20), "b")
    del hoard
    x = linalg.inv(a)
    assert pool.used_bytes() - before == x.nbytes
    assert float(x.sum()) == 2048
    del x
    pool.free_all_blocks()
    pool.set_limit(size=before + (1 << 20))
    try:
        with pytest.raises(MemoryError):
            linalg.inv(a)
    finally:
        pool.set_limit(size=0)
    assert pool.used_bytes() == before


def test_jax_reads_a_dropped_result_before_its_memory_is_reused(gpu):
    jax = pytest.importorskip("jax")
    ones, large = jax.numpy.ones((1024, 1024)), jax.numpy.ones((8192, 8192))
    twos = (2 * ones).block_until_ready()

    @jax.jit
    def read_late(x, large):
        for _ in range(20):
            large = large @ large / 8192
        return x * large[0, 0]

    for _ in range(3):
        late = read_late(linalg.matmul(ones, ones), large)
        linalg.matmul(twos, twos)
        np.testing.assert_array_equal(late, 1024)
