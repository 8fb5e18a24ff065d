"""Tessal's routines beside the reference's, on arguments that Netlib's testers do not try."""

import ctypes
import itertools

import numpy as np
import pytest
import scipy.linalg

TYPES = {"s": np.float32, "d": np.float64, "c": np.complex64, "z": np.complex128}
SHAPES = [(1, 1), (2, 3), (30, 30), (40, 3), (3, 40), (60, 55), (300, 2), (2, 300)]


@pytest.fixture(scope="module")
def libraries(system, tessal):
    """Tessal, and the reference LAPACK."""
    return ctypes.CDLL(tessal), ctypes.CDLL(str(system / "lapack/liblapack.so.3"))


def call(library, name, *arguments):
    """Calls a routine with arrays, integers and letters, and gives its `info`."""
    arrays = [
        np.array(value, {int: np.int32, str: "S1"}[type(value)])
        if isinstance(value, int | str)
        else value
        for value in (*arguments, -99)
    ]
    addresses = [ctypes.c_void_p(array.ctypes.data) for array in arrays]
    getattr(library, f"{name}_")(*addresses, *[ctypes.c_size_t(1)] * 4)
    return int(arrays[-1])


def random(rng, letter, *shape):
    values = rng.normal(size=shape) + (
        1j * rng.normal(size=shape) if letter in "cz" else 0
    )
    return np.asfortranarray(values, TYPES[letter])


def calls_with_workspace(letter, m, n):
    """Each routine's name, its arguments before and after `work` and `lwork`, and SciPy's least."""
    rng, long, k = np.random.default_rng(0), max(m, n), min(m, n)

    def matrix():
        return random(rng, letter, long, long), long

    def zeros():
        return np.zeros(20 * long * (k + 10), TYPES[letter])

    rwork = [zeros()] if letter in "cz" else []
    for nrhs in (1, long):
        system = [m, n, nrhs, *matrix(), *matrix(), zeros(), zeros(), zeros()]
        yield "gelsd", system, [*rwork, zeros()], 1
        system = [m, n, nrhs, *matrix(), *matrix(), zeros(), zeros(), zeros()]
        yield "gelsy", system, rwork, 1 if rwork else max(k + 3 * n + 1, 2 * k + nrhs)
    for job in "ASON":
        outputs = [zeros(), *matrix(), *matrix()]
        yield "gesdd", [job, m, n, *matrix(), *outputs], [*rwork, zeros()], 1
        yield "gesvd", [job, "S", m, n, *matrix(), *outputs], rwork, 1
    yield "geqrf", [m, n, *matrix(), zeros()], [], n
    yield "geqp3", [m, n, *matrix(), zeros(), zeros()], rwork, 1
    for kind in ("sy", "he") if rwork else ("sy",):
        yield f"{kind}trf", ["L", k, *matrix(), zeros()], [], k
        yield f"{kind}sv", ["U", k, 1, *matrix(), zeros(), *matrix()], [], k


@pytest.mark.parametrize("letter", TYPES)
def test_the_reference_and_scipy_accept_the_answer_to_a_query(libraries, letter):
    tessal, reference = libraries
    for m, n in SHAPES:
        for name, before, after, least in calls_with_workspace(letter, m, n):
            answer, case = np.zeros(1, TYPES[letter]), (name, m, n, before[0])
            assert call(tessal, letter + name, *before, answer, -1, *after) == 0, case
            lwork = int(answer[0].real)
            work = np.zeros(lwork, TYPES[letter])
            assert lwork >= least, case
            assert call(reference, letter + name, *before, work, lwork, *after) == 0, (
                case
            )


def test_a_size_beyond_any_lwork_is_not_advised(libraries):
    n, answer = 40_000, np.zeros(1)
    arguments = ["A", n, n, answer, n, answer, answer, n, answer, n, answer, -1, answer]
    assert call(libraries[0], "dgesdd", *arguments) == 0 and 0 < answer[0] < 2**31


@pytest.mark.parametrize("kind", ["dsy", "zsy", "zhe"])
@pytest.mark.parametrize("uplo", "LU")
def test_any_pivots_within_the_matrix_are_followed(libraries, kind, uplo):
    rng = np.random.default_rng(0)
    for _ in range(50):
        signs = np.concatenate(
            [[[1], [-1, -1]][block] for block in rng.integers(0, 2, 4)]
        )
        n = len(signs)
        ipiv = np.int32(signs * rng.integers(1, n + 1, n))
        a, b, found = random(rng, kind[0], n, n), np.eye(n, dtype=TYPES[kind[0]]), []
        if kind == "zhe":
            np.fill_diagonal(a, a.diagonal().real)
        for library in libraries:
            x, rcond, work = b.copy("F"), np.zeros(1), np.zeros(4 * n, complex)
            assert call(library, f"{kind}trs", uplo, n, n, a, n, ipiv, x, n) == 0
            more = [work.copy()] if kind[0] == "d" else []
            assert (
                call(
                    library,
                    f"{kind}con",
                    uplo,
                    n,
                    a,
                    n,
                    ipiv,
                    np.ones(1),
                    rcond,
                    work,
                    *more,
                )
                == 0
            )
            found.append((x, rcond[0]))
        (x, rcond), (expected, estimate) = found
        np.testing.assert_allclose(x, expected, atol=1e-10 * abs(expected).max())
        assert (1 - 1e-8) / np.linalg.norm(expected, 1) <= rcond <= 10 * estimate


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("whole", [False, True])
def test_scipy_solves_with_a_lower_triangle_and_no_warning(whole):
    a = np.array([[0.1, 1, 4], [1, 0.2, 1], [4, 1, 0.3]])
    x = scipy.linalg.solve(
        a if whole else np.tril(a), a.sum(1), assume_a="sym", lower=True
    )
    np.testing.assert_allclose(x, 1)


@pytest.mark.parametrize("ipiv", [[0, 2], [1, 3], [-3, -3], [-1, 2], [1, -2]])
def test_pivots_that_lead_outside_the_matrix_are_illegal(libraries, ipiv):
    b = np.ones(2)
    for uplo in "LU":
        assert (
            call(libraries[0], "dsytrs", uplo, 2, 1, np.eye(2), 2, np.int32(ipiv), b, 2)
            == -6
        )


def test_gelsd_cuts_off_at_the_unit_roundoff(libraries):
    for library, (small, expected) in itertools.product(
        libraries, [(1.5e-16, 2), (1e-16, 1)]
    ):
        a, rank, work = np.diag([1, small]), np.zeros(1, np.int32), np.zeros(1000)
        arguments = [2, 2, 1, a, 2, np.ones(2), 2, np.zeros(2), -np.ones(1), rank]
        assert call(library, "dgelsd", *arguments, work, len(work), work.copy()) == 0
        assert rank[0] == expected


@pytest.mark.parametrize("n", [3, 150])
@pytest.mark.parametrize(
    "options", map("".join, itertools.product("LR", "LU", "NT", "NU"))
)
def test_trmm_keeps_an_infinity_from_elements_that_do_not_depend_on_it(
    libraries, n, options
):
    side, uplo, trans, diag = options
    a, b = np.ones((n, n), order="F"), np.ones((n, n), order="F")
    b[n // 2, n // 2] = np.inf
    triangle = np.tri(n) if (uplo == "L") == (trans == "N") else np.tri(n).T
    spoiled = np.isinf(b).astype(float)
    spoiled, sums = (
        (triangle @ spoiled, triangle @ a)
        if side == "L"
        else (spoiled @ triangle, a @ triangle)
    )
    call(
        libraries[0],
        "dtrmm",
        side,
        uplo,
        trans,
        diag,
        n,
        n,
        np.full(1, 2.0),
        a,
        n,
        b,
        n,
    )
    np.testing.assert_array_equal(b, np.where(spoiled, np.inf, 2 * sums))
