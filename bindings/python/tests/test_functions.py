"""Functions of matrices, matrix equations and Cholesky's relatives, against SciPy."""

import numpy as np
import pytest
import scipy.linalg
from matrices import DTYPES, adjoint, definite, random, same
from tessal import linalg

pytestmark = [pytest.mark.filterwarnings("error")]
each_dtype = pytest.mark.parametrize("dtype", DTYPES)


def in_double(a):
    return a.astype(np.result_type(a, "d"))


@each_dtype
@pytest.mark.parametrize("n", [0, 1, 5, 70])
def test_expm(n, dtype):
    a = random((3, n, n), dtype) * np.array([1e-3, 0.3, 2], dtype)[:, None, None] / max(n, 1) ** 0.5
    same(linalg.expm(a), scipy.linalg.expm(in_double(a)).astype(dtype))


@each_dtype
def test_pivoted_cholesky(dtype):
    g = np.round(4 * random((2, 6, 4), dtype))
    g[1, :, 2:] = 0
    a = g @ adjoint(g)
    factor, order, rank = linalg.pivoted_cholesky(np.tril(a), 1e-3)
    assert rank.tolist() == [4, 2]
    for member, p in enumerate(order):
        same(factor[member] @ adjoint(factor[member]) / 64, a[member][p][:, p] / 64)
    a[1, 5, 0] += 100
    with pytest.raises(linalg.LinAlgError, match="matrix 1 is not positive semidefinite"):
        linalg.pivoted_cholesky(a)
    for bad in ([[0, 1], [1, 0]], [[0, 0], [np.nan, 0]], [[np.inf]]):
        with pytest.raises(linalg.LinAlgError):
            linalg.pivoted_cholesky(np.array(bad, dtype))


@each_dtype
@pytest.mark.parametrize("upper", [False, True])
def test_cholesky_updates(upper, dtype):
    a, x = definite((3, 5, 5), dtype), random((5, 2), dtype)
    before, after = (linalg.cholesky(m, upper=upper) for m in (a, a + x @ adjoint(x)))
    same(linalg.cholesky_update(before, x, upper=upper), after)
    once = linalg.cholesky_downdate(after, x[:, 0], upper=upper)
    same(linalg.cholesky_downdate(once, x[:, 1], upper=upper), before)
    with pytest.raises(linalg.LinAlgError, match="matrix 0 is not positive definite"):
        linalg.cholesky_downdate(before, 9 * x, upper=upper)


@each_dtype
@pytest.mark.parametrize("name", ["sqrtm", "logm"])
def test_sqrtm_and_logm(name, dtype):
    ours, theirs = getattr(linalg, name), getattr(scipy.linalg, name)
    a = random((3, 6, 6), dtype) / 2 + 2 * np.eye(6, dtype=dtype)
    same(ours(a), theirs(in_double(a)).astype(dtype))
    # One negative eigenvalue makes the whole stack complex, on SciPy's side of the cut.
    a[1, 2, 2] = -3
    expected = np.stack([theirs(member) for member in in_double(a)])
    same(ours(a), expected.astype(np.result_type(dtype, "F")))
    with pytest.raises(linalg.LinAlgError, match="matrix 1 has no"):
        ours(np.array([np.eye(2), [[0, 1], [0, 0]]], dtype))
    with pytest.raises(linalg.LinAlgError, match="NaN"):
        ours(np.full((2, 2), np.nan, dtype))


@each_dtype
def test_sylvester_and_lyapunov(dtype):
    a, b = (random(x, dtype) / 2 + 2 * np.eye(x[-1], dtype=dtype) for x in [(5, 5), (2, 3, 3)])
    q, square = random((2, 5, 3), dtype), random((2, 5, 5), dtype)
    x = linalg.solve_sylvester(a, b, q)
    same(a @ x + x @ b, q)
    x = linalg.solve_continuous_lyapunov(a, square)
    same(a @ x + x @ adjoint(a), square)
    with pytest.raises(linalg.LinAlgError, match="matrix 0 has no unique solution"):
        linalg.solve_sylvester(np.triu(a), -np.triu(a), square)
    with pytest.raises(linalg.LinAlgError, match="`q` is 5 × 5, and must be 5 × 3"):
        linalg.solve_sylvester(a, b, square)
