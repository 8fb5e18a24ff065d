"""The band solves against SciPy's, on stacks."""

import numpy as np
import pytest
import scipy.linalg
from matrices import DTYPES, random, same
from tessal import linalg

pytestmark = [pytest.mark.filterwarnings("error")]
each_dtype = pytest.mark.parametrize("dtype", DTYPES)


@each_dtype
@pytest.mark.parametrize("widths", [(1, 1), (2, 1), (0, 3), (0, 0), (9, 8)])
def test_solve_banded(widths, dtype):
    ab, b = random((3, sum(widths) + 1, 7), dtype), random((3, 7, 2), dtype)
    ab[:, widths[1]] += 3
    given = ab.copy()
    theirs = np.stack([scipy.linalg.solve_banded(widths, *system) for system in zip(ab, b)])
    same(linalg.solve_banded(widths, ab, b), theirs)
    same(linalg.solve_banded(widths, ab[0], b[0, :, 0]), theirs[0, :, 0])
    same(linalg.solve_banded(widths, ab[0], b)[0], theirs[0])
    assert (ab == given).all()


@each_dtype
@pytest.mark.parametrize("lower", [False, True])
@pytest.mark.parametrize("height", [2, 4])
def test_solveh_banded(height, lower, dtype):
    ab, b = random((3, height, 7), dtype), random((3, 7, 2), dtype)
    ab[:, 0 if lower else -1] = 9
    given = ab.copy()
    theirs = np.stack([scipy.linalg.solveh_banded(*system, lower=lower) for system in zip(ab, b)])
    same(linalg.solveh_banded(ab, b, lower=lower), theirs)
    same(linalg.solveh_banded(ab[1], b[1, :, 0], lower=lower), theirs[1, :, 0])
    assert (ab == given).all()


def test_a_zero_diagonal_is_no_obstacle_and_corners_are_not_read():
    ab = np.array([[np.nan, 1, 1, 1], [0, 0, 0, 0], [1, 1, 1, np.nan]])
    x = linalg.solve_banded((1, 1), ab, [2, 4, 6, 3], check_finite=False)
    assert x.tolist() == [1, 2, 3, 4]
    with pytest.raises(ValueError, match="infs or NaNs"):
        linalg.solve_banded((1, 1), ab, [2, 4, 6, 3])


def test_failures_name_their_member():
    ab = np.ones((3, 2, 4))
    ab[:, 1] = 4
    ab[1, 1, 2] = 0
    for solve in (
        lambda b: linalg.solve_banded((0, 1), ab, b),
        lambda b: linalg.solveh_banded(ab, b),
    ):
        with pytest.raises(linalg.LinAlgError) as failure:
            solve(np.ones(4))
        assert failure.value.index == (1,)


def test_shapes_are_checked():
    for widths, rows, length in [((1, 1), 2, 4), ((-1, 2), 2, 4), ((1, 0), 2, 5)]:
        with pytest.raises(ValueError, match="`ab`|`b`"):
            linalg.solve_banded(widths, np.ones((rows, 4)), np.ones(length))
    assert linalg.solve_banded((1, 1), np.ones((3, 0)), np.ones(0)).shape == (0,)
    with pytest.raises(ValueError, match="`ab`"):
        linalg.solveh_banded(np.ones((0, 4)), np.ones(4))
