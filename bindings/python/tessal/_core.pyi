from collections.abc import Callable, Sequence
from typing import Any, TypeAlias, final

__all__ = ["Plan", "Queue", "SparseFactors", "__version__", "devices", "xla_handler"]
__version__: str

_Allocate: TypeAlias = Callable[[int], tuple[object, int]] | None
_ReportFields: TypeAlias = tuple[str, int, float, float, float, bool]

def devices() -> list[str]: ...
def xla_handler() -> object: ...
@final
class Queue:
    def __new__(cls, device: str, stream: int | None, owner: object) -> Queue: ...
    @property
    def stream(self) -> int | None: ...
    def solve_with_reports(
        self,
        inputs: Sequence[object],
        outputs: Sequence[object],
        stack_axes: int,
        allocate: _Allocate,
    ) -> list[_ReportFields]: ...
    def sparse_lstsq(
        self,
        inputs: Sequence[object],
        outputs: Sequence[object],
        stack_axes: int,
        allocate: _Allocate,
        shape: Sequence[int],
        triplets: Sequence[object],
        ordering: str,
        tolerance: float | None,
    ) -> tuple[_ReportFields, float, bool]: ...
    def sparse_solve(
        self,
        inputs: Sequence[object],
        outputs: Sequence[object],
        allocate: _Allocate,
        shape: Sequence[int],
        triplets: Sequence[object],
        method: str,
        ordering: str,
        wants_bound: bool,
    ) -> _ReportFields: ...

@final
class SparseFactors:
    def __new__(
        cls,
        queue: Queue,
        values: object,
        order: int,
        coordinates: Sequence[object],
        method: str,
        ordering: str,
    ) -> SparseFactors: ...
    @property
    def device(self) -> str: ...
    @property
    def method(self) -> str: ...
    def refactor(self, queue: Queue, values: object) -> None: ...
    def solve(self, queue: Queue, b: object, x: object, trans: str) -> _ReportFields: ...
    def inertia(self) -> tuple[tuple[int, int, int] | None, bool]: ...
    def determinant(self) -> tuple[tuple[float, float, float], bool]: ...

@final
class Plan:
    def __new__(
        cls,
        routine: str,
        options: Sequence[float],
        stack_axes: int,
        outputs: Sequence[Callable[[], object]],
        report: Callable[[list[tuple[int, int]]], None] | None,
        export: Callable[[Any], object] | None = None,
        allocate: _Allocate = None,
    ) -> Plan: ...
    def run(self, queue: Queue, inputs: Sequence[object]) -> list[Any]: ...
