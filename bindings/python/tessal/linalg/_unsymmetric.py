"""Eigenvalues and the Schur form of matrices that need not be Hermitian."""

import inspect
from collections.abc import Callable
from typing import Any

import numpy as np

from tessal import _primitives as primitives
from tessal._libraries import NUMPY, Array, Library, in_field
from tessal.linalg._arguments import on_matrices, require_finite
from tessal.linalg._results import EigResult

# SciPy's names for the left and right half planes, and the inside and outside of the unit circle.
_REGIONS: dict[str, Callable[[Any], Any]] = {
    "lhp": lambda w: w.real < 0,
    "rhp": lambda w: w.real >= 0,
    "iuc": lambda w: abs(w) <= 1,
    "ouc": lambda w: abs(w) > 1,
}


def _stays_real(library: Library, a: Array, w: Array) -> bool:
    """NumPy's rule, which the other libraries lack: real values of a real matrix keep its type."""
    return library is NUMPY and not library.is_complex(a) and not w.imag.any()


@on_matrices
def eig(a: Array) -> EigResult:
    """Returns the eigenvalues and right eigenvectors of any `(n, n)` matrix, as an `EigResult`.

    The values come in no particular order. Each vector has length one, and its largest element is
    real. Both are complex, except that a real array of NumPy's whose values are all real gets real
    ones. Above order 128 the call waits for the device.

    Raises `LinAlgError` if `a` is not finite, or if the iteration does not converge.
    """
    library, (a,) = in_field(a)
    w, v, _ = library.call(primitives.EIG, (a,), (), True)
    return (
        EigResult(w.real.copy(), v.real.copy()) if _stays_real(library, a, w) else EigResult(w, v)
    )


@on_matrices
def eigvals(a: Array) -> Array:
    """Returns only the eigenvalues that `eig` would."""
    library, (a,) = in_field(a)
    w, _ = library.call(primitives.EIGVALS, (a,), (), True)
    return w.real.copy() if _stays_real(library, a, w) else w


def _selected(sort: str | Callable[..., Any], w: Any, is_real: bool) -> Any:
    """Marks the eigenvalues that `sort` selects, and the conjugates of those of a real matrix."""
    if isinstance(sort, str):
        return _REGIONS[sort](w)
    ask = np.vectorize(sort, otypes=[bool])
    if not is_real:
        return ask(w)
    if len(inspect.signature(sort).parameters) == 1:
        return ask(w.real)
    return ask(w.real, w.imag) | ask(w.real, -w.imag)


def schur(
    a: Array,
    output: str = "real",
    lwork: int | None = None,
    overwrite_a: bool = False,
    sort: str | Callable[..., Any] | None = None,
    check_finite: bool = True,
) -> tuple[Array, ...]:
    """Returns the Schur form `t` of any `(n, n)` matrix, and the unitary `z` of `z @ t @ z.conj().T`.

    A real matrix has a real `t`, with a 2 × 2 block for each conjugate pair, unless `output` is
    `"complex"`. `sort` moves some eigenvalues to the start, and adds their number to the results.
    It is `"lhp"`, `"rhp"`, `"iuc"` or `"ouc"`, or a function of an eigenvalue, which for a real `t`
    takes the real and imaginary parts. Sorting waits for the device, and so does an order above 128.
    There is no derivative.

    Raises `LinAlgError` if the iteration does not converge, or if two blocks cannot be exchanged.
    """
    if output not in ("real", "complex", "r", "c"):
        raise ValueError(f"output is {output!r}, not 'real' or 'complex'")
    if not (sort is None or callable(sort) or sort in _REGIONS):
        raise ValueError(f"sort is {sort!r}, not a function or one of {', '.join(_REGIONS)}")
    library, (a,) = in_field(a)
    require_finite(library, check_finite, a)
    if output[0] == "c" and not library.is_complex(a):
        a = a + 0j
    t, z, w, _ = library.call(primitives.SCHUR, (a,), (), True)
    if sort is None:
        return t, z
    marks = _selected(sort, library.to_host(w), not library.is_complex(a))
    # The marks travel as a column of the matrix's type.
    selected = library.astype(library.from_host(marks[..., None].astype(np.float32), t), t.dtype)
    t, z, _ = library.call(primitives.REORDER_SCHUR, (t, z, selected))
    counts = marks.sum(-1)
    return t, z, counts if counts.ndim else int(counts)
