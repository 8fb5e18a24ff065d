"""The derivative of each primitive, for both PyTorch and JAX, and for both modes.

`_tangents.Rule` says how a rule gets its arguments. Rules are made of primitives and of the
library's own operations, so they have derivatives in turn.

A Hermitian input is perturbed only in Hermitian directions, so its gradient is Hermitian.
"""

from collections.abc import Callable, Sequence
from typing import TypeAlias

from tessal import _bands
from tessal import _primitives as primitives
from tessal._formulas import doubled, inverted_values
from tessal._libraries.base import Array, Library
from tessal._primitives import Primitive
from tessal._tangents import Deferred, Rule, Tangent

Tangents: TypeAlias = Sequence[Deferred]
Operator: TypeAlias = Callable[[Array, bool], Array]

ROWS, COLUMNS = -2, -1

_RULES: dict[Primitive, Rule] = {}


def _rule(primitive: Primitive) -> Callable[[Callable[..., Tangents]], Callable[..., Tangents]]:
    def register(function: Callable[..., Tangents]) -> Callable[..., Tangents]:
        _RULES[primitive] = Rule(primitive, function)
        return function

    return register


def arrays_for(primitive: Primitive) -> list[str]:
    """Returns the names of the inputs and outputs that a primitive's derivative needs."""
    return _RULES[primitive].arrays if primitive in _RULES else []


def rule_of(primitive: Primitive) -> Rule:
    """Returns a primitive's derivative, or raises `NotImplementedError` if it has none."""
    if primitive not in _RULES:
        raise NotImplementedError(
            f"Tessal's {primitive.name} has no derivative: detach its argument. In place of the raw"
            " mode of qr use another, and in place of rcond use cond"
        )
    return _RULES[primitive]


# Steps that several rules share.


def _by_triangle(library: Library, a: Array, lower: bool, unit: bool = False) -> Operator:
    """The solve with a triangle of `a`."""
    return lambda x, adjoint: library.call(
        primitives.SOLVE_TRIANGULAR, (a, x), (lower, unit, adjoint)
    )[0]


def _times_triangle(library: Library, a: Array, lower: bool) -> Operator:
    """The product with a triangle of `a`."""
    return lambda x, adjoint: library.call(
        primitives.MULTIPLY_TRIANGULAR, (a, x), (lower, adjoint)
    )[0]


def _by_pivots(library: Library, pivots: Array) -> Operator:
    """The product with the permutation `P` of some pivots."""
    return lambda x, undoes: library.call(primitives.PERMUTE_ROWS, (x, pivots), (undoes,))[0]


def _from_right(tangent: Tangent, solve: Operator) -> Tangent:
    """Applies a solve from the right."""
    return tangent.adjoint().apply(solve, adjoint=True).adjoint()


def _half_triangle(library: Library, like: Array, lower: bool) -> Array:
    """The weights that take a triangle of a square like this one, with half of its diagonal."""
    rows = library.arange(like.shape[-1], library.real(like))
    rows = rows if lower else -rows
    return library.xp.clip((rows + 0.5)[:, None] - rows[None, :], 0.0, 1.0)


def _unit_lower(library: Library, lu: Array) -> Array:
    n = lu.shape[-1]
    return library.triangle(lu, True, strict=True) + library.eye(n, n, lu)


def _inverse_gaps(library: Library, gaps: Array, values: Array, order: int) -> Array:
    """Returns `1 / gaps`, but 0 for a gap that rounding alone may have made between equal `values`.

    Such a term would only turn vectors within their invariant subspace, by noise over noise.
    """
    largest = library.max(library.xp.abs(values), (-1,))[
        (..., *[None] * (gaps.ndim - values.ndim + 1))
    ]
    noise = (8 + 4 * order**0.5) * library.epsilon(values)
    return library.reciprocal_where(library.xp.abs(gaps) > noise * largest, gaps)


# Products and norms.


@_rule(primitives.MATMUL)
def _matmul(
    library: Library, a: Array, b: Array, da: Tangent, db: Tangent, adjoint_a: bool, adjoint_b: bool
) -> Tangents:
    return [da.adjoint(adjoint_a).right(b, adjoint_b) + db.adjoint(adjoint_b).left(a, adjoint_a)]


@_rule(primitives.COLUMN_NORMS)
def _column_norms(library: Library, a: Array, norms: Array, da: Tangent) -> Tangents:
    directions = a / library.xp.where(norms == 0, 1.0, norms)[..., None, :]
    return [da.inner(directions, (ROWS,)).real(a.dtype)]


@_rule(primitives.MIRROR)
def _mirror(library: Library, da: Tangent, hermitian: bool) -> Tangents:
    return [da.hermitian() if hermitian else (da + da.transpose()).times(0.5)]


# Triangles and Cholesky.


@_rule(primitives.SOLVE_TRIANGULAR)
def _solve_triangular(
    library: Library,
    a: Array,
    x: Array,
    da: Tangent,
    db: Tangent,
    lower: bool,
    unit: bool,
    adjoint: bool,
) -> Tangents:
    # dX = A⁻¹ (dB − dA X)
    change = da.triangle(lower, strict=unit).adjoint(adjoint).right(x)
    return [(db - change).apply(_by_triangle(library, a, lower, unit), adjoint)]


@_rule(primitives.MULTIPLY_TRIANGULAR)
def _multiply_triangular(
    library: Library, a: Array, b: Array, da: Tangent, db: Tangent, lower: bool, adjoint: bool
) -> Tangents:
    change = da.triangle(lower).adjoint(adjoint).right(b)
    return [change + db.apply(_times_triangle(library, a, lower), adjoint)]


@_rule(primitives.CHOLESKY)
def _cholesky(library: Library, factor: Array, da: Tangent, lower: bool) -> Tangents:
    # dL = L Φ(L⁻¹ dA L⁻ᴴ), where Φ takes the lower triangle with half of the diagonal.
    solve = _by_triangle(library, factor, lower)
    whitened = da.hermitian().apply(solve, not lower).adjoint().apply(solve, not lower)
    half = whitened.times(_half_triangle(library, factor, True))
    return [half.apply(_times_triangle(library, factor, lower), not lower).adjoint(not lower)]


def _change_of_product(library: Library, a: Array, da: Tangent) -> Tangent:
    """`dL Lᴴ` for the factor in the lower triangle of `a`, whose diagonal counts as real."""
    identity = library.eye(a.shape[-1], a.shape[-1], a)
    factor = library.triangle(a, True, strict=True) + library.real(a) * identity
    return (da.triangle(True, strict=True) + da.hermitian().times(identity)).right(factor, True)


@_rule(primitives.CHOLESKY_UPDATE)
def _cholesky_update(
    library: Library, a: Array, x: Array, factor: Array, da: Tangent, dx: Tangent
) -> Tangents:
    change = _change_of_product(library, a, da) + dx.right(x, True)
    return _cholesky(library, factor, change.times(2.0), True)


@_rule(primitives.CHOLESKY_DOWNDATE)
def _cholesky_downdate(
    library: Library, a: Array, x: Array, factor: Array, da: Tangent, dx: Tangent
) -> Tangents:
    return _cholesky_update(library, a, x, factor, da, -dx)


@_rule(primitives.CHO_SOLVE)
def _cho_solve(
    library: Library, a: Array, x: Array, da: Tangent, db: Tangent, lower: bool
) -> Tangents:
    # dX = A⁻¹ (dB − dL Lᴴ X − L dLᴴ X)
    if not da.is_zero:
        factor, dl = library.triangle(a, lower), da.triangle(lower).adjoint(not lower)
        db -= dl.right(library.matmul(factor, x, lower)) + dl.adjoint().right(x).left(
            factor, not lower
        )
    return [db.apply(lambda b, _: library.call(primitives.CHO_SOLVE, (a, b), (lower,))[0])]


# Systems in band storage.


@_rule(primitives.SOLVE_BANDED)
def _solve_banded(
    library: Library, ab: Array, x: Array, dab: Tangent, db: Tangent, below: int, above: int
) -> Tangents:
    def solve(b: Array, adjoint: bool) -> Array:
        band = _bands.adjoint(library, ab, above) if adjoint else ab
        widths = (above, below) if adjoint else (below, above)
        return library.call(primitives.SOLVE_BANDED, (band, b), widths)[0]

    # dX = A⁻¹ (dB − dA X)
    return [(db - _bands.product(dab, below + above + 1, above, x)).apply(solve)]


@_rule(primitives.SOLVEH_BANDED)
def _solveh_banded(
    library: Library, ab: Array, x: Array, dab: Tangent, db: Tangent, lower: bool
) -> Tangents:
    # dX = A⁻¹ (dB − dT X − dTᴴ X), where T is the stored triangle with half of the diagonal.
    height = ab.shape[-2]
    above, mirrored = (0, height - 1) if lower else (height - 1, 0)
    rows = library.arange(height, library.real(ab))
    half = dab.times(library.xp.clip(library.xp.abs(rows - above) + 0.5, 0.0, 1.0)[:, None])
    other = half.map(
        lambda band: _bands.adjoint(library, band, above),
        lambda band: _bands.adjoint(library, band, mirrored),
    )
    db -= _bands.product(half, height, above, x) + _bands.product(other, height, mirrored, x)
    dx = db.apply(lambda b, _: library.call(primitives.SOLVEH_BANDED, (ab, b), (lower,))[0])
    return [dx, Tangent(library)]


# LU and LDL.


@_rule(primitives.PERMUTE_ROWS)
def _permute_rows(library: Library, pivots: Array, db: Tangent, undoes: bool) -> Tangents:
    return [db.apply(_by_pivots(library, pivots), undoes)]


@_rule(primitives.LU_FACTOR)
def _lu_factor(library: Library, lu: Array, pivots: Array, da: Tangent) -> Tangents:
    m, n = lu.shape[-2:]
    k = min(m, n)
    square = lu[..., :k, :k]
    by_l, by_u = (
        _by_triangle(library, square, True, unit=True),
        _by_triangle(library, square, False),
    )
    da = da.apply(_by_pivots(library, pivots))
    # L⁻¹ P dA U⁻¹ = L⁻¹ dL + dU U⁻¹, whose terms are the two triangles.
    both = _from_right(da.part(ROWS, 0, k, m).part(COLUMNS, 0, k, n).apply(by_l), by_u)
    dl = both.triangle(True, strict=True).left(_unit_lower(library, square))
    du = both.triangle(False).right(library.triangle(square, False))
    dlu = (dl + du).placed(ROWS, 0, k, m).placed(COLUMNS, 0, k, n)
    if m > k:
        rest = da.part(ROWS, k, m, m) - du.left(lu[..., k:, :])
        dlu += _from_right(rest, by_u).placed(ROWS, k, m, m)
    if n > k:
        rest = da.part(COLUMNS, k, n, n) - dl.right(lu[..., :, k:])
        dlu += rest.apply(by_l).placed(COLUMNS, k, n, n)
    return [dlu]


@_rule(primitives.LU_SOLVE)
def _lu_solve(
    library: Library, a: Array, pivots: Array, x: Array, da: Tangent, db: Tangent, adjoint: bool
) -> Tangents:
    # dX = A⁻¹ (dB − dA X), where dA = Pᵀ (dL U + L dU).
    if not da.is_zero:
        lower, upper = _unit_lower(library, a), library.triangle(a, False)
        dl, du = da.triangle(True, strict=True), da.triangle(False)
        permute = _by_pivots(library, pivots)
        if adjoint:
            y = permute(x, False)
            db -= dl.adjoint().right(y).left(upper, True) + du.adjoint().right(
                library.matmul(lower, y, True)
            )
        else:
            db -= (dl.right(library.matmul(upper, x)) + du.right(x).left(lower)).apply(
                permute, True
            )

    def solve(b: Array, adjoint: bool) -> Array:
        return library.call(primitives.LU_SOLVE, (a, b, pivots), (adjoint,))[0]

    return [db.apply(solve, adjoint)]


@_rule(primitives.INV)
def _inv(library: Library, x: Array, da: Tangent) -> Tangents:
    return [-da.left(x).right(x)]


@_rule(primitives.SLOGDET)
def _slogdet(library: Library, a: Array, sign: Array, da: Tangent) -> Tangents:
    # d log det A = tr(A⁻¹ dA), whose imaginary part turns the sign.
    trace = da.inner(library.adjoint(library.call(primitives.INV, (a,))[0]))
    turn = (trace - trace.conj()).times(sign / 2) if library.is_complex(a) else Tangent(library)
    return [turn, trace.real(a.dtype)]


@_rule(primitives.DET)
def _det(library: Library, a: Array, value: Array, da: Tangent) -> Tangents:
    # d det A = tr(adj(A) dA). The adjugate is continuous, so for a singular matrix it is det A times
    # A⁻¹ of a neighbour, whose zero pivots are as small as a rounding error instead.
    xp, n = library.xp, a.shape[-1]
    lu, pivots, info = library.call(primitives.LU_FACTOR, (a,))
    diagonal, size = library.diagonal(lu), library.max(xp.abs(library.detach(lu)), (-2, -1))
    tiny = library.epsilon(a) * xp.where(size == 0, 1.0, size)
    change = xp.where(diagonal == 0, tiny[..., None], 0.0)
    is_odd = xp.sum(pivots != library.arange(n, pivots), axis=-1) % 2 == 1
    product = xp.prod(xp.where((info != 0)[..., None], diagonal + change, 1.0), axis=-1)
    determinant = xp.where(info != 0, xp.where(is_odd, -product, product), value)
    neighbour = lu + library.diagonal_matrix(change)
    inverse = library.call(primitives.LU_SOLVE, (neighbour, library.eye(n, n, a), pivots), (True,))[
        0
    ]
    return [da.inner(library.conj(determinant)[..., None, None] * inverse)]


@_rule(primitives.LDL)
def _ldl(
    library: Library, factor: Array, blocks: Array, pivots: Array, da: Tangent, hermitian: bool
) -> Tangents:
    # L⁻¹ P dA Pᵀ L⁻ᴴ = X D + dD + D Xᴴ, where X = L⁻¹ dL lies under the blocks of D.
    def mirror(tangent: Tangent) -> Tangent:
        return tangent.adjoint() if hermitian else tangent.transpose()

    def reduce(tangent: Tangent) -> Tangent:
        return tangent.apply(_by_pivots(library, pivots)).apply(
            _by_triangle(library, factor, True, unit=True)
        )

    n = factor.shape[-1]
    both = reduce(mirror(reduce((da + mirror(da)).times(0.5))))
    in_blocks = library.astype((blocks != 0) | (library.eye(n, n, blocks) != 0), blocks.dtype)
    below = both.times(library.triangle(1 - in_blocks, True))
    return [
        lambda: below.right(library.call(primitives.INV, (blocks,))[0]).left(factor),
        both.times(in_blocks),
    ]


# Square systems.


@_rule(primitives.SOLVE)
def _solve(
    library: Library, a: Array, x: Array, da: Tangent, db: Tangent, solver: int, adjoint: bool
) -> Tangents:
    def solve(b: Array, adjoint: bool) -> Array:
        return library.call(primitives.SOLVE, (a, b), (solver, adjoint))[0]

    return [(db - da.adjoint(adjoint).right(x)).apply(solve, adjoint)]


@_rule(primitives.SOLVE_FACTORED)
def _solve_factored(
    library: Library,
    a: Array,
    lu: Array,
    pivots: Array,
    shifts: Array,
    x: Array,
    da: Tangent,
    db: Tangent,
    solver: int,
    adjoint: bool,
) -> Tangents:
    def solve(b: Array, adjoint: bool) -> Array:
        return library.call(
            primitives.SOLVE_FACTORED, (a, b, lu, pivots, shifts), (solver, adjoint)
        )[0]

    return [(db - da.adjoint(adjoint).right(x)).apply(solve, adjoint)]


# QR.


@_rule(primitives.QR)
def _qr(library: Library, q: Array, r: Array, da: Tangent) -> Tangents:
    m, width, n = q.shape[-2], q.shape[-1], r.shape[-1]
    k = min(m, n)
    q1, r1 = q[..., :k], r[..., :k, :k]
    # Qᴴ dA R⁻¹ = Qᴴ dQ + dR R⁻¹, of which the first is skew-Hermitian and the second a triangle.
    scaled = _from_right(da.part(COLUMNS, 0, k, n), _by_triangle(library, r1, False))
    triangle = scaled.left(q1, True).hermitian().times(2 * _half_triangle(library, r1, False))
    dq, dr = scaled - triangle.left(q1), triangle.right(r1).placed(COLUMNS, 0, k, n)
    if n > k:
        rest = da.part(COLUMNS, k, n, n) - dq.right(r[..., k:])
        dr += rest.left(q1, True).placed(COLUMNS, k, n, n)
    if width > k:
        dq, dr = _completed(q, dq, k), dr.placed(ROWS, 0, k, m)
    return [dq, dr]


def _completed(q: Array, dq1: Tangent, k: int) -> Tangent:
    """The tangent of a unitary `q` from that of its first `k` columns. The others only keep clear."""
    m = q.shape[-1]
    dq2 = -dq1.adjoint().right(q[..., k:]).left(q[..., :k])
    return dq1.placed(COLUMNS, 0, k, m) + dq2.placed(COLUMNS, k, m, m)


@_rule(primitives.QR_R)
def _qr_r(library: Library, a: Array, da: Tangent) -> Tangents:
    q, r = library.call(primitives.QR, (a,), (False,))
    return _qr(library, q, r, da)[1:]


@_rule(primitives.QR_PIVOTED)
def _qr_pivoted(library: Library, q: Array, r: Array, pivots: Array, da: Tangent) -> Tangents:
    return _qr(library, q, r, da.transpose().apply(_by_pivots(library, pivots)).transpose())


# Eigenvalues and singular values.


@_rule(primitives.EIGH)
def _eigh(library: Library, w: Array, v: Array, da: Tangent) -> Tangents:
    # Vᴴ dA V has dw on its diagonal, and (wⱼ − wᵢ) (Vᴴ dV)ᵢⱼ elsewhere.
    rotated = da.hermitian().right(v).left(v, True)

    def dv() -> Tangent:
        gaps = w[..., None, :] - w[..., :, None]
        return rotated.times(_inverse_gaps(library, gaps, w, w.shape[-1])).left(v)

    return [rotated.diagonal().real(v.dtype), dv]


@_rule(primitives.EIGVALSH)
def _eigvalsh(library: Library, a: Array, da: Tangent, lower: bool) -> Tangents:
    v = library.call(primitives.EIGH, (a,), (lower,))[1]
    return [da.hermitian().right(v).inner(v, (ROWS,)).real(a.dtype)]


def _in_eigenvectors(library: Library, a: Array, v: Array, da: Tangent) -> Tangent:
    """`V⁻¹ dA V`, which has `dw` on its diagonal."""
    if not library.is_complex(a):
        da = da.map(lambda x: library.astype(x, v.dtype), library.real)
    lu, pivots, _ = library.call(primitives.LU_FACTOR, (v,))
    return da.right(v).apply(
        lambda x, adjoint: library.call(primitives.LU_SOLVE, (lu, x, pivots), (adjoint,))[0]
    )


@_rule(primitives.EIG)
def _eig(library: Library, a: Array, w: Array, v: Array, da: Tangent) -> Tangents:
    rotated, xp = _in_eigenvectors(library, a, v, da), library.xp

    def dv() -> Tangent:
        gaps = w[..., None, :] - w[..., :, None]
        free = rotated.times(_inverse_gaps(library, gaps, w, w.shape[-1])).left(v)
        # A multiple of each vector keeps its length one, and its largest element real.
        sizes = library.detach(xp.where(xp.imag(v) == 0, xp.abs(v), 0.0))
        is_pivot = library.arange(v.shape[-1], sizes)[:, None] == xp.argmax(sizes, -2)[..., None, :]
        stretch = free.inner(v, (ROWS,))
        turn = free.inner(library.reciprocal_where(is_pivot, v), (ROWS,))
        multiples = (stretch + stretch.conj() + turn - turn.conj()).times(0.5)
        return free - multiples.map(
            lambda x: v * x[..., None, :], lambda x: xp.sum(library.conj(v) * x, axis=ROWS)
        )

    return [rotated.diagonal(), dv]


@_rule(primitives.EIGVALS)
def _eigvals(library: Library, a: Array, da: Tangent) -> Tangents:
    v = library.call(primitives.EIG, (a,))[1]
    return [_in_eigenvectors(library, a, v, da).diagonal()]


@_rule(primitives.SVD)
def _svd(library: Library, u: Array, s: Array, vh: Array, da: Tangent) -> Tangents:
    m, k, n = u.shape[-2], s.shape[-1], vh.shape[-1]
    u1, vh1 = u[..., :k], vh[..., :k, :]

    def inverse(gaps: Array) -> Array:
        return _inverse_gaps(library, gaps, s, max(m, n))

    # The Hermitian part of Uᴴ dA V turns U and V alike, and its other part turns them apart.
    on_right, on_left = da.right(vh1, True), da.left(u1, True)
    rotated = on_right.left(u1, True) if m >= n else on_left.right(vh1, True)
    hermitian = rotated.hermitian()
    alike = hermitian.times(inverse(s[..., None, :] - s[..., :, None]))
    apart = (rotated - hermitian).times(inverse(s[..., None, :] + s[..., :, None]))
    du, dvh = (alike + apart).left(u1), (apart - alike).right(vh1)
    if m > k:
        du += (on_right - rotated.left(u1)).times(inverse(s)[..., None, :])
    if n > k:
        dvh += (on_left - rotated.right(vh1)).times(inverse(s)[..., :, None])
    if u.shape[-1] > k:
        du = _completed(u, du, k)
    if vh.shape[-2] > k:
        dvh = _completed(library.adjoint(vh), dvh.adjoint(), k).adjoint()
    return [du, rotated.diagonal().real(u.dtype), dvh]


@_rule(primitives.SVDVALS)
def _svdvals(library: Library, a: Array, da: Tangent) -> Tangents:
    return [_singular_values(library, a, da)]


def _singular_values(library: Library, a: Array, da: Tangent) -> Tangent:
    u, _, vh, _ = library.call(primitives.SVD, (a,), (False,))
    return da.right(vh, True).inner(u, (ROWS,)).real(a.dtype)


# Functions and equations.


def _by_frechet(library: Library, a: Array) -> Operator:
    """The derivative of the exponential at `a`."""
    return lambda e, adjoint: library.call(
        primitives.EXPM_FRECHET, (library.adjoint(a) if adjoint else a, e)
    )[0]


@_rule(primitives.EXPM)
def _expm(library: Library, a: Array, da: Tangent) -> Tangents:
    return [da.apply(_by_frechet(library, a))]


@_rule(primitives.EXPM_FRECHET)
def _expm_frechet(library: Library, a: Array, e: Array, da: Tangent, de: Tangent) -> Tangents:
    change, n = de.apply(_by_frechet(library, a)), a.shape[-1]
    if da.is_zero:
        return [change]
    # The second derivative is a corner of the first at [[A, E], [0, A]], in the direction dA ⊕ dA.
    top, bottom = (0, n, 2 * n), (n, 2 * n, 2 * n)
    twice = da.placed(ROWS, *top).placed(COLUMNS, *top)
    twice += da.placed(ROWS, *bottom).placed(COLUMNS, *bottom)
    whole = twice.apply(_by_frechet(library, doubled(library, a, e)))
    return [change + whole.part(ROWS, *top).part(COLUMNS, *bottom)]


def _by_sylvester(library: Library, a: Array, b: Array) -> Operator:
    """The solve with the operator that takes `X` to `A X + X B`."""

    def solve(q: Array, adjoint: bool) -> Array:
        coefficients = [library.adjoint(x) if adjoint else x for x in (a, b)]
        return library.call(primitives.SOLVE_SYLVESTER, (*coefficients, q))[0]

    return solve


@_rule(primitives.SQRTM)
def _sqrtm(library: Library, x: Array, da: Tangent) -> Tangents:
    # X dX + dX X = dA
    return [da.apply(_by_sylvester(library, x, x))]


@_rule(primitives.SOLVE_SYLVESTER)
def _solve_sylvester(
    library: Library, a: Array, b: Array, x: Array, da: Tangent, db: Tangent, dq: Tangent
) -> Tangents:
    # A dX + dX B = dQ − dA X − X dB
    return [(dq - da.right(x) - db.left(x)).apply(_by_sylvester(library, a, b))]


@_rule(primitives.SOLVE_LYAPUNOV)
def _solve_lyapunov(library: Library, a: Array, x: Array, da: Tangent, dq: Tangent) -> Tangents:
    return _solve_sylvester(library, a, library.adjoint(a), x, da, da.adjoint(), dq)


# Least squares.


@_rule(primitives.PINV)
def _pinv(library: Library, a: Array, x: Array, da: Tangent) -> Tangents:
    return [_pinv_at_rank(library, a, x, da)]


def _pinv_at_rank(library: Library, a: Array, x: Array, da: Tangent) -> Tangent:
    """The tangent of the pseudo-inverse `x` while the rank stays, after Golub and Pereyra."""
    if a.shape[-2] < a.shape[-1]:
        return _pinv_at_rank(
            library, library.adjoint(a), library.adjoint(x), da.adjoint()
        ).adjoint()
    # dX = −X dA X + X Xᴴ dAᴴ (I − A X) + (I − X A) dAᴴ Xᴴ X, with no product of order m.
    moved = da.left(x)
    outside = (da - moved.left(a)).adjoint().left(library.matmul(x, x, False, True))
    turned = moved.adjoint() - moved.adjoint().left(library.matmul(x, a))
    return (turned - moved).right(x) + outside


@_rule(primitives.TRUNCATED_PINV)
def _truncated_pinv(library: Library, a: Array, rtol: Array, atol: Array, da: Tangent) -> Tangents:
    return [_pinv_by_svd(library, a, rtol, atol, da)]


def _pinv_by_svd(library: Library, a: Array, rtol: Array, atol: Array, da: Tangent) -> Tangent:
    """The tangent of `V g(Σ) Uᴴ`, where `g` inverts the values above the tolerances and drops others.

    It has the divided differences of `g`, which need no gap between two values that are both kept.
    """
    u, s, vh, _ = library.call(primitives.SVD, (a,), (False,))
    g = inverted_values(library, s, rtol, atol)
    si, sj, gi, gj = s[..., :, None], s[..., None, :], g[..., :, None], g[..., None, :]
    one_is_kept = (gi == 0) != (gj == 0)

    def quotient(above: Array, below: Array, otherwise: Array) -> Array:
        return library.xp.where(
            one_is_kept, above * library.reciprocal_where(one_is_kept, below), otherwise
        )

    on_right, on_left = da.right(vh, True), da.left(u, True)
    rotated = on_right.left(u, True)
    hermitian = rotated.hermitian()
    inside = hermitian.times(quotient(gi - gj, si - sj, -gi * gj))
    inside -= (rotated - hermitian).times(quotient(gi + gj, si + sj, gi * gj))
    outside_u = (on_right - rotated.left(u)).times(gj * gj).adjoint()
    outside_v = (on_left - rotated.right(vh)).times(gi * gi).adjoint()
    return (inside.right(u, True) + outside_u).left(vh, True) + outside_v.right(u, True)


@_rule(primitives.LSTSQ)
def _lstsq(
    library: Library, a: Array, b: Array, da: Tangent, db: Tangent, tolerance: float
) -> Tangents:
    def dx() -> Tangent:
        if tolerance < 0:
            inverse = library.call(primitives.PINV, (a,))[0]
            change = _pinv_at_rank(library, a, inverse, da)
        else:
            atol = library.zeros((), library.real(a))
            inverse = library.call(primitives.TRUNCATED_PINV, (a, atol + tolerance, atol))[0]
            change = _pinv_by_svd(library, a, atol + tolerance, atol, da)
        return change.right(b) + db.left(inverse)

    return [dx, lambda: _singular_values(library, a, da)]
