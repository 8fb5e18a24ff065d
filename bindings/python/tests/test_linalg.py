"""`tessal.linalg` against NumPy and SciPy."""

import threading

import numpy as np
import pytest
import scipy.linalg
from matrices import DTYPES, adjoint, definite, orthonormal, random, same
from tessal import linalg

STACKS = [(), (3,), (2, 1, 2), (0,)]
SHAPES = [(5, 5), (7, 4), (4, 7), (1, 1), (0, 0), (3, 0), (0, 3)]
SQUARES = [shape for shape in SHAPES if shape[0] == shape[1]]


def cases(shapes):
    def decorate(test):
        test = pytest.mark.parametrize("dtype", DTYPES)(test)
        return pytest.mark.parametrize("shape", [s + shape for s in STACKS for shape in shapes])(
            test
        )

    return decorate


@cases(SQUARES)
def test_square_routines(shape, dtype):
    a, n = definite(shape, dtype) + np.triu(random(shape, dtype, 1)) / 4, shape[-1]
    for b in (random((n,), dtype), random((n, 2), dtype), random((2, 1, 1, 1, n, 3), dtype)):
        same(linalg.solve(a, b), np.linalg.solve(a, b))
    same(linalg.inv(a), np.linalg.inv(a))
    for ours, theirs in zip(linalg.slogdet(-a), np.linalg.slogdet(-a)):
        same(ours, theirs)
    for upper, uplo in ((False, "L"), (True, "U")):
        same(linalg.cholesky(a, upper=upper), np.linalg.cholesky(a, upper=upper))
        same(linalg.eigvalsh(a, uplo), np.linalg.eigvalsh(a, uplo))
    a = definite(shape, dtype)
    w, z = linalg.eigh(a)
    same(z * w[..., None, :] @ adjoint(z), a)
    orthonormal(z)


@cases(SHAPES)
def test_qr_and_svd(shape, dtype):
    a, k = random(shape, dtype), min(shape[-2:])
    for mode in ("reduced", "complete"):
        for ours, theirs in zip(linalg.qr(a, mode), np.linalg.qr(a, mode), strict=True):
            same(ours, theirs)
    same(linalg.qr(a, "r"), np.linalg.qr(a, "r"))
    q, r, p = linalg.qr(a, pivoting=True)
    same(q @ r, np.take_along_axis(a, p[..., None, :], -1))
    for full in (False, True):
        ours, theirs = linalg.svd(a, full), np.linalg.svd(a, full)
        assert [part.shape for part in ours] == [part.shape for part in theirs]
        same(ours.U[..., :k] * ours.S[..., None, :] @ ours.Vh[..., :k, :], a)
        orthonormal(ours.U)
        orthonormal(adjoint(ours.Vh))
    same(linalg.svd(a, compute_uv=False), theirs.S)


def test_pivots_are_scipys():
    a = random((300, 40))
    assert list(linalg.qr(a, "r", pivoting=True)[1]) == list(scipy.linalg.qr(a, pivoting=True)[2])


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("shape", [(9, 4), (4, 9), (4, 4)])
@pytest.mark.parametrize("sides", [(), (3,)])
def test_lstsq(shape, sides, dtype):
    a, b = random(shape, dtype) + 2 * np.eye(*shape, dtype=dtype), random(shape[:1] + sides, dtype)
    deficient = a[:, [0] * shape[1]]
    for matrix in (a, deficient):
        ours, theirs = linalg.lstsq(matrix, b, 1e-4), np.linalg.lstsq(matrix, b, 1e-4)
        assert ours[2] == theirs[2]
        for part in (0, 1, 3):
            same(ours[part], theirs[part])
    x, residuals, ranks, _ = linalg.lstsq(np.stack([a, deficient]), b, 1e-4)
    same(x[1], theirs[0])
    assert list(ranks) == [4, 1] and residuals.shape == (2, 0)


@pytest.mark.parametrize("dtype", [np.float16, *DTYPES])
@pytest.mark.parametrize("left", [(4,), (3, 4), (2, 1, 3, 4), (0, 4)])
@pytest.mark.parametrize("right", [(4,), (4, 2), (5, 4, 2)])
def test_matmul(left, right, dtype):
    a, b = random(left, dtype), random(right, dtype, 1)
    same(linalg.matmul(a, b), a @ b)


def test_any_strides_and_storage_give_the_same_answer_and_stay_unchanged():
    whole = random((4, 6, 10, 10))
    record = np.zeros((5, 5), [("tag", "f8"), ("value", "c16")])
    record["value"] = random((5, 5), np.complex128)
    for a in (
        whole[::-1, ::2, ::-2, 1::2],
        whole[1:3, 4:1:-1].mT,
        whole.transpose(1, 0, 3, 2),
        np.broadcast_to(whole[0, 0], (3, 2, 10, 10)),
        whole.astype(">f8"),
        np.frombuffer(b"\0" + whole.tobytes(), offset=1).reshape(whole.shape),
        record["value"],
    ):
        before = a.copy()
        same(linalg.matmul(a, a), before @ before)
        same(linalg.svd(a).S, np.linalg.svd(before).S)
        assert np.array_equal(a, before)


def test_lists_and_mixed_types_are_promoted_and_results_are_writable():
    x = linalg.solve([[2, 1], [4, 3]], np.float32([4, 10]))
    same(x, np.array([1.0, 2.0]))
    assert x.flags.writeable and linalg.inv(np.eye(3)).flags.c_contiguous


@pytest.mark.parametrize(
    ("call", "error", "text"),
    [
        (lambda: linalg.inv([np.eye(2), np.ones((2, 2))]), np.linalg.LinAlgError, "1 is singular"),
        (lambda: linalg.cholesky(-np.eye(2)), linalg.LinAlgError, "not positive definite"),
        (lambda: linalg.svd([[np.inf]]), linalg.LinAlgError, "infinity"),
        (lambda: linalg.eigh(np.ones((2, 3))), linalg.LinAlgError, "must be square"),
        (lambda: linalg.qr(np.ones(2)), linalg.LinAlgError, "2 or more"),
        (lambda: linalg.solve(np.eye(2), np.ones(3)), ValueError, "3 rows"),
        (lambda: linalg.matmul(np.ones((2, 1, 1)), np.ones((3, 1, 1))), ValueError, "broadcast"),
        (lambda: linalg.inv(np.eye(2, dtype=np.float16)), TypeError, "float16 is unsupported"),
        (lambda: linalg.inv([["a"]]), TypeError, "unsupported"),
        (lambda: linalg.qr(np.eye(2), "full"), ValueError, "mode"),
        (
            lambda: linalg.inv(np.broadcast_to(1.0, (1 << 25, 1 << 25))),
            MemoryError,
            "allocate",
        ),
    ],
)
def test_errors_name_their_cause(call, error, text):
    with pytest.raises(error, match=text):
        call()


def test_other_threads_run_during_a_call():
    a, ticks, done = random((300, 300)), [], threading.Event()
    linalg.svd(a[:2, :2])

    def tick():
        while not done.wait(0.001):
            ticks.append(None)

    thread = threading.Thread(target=tick)
    thread.start()
    before = len(ticks)
    linalg.svd(a)
    during = len(ticks) - before
    done.set()
    thread.join()
    assert during > 5


def test_single_precision_is_as_accurate_as_numpys():
    a = (1 / np.add.outer(range(6), range(1, 7))).astype("f")
    same(linalg.inv(a), np.linalg.inv(a))
    same(linalg.solve(a, np.ones(6, "f")), np.linalg.solve(a, np.ones(6, "f")))


def test_integers_are_multiplied_exactly():
    a = np.array([[1, 1], [1, 0]])
    assert (
        linalg.matrix_power(a, 90)[0, 1]
        == linalg.matmul(a, linalg.matrix_power(a, 89))[0, 1]
        == 2880067194370816120
    )


def test_every_function_of_numpys_is_there():
    assert set(np.linalg.__all__) <= set(linalg.__all__)
