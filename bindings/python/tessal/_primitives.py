"""The primitives: the few operations on stacks of matrices of which every public function is made.

Each is one routine of `src/routines.rs`, one custom op of PyTorch and one primitive of JAX.
`_derivatives.py` has their derivatives.
"""

import dataclasses
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeAlias

from tessal import _errors
from tessal._errors import IN_DOUBT, NOT_FINITE, NOT_POSITIVE_DEFINITE, SINGULAR, LinAlgError

Shape: TypeAlias = tuple[int, ...]
Options: TypeAlias = tuple[float, ...]

# The types of outputs: that of the first input, its real type, `int32`, and its complex type.
SAME, REAL, INTEGER, COMPLEX = range(4)

# The values of the option `solver`, as `tessal::linalg::Solver` explains them.
UNCHECKED, CHECKED, MIXED_PRECISION = range(3)

# The values of the option `structure`.
GENERAL, POSITIVE_DEFINITE, TRIANGULAR = range(3)


@dataclasses.dataclass(frozen=True, eq=False)
class Primitive:
    """An operation on the members of stacks, which broadcast."""

    name: str
    inputs: dict[str, int]
    """The number of axes that a member of each input has."""
    options: dict[str, type]
    outputs: dict[str, int]
    """The type of each output. If the last is `info`, that is a status for each member."""
    shapes: Callable[..., Sequence[Shape]]
    """Checks the shapes of the inputs' members, with the options, and gives those of the outputs."""
    pivot_failure: str = SINGULAR
    """What a pivot in the status means."""
    warns_of_pivot: bool = False
    """Whether the outputs are of use in spite of such a pivot."""
    spreads_nan: bool = False
    """Whether NaN in the input is no error, and spreads to the outputs."""

    @property
    def has_status(self) -> bool:
        return "info" in self.outputs

    def describe(self, shapes: Sequence[Shape], options: Options) -> tuple[Shape, list[Shape]]:
        """Returns the stack to which inputs of these shapes broadcast, and the outputs' shapes."""
        stack: Shape = ()
        members = []
        for (name, axes), shape in zip(self.inputs.items(), shapes, strict=True):
            if len(shape) < axes:
                raise LinAlgError(f"`{name}` has {len(shape)} axes, and needs {axes} or more")
            stack = _broadcast(name, stack, tuple(shape[: len(shape) - axes]))
            members.append(tuple(shape[len(shape) - axes :]))
        outputs = [*self.shapes(*members, *options), *[()] * self.has_status]
        return stack, [(*stack, *shape) for shape in outputs]

    def report(self, stack: Shape, failures: Iterable[tuple[int, int]]) -> None:
        """Raises the error of the first member that failed, or else issues any warning.

        `failures` has members, counted with the last axis fastest, and their status.
        """
        warning = None
        for member, info in failures:
            index = _errors.index_in(stack, member)
            message = _errors.describe(index, info, self.pivot_failure)
            if info == IN_DOUBT or (info > 0 and self.warns_of_pivot):
                warning = warning or message
            elif info != NOT_FINITE or not self.spreads_nan:
                raise LinAlgError(message, index)
        if warning:
            _errors.warn(warning)

    def mark_failures(self, xp: Any, outputs: Sequence[Any]) -> list[Any]:
        """Returns the outputs with NaN for each member that failed, where no error can be raised."""
        info = outputs[-1]
        has_failed = (info != 0) & (info != IN_DOUBT)
        return [
            output
            if kind == INTEGER or self.warns_of_pivot
            else xp.where(
                has_failed[(..., *[None] * (output.ndim - info.ndim))], float("nan"), output
            )
            for output, kind in zip(outputs, self.outputs.values(), strict=True)
        ]

    def align(self, xp: Any, inputs: Sequence[Any], mapped_axes: Sequence[int | None]) -> list[Any]:
        """The batching rule: makes the axis that `vmap` maps over the first of each input's stack."""
        stack_axes = [
            array.ndim - axes - (mapped is not None)
            for array, axes, mapped in zip(inputs, self.inputs.values(), mapped_axes, strict=True)
        ]
        if min(stack_axes) < 0:
            raise LinAlgError(f"an argument of {self.name} has too few axes")
        return [
            array
            if mapped is None
            else xp.moveaxis(array, mapped, 0)[(slice(None), *[None] * (max(stack_axes) - axes))]
            for array, mapped, axes in zip(inputs, mapped_axes, stack_axes, strict=True)
        ]


def _broadcast(name: str, stack: Shape, other: Shape) -> Shape:
    """Broadcasts the stack of the input `name` with that of those before it."""
    axes = max(len(stack), len(other))
    pairs = list(zip(*[(1,) * (axes - len(one)) + one for one in (stack, other)], strict=True))
    if any(old != new and old != 1 and new != 1 for old, new in pairs):
        raise LinAlgError(f"the stack {other} of `{name}` does not broadcast with {stack}")
    return tuple(new if old == 1 else old for old, new in pairs)


def _square(a: Shape) -> Shape:
    if a[0] != a[1]:
        raise LinAlgError(f"`a` is {a[0]} × {a[1]}, and must be square")
    return a


def _rows(name: str, shape: Shape, rows: int) -> Shape:
    if shape[0] != rows:
        raise LinAlgError(f"Incompatible dimensions: `{name}` has {shape[0]} rows, not {rows}")
    return shape


def _like_square(a: Shape, *_: Any) -> list[Shape]:
    return [_square(a)]


def _solution(a: Shape, b: Shape, *_: Any) -> list[Shape]:
    return [_rows("b", b, _square(a)[0])]


def _lu_solution(a: Shape, b: Shape, pivots: Shape, _: bool) -> list[Shape]:
    _rows("piv", pivots, a[0])
    return _solution(a, b)


def _updated(a: Shape, x: Shape) -> list[Shape]:
    _rows("x", x, a[0])
    return [_square(a)]


def _sylvester(a: Shape, b: Shape, q: Shape) -> list[Shape]:
    if b[0] != b[1]:
        raise LinAlgError(f"`b` is {b[0]} × {b[1]}, and must be square")
    if q != (_square(a)[0], b[0]):
        raise LinAlgError(f"`q` is {q[0]} × {q[1]}, and must be {a[0]} × {b[0]}")
    return [q]


def _band_solution(ab: Shape, b: Shape, below: int, above: int) -> list[Shape]:
    if min(below, above) < 0 or ab[0] != below + above + 1:
        raise LinAlgError(
            f"`ab` has {ab[0]} rows, for {below} diagonals below the main one and {above} above it"
        )
    return [_rows("b", b, ab[1])]


def _hermitian_band_solution(ab: Shape, b: Shape, _: bool) -> list[Shape]:
    return [*_band_solution(ab, b, 0, max(ab[0] - 1, 0)), ab]


def _product(a: Shape, b: Shape, adjoint_a: bool, adjoint_b: bool) -> list[Shape]:
    (m, k), b = a[::-1] if adjoint_a else a, b[::-1] if adjoint_b else b
    return [(m, _rows("b", b, k)[1])]


def _qr(a: Shape, is_complete: bool) -> list[Shape]:
    k = a[0] if is_complete else min(a)
    return [(a[0], k), (k, a[1])]


def _svd(a: Shape, is_full: bool) -> list[Shape]:
    (m, n), k = a, min(a)
    return [(m, m if is_full else k), (k,), (n if is_full else k, n)]


ALL: list[Primitive] = []


def _declare(*arguments: Any, **keywords: Any) -> Primitive:
    ALL.append(Primitive(*arguments, **keywords))
    return ALL[-1]


_A, _SYSTEM = {"a": 2}, {"a": 2, "b": 2}
_LOWER, _INFO = {"lower": bool}, {"info": INTEGER}
_SOLVER = {"solver": int, "adjoint": bool}

# Products and norms.
MATMUL = _declare("matmul", _SYSTEM, {"adjoint_a": bool, "adjoint_b": bool}, {"c": SAME}, _product)
COLUMN_NORMS = _declare("column_norms", _A, {}, {"norms": REAL}, lambda a: [a[1:]])
# The Hermitian or symmetric matrix that a triangle stands for.
MIRROR = _declare("mirror", _A, {**_LOWER, "hermitian": bool}, {"full": SAME}, _like_square)

# Triangles and Cholesky. `zero_pivot` only looks for a zero on the diagonal.
ZERO_PIVOT = _declare("zero_pivot", _A, {}, _INFO, lambda a: [])
SOLVE_TRIANGULAR = _declare(
    "solve_triangular", _SYSTEM, {**_LOWER, "unit": bool, "adjoint": bool}, {"x": SAME}, _solution
)
MULTIPLY_TRIANGULAR = _declare(
    "multiply_triangular", _SYSTEM, {**_LOWER, "adjoint": bool}, {"x": SAME}, _solution
)
CHOLESKY = _declare(
    "cholesky", _A, _LOWER, {"factor": SAME, **_INFO}, _like_square, NOT_POSITIVE_DEFINITE
)
CHO_SOLVE = _declare("cho_solve", _SYSTEM, _LOWER, {"x": SAME}, _solution)
# These three have lower factors. A negative tolerance stands for the default.
PIVOTED_CHOLESKY = _declare(
    "pivoted_cholesky",
    _A,
    {"tolerance": float},
    {"factor": SAME, "pivots": INTEGER, **_INFO},
    lambda a, _: [_square(a), a[:1]],
)
CHOLESKY_UPDATE = _declare("cholesky_update", {**_A, "x": 2}, {}, {"factor": SAME}, _updated)
CHOLESKY_DOWNDATE = _declare(
    "cholesky_downdate",
    {**_A, "x": 2},
    {},
    {"factor": SAME, **_INFO},
    _updated,
    NOT_POSITIVE_DEFINITE,
)

# LU and LDL. Pivots are interchanges, counted from 0, which `permute_rows` makes or undoes.
LU_FACTOR = _declare(
    "lu_factor",
    _A,
    {},
    {"lu": SAME, "pivots": INTEGER, **_INFO},
    lambda a: [a, (min(a),)],
    warns_of_pivot=True,
)
LU_SOLVE = _declare(
    "lu_solve", {**_SYSTEM, "pivots": 1}, {"adjoint": bool}, {"x": SAME, **_INFO}, _lu_solution
)
PERMUTE_ROWS = _declare(
    "permute_rows", {"b": 2, "pivots": 1}, {"undoes": bool}, {"x": SAME, **_INFO}, lambda b, *_: [b]
)
INV = _declare("inv", _A, {}, {"x": SAME, **_INFO}, _like_square)
DET = _declare("det", _A, {}, {"value": SAME}, lambda a: [_square(a)[:0]])
SLOGDET = _declare(
    "slogdet", _A, {}, {"sign": SAME, "logabsdet": REAL}, lambda a: [_square(a)[:0]] * 2
)
LDL = _declare(
    "ldl",
    _A,
    {"hermitian": bool},
    {"factor": SAME, "blocks": SAME, "pivots": INTEGER},
    lambda a, _: [_square(a), a, a[:1]],
)
# The estimate from the factors `a` of a matrix, and its norm.
RCOND = _declare(
    "rcond",
    {**_A, "norm": 0},
    {"structure": int, "infinity": bool, **_LOWER},
    {"rcond": REAL},
    lambda a, *_: [_square(a)[:0]],
)

# Square systems. `solve_factored` is `solve` with the outputs of `factor_for_solves` as a help.
SOLVE = _declare("solve", _SYSTEM, _SOLVER, {"x": SAME, **_INFO}, _solution, spreads_nan=True)
FACTOR_FOR_SOLVES = _declare(
    "factor_for_solves",
    _A,
    {},
    {"lu": SAME, "pivots": INTEGER, "shifts": REAL},
    lambda a: [_square(a), a[:1], a[:1]],
)
SOLVE_FACTORED = _declare(
    "solve_factored",
    {**_SYSTEM, "lu": 2, "pivots": 1, "shifts": 1},
    _SOLVER,
    {"x": SAME, **_INFO},
    _solution,
    spreads_nan=True,
)

# Systems in band storage. `factor` is only the space in which Cholesky works.
_BAND_SYSTEM = {"ab": 2, "b": 2}
SOLVE_BANDED = _declare(
    "solve_banded", _BAND_SYSTEM, {"below": int, "above": int}, {"x": SAME, **_INFO}, _band_solution
)
SOLVEH_BANDED = _declare(
    "solveh_banded",
    _BAND_SYSTEM,
    _LOWER,
    {"x": SAME, "factor": SAME, **_INFO},
    _hermitian_band_solution,
    NOT_POSITIVE_DEFINITE,
)

# QR.
QR = _declare("qr", _A, {"complete": bool}, {"q": SAME, "r": SAME}, _qr)
QR_R = _declare("qr_r", _A, {}, {"r": SAME}, lambda a: _qr(a, False)[1:])
QR_PIVOTED = _declare(
    "qr_pivoted",
    _A,
    {"complete": bool},
    {"q": SAME, "r": SAME, "pivots": INTEGER},
    lambda a, is_complete: [*_qr(a, is_complete), (min(a),)],
)
GEQRF = _declare("geqrf", _A, {}, {"factors": SAME, "tau": SAME}, lambda a: [a, (min(a),)])

# Eigenvalues and singular values.
EIGH = _declare(
    "eigh", _A, _LOWER, {"w": REAL, "v": SAME, **_INFO}, lambda a, _: [_square(a)[:1], a]
)
EIGVALSH = _declare("eigvalsh", _A, _LOWER, {"w": REAL, **_INFO}, lambda a, _: [_square(a)[:1]])
EIG = _declare("eig", _A, {}, {"w": COMPLEX, "v": COMPLEX, **_INFO}, lambda a: [_square(a)[:1], a])
EIGVALS = _declare("eigvals", _A, {}, {"w": COMPLEX, **_INFO}, lambda a: [_square(a)[:1]])
SCHUR = _declare(
    "schur", _A, {}, {"t": SAME, "z": SAME, "w": COMPLEX, **_INFO}, lambda a: [_square(a), a, a[:1]]
)
REORDER_SCHUR = _declare(
    "reorder_schur",
    {"a": 2, "b": 2, "selected": 2},
    {},
    {"t": SAME, "z": SAME, "w": COMPLEX},
    lambda a, b, _: [_square(a), b, a[:1]],
)
SVD = _declare("svd", _A, {"full": bool}, {"u": SAME, "s": REAL, "vh": SAME, **_INFO}, _svd)
SVDVALS = _declare("svdvals", _A, {}, {"s": REAL, **_INFO}, lambda a: [(min(a),)])

# Functions and equations. `expm_frechet` is the derivative of the exponential in the direction `e`.
EXPM = _declare("expm", _A, {}, {"x": SAME}, _like_square)
EXPM_FRECHET = _declare("expm_frechet", {**_A, "e": 2}, {}, {"x": SAME}, _like_square)
# With `is_real`, `a` is a complex copy of a real matrix, whose real eigenvalues must stay real.
_X, _IS_REAL = {"x": SAME, **_INFO}, {"is_real": bool}
SQRTM = _declare("sqrtm", _A, _IS_REAL, _X, _like_square, _errors.NO_ROOT)
LOGM = _declare("logm", _A, _IS_REAL, _X, _like_square, _errors.NO_LOGARITHM)
SOLVE_SYLVESTER = _declare(
    "solve_sylvester", {**_SYSTEM, "q": 2}, {}, _X, _sylvester, _errors.NO_SOLUTION
)
SOLVE_LYAPUNOV = _declare(
    "solve_lyapunov", {**_A, "q": 2}, {}, _X, lambda a, q: _sylvester(a, a, q), _errors.NO_SOLUTION
)

# Least squares. With no tolerance, which for `lstsq` is a negative one, units do not decide the
# rank. `truncated_pinv` drops the singular values up to `atol`, or `rtol` times the largest.
PINV = _declare("pinv", _A, {}, {"x": SAME, **_INFO}, lambda a: [a[::-1]])
TRUNCATED_PINV = _declare(
    "truncated_pinv",
    {**_A, "rtol": 0, "atol": 0},
    {},
    {"x": SAME, **_INFO},
    lambda a, *_: [a[::-1]],
)
LSTSQ = _declare(
    "lstsq",
    _SYSTEM,
    {"tolerance": float},
    {"x": SAME, "s": REAL, "rank": INTEGER, **_INFO},
    lambda a, b, _: [(a[1], _rows("b", b, a[0])[1]), (min(a),), ()],
)
