"""Stacks whose members fail one by one, lists of mixed sizes, and NumPy arrays on other devices."""

import pickle
import signal
import threading
import time

import numpy as np
import pytest
import tessal
from cases import CASES, TESTS_ALL, as_tuple
from matrices import DTYPES, definite, random, same
from tessal import linalg

pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture(params=["cpu", "opencl", "cuda", "hip"])
def device(request):
    found = {name.partition(":")[0] for name in tessal.devices()}
    if request.param not in found:
        pytest.skip(f"there is no device for {request.param}")
    # PoCL stands in for a GPU where there is none. It compiles slowly, so it gets few quick tests.
    is_quick = request.function is test_a_device_gives_what_the_cpu_does
    if request.param == "opencl" and (found & {"cuda", "hip"} or not (TESTS_ALL or is_quick)):
        pytest.skip("OpenCL is not needed for this test")
    with tessal.device(request.param):
        yield request.param


@pytest.mark.parametrize("name", CASES if TESTS_ALL else ["solve"])
def test_a_device_gives_what_the_cpu_does(name, device):
    function, stacks = CASES[name].function, CASES[name].arguments("float64")
    found = as_tuple(function(*stacks))
    with tessal.device("cpu"):
        for ours, expected in zip(found, as_tuple(function(*stacks)), strict=True):
            np.testing.assert_allclose(ours, expected, atol=1e-11)


def test_a_device_is_chosen_for_one_thread_and_block():
    with pytest.raises(ValueError, match="unknown device"), tessal.device("abacus"):
        pass
    assert linalg.inv([[4]]) == 0.25


@pytest.mark.parametrize("dtype", DTYPES if TESTS_ALL else [np.float64])
@pytest.mark.parametrize(("order", "sides"), [(3, 1), (7, 20), (33, 2), (100, 3)])
def test_each_member_of_a_solve_is_settled_alone(order, sides, dtype, device):
    a, x = (
        random((9, order, order), dtype) + 3 * np.eye(order, dtype=dtype) * order**0.5,
        random((9, order, sides), dtype),
    )
    # Rows in wild units, columns in wild units, and pivots that grow.
    a[1] *= np.logspace(-15, 15, order, dtype=dtype)[:, None]
    units = np.logspace(-15, 15, order, dtype=dtype)[:, None]
    a[2], x[2] = a[2] * units.T, x[2] / units
    a[3] = np.eye(order) - np.tril(np.ones((order, order)), -1)
    a[3, :, -1] = 1
    b = (
        (a.astype("D") @ x).astype(dtype)
        if a.dtype.kind == "c"
        else (a.astype("d") @ x).astype(dtype)
    )
    found = linalg.solve(a, b)
    errors = abs(found - x)
    errors[2] *= abs(units)
    assert errors.max() < 20 * order * np.finfo(dtype).eps

    a[5, 0, 0], b[6, 1, 0] = np.nan, np.nan
    spoiled = linalg.solve(a, b)
    assert np.isnan(spoiled[5]).all() and np.isnan(spoiled[6, :, 0]).any()
    kept = [0, 1, 2, 3, 4, 7, 8]
    assert np.array_equal(spoiled[kept], found[kept])


@pytest.mark.parametrize("count", [6, 30_000])
@pytest.mark.parametrize("name", ["cholesky", "inv", "solve"])
def test_an_error_names_the_first_member_by_its_index(name, count, device):
    a = np.tile(np.eye(3), (2, count // 2, 1, 1))
    arguments = (a, np.ones(3)) if name == "solve" else (a,)
    assert getattr(linalg, name)(*arguments).sum() == 3 * count
    a[1, -2:, 2, 2] = 0
    last = count // 2 - 2
    with pytest.raises(linalg.LinAlgError, match=rf"matrix \(1, {last}\) .* pivot 2") as caught:
        getattr(linalg, name)(*arguments)
    assert pickle.loads(pickle.dumps(caught.value)).index == (1, last)
    info = getattr(linalg, f"{name}_ex")(*arguments).info
    assert info.dtype == np.int32 and np.argwhere(info == 3).tolist() == [[1, last], [1, last + 1]]


def test_a_doubt_names_its_member_at_the_callers_line_and_yields_to_an_error():
    a, b = np.array([np.eye(2), [[1, 1], [1, 1 + 2**-52]], np.ones((2, 2))]), np.array([1.0, 2.0])
    with pytest.warns(tessal.AccuracyWarning, match="matrix 1 ") as caught:
        linalg.solve(a[:2], b)
    assert caught[0].filename == __file__
    with pytest.raises(linalg.LinAlgError, match="matrix 2 is singular"):
        linalg.solve(a, b)
    with pytest.raises(linalg.LinAlgError, match=r"matrix \(0, 1\) holds NaN"):
        tessal.solve([[np.eye(2), np.full((2, 2), np.nan)]], b)


def test_the_spectral_forms_give_a_status():
    a = np.array([np.eye(2), np.full((2, 2), np.inf)])
    for result in (linalg.eigh_ex(a), linalg.svd_ex(a)):
        assert result.info.tolist() == [0, -1]
    with pytest.raises(linalg.LinAlgError, match="matrix 0 is singular"):
        linalg.lu_factor_ex(np.ones((2, 2)), check_errors=True)


def test_determinants_span_the_whole_range(device):
    scales = np.array([1e-300, 1e-300, -1e300, 1e300, 3])
    assert linalg.det(np.diag(scales)[::-1]) == pytest.approx(-3)
    sign, size = linalg.slogdet(np.array([10 * np.eye(400), np.zeros((400, 400))]))
    assert sign.tolist() == [1, 0] and size.tolist() == [pytest.approx(400 * np.log(10)), -np.inf]


@pytest.mark.parametrize("scale", [1e-300, 1e300])
@pytest.mark.parametrize("order", [2, 3, 0.5, -2])
def test_norms_span_the_whole_range(order, scale):
    x = np.array([3.0, -4.0])
    assert linalg.norm(scale * x, order) / scale == pytest.approx(np.linalg.norm(x, order), 1e-14)


def test_lists_of_mixed_sizes_give_lists():
    a = [definite((n, n), np.float64) + i for i, n in enumerate((3, 5, 3, 1))]
    b = [random((len(matrix),)) for matrix in a]
    w, v = linalg.eigh(a)
    solutions = [
        linalg.solve(a, b),
        linalg.lu_solve(linalg.lu_factor(a), b),
        linalg.cho_solve(linalg.cho_factor(a), b),
    ]
    for index, matrix in enumerate(a):
        same(v[index] * w[index] @ v[index].T, matrix)
        for x in solutions:
            same(matrix @ x[index], b[index])
    a[1], a[2] = -a[1], -a[2]
    with pytest.raises(linalg.LinAlgError, match="matrix 1 is not positive") as caught:
        linalg.cholesky(a)
    assert caught.value.index == (1,)
    with pytest.raises(ValueError, match="different lengths"):
        linalg.solve(a, b[:2])


@pytest.mark.parametrize("name", ["matmul", "svd", "solve"])
def test_ctrl_c_stops_a_long_call(name):
    a = np.broadcast_to(random((6000, 6000)), (4, 6000, 6000))
    arguments = {"matmul": (a, a), "svd": (a[0],), "solve": (a[0], a[0])}[name]
    # A shell starts its background jobs with the signal ignored.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Timer(0.2, signal.raise_signal, [signal.SIGINT]).start()
    start = time.monotonic()
    with pytest.raises(KeyboardInterrupt):
        getattr(linalg, name)(*arguments)
    assert time.monotonic() - start < 2
    assert linalg.inv([[4]]) == 0.25
