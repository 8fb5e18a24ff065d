"""A differentiable use of each function, for the tests of PyTorch and of JAX.

Each use takes unconstrained arrays, and gives only what does not depend on a choice of basis, such
as the phase of an eigenvector.
"""

import os
from typing import NamedTuple

import numpy as np
import pytest
from tessal import linalg
from tessal._libraries import library_of

TESTS_ALL = bool(os.environ.get("TESSAL_TEST_ALL"))
SQUARE, TALL, WIDE, SIDES = (3, 3), (4, 2), (2, 4), (3, 2)


class Case(NamedTuple):
    function: object
    shapes: list

    def arguments(self, dtype, stack=()):
        """Random arrays whose matrices are well conditioned, and have distinct values."""
        rng, arrays = np.random.default_rng(len(self.shapes)), []
        for shape in self.shapes:
            parts = rng.uniform(-0.5, 0.5, (2, *stack, *shape))
            x = parts[0] + 1j * parts[1] if np.dtype(dtype).kind == "c" else parts[0]
            if len(shape) == 2:
                # The rows are out of order, so that LU and LDL have to pivot.
                x = x + np.roll(np.eye(*shape) * np.arange(2, 2 + shape[1]), 1, axis=0)
            arrays.append(x.astype(dtype))
        return arrays


def adjoint(a):
    return a.conj().mT


def hermitian(a):
    return a + adjoint(a)


def definite(a):
    return a @ adjoint(a)


def projectors(vectors):
    """Each column's outer product with itself."""
    return vectors[..., :, None, :] * vectors.conj()[..., None, :, :]


def of_eigh(result):
    return result[0], projectors(result[1])


def as_complex(x):
    """Undoes NumPy's choice of a real type for real eigenvalues."""
    return x + 0j


def of_eig(w, v):
    """Sums that the order of the values leaves alone. The phase of each vector counts."""
    return as_complex(w**2).sum(), linalg.matmul(as_complex(v), as_complex(w)[..., None])


def of_svd(result):
    u, s, vh = result[:3]
    k = s.shape[-1]
    rest = definite(u[..., k:]).sum() + definite(adjoint(vh[..., k:, :]))[..., 0, 1]
    return (
        s,
        u[..., :, None, :k] * vh[..., :k, :].mT[..., None, :, :],
        rest + definite(u[..., k:])[..., 0, 1],
    )


def of_complete_qr(result):
    q, r = result[:2]
    return q[..., :2], definite(q[..., 2:]), r


def solve_by_factors(a, b, **options):
    return linalg.lu_solve(linalg.lu_factor(a), b, **options)


def dominant_row(ab, row):
    """Adds 20 to one row of a band of two, which makes it definite as the main diagonal."""
    rows = [ab[..., i : i + 1, :] + 20 * int(i == row) for i in range(2)]
    return library_of(ab).concat(rows, -2)


def of_rank_one(a):
    return a[..., :, :1] @ a[..., :1, :]


def _cases():
    def case(name, function, *shapes):
        return name, Case(function, list(shapes))

    yield case("matmul", linalg.matmul, TALL, (2, 3))
    yield case("matmul of vectors", linalg.matmul, (3,), (2, 3, 3))
    yield case(
        "matrix_power", lambda a: (linalg.matrix_power(a, 3), linalg.matrix_power(a, -2)), SQUARE
    )
    yield case("multi_dot", lambda *arrays: linalg.multi_dot(arrays), (4,), TALL, WIDE)
    yield case("tensordot", lambda a, b: linalg.tensordot(a, b, axes=([0], [1])), SIDES, (2, 3, 2))
    yield case(
        "vecdot, outer and cross",
        lambda x, y: (linalg.vecdot(x, y), linalg.outer(x, y), linalg.cross(x, y)),
        (3,),
        (3,),
    )
    yield case(
        "diagonal, trace and matrix_transpose",
        lambda a: (linalg.diagonal(a, offset=1), linalg.trace(a), linalg.matrix_transpose(a)),
        WIDE,
    )
    yield case("norm", lambda a: (linalg.norm(a), linalg.norm(a, 1), linalg.norm(a, axis=0)), TALL)
    yield case(
        "vector_norm",
        lambda x: tuple(linalg.vector_norm(x, ord=p) for p in (2, 3, -1, float("inf"))),
        (4,),
    )
    yield case(
        "matrix_norm", lambda a: tuple(linalg.matrix_norm(a, ord=p) for p in ("nuc", 2)), WIDE
    )
    yield case("cond", lambda a: (linalg.cond(a), linalg.cond(a, "fro")), SQUARE)
    yield case("matrix_rank", lambda a: (2 * a, linalg.matrix_rank(a)), TALL)

    yield case("cholesky", lambda a: linalg.cholesky(definite(a)), SQUARE)
    yield case("cholesky_ex", lambda a: linalg.cholesky_ex(definite(a), upper=True).L, SQUARE)
    yield case(
        "cho_factor", lambda a, b: linalg.cho_solve(linalg.cho_factor(definite(a)), b), SQUARE, (3,)
    )
    yield case(
        "cho_solve", lambda a, b: linalg.cho_solve((definite(a) + a, True), b), SQUARE, SIDES
    )
    yield case(
        "solve_triangular",
        lambda a, b: linalg.solve_triangular(definite(a), b, "T", lower=True),
        SQUARE,
        SIDES,
    )
    yield case(
        "solve_triangular, unit",
        lambda a, b: linalg.solve_triangular(a, b, unit_diagonal=True),
        SQUARE,
        (3,),
    )
    yield case("solve_banded", lambda ab, b: linalg.solve_banded((2, 1), ab, b), (4, 3), SIDES)
    yield case(
        "solveh_banded", lambda ab, b: linalg.solveh_banded(dominant_row(ab, 1), b), (2, 3), SIDES
    )
    if TESTS_ALL:
        yield case(
            "solveh_banded, lower",
            lambda ab, b: linalg.solveh_banded(dominant_row(ab, 0), b, lower=True),
            (2, 3),
            SIDES,
        )
    yield case("lu, tall", lambda a: linalg.lu(a)[1:], TALL)
    yield case("lu, wide", lambda a: linalg.lu(a, permute_l=True), WIDE)
    yield case("lu_factor_ex", lambda a: linalg.lu_factor_ex(a).LU, SQUARE)
    yield case("lu_solve", solve_by_factors, SQUARE, SIDES)
    yield case("lu_solve, adjoint", lambda a, b: solve_by_factors(a, b, trans=2), SQUARE, (3,))
    yield case("ldl", lambda a: linalg.ldl(hermitian(a))[:2], SQUARE)
    yield case("ldl, symmetric", lambda a: linalg.ldl(a + a.mT, False, hermitian=False)[:2], (4, 4))
    yield case("det", linalg.det, SQUARE)
    yield case("slogdet", lambda a: tuple(linalg.slogdet(a)), SQUARE)
    yield case("inv", linalg.inv, SQUARE)
    yield case("inv_ex", lambda a: linalg.inv_ex(a).inverse, (2, 2, 2))
    yield case("solve", linalg.solve, SQUARE, (2, 3, 1))
    yield case(
        "solve, hermitian", lambda a, b: linalg.solve(hermitian(a), b, assume_a="her"), SQUARE, (3,)
    )
    yield case(
        "solve, definite",
        lambda a, b: linalg.solve(definite(a), b, assume_a="pos", transposed=True),
        SQUARE,
        (3,),
    )
    yield case("solve_ex", lambda a, b: linalg.solve_ex(a, b, left=False).result, SQUARE, (2, 3))
    yield case("solve_refined", linalg.solve_refined, (2, 2), (2,))
    yield case(
        "tensorsolve and tensorinv",
        lambda a, b: (
            linalg.tensorsolve(a.reshape(2, 2, 4), b),
            linalg.tensorinv(a.reshape(4, 2, 2), 1),
        ),
        (4, 4),
        (2, 2),
    )

    yield case("qr, tall", lambda a: tuple(linalg.qr(a)), TALL)
    yield case("qr, wide", lambda a: tuple(linalg.qr(a)), WIDE)
    yield case("qr, complete", lambda a: of_complete_qr(linalg.qr(a, "complete")), TALL)
    yield case("qr, r", lambda a: linalg.qr(a, "r"), SQUARE)
    yield case("qr, pivoted", lambda a: linalg.qr(a, pivoting=True)[:2], (2, 3))
    yield case("eig", lambda a: of_eig(*linalg.eig(a)), SQUARE)
    yield case("eigvals", lambda a: as_complex(linalg.eigvals(a) ** 3).sum(), SQUARE)
    yield case("eigh", lambda a: of_eigh(linalg.eigh(hermitian(a))), SQUARE)
    yield case("eigh_ex", lambda a: of_eigh(linalg.eigh_ex(hermitian(a), "U")), (2, 2))
    yield case(
        "eigh, generalized",
        lambda a, b: of_eigh(linalg.eigh(hermitian(a), b=definite(b), subset_by_index=(1, 1))),
        (2, 2),
        (2, 2),
    )
    yield case(
        "eigvalsh, generalized",
        lambda a, b: linalg.eigvalsh(hermitian(a), b=definite(b), type=2),
        (2, 2),
        (2, 2),
    )
    yield case("eigvalsh", lambda a: linalg.eigvalsh(hermitian(a)), SQUARE)
    yield case("svd, tall", lambda a: of_svd(linalg.svd(a)), TALL)
    yield case("svd, wide", lambda a: of_svd(linalg.svd(a)), WIDE)
    yield case("svd_ex", lambda a: of_svd(linalg.svd_ex(a, False)), SQUARE)
    yield case("svd, hermitian", lambda a: of_svd(linalg.svd(hermitian(a), hermitian=True)), (2, 2))
    yield case("svdvals", linalg.svdvals, WIDE)
    yield case("polar", lambda a: linalg.polar(a), SIDES)
    yield case("expm", linalg.expm, (2, 2))
    yield case("sqrtm", lambda a: linalg.sqrtm(definite(a) + a / 2), SQUARE)
    yield case(
        "solve_sylvester",
        lambda a, b, q: linalg.solve_sylvester(a, 4 * b, q),
        SQUARE,
        (2, 2),
        SIDES,
    )
    yield case(
        "solve_continuous_lyapunov",
        lambda a, q: linalg.solve_continuous_lyapunov(definite(a) + a / 2, q),
        (2, 2),
        (2, 2),
    )
    yield case(
        "cholesky_update",
        lambda c, x: linalg.cholesky_update(definite(c) + c / 4, x, upper=True),
        SQUARE,
        SIDES,
    )
    yield case(
        "cholesky_downdate",
        lambda a, x: linalg.cholesky_downdate(linalg.cholesky(definite(a)), x / 4),
        SQUARE,
        (3,),
    )
    yield case("pinv, tall", linalg.pinv, TALL)
    yield case("pinv, deficient", lambda a: linalg.pinv(of_rank_one(a)), (2, 3))
    yield case("pinv, truncated", lambda a: linalg.pinv(a, 0.9), SIDES)
    yield case("lstsq", lambda a, b: tuple(linalg.lstsq(a, b)[i] for i in (0, 1, 3)), TALL, (4,))
    yield case("lstsq, truncated", lambda a, b: linalg.lstsq(a, b, 0.9)[0], (2, 3), (2, 1))
    yield case("mixed sizes", lambda a, b: tuple(linalg.inv([a, b, 2 * a])), (2, 2), SQUARE)


CASES = dict(_cases())

# The quick tests give these every check, and the others only that of their first derivatives in PyTorch.
THOROUGH = (
    *("cholesky", "solve", "lu_solve", "inv", "det", "slogdet", "norm", "lstsq"),
    *("eig", "eigh", "svd, tall", "qr, wide", "mixed sizes"),
)

# Complex arguments reach every term of a rule, so the quick tests take real ones for only a few.
each_case = pytest.mark.parametrize(
    ("name", "dtype"),
    [
        (name, dtype)
        for name in (CASES if TESTS_ALL else THOROUGH)
        for dtype in ("complex128", "float64")
        if TESTS_ALL or dtype == "complex128" or name in ("slogdet", "svd, tall", "det", "norm")
    ],
)


def as_tuple(result):
    return tuple(result) if isinstance(result, tuple) else (result,)
