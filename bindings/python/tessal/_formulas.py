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


FORMULAS: dict[_primitives.Primitive, Callable[..., Sequence[Array]]] = {
    _primitives.TRUNCATED_PINV: _truncated_pinv,
}
