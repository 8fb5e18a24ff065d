"""Tests of the checked solvers with default settings, on matrices in badly scaled units."""

import numpy as np
import pytest
import scipy.sparse
import tessal
from tessal import linalg

pytestmark = pytest.mark.filterwarnings("error")


def test_penalty_terms_leave_the_rank_and_the_digits():
    chain = scipy.sparse.diags_array([-1.0, 2.0, -1.0], offsets=[-1, 0, 1], shape=(77, 77))
    a = scipy.sparse.kronsum(chain, chain) + scipy.sparse.diags_array(
        1e11 * (np.arange(77**2) < 77)
    )
    expected = 1 + np.arange(77**2) % 7 / 8
    x, (report,) = tessal.solve(a, a @ expected)
    assert report.rank == tessal.sparse.lstsq(a, a @ expected).rank == 77**2
    assert abs(x - expected).max() / 2 <= report.error_bound < 1e-10


def test_a_line_through_a_million_points_in_single_precision():
    t = np.random.default_rng(0).uniform(0, 10, 1_000_000).astype(np.float32)
    x, _, rank, _ = linalg.lstsq(np.column_stack([np.ones_like(t), t]), 5 + 2 * t)
    assert rank == 2
    np.testing.assert_allclose(x, [5, 2], rtol=1e-5)


def test_a_column_in_large_units_does_not_hide_the_others():
    a = np.random.default_rng(0).uniform(size=(5000, 3)) * [1, 1e15, 0.1]
    expected = np.array([2, 1e-15, 30])
    x, _, rank, values = linalg.lstsq(a, a @ expected)
    assert rank == 3 and values[0] == pytest.approx(np.linalg.norm(a, 2))
    np.testing.assert_allclose(x, expected, rtol=1e-12)


def test_solve_survives_pivot_growth():
    a = np.eye(100) - np.tril(np.ones((100, 100)), -1)
    a[:, -1] = 1
    expected = np.random.default_rng(0).normal(size=100)
    np.testing.assert_allclose(linalg.solve(a, a @ expected), expected, atol=1e-12)
    assert tessal.solve(a, a @ expected).reports[0].method == "QR"


def test_a_stack_has_a_report_for_each_member():
    a = np.array([[[4.0, 1.0], [2.0, 3.0]], [[1.0, 1.0], [1.0, 1.0]]])
    x, reports = tessal.solve(a, np.array([5.0, 5.0]))
    np.testing.assert_allclose(x, [[1, 1], [2.5, 2.5]])
    assert [(report.method, report.rank) for report in reports] == [("LU", 2), ("pivoted QR", 1)]


def test_solve_warns_only_of_a_matrix_that_is_nearly_singular_in_any_units():
    np.testing.assert_allclose(linalg.solve(np.diag([1e-200, 1e100]), np.ones(2)), [1e200, 1e-100])
    with pytest.warns(tessal.AccuracyWarning, match="no correct digit"):
        linalg.solve(np.array([[1, 1], [1, 1 + 2**-52]]), np.array([1.0, 2.0]))
