"""`tessal.sparse` against SciPy and NumPy."""

import numpy as np
import pytest
import scipy.sparse
import tessal
from tessal.sparse import lstsq


@pytest.mark.parametrize("kind", ["csr", "csc", "coo", "lil"])
@pytest.mark.parametrize("shape", [(40, 25), (25, 40)])
@pytest.mark.parametrize("dtype", [np.float64, np.complex128])
def test_solutions_are_numpys(kind, shape, dtype):
    a = scipy.sparse.random_array(shape, density=0.1, dtype=dtype, rng=1)
    a = (a + scipy.sparse.eye_array(*shape)).asformat(kind)
    for b in (np.arange(shape[0]), np.ones((shape[0], 3))):
        x, rank, rcond = lstsq(a, b, ordering="colamd")
        np.testing.assert_allclose(x, np.linalg.lstsq(a.toarray(), b)[0], atol=1e-11)
        assert rank == 25 and 0 < rcond <= 1


@pytest.mark.filterwarnings("error")
def test_a_rank_that_no_pivot_shows_is_found():
    a = np.eye(60) - np.triu(np.ones((60, 60)), 1)
    x, rank, _ = lstsq(scipy.sparse.csc_matrix(a), np.ones(60), ordering="natural")
    assert rank == 59
    np.testing.assert_allclose(x, np.linalg.lstsq(a, np.ones(60))[0], atol=1e-11)


@pytest.mark.filterwarnings("error")
def test_low_rank_products_get_the_smallest_solution():
    rng = np.random.default_rng(0)
    for _ in range(100):
        m, n = rng.integers(3, 12, 2)
        rank = rng.integers(1, min(m, n))
        a, b = rng.normal(size=(m, rank)) @ rng.normal(size=(rank, n)), rng.normal(size=m)
        found, expected = lstsq(scipy.sparse.csr_array(a), b), np.linalg.lstsq(a, b, 1e-10)[0]
        assert found.rank == rank
        np.testing.assert_allclose(found.x, expected, atol=1e-9 * abs(expected).max())


def test_bad_arguments_are_named():
    a = scipy.sparse.eye_array(3)
    for arguments, options, error, text in [
        ((a.toarray(), np.ones(3)), {}, TypeError, "SciPy"),
        ((a, np.ones(4)), {}, ValueError, "`b`"),
        ((a, np.ones((2, 3, 1))), {}, ValueError, "`b`"),
        ((a, np.ones(3)), {"ordering": "best"}, ValueError, "colamd"),
        ((a * np.nan, np.ones(3)), {}, tessal.LinAlgError, "NaN"),
    ]:
        with pytest.raises(error, match=text):
            lstsq(*arguments, **options)
