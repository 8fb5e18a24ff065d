"""The functions with SciPy's names against SciPy's own, on stacks."""

import numpy as np
import pytest
import scipy.linalg
import tessal
from matrices import DTYPES, adjoint, definite, orthonormal, random, same
from tessal import linalg

pytestmark = [pytest.mark.filterwarnings("error")]
each_dtype = pytest.mark.parametrize("dtype", DTYPES)


def each_member(function, *stacks, **options):
    """Calls one of SciPy's functions on each member, and stacks each of its results."""
    results = [function(*members, **options) for members in zip(*stacks)]
    return (
        tuple(map(np.stack, zip(*results))) if isinstance(results[0], tuple) else np.stack(results)
    )


def well_conditioned(dtype):
    return random((3, 5, 5), dtype) + 3 * np.roll(np.eye(5, dtype=dtype), 2, 0)


@each_dtype
@pytest.mark.parametrize("shape", [(3, 5, 5), (2, 6, 3), (2, 3, 6)])
def test_lu(shape, dtype):
    a = random(shape, dtype)
    for options in ({}, {"permute_l": True}):
        for ours, theirs in zip(
            linalg.lu(a, **options), each_member(scipy.linalg.lu, a, **options), strict=True
        ):
            same(ours, theirs)
    rows, lower, upper = linalg.lu(a, p_indices=True)
    same(np.take_along_axis(lower, rows[..., None], -2) @ upper, a)
    ours, theirs = linalg.lu_factor(a), each_member(scipy.linalg.lu_factor, a)
    same(ours[0], theirs[0])
    assert ours[1].tolist() == theirs[1].tolist()


@each_dtype
@pytest.mark.parametrize("trans", [0, 1, 2])
def test_solves_with_kept_factors(trans, dtype):
    a, b = well_conditioned(dtype), random((3, 5, 2), dtype)
    system = [a, a.mT, adjoint(a)][trans]
    same(system @ linalg.lu_solve(linalg.lu_factor(a), b, trans), b)
    same(system[0] @ linalg.lu_solve(scipy.linalg.lu_factor(a[0]), b[0, :, 0], trans), b[0, :, 0])
    a = definite((3, 5, 5), dtype)
    for lower in (False, True):
        same(a @ linalg.cho_solve(linalg.cho_factor(a, lower), b), b)
        same(a[0] @ linalg.cho_solve(scipy.linalg.cho_factor(a[0], lower), b), b)
        for unit in (False, True):
            options = {"trans": trans, "lower": lower, "unit_diagonal": unit}
            same(
                linalg.solve_triangular(a / 2, b, **options),
                each_member(scipy.linalg.solve_triangular, a / 2, b, **options),
            )


@each_dtype
@pytest.mark.parametrize("lower", [True, False])
@pytest.mark.parametrize("hermitian", [True, False])
@pytest.mark.parametrize("order", [1, 7, 70])
def test_ldl(order, hermitian, lower, dtype):
    mirror = adjoint if hermitian else np.matrix_transpose
    a = random((3, order, order), dtype) / order
    a += mirror(a)
    outer, d, perm = linalg.ldl(np.tril(a) if lower else np.triu(a), lower, hermitian)
    same(outer @ d @ mirror(outer), a)
    triangle = np.take_along_axis(outer, perm[..., None], -2)
    same(
        (np.triu if lower else np.tril)(triangle),
        np.broadcast_to(np.eye(order, dtype=dtype), a.shape),
    )
    # Complex symmetric pivots are chosen by another measure of size than in LAPACK.
    if order == 7 and hermitian:
        theirs = each_member(scipy.linalg.ldl, a, lower=lower, hermitian=hermitian)
        assert perm.tolist() == theirs[2].tolist() and np.diagonal(d, 1, 1, 2).any()
        same(d, theirs[1])


@each_dtype
@pytest.mark.parametrize("lower", [True, False])
@pytest.mark.parametrize(
    "structure",
    ["gen", "sym", "her", "pos", "diagonal", "tridiagonal", "lower triangular", "upper triangular"],
)
def test_solve_reads_only_what_its_structure_has(structure, lower, dtype):
    a, b = definite((2, 5, 5), dtype) + 4 * np.eye(5, dtype=dtype), random((2, 5, 2), dtype)
    rows, columns = np.indices((5, 5))
    is_read = {
        "gen": rows >= 0,
        "diagonal": rows == columns,
        "tridiagonal": abs(rows - columns) <= 1,
        "lower triangular": rows >= columns,
        "upper triangular": rows <= columns,
    }.get(structure)
    if is_read is None:
        is_read = rows >= columns if lower else rows <= columns
        a = np.where(is_read, a, a.mT) if structure == "sym" else a
    else:
        a = a * is_read
    given, options = np.where(is_read, a, np.nan), {"assume_a": structure, "lower": lower}
    same(a @ linalg.solve(given, b, **options), b)
    same(a.mT @ linalg.solve(given, b, transposed=True, **options), b)


@each_dtype
@pytest.mark.parametrize("kind", [1, 2, 3])
@pytest.mark.parametrize("lower", [True, False])
def test_generalized_eigh(lower, kind, dtype):
    a, b = random((2, 4, 4), dtype) / 4, definite((2, 4, 4), dtype)
    options = {"lower": lower, "type": kind, "subset_by_index": (1, 2)}
    a -= 1j * np.eye(4) * a.imag if a.dtype.kind == "c" else 0
    (w, v), theirs = linalg.eigh(a, b, **options), each_member(scipy.linalg.eigh, a, b, **options)
    same(w, theirs[0])
    same(v @ adjoint(v), theirs[1] @ adjoint(theirs[1]))
    same(linalg.eigvalsh(a, b=b, **options), w)


def test_a_subset_by_value_is_open_below():
    a = np.diag([1.0, 2, 3, 4])
    w, v = linalg.eigh(np.stack([a, a]), subset_by_value=(1, 3))
    assert w.tolist() == [[2, 3]] * 2 and v.shape == (2, 4, 2)
    with pytest.raises(ValueError, match="different members"):
        linalg.eigh(np.stack([a, 2 * a]), subset_by_value=(1, 3))


@each_dtype
@pytest.mark.parametrize("shape", [(2, 5, 3), (2, 3, 5)])
@pytest.mark.parametrize("side", ["right", "left"])
def test_polar(side, shape, dtype):
    a = random(shape, dtype)
    u, p = linalg.polar(a, side)
    same(u @ p if side == "right" else p @ u, a)
    same(p, each_member(scipy.linalg.polar, a, side=side)[1])
    orthonormal(u if shape[1] > shape[2] else adjoint(u))


@each_dtype
@pytest.mark.parametrize("p", [1, np.inf])
def test_condition_estimates(p, dtype):
    a, positive = well_conditioned(dtype), definite((3, 5, 5), dtype)
    for matrix, options in [
        (a, {}),
        (a, {"factors": linalg.lu_factor(a)}),
        (positive, {"assume_a": "pos"}),
        (positive, {"factors": linalg.cho_factor(positive, True)}),
        (np.triu(positive), {"assume_a": "upper triangular"}),
    ]:
        product = linalg.rcond(matrix, p, **options) * np.linalg.cond(matrix, p).real
        assert (product > 0.999).all() and (product < 3).all()
    assert linalg.rcond(np.ones((2, 2), dtype), p) == 0


def test_a_refined_solve_reaches_double_precision():
    a, x = random((2, 150, 150)) + 20 * np.eye(150), random((2, 150, 1))
    same(linalg.solve_refined(a, a @ x), x)


def test_failures_are_scipys():
    with pytest.warns(tessal.AccuracyWarning, match="singular"):
        linalg.lu_factor(np.ones((2, 2)))
    with pytest.raises(ValueError, match="infs or NaNs"):
        linalg.lu_factor([[np.nan]])
    with pytest.raises(np.linalg.LinAlgError, match="singular"):
        linalg.solve_triangular([[1, 1], [0, 0]], [1, 1])
    with pytest.raises(np.linalg.LinAlgError, match="not positive definite"):
        linalg.solve(-np.eye(2), [1, 1], assume_a="pos")
    for pivots in ([1, 2], [-1, 1]):
        with pytest.raises(np.linalg.LinAlgError, match="count from 0"):
            linalg.lu_solve((np.eye(2), pivots), [1, 1])
