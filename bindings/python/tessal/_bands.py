"""Products and adjoints of matrices in LAPACK's band storage, for the derivatives of their solves.

A band `ab` with `above` superdiagonals has `a[i, j]` at `ab[above + i - j, j]`. Its corners, which
lie outside the matrix, never reach a result.
"""

from tessal._libraries.base import Array, Library
from tessal._tangents import Tangent


def _shifted(library: Library, x: Array, rows: int) -> Array:
    """Moves each row of a matrix down by so many, or up, and fills the gap with zeros."""
    if rows == 0:
        return x
    n = x.shape[-2]
    gap = min(abs(rows), n)
    zeros = library.zeros((*x.shape[:-2], gap, x.shape[-1]), x)
    parts = [zeros, x[..., : n - gap, :]] if rows > 0 else [x[..., gap:, :], zeros]
    return library.concat(parts, -2)


def adjoint(library: Library, ab: Array, above: int) -> Array:
    """Returns the band of the adjoint, whose superdiagonals are the subdiagonals of `ab`."""
    rows = reversed(range(ab.shape[-2]))
    columns = [_shifted(library, ab[..., row, :, None], row - above) for row in rows]
    return library.adjoint(library.concat(columns, -1))


def product(dab: Tangent, height: int, above: int, x: Array) -> Tangent:
    """Multiplies `x` by the matrix whose band, of so many rows, is a tangent."""
    library, rows = dab.library, range(height)

    def multiply(ab: Array) -> Array:
        first, *rest = (_shifted(library, ab[..., row, :, None] * x, row - above) for row in rows)
        return sum(rest, first)

    def band_of_outer_product(y: Array) -> Array:
        terms = (_shifted(library, y, above - row) * library.conj(x) for row in rows)
        return library.xp.stack([library.xp.sum(term, axis=-1) for term in terms], axis=-2)

    return dab.map(multiply, band_of_outer_product)
