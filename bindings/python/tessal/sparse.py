"""Systems and least squares with the sparse matrices of SciPy, CuPy and PyTorch."""

import threading
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Generic, Literal, NamedTuple, overload

import numpy as np

from tessal import _core, _queues
from tessal._entries import Assembly, Entries, entries_of, is_sparse
from tessal._errors import IN_DOUBT, NOT_FINITE, LinAlgError, RankWarning, describe, warn
from tessal._libraries import NUMPY, Array, Library, library_of
from tessal._libraries.base import Routine
from tessal._libraries.eager import StreamLibrary
from tessal._libraries.numpy import plain_copies
from tessal._libraries.standard import device_of
from tessal._primitives import Shape
from tessal._report import Report
from tessal._typing import ArrayT, Floats, Integers, NumPyLike
from tessal.linalg._results import SlogdetResult

__all__ = ["Factors", "Inertia", "factor", "lstsq", "solve"]


_Method = Literal["auto", "cholesky", "ldl", "lu"]
_Trans = Literal["N", "T", "H"]
_Ordering = Literal["auto", "colamd", "amd", "nested-dissection", "natural"]

if TYPE_CHECKING:
    # A named tuple can be generic only from Python 3.11 on.
    class LstsqResult(NamedTuple, Generic[ArrayT]):
        x: ArrayT
        rank: int
        rcond: float
else:

    class LstsqResult(NamedTuple):
        """The solution, the rank, and an estimate of the reciprocal condition number of `R`."""

        x: Any
        rank: int
        rcond: float


class Inertia(NamedTuple):
    """The numbers of positive, negative and zero eigenvalues of a Hermitian matrix."""

    positive: int
    negative: int
    zero: int


@overload
def solve(
    a: object,
    b: NumPyLike,
    *,
    trans: _Trans = "N",
    method: _Method = "auto",
    ordering: _Ordering = "auto",
) -> Floats: ...
@overload
def solve(
    a: object,
    b: ArrayT,
    *,
    trans: _Trans = "N",
    method: _Method = "auto",
    ordering: _Ordering = "auto",
) -> ArrayT: ...
def solve(
    a: Any, b: Any, *, trans: _Trans = "N", method: _Method = "auto", ordering: _Ordering = "auto"
) -> Any:
    """Solves `a @ x == b` for a square sparse matrix, as SciPy's `spsolve` does.

    `b` is `(n,)` or `(n, r)`, and `x` is dense, with its shape, library and device. It is refined
    and checked. A `trans` of "T" or "H" solves with the transpose or the adjoint. `method` and
    `ordering` are as for `factor`. The routine runs on the GPU that holds `a`, or else where `b` is.

    There is an `AccuracyWarning` if `x` may have no correct digit, or if `a` is singular. `x` is
    then the smallest least-squares solution.

    Raises as `factor` does, and `LinAlgError` if `b` does not fit `a`, or if the `method` that was
    asked for finds no accurate solution.
    """
    entries = _square(a)
    if trans not in ("N", "T", "H"):
        raise ValueError("`trans` is none of N, T, H")
    x, report = _solve(entries, b, trans, method, ordering)
    _warn_of(report, entries.shape[0])
    return x


def factor(a: object, *, method: _Method = "auto", ordering: _Ordering = "auto") -> "Factors":
    """Factors a square sparse matrix, for many right-hand sides or values, as SciPy's `splu` does.

    The factors are on the device of `a`, which for SciPy's matrices `tessal.device` may name. The
    default `method` is Cholesky or LDL for a matrix that is exactly Hermitian, and else LU. If you
    ask for "cholesky" or "ldl", `a` is taken as Hermitian, and one triangle is enough. `ordering`
    chooses the fill-reducing order of the unknowns.

    Raises `TypeError` if `a` is not sparse; `ValueError` for a wrong option; and `LinAlgError` if
    `a` is not square or not finite, or not positive definite though Cholesky was asked for.
    """
    return Factors(a, method=method, ordering=ordering)


class Factors:
    """The factors of a square sparse matrix, which `factor` makes. Threads may share them."""

    def __init__(
        self, a: object, *, method: _Method = "auto", ordering: _Ordering = "auto"
    ) -> None:
        entries = _square(a)
        library = entries.library
        with library.on_device_of(entries.values):
            self._assembly = Assembly(entries)
            values = self._assembly.assemble(library, library.in_field([entries.values])[0])
            self._like = library.zeros((1,), values)
        self._shape, self._dtype, self._values = entries.shape, _dtype_of(values), values
        self._method, self._ordering = method, ordering
        self._factors = self._factor(None, method)
        # Threads take turns to replace the assembly, the values and the factors.
        self._lock = threading.Lock()

    @property
    def shape(self) -> tuple[int, int]:
        """The shape of the matrix."""
        return self._shape

    @property
    def dtype(self) -> np.dtype[Any]:
        """The type of the factors, as NumPy names it."""
        return self._dtype

    @property
    def device(self) -> str:
        """The name of the device that holds the factors."""
        return self._factors.device

    @property
    def method(self) -> str:
        """The factorization in use: "cholesky", "ldl" or "lu". A `refactor` may change it."""
        return self._factors.method

    def __repr__(self) -> str:
        return f"<{self.method} factors of a {self.shape} {self.dtype} matrix on {self.device}>"

    @overload
    def solve(self, b: NumPyLike, trans: _Trans = "N") -> Floats: ...
    @overload
    def solve(self, b: ArrayT, trans: _Trans = "N") -> ArrayT: ...
    def solve(self, b: Any, trans: _Trans = "N") -> Any:
        """Solves as `tessal.sparse.solve` does, in the precision of the factors.

        Raises `TypeError` for a `b` in double precision if the factors are in single.
        """
        library, b = _right_side(b, self.shape[0])
        self._check_precision(library, b, "b")

        def routine(queue: Any, inputs: list[object], outputs: list[object], _: object) -> Any:
            return self._factors.solve(queue, inputs[0], outputs[0], trans)

        x, report = _by_columns(
            b, self.dtype, lambda b: _run(self.device, routine, b, tuple(b.shape), self.dtype)
        )
        _warn_of(Report(*report), self.shape[0])
        return x

    def refactor(self, a: object) -> None:
        """Factors a matrix whose entries lie within the first one's pattern, with the same analysis.

        That pattern includes the zeros that were stored. If `a` has the index arrays of the last
        matrix, its values are put in order on their own device.

        Raises `LinAlgError` for another shape, an entry outside the pattern, or one that is not
        finite; and `TypeError` for values that the factors' type cannot hold. The factors then stay
        as they were. If Cholesky was asked for and fails, there are none until the next `refactor`.
        """
        entries = entries_of(a)
        library = entries.library
        if entries.shape != self.shape:
            raise LinAlgError(f"`a` has the shape {entries.shape}, and the factors {self.shape}")
        if library.is_complex(entries.values) and self.dtype.kind != "c":
            raise TypeError(f"`a` is complex, but the factors are {self.dtype}")
        self._check_precision(library, entries.values, "a")

        def routine(queue: Any, inputs: list[object], *_: object) -> None:
            self._factors.refactor(queue, inputs[0])

        with self._lock, library.on_device_of(entries.values):
            values = _cast(library, entries.values, self.dtype)
            assembly = self._assembly
            if not assembly.serves(entries):
                assembly = Assembly(entries, assembly.pattern)
            values = assembly.assemble(library, values)
            if not library.xp.isfinite(values).all():
                raise LinAlgError(describe((), NOT_FINITE), (0,))
            self._assembly = assembly
            _run(self.device, routine, values, (1,))
            self._values = values

    @property
    def inertia(self) -> Inertia:
        """The numbers of positive, negative and zero eigenvalues.

        There is an `AccuracyWarning` if the matrix is so near a singular one that they may be wrong.
        Raises `LinAlgError` if the matrix is not exactly Hermitian, or LU was asked for.
        """
        with self._lock:
            counts, is_sound = self._factors.inertia()
            # A Hermitian matrix that is nearly singular may have gone on to LU.
            if counts is None and self._method == "auto" and self._is_hermitian():
                counts, _ = self._factor(self.device, "ldl").inertia()
        if counts is None:
            raise LinAlgError(
                "LU factors have no inertia: it takes a matrix that is exactly Hermitian, or"
                ' method="ldl", which reads one triangle'
            )
        if not is_sound:
            warn("the matrix is singular or nearly so: its inertia may be wrong")
        return Inertia(*counts)

    def slogdet(self) -> SlogdetResult:
        """Returns the determinant's sign and the logarithm of its modulus, in the library of `a`.

        There is an `AccuracyWarning` if the matrix is so near a singular one that they may be wrong.
        """
        (real, imaginary, logarithm), is_sound = self._factors.determinant()
        if not is_sound:
            warn("the matrix is singular or nearly so: its determinant may have no correct digit")
        sign = np.array(complex(real, imaginary) if self.dtype.kind == "c" else real, self.dtype)
        library = library_of(self._like)
        both = (sign, np.array(logarithm, sign.real.dtype))
        return SlogdetResult(*(library.scalar(library.from_host(x, self._like)) for x in both))

    def _coordinates(self) -> tuple[Integers, Integers]:
        """Returns the row and the column of each value."""
        cols, rows = np.divmod(self._assembly.pattern, max(self.shape[0], 1))
        return rows, cols

    def _factor(self, device: str | None, method: str) -> _core.SparseFactors:
        """Analyses and factors the present values, on a device or else where they are."""

        def routine(queue: Any, inputs: list[object], *_: object) -> _core.SparseFactors:
            return _core.SparseFactors(
                queue, inputs[0], self.shape[0], self._coordinates(), method, self._ordering
            )

        factors: _core.SparseFactors = _run(device, routine, self._values, (1,))[1]
        return factors

    def _is_hermitian(self) -> bool:
        values = library_of(self._values).to_host(self._values)
        rows, cols, values = (x[values != 0] for x in (*self._coordinates(), values))
        by_rows = np.lexsort((cols, rows))
        pairs = ((rows, cols), (cols, rows), (values, values.conj()))
        return all(np.array_equal(x, mirrored[by_rows]) for x, mirrored in pairs)

    def _check_precision(self, library: Library, x: Array, name: str) -> None:
        """Raises `TypeError` unless the factors' precision can hold an array's numbers."""
        if library.kind(x) in "biu":
            return
        if not library.is_field(x):
            raise TypeError(f"array type {x.dtype} is unsupported in linalg")
        if np.finfo(_dtype_of(x)).bits > np.finfo(self.dtype).bits:
            raise TypeError(f"`{name}` is {_dtype_of(x)}, but the factors are only {self.dtype}")


@overload
def lstsq(
    a: object, b: NumPyLike, *, tol: float | None = None, ordering: _Ordering = "auto"
) -> "LstsqResult[Floats]": ...
@overload
def lstsq(
    a: object, b: ArrayT, *, tol: float | None = None, ordering: _Ordering = "auto"
) -> "LstsqResult[ArrayT]": ...
def lstsq(
    a: Any, b: Any, *, tol: float | None = None, ordering: _Ordering = "auto"
) -> "LstsqResult[Any]":
    """Finds the smallest `x` that minimises `|a @ x - b|`, for a sparse `(m, n)` matrix.

    `b` is `(m,)` or `(m, r)`. The routine runs on the GPU that holds `a`, or else where `b` is.
    `ordering` chooses the fill-reducing order of the columns. Returns an `LstsqResult`, whose `x`
    is refined and checked.

    With a `tol`, a column counts as dependent if what is left of it is at most `tol` times the
    longest column. With none, `a` is first scaled so that its units do not decide the rank. There
    is a `RankWarning` if `R` has a singular value under the tolerance, and an `AccuracyWarning` if
    `x` may have no correct digit.

    Raises `TypeError` if `a` is not sparse; `ValueError` for a wrong option or an `a` without two
    axes; and `LinAlgError` if the shapes do not agree or `a` is not finite.
    """
    entries = entries_of(a)

    def routine(queue: Any, inputs: Any, outputs: Any, allocate: Any, triplets: Any) -> Any:
        return queue.sparse_lstsq(
            inputs, outputs, 0, allocate, entries.shape, triplets, ordering, tol
        )

    x, (fields, rcond, contradicts_rank) = _in_one_call(entries, b, "N", routine)
    report = Report(*fields)
    if contradicts_rank:
        text = f"at this tolerance the rank is under {report.rank}: rcond is {rcond:.1e}"
        warn(text, RankWarning)
    if report.in_doubt:
        warn(describe((), IN_DOUBT))
    return LstsqResult(x, report.rank, rcond)


def _square(a: object) -> Entries:
    entries = entries_of(a)
    if entries.shape[0] != entries.shape[1]:
        raise LinAlgError(f"`a` has the shape {entries.shape}, and is not square: use lstsq")
    return entries


def _warn_of(report: Report, order: int) -> None:
    if report.rank < order:
        warn(f"the matrix is singular, of rank {report.rank}: this is a least-squares solution")
    elif report.in_doubt:
        warn(describe((), IN_DOUBT))


def _solve(
    a: Entries,
    b: Any,
    trans: str = "N",
    method: str = "auto",
    ordering: str = "auto",
    wants_bound: bool = False,
) -> tuple[Any, Report]:
    """Solves at any shape and rank, though only a square matrix may be transposed."""

    def routine(queue: Any, inputs: Any, outputs: Any, allocate: Any, triplets: Any) -> Any:
        return queue.sparse_solve(
            inputs, outputs, allocate, a.shape, triplets, method, ordering, wants_bound
        )

    x, report = _in_one_call(a, b, trans, routine)
    return x, Report(*report)


def _in_one_call(a: Entries, b: Any, trans: str, routine: Callable[..., Any]) -> tuple[Any, Any]:
    """Runs a routine that takes, after the usual arguments, the matrix's triplets on the host."""
    library, b = _right_side(b, a.shape[0])
    values = a.library.to_host(a.values)
    with library.on_device_of(b):
        # Integers stay as they are, until the precision is known.
        dtype = _dtype_of(library.in_field([b[:0, ...]])[0])
    # The matrix's precision counts only where the library of `b` is sure to have it.
    if library is NUMPY or (library is a.library and library.is_inexact(a.values)):
        dtype = np.result_type(dtype, NUMPY.in_field([values[:0]])[0])
    if values.dtype.kind == "c":
        dtype = np.result_type(dtype, np.complex64)
    else:
        dtype = np.finfo(dtype).dtype
    values = np.asarray(values.conj() if trans == "H" else values, dtype)
    triplets = plain_copies([*a.coordinates()[:: 1 if trans == "N" else -1], values])

    def solve_for(b: Array) -> tuple[Array, Any]:
        shape = (a.shape[1], b.shape[1])
        return _run(a.gpu, lambda *arguments: routine(*arguments, triplets), b, shape, dtype)

    return _by_columns(b, dtype, solve_for)


def _right_side(b: Any, rows: int) -> tuple[Library, Array]:
    """Returns the library of `b`, and `b` as a dense array of it."""
    if is_sparse(b):
        b = b.toarray() if hasattr(b, "toarray") else b.to_dense()
    library = library_of(b)
    b = library.asarray(b) if library is NUMPY else b
    if b.ndim not in (1, 2) or b.shape[0] != rows:
        raise LinAlgError(f"`b` has the shape {tuple(b.shape)}, and must have {rows} rows")
    return library, b


def _by_columns(
    b: Array, dtype: np.dtype[Any], solve_for: Callable[[Array], tuple[Array, Any]]
) -> tuple[Array, Any]:
    """Solves for `b` as a matrix, with its real and imaginary parts apart if `dtype` is real."""
    library = library_of(b)
    columns = b[:, None] if b.ndim == 1 else b
    with library.on_device_of(b):
        if library.is_complex(b) and dtype.kind != "c":
            parts = [library.xp.real(columns), library.xp.imag(columns)]
            x, result = solve_for(library.concat(parts, 1))
            x = _cast(library, x, np.result_type(_dtype_of(x), np.complex64))
            x = x[:, : columns.shape[1]] + 1j * x[:, columns.shape[1] :]
        else:
            x, result = solve_for(columns)
    return x[:, 0] if b.ndim == 1 else x, result


def _run(
    device: str | None, routine: Routine, x: Array, shape: Shape, dtype: np.dtype[Any] | None = None
) -> tuple[Array, Any]:
    """Runs a routine on `x`, converted to any `dtype`, and returns its output and its result.

    The output is where `x` is. If a `device` is named and is elsewhere, both pass through the host.
    """
    library = library_of(x)
    if isinstance(library, StreamLibrary) and library.is_capturing(x):
        raise RuntimeError("sparse solvers wait for the device, so no graph can capture them")
    # The library refuses an array that is traced or differentiated.
    if (
        device is None
        or library.is_traced(x)
        or (
            isinstance(library, StreamLibrary)
            and (library.may_differentiate(x) or device_of([x]) == device)
        )
    ):
        return library.solve_opaquely(routine, [_cast(library, x, dtype)], shape)
    with _queues.device(device):
        on_host = _cast(NUMPY, library.to_host(x), dtype)
        output, result = NUMPY.solve_opaquely(routine, [on_host], shape)
    return library.from_host(output, x), result


def _dtype_of(x: Array) -> np.dtype[Any]:
    """Returns NumPy's type for an array of any library that is in a field."""
    return np.dtype(str(x.dtype).rpartition(".")[2])


def _cast(library: Library, x: Array, dtype: np.dtype[Any] | None) -> Array:
    return x if dtype is None else library.astype(x, getattr(library.xp, dtype.name))
