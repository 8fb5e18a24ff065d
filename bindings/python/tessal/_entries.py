"""The stored entries of the sparse matrices of SciPy, CuPy and PyTorch."""

import dataclasses
import sys
from typing import Any

import numpy as np

from tessal._errors import LinAlgError
from tessal._libraries import NUMPY, Array, Library, library_of
from tessal._libraries.standard import device_of
from tessal._typing import Integers


def is_sparse(a: Any) -> bool:
    """Whether an object is a sparse matrix of SciPy, CuPy or PyTorch."""
    if "torch" in sys.modules and isinstance(a, sys.modules["torch"].Tensor):
        return str(a.layout).startswith("torch.sparse")
    return hasattr(a, "tocoo")


@dataclasses.dataclass(frozen=True, eq=False)
class Entries:
    """A sparse matrix's arrays, where its library keeps them. Entries may repeat, in any order."""

    library: Library
    shape: tuple[int, int]
    format: str
    """One of `csr`, `csc` and `coo`."""
    indices: tuple[Array, Array]
    """The starts and the indices of a compressed matrix, or else the rows and the columns."""
    values: Array

    @property
    def gpu(self) -> str | None:
        """The name of the GPU that holds the arrays, if one does."""
        name = "cpu" if self.library is NUMPY else device_of([self.values])
        return None if name == "cpu" else name

    def coordinates(self) -> tuple[Integers, Integers]:
        """Returns the row and the column of each entry, on the host."""
        first, second = (
            np.require(self.library.to_host(x), np.int64, ["A", "C"]) for x in self.indices
        )
        if self.format != "coo":
            first = np.repeat(np.arange(len(first) - 1, dtype=np.int64), np.diff(first))
        both = (second, first) if self.format == "csc" else (first, second)
        for x, length in zip(both, self.shape, strict=True):
            if len(x) != len(self.values) or (len(x) and not 0 <= x.min() <= x.max() < length):
                raise ValueError("the indices of `a` do not fit its shape and its values")
        return both


def entries_of(a: Any) -> Entries:
    """Returns the entries of a sparse matrix, with no copy if it is in CSR, CSC or COO form."""
    if not is_sparse(a):
        raise TypeError(
            f"`a` is a {type(a).__name__}, not a sparse matrix of SciPy, CuPy or PyTorch"
        )
    if len(a.shape) != 2:
        raise ValueError(f"`a` has {len(a.shape)} axes, not two")
    if not hasattr(a, "tocoo"):
        format, indices, values = _arrays_of_tensor(a)
    elif getattr(a, "format", None) in ("csr", "csc"):
        count = int(a.indptr[-1])
        format, indices, values = a.format, (a.indptr, a.indices[:count]), a.data[:count]
    else:
        a = a.tocoo()
        format, indices, values = "coo", (a.row, a.col), a.data
    return Entries(library_of(values), (a.shape[0], a.shape[1]), format, indices, values)


def _arrays_of_tensor(a: Any) -> tuple[str, tuple[Array, Array], Array]:
    if a.requires_grad and sys.modules["torch"].is_grad_enabled():
        raise ValueError("this routine has no gradients: detach `a`")
    if a.dense_dim():
        raise ValueError("`a` has a dense axis, and must be sparse in both")
    a, format = a.detach(), str(a.layout).removeprefix("torch.sparse_")
    if format == "csr":
        return format, (a.crow_indices(), a.col_indices()), a.values()
    if format == "csc":
        return format, (a.ccol_indices(), a.row_indices()), a.values()
    a = a.to_sparse_coo()
    # Unlike `indices` and `values`, these take a tensor that is not coalesced.
    return "coo", (a._indices()[0], a._indices()[1]), a._values()


def keys_of(entries: Entries) -> Integers:
    """Returns each entry's place in the dense matrix, counted column by column."""
    rows, cols = entries.coordinates()
    return cols * entries.shape[0] + rows


class Assembly:
    """Takes the values of matrices with some index arrays to a pattern's order, on their device.

    Repeated entries are added in pairs, so the sums are the same on every run and device.
    """

    def __init__(self, entries: Entries, pattern: Integers | None = None) -> None:
        """Plans for a `pattern` of ascending keys, which by default is that of the entries."""
        keys = keys_of(entries)
        order = np.argsort(keys, kind="stable")
        keys = keys[order]
        firsts = np.flatnonzero(np.diff(keys, prepend=-1))
        distinct = keys[firsts]
        self.pattern: Integers = distinct if pattern is None else pattern

        def send(x: Any) -> Array:
            return entries.library.from_host(x, entries.values)

        self._places = None
        if not np.array_equal(distinct, self.pattern):
            places = np.searchsorted(self.pattern, distinct)
            if len(outside := distinct[np.append(self.pattern, -1)[places] != distinct]):
                col, row = divmod(int(outside[0]), entries.shape[0])
                raise LinAlgError(
                    f"`a` has an entry at ({row}, {col}), outside the pattern that was factored:"
                    " call tessal.sparse.factor for a new pattern"
                )
            self._places = send(places)
        self._order = send(order)
        self._firsts = send(firsts) if len(firsts) < len(keys) else None
        self._sums = []
        if self._firsts is not None:
            counts = np.diff(firsts, append=len(keys))
            ends = np.repeat(firsts + counts, counts)
            targets = np.arange(len(keys))
            ranks = targets - np.repeat(firsts, counts)
            for step in (1 << level for level in range(int(counts.max() - 1).bit_length())):
                targets = targets[(ranks[targets] % (2 * step) == 0)]
                targets = targets[targets + step < ends[targets]]
                self._sums.append((send(targets), send(targets + step)))
        self._kind = (entries.library, entries.gpu, entries.format)
        # The caller may change the matrix's own arrays in place.
        self._indices = [entries.library.copy(x) for x in entries.indices]

    def serves(self, entries: Entries) -> bool:
        """Whether a matrix has the index arrays for which this was planned."""
        return self._kind == (entries.library, entries.gpu, entries.format) and all(
            x.shape == y.shape and bool((x == y).all())
            for x, y in zip(self._indices, entries.indices, strict=True)
        )

    def assemble(self, library: Library, values: Array) -> Array:
        """Returns a new array with a value for each key of the pattern."""
        values = values[self._order]
        for targets, sources in self._sums:
            values[targets] += values[sources]
        if self._firsts is not None:
            values = values[self._firsts]
        if self._places is None:
            return values
        spread = library.zeros((len(self.pattern),), values)
        spread[self._places] = values
        return spread
