"""The primitives that are made of others, and are primitives only for the sake of their derivative."""

from collections.abc import Callable, Sequence

from tessal import _primitives
from tessal._libraries.base import Array, Library


def inverted_values(library: Library, s: Array, rtol: Array, atol: Array) -> Array:
    """Returns the reciprocals of singular values, with 0 for those up to either tolerance."""
    is_kept = (s > rtol[..., None] * s[..., :1]) & (s > atol[..., None])
    return library.reciprocal_where(is_kept, s)


def _truncated_pinv(
    library: Library, a: Array, rtol: Array, atol: Array, checks: bool
) -> list[Array]:
    u, s, vh, info = library.call(_primitives.SVD, (a,), (False,), checks)
    scaled = vh * inverted_values(library, s, rtol, atol)[..., None]
    x = library.matmul(scaled, u, adjoint_a=True, adjoint_b=True)
    return [x, library.xp.broadcast_to(info, x.shape[:-2])]


def doubled(library: Library, a: Array, e: Array) -> Array:
    """Returns `[[a, e], [0, a]]`, whose exponential has the derivative at `a` in a corner."""
    shape = library.xp.broadcast_shapes(a.shape, e.shape)
    a, e = library.xp.broadcast_to(a, shape), library.xp.broadcast_to(e, shape)
    rows = [library.concat(row, -1) for row in ([a, e], [library.xp.zeros_like(a), a])]
    return library.concat(rows, -2)


def _expm_frechet(library: Library, a: Array, e: Array, checks: bool) -> list[Array]:
    # The direction is given a norm under 1, so that its size causes no squarings.
    n, size = a.shape[-1], library.max(library.xp.abs(e), (-2, -1))[..., None, None]
    size = library.xp.where(size > 0, size, 1.0)
    whole = library.call(_primitives.EXPM, (doubled(library, a, e / size / max(n, 1)),))[0]
    return [whole[..., :n, n:] * n * size]


FORMULAS: dict[_primitives.Primitive, Callable[..., Sequence[Array]]] = {
    _primitives.EXPM_FRECHET: _expm_frechet,
    _primitives.TRUNCATED_PINV: _truncated_pinv,
}
