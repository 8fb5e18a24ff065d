"""Routing a program's calls of `torch.linalg` to Tessal."""

import importlib
from typing import Any


class Routing:
    """The routing that `route_torch` has set up. As a context manager, it ends with its block."""

    def __init__(self, originals: dict[str, Any]) -> None:
        self._originals = originals

    def undo(self) -> None:
        """Gives `torch.linalg` the functions back that it had before."""
        vars(importlib.import_module("torch.linalg")).update(self._originals)
        self._originals = {}

    def __enter__(self) -> "Routing":
        return self

    def __exit__(self, *_: object) -> None:
        self.undo()


def route_torch() -> Routing:
    """Makes the factorizations and solvers of `torch.linalg` call Tessal, in all threads.

    They keep PyTorch's arguments, results and errors. A call that Tessal cannot serve, such as one
    with `out=`, still goes to PyTorch. So does a function that was imported by name before this call.
    """
    from tessal._torch_linalg import REPLACEMENTS, routed

    functions = vars(importlib.import_module("torch.linalg"))
    originals = {name: functions[name] for name in REPLACEMENTS}
    functions.update({name: routed(name, original) for name, original in originals.items()})
    return Routing(originals)
