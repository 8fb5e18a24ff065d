"""Arguments that many functions share: lists of mixed sizes, subclasses, and SciPy's keywords."""

import functools
from collections.abc import Callable, Sequence
from types import FunctionType
from typing import Any, cast

import numpy as np

from tessal._errors import LinAlgError
from tessal._libraries import NUMPY, Array, Library, library_of

Function = Callable[..., Any]

_CONTAINERS = (list, tuple, np.ndarray)


def on_matrices(function: Function) -> Function:
    """Lets a function take lists of matrices of mixed sizes, and keep a subclass of NumPy's array."""

    @functools.wraps(function)
    def wrapper(*arguments: Any, **keywords: Any) -> Any:
        for argument in (*arguments, *keywords.values()) if keywords else arguments:
            if type(argument) is not np.ndarray and isinstance(argument, _CONTAINERS):
                return _with_containers(function, arguments, keywords)
        return function(*arguments, **keywords)

    # `torch.compile` allows each code object only a few graphs, so no two functions share one.
    plain = cast(FunctionType, wrapper)
    plain.__code__ = plain.__code__.replace(co_name=function.__name__)
    return wrapper


def _with_containers(function: Function, arguments: Sequence[Any], keywords: dict[str, Any]) -> Any:
    lists = _lists_in([*arguments, *keywords.values()])
    if any(map(_is_no_stack, lists)):
        return _by_size(function, arguments, keywords, lists)
    result = function(*arguments, **keywords)
    # As in NumPy, a right-hand side decides the class of the results before the matrix does.
    like = next((x for x in arguments[1::-1] if isinstance(x, np.ndarray)), None)
    if like is None or type(like) is np.ndarray:
        return result

    def wrap(part: Any) -> Any:
        return in_class_of(like, part) if np.ndim(part) >= like.ndim else part

    return (
        _like(result, [wrap(part) for part in result])
        if isinstance(result, tuple)
        else wrap(result)
    )


def in_class_of(like: Any, x: Array) -> Array:
    """Gives an array the class of another, if that is a subclass of NumPy's."""
    is_subclass = isinstance(like, np.ndarray) and type(like) is not np.ndarray
    return like.__array_wrap__(x) if is_subclass else x


def _is_list_of_arrays(value: Any) -> bool:
    return isinstance(value, list) and len(value) > 0 and all(hasattr(x, "shape") for x in value)


def _lists_in(values: Sequence[Any]) -> list[list[Array]]:
    """Finds the lists of arrays among some arguments, and inside a tuple such as `(lu, piv)`."""
    parts = [part for value in values for part in (value if isinstance(value, tuple) else (value,))]
    return [part for part in parts if _is_list_of_arrays(part)]


def _is_no_stack(arrays: list[Array]) -> bool:
    """Whether a list holds matrices, and NumPy would not make one array of them."""
    first = arrays[0]
    return first.ndim >= 2 and (
        library_of(first) is not NUMPY or any(x.shape != first.shape for x in arrays)
    )


def _by_size(
    function: Function, arguments: Sequence[Any], keywords: dict[str, Any], lists: list[list[Array]]
) -> Any:
    """Calls a function once for each size, on a stack, and gives a list in place of each array."""
    count, library = len(lists[0]), library_of(lists[0][0])
    if any(len(arrays) != count for arrays in lists):
        raise ValueError(f"the lists have different lengths: {[len(arrays) for arrays in lists]}")
    groups: dict[object, list[int]] = {}
    for index in range(count):
        key = tuple(
            (tuple(x[index].shape), x[index].dtype, str(getattr(x[index], "device", None)))
            for x in lists
        )
        groups.setdefault(key, []).append(index)

    results: list[Any] = [None] * count
    failure: LinAlgError | None = None
    for members in groups.values():
        try:
            found = _call_on_stack(function, arguments, keywords, library, members)
        except LinAlgError as error:
            if error.index is None:
                raise
            error._move_to((members[error.index[0]], *error.index[1:]))
            failure = error if failure is None or error.index < (failure.index or ()) else failure
        else:
            for member, result in zip(members, found, strict=True):
                results[member] = result
    if failure is not None:
        raise failure
    if not isinstance(results[0], tuple):
        return results
    # A part that is no array, as the flag from `cho_factor`, is the same for all members.
    parts = [
        list(part) if hasattr(part[0], "shape") else part[0] for part in zip(*results, strict=True)
    ]
    return _like(results[0], parts)


def _call_on_stack(
    function: Function,
    arguments: Sequence[Any],
    keywords: dict[str, Any],
    library: Library,
    members: list[int],
) -> list[Any]:
    """Returns a function's result for each of some `members` of its lists, which have one size."""

    def is_vectors(value: Any) -> bool:
        return _is_list_of_arrays(value) and value[members[0]].ndim == 1

    def stack(value: Any) -> Any:
        return (
            library.xp.stack([value[member] for member in members])
            if _is_list_of_arrays(value)
            else value
        )

    def stacked(value: Any) -> Any:
        if isinstance(value, tuple):
            return tuple(map(stack, value))
        # A stack of right-hand sides that are vectors would look like one matrix.
        return stack(value)[..., None] if is_vectors(value) else stack(value)

    result = function(
        *map(stacked, arguments), **{name: stacked(x) for name, x in keywords.items()}
    )
    if any(map(is_vectors, [*arguments, *keywords.values()])):
        is_tuple = isinstance(result, tuple)
        result = _like(result, [result[0][..., 0], *result[1:]]) if is_tuple else result[..., 0]
    if not isinstance(result, tuple):
        return library.unstack(result)
    parts = [
        library.unstack(part) if hasattr(part, "shape") else [part] * len(members)
        for part in result
    ]
    return [_like(result, of_member) for of_member in zip(*parts, strict=True)]


def _like(result: tuple[Any, ...], parts: Sequence[Any]) -> tuple[Any, ...]:
    """Makes a tuple of the type of `result`, which may be a named one."""
    return tuple(parts) if type(result) is tuple else type(result)(*parts)


def require_finite(library: Library, is_wanted: bool, *arrays: Array) -> None:
    """SciPy's `check_finite`. It covers NumPy's arrays, since for others it would wait."""
    if is_wanted and library is NUMPY and not all(np.isfinite(x).all() for x in arrays):
        raise ValueError("array must not contain infs or NaNs")


def require_matrix(a: Array, is_square: bool = False) -> None:
    """Raises `LinAlgError` unless an array is a matrix or a stack of them."""
    if a.ndim < 2:
        raise LinAlgError(f"`a` has {a.ndim} axes, and needs 2 or more")
    if is_square and a.shape[-2] != a.shape[-1]:
        raise LinAlgError(f"`a` is {a.shape[-2]} × {a.shape[-1]}, and must be square")


def axis_index(axis: int, axes: int) -> int:
    """Counts an axis from the first, or raises NumPy's `AxisError`."""
    if not -axes <= axis < axes:
        raise np.exceptions.AxisError(axis, axes)
    return axis % axes
