"""`tessal.sparse.solve` and `factor` against NumPy. The tests named `on_a_gpu` need one."""

import concurrent.futures
import gc

import numpy as np
import pytest
import scipy.sparse
import tessal
from numpy.testing import assert_allclose
from tessal.sparse import factor, solve

pytestmark = pytest.mark.filterwarnings("error::tessal.AccuracyWarning", "ignore:Sparse")

N = 30
B = np.random.default_rng(0).normal(size=(N, 2))


def matrix(method="lu", dtype=np.float64, n=N):
    """Returns a well-conditioned matrix for which the solver chooses a method."""
    a = scipy.sparse.random_array((n, n), density=3 / n, dtype=dtype, rng=1)
    if method != "lu":
        a = a + a.conj().T
    signs = np.where((np.arange(n) % 3 == 0) & (method != "cholesky"), -1, 1)
    return (a + scipy.sparse.diags_array(12.0 * signs)).astype(dtype).tocsr()


def scattered(a):
    """Returns a matrix in COO form, with its entries shuffled and split into up to seven."""
    a, rng = a.tocoo(), np.random.default_rng(0)
    counts = 1 + (a.row + a.col) % 7
    order = rng.permutation(counts.sum())
    data, row, col = (np.repeat(x, counts)[order] for x in (a.data / counts, a.row, a.col))
    return scipy.sparse.coo_array((data, (row, col)), a.shape)


def check(x, a, b, tolerance=1e-13):
    assert x.shape == b.shape
    assert_allclose(x, np.linalg.solve(a.toarray(), b), atol=tolerance)


@pytest.mark.parametrize("method", ["cholesky", "ldl", "lu"])
@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.complex64, np.complex128])
def test_solutions_inertia_and_determinant_are_numpys(method, dtype):
    a, tolerance = matrix(method, dtype), 100 * np.finfo(dtype).eps
    factors, real = factor(a), B.astype(np.finfo(dtype).dtype)
    assert (factors.method, factors.dtype, factors.shape) == (method, dtype, (N, N))
    for trans, transposed in (("N", a), ("T", a.T), ("H", a.conj().T)):
        for b in (real, real[:, 0], real[:, 0] + 1j * real[:, 1], real[:, :0]):
            for x in (factors.solve(b, trans), solve(a, b, trans=trans, method=method)):
                assert x.dtype == np.result_type(dtype, b)
                check(x, transposed, b, tolerance)
    sign, logarithm = factors.slogdet()
    assert (sign.dtype, logarithm.dtype) == (dtype, real.dtype)
    assert_allclose((sign, logarithm), np.linalg.slogdet(a.toarray()), rtol=tolerance)
    if method == "lu":
        with pytest.raises(tessal.LinAlgError, match="Hermitian"):
            _ = factors.inertia
    else:
        negative = (np.linalg.eigvalsh(a.toarray()) < 0).sum()
        assert factors.inertia._asdict() == dict(positive=N - negative, negative=negative, zero=0)


@pytest.mark.parametrize("kind", ["csr", "csc", "coo", "lil", "dok", "dia", "bsr"])
@pytest.mark.parametrize("container", ["array", "matrix"])
def test_every_format_of_integers(kind, container):
    a = getattr(scipy.sparse, f"{kind}_{container}")(np.int32(5 * matrix().toarray()))
    b = np.arange(N)
    check(solve(a, b.tolist()), a, b)
    check(solve(a, scipy.sparse.csc_array(B)), a, B)
    factors = factor(a, ordering="nested-dissection")
    factors.refactor(2 * a)
    check(factors.solve(b), 2 * a, b)


def test_refactoring_takes_any_arrangement_of_a_part_of_the_pattern():
    a = matrix()
    factors = factor(scattered(a))
    check(factors.solve(B), a, B)
    unsorted = a[:, ::-1][:, ::-1]
    for other in (2 * a, 3 * a, scattered(a), a.tocsc(), scipy.sparse.tril(a), unsorted):
        factors.refactor(other)
        check(factors.solve(B), other, B)


def test_stored_zeros_are_in_the_pattern_and_arrays_may_change_in_place():
    a = scipy.sparse.csr_array(([1.0, 0.0, 1.0], [0, 1, 1], [0, 2, 3]))
    factors = factor(a)
    a.data[1] = 5
    factors.refactor(a)
    assert_allclose(factors.solve([6, 1]), [1, 1])
    a.indptr[1], a.indices[1] = 1, 0
    with pytest.raises(tessal.LinAlgError, match=r"\(1, 0\), outside the pattern"):
        factors.refactor(a)
    assert_allclose(factors.solve([6, 1]), [1, 1])


def test_the_method_follows_the_values():
    a = matrix("cholesky")
    factors = factor(a)
    for other, method in ((-a, "ldl"), (scipy.sparse.triu(a), "lu")):
        factors.refactor(other)
        assert factors.method == method
        check(factors.solve(B), other, B)


def test_cholesky_that_was_asked_for_reads_a_triangle_and_may_fail():
    a = matrix("cholesky")
    check(factor(scipy.sparse.triu(a), method="cholesky").solve(B), a, B)
    factors = factor(a, method="cholesky")
    for call in (lambda: factor(-a, method="cholesky"), lambda: factors.refactor(-a)):
        with pytest.raises(tessal.LinAlgError, match="positive definite"):
            call()
    with pytest.raises(tessal.LinAlgError, match="no factors"):
        factors.slogdet()
    factors.refactor(a)
    assert factors.inertia == (N, 0, 0)


def test_a_singular_matrix_is_never_silent():
    a = scipy.sparse.block_diag([np.ones((2, 2)), -np.eye(1)])
    factors = factor(a)
    for call, expected in [
        (lambda: solve(a, [1, 3, 1]), [1, 1, -1]),
        (lambda: factors.solve([1, 3, 1]), [1, 1, -1]),
        (lambda: factors.inertia, (1, 1, 1)),
        (factors.slogdet, (0, -np.inf)),
    ]:
        with pytest.warns(tessal.AccuracyWarning, match="singular") as caught:
            assert_allclose(call(), expected)
        assert caught[0].filename == __file__


@pytest.mark.parametrize("seed", [102, 704, 1012])
def test_stale_pivots_do_not_spoil_the_determinant(seed):
    rng = np.random.default_rng(seed)
    a = scipy.sparse.random_array((50, 50), density=0.05, rng=rng)
    scales = rng.normal(size=a.shape) * 10 ** rng.uniform(-2, 2, a.shape)
    factors, other = factor(a + a.T), (a + a.T).multiply(scales + scales.T)
    factors.refactor(other)
    assert_allclose(factors.slogdet(), np.linalg.slogdet(other.toarray()), rtol=0, atol=1e-6)


def test_a_singular_hermitian_matrix_has_an_inertia_in_doubt():
    rng = np.random.default_rng(0)
    for _ in range(30):
        a = scipy.sparse.random_array((40, 40), density=0.04, rng=rng)
        a = scipy.sparse.block_diag([a + a.T, np.zeros((1, 1))])
        with pytest.warns(tessal.AccuracyWarning, match="inertia"):
            assert sum(factor(a).inertia) == 41


def test_matrices_with_no_entries():
    factors = factor(scipy.sparse.csr_array((0, 0)))
    factors.refactor(scipy.sparse.coo_array((0, 0)))
    assert factors.solve(np.ones(0)).shape == (0,) and factors.slogdet() == (1, 0)
    with pytest.warns(tessal.AccuracyWarning):
        assert factor(scipy.sparse.csr_array((2, 2))).inertia == (0, 0, 2)


@pytest.mark.parametrize("method", ["cholesky", "ldl", "lu"])
def test_the_general_solver_reports_the_method(method):
    a, b = matrix(method, n=300), np.ones(300)
    x, (report,) = tessal.solve(a, b)
    check(x, a, b)
    assert report.method.lower() == f"sparse {method}" and report.error_bound < 1e-13


def test_bad_arguments_are_named():
    a, factors = matrix(), factor(matrix(dtype=np.float32))
    single = a.astype(np.float32)
    for call, error, text in [
        (lambda: factor(a.toarray()), TypeError, "sparse"),
        (lambda: factor(a[:5]), tessal.LinAlgError, "square"),
        (lambda: solve(a[:5], B[:5]), tessal.LinAlgError, "square"),
        (lambda: factor(a, method="best"), ValueError, "cholesky"),
        (lambda: solve(a, B, ordering="best"), ValueError, "amd"),
        (lambda: solve(a, B, trans="C"), ValueError, "trans"),
        (lambda: factor(a * np.nan), tessal.LinAlgError, "NaN"),
        (lambda: factors.solve(np.arange(N), "C"), ValueError, "trans"),
        (lambda: factors.solve(B[1:]), tessal.LinAlgError, "`b`"),
        (lambda: factors.solve(B), TypeError, "only float32"),
        (lambda: factors.refactor(a), TypeError, "only float32"),
        (lambda: factors.refactor(single * 1j), TypeError, "complex"),
        (lambda: factors.refactor(single[:5, :5]), tessal.LinAlgError, "shape"),
        (lambda: factors.refactor(single * np.inf), tessal.LinAlgError, "infinity"),
    ]:
        with pytest.raises(error, match=text):
            call()
    check(factors.solve(np.float32(B)), single, B, 1e-6)


def test_threads_share_factors_that_outlive_their_thread():
    a = matrix()
    with concurrent.futures.ThreadPoolExecutor(1) as pool:
        factors = pool.submit(factor, a).result()

    def work(scale):
        factors.refactor(a if scale % 2 else a.tocsc())
        check(factors.solve(scale * B), a, scale * B)

    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(24)))


def test_factors_stay_on_the_device_that_was_named_on_a_gpu(gpu):
    a, name = matrix(), next(name for name in tessal.devices() if name.startswith(("cuda", "hip")))
    with tessal.device(name):
        factors = factor(a)
        check(solve(a, B, method="lu"), a, B)
    factors.refactor(2 * a)
    assert factors.device == name
    check(factors.solve(B), 2 * a, B)


def tensor_of(torch, a, layout, device):
    a = a.tocoo()
    indices = torch.as_tensor(np.array([a.row, a.col], np.int64), device=device)
    coo = torch.sparse_coo_tensor(
        indices, torch.as_tensor(a.data, device=device), a.shape, device=device
    )
    return coo if layout == "coo" else getattr(coo.coalesce(), f"to_sparse_{layout}")()


def check_tensors(torch, layout, dtype, device):
    a, b = matrix("ldl", dtype), torch.as_tensor(B, device=device)
    tensor = tensor_of(torch, scattered(a), layout, device)
    factors = factor(tensor, method="ldl")
    assert factors.device == device
    for x in (factors.solve(b), solve(tensor, b), tessal.solve(tensor, b).x, factor(a).solve(b)):
        assert x.device == b.device
        check(x.cpu().numpy(), a, B)
    check(solve(tensor, B), a, B)
    assert factors.solve(b.cpu()).device.type == "cpu"
    for other in (scattered(2 * a), scipy.sparse.diags_array(a.diagonal())):
        factors.refactor(tensor_of(torch, other, layout, device))
        check(factors.solve((1j * b).conj()).cpu().numpy(), other, -1j * B)
    factors.refactor(a)
    sign, logarithm = factors.slogdet()
    assert sign.device == b.device and sign.shape == () and factors.inertia == (20, 10, 0)
    assert_allclose(logarithm.item(), np.linalg.slogdet(a.toarray())[1])
    with pytest.raises(ValueError, match="gradients"):
        factors.solve(b.clone().requires_grad_())
    with pytest.raises(ValueError, match="gradients"):
        factor(tensor.requires_grad_())


@pytest.mark.parametrize("layout", ["coo", "csr", "csc"])
@pytest.mark.parametrize("dtype", [np.float64, np.complex128])
def test_tensors(layout, dtype):
    check_tensors(pytest.importorskip("torch"), layout, dtype, "cpu")


@pytest.mark.parametrize("layout", ["coo", "csr", "csc"])
@pytest.mark.parametrize("dtype", [np.float64, np.complex128])
def test_tensors_on_a_gpu(gpu, layout, dtype):
    torch = pytest.importorskip("torch")
    with torch.cuda.stream(torch.cuda.Stream()):
        check_tensors(torch, layout, dtype, "cuda:0")


@pytest.mark.parametrize("kind", ["coo", "csr", "csc"])
@pytest.mark.parametrize("dtype", [np.float64, np.complex128])
def test_cupys_matrices_on_a_gpu(gpu, kind, dtype):
    cupy, sparse = pytest.importorskip("cupy"), pytest.importorskip("cupyx.scipy.sparse")
    convert, a, b = getattr(sparse, f"{kind}_matrix"), matrix("lu", dtype), cupy.asarray(B)
    theirs = convert(scattered(a).asformat(kind))
    factors = factor(theirs)
    for x in (factors.solve(b), solve(theirs, b), tessal.solve(theirs, b).x, factor(a).solve(b)):
        check(x.get(), a, B)
    check(factors.solve(B, "T"), a.T, B)
    theirs.data *= 2
    factors.refactor(theirs)
    check(factors.solve(1j * b[:, 0]).get(), 2 * a, 1j * B[:, 0])
    lower = scipy.sparse.tril(a, format=kind)
    factors.refactor(convert(lower))
    assert_allclose(factors.slogdet().logabsdet.get(), np.linalg.slogdet(lower.toarray())[1])


@pytest.mark.parametrize("is_per_thread", [False, True])
def test_factors_outlive_their_stream_and_serve_others_on_a_gpu(gpu, is_per_thread):
    cupy, sparse = pytest.importorskip("cupy"), pytest.importorskip("cupyx.scipy.sparse")
    a = matrix()

    def stream():
        return cupy.cuda.Stream.ptds if is_per_thread else cupy.cuda.Stream(non_blocking=True)

    def make():
        with stream():
            return factor(sparse.csr_matrix(a))

    def work(scale):
        with stream():
            # The products delay `b`, so a solve that did not wait for it would read it too early.
            delay = cupy.eye(2048)
            for _ in range(5):
                delay = delay @ delay
            check(factors.solve(cupy.asarray(B) * (scale * delay[0, 0])).get(), a, scale * B)

    with concurrent.futures.ThreadPoolExecutor(1) as pool:
        factors = pool.submit(make).result()
    gc.collect()
    cupy.get_default_memory_pool().free_all_blocks()
    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(8)))
