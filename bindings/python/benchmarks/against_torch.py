"""Times `tessal.linalg` beside `torch.linalg` on a GPU, on PyTorch's own row-major tensors.

Each line gives Tessal's time, and the ratio of PyTorch's to it. Arguments choose lines by their start.
"""

import functools
import statistics
import sys
import time
from collections.abc import Callable, Sequence
from typing import Any

import torch
from tessal import linalg

Use = Callable[..., Sequence[torch.Tensor]]


def seconds(call: Callable[[], object], calls: int) -> float:
    torch.cuda.synchronize()
    start = time.perf_counter()
    for _ in range(calls):
        call()
    torch.cuda.synchronize()
    return (time.perf_counter() - start) / calls


def forward(name: str) -> Use:
    return lambda library, *inputs: [getattr(library, name)(*inputs)]


def forward_and_backward(name: str) -> Use:
    """Differentiates a loss to which every output adds, whatever the signs of its vectors."""

    def use(library: Any, *inputs: torch.Tensor) -> Sequence[torch.Tensor]:
        leaves = [x.detach().requires_grad_() for x in inputs]
        outputs = getattr(library, name)(*leaves)
        outputs = outputs if isinstance(outputs, tuple) else (outputs,)
        return tuple(torch.autograd.grad(sum(x.square().square().sum() for x in outputs), leaves))

    return use


def compare(label: str, use: Use, *inputs: torch.Tensor) -> None:
    label = f"{label} {str(inputs[0].dtype)[6:]} {' '.join(str(tuple(x.shape)) for x in inputs)}"
    if sys.argv[1:] and not label.startswith(tuple(sys.argv[1:])):
        return
    calls = [functools.partial(use, library, *inputs) for library in (linalg, torch.linalg)]
    ours, theirs = (call()[0] for call in calls)
    difference = float((ours - theirs).norm() / theirs.norm())
    # A run of the slower side takes about 20 ms, or one call.
    slower = max(seconds(call, 1) for call in calls)
    runs = [
        [seconds(call, max(1, int(0.02 / slower))) for call in calls]
        for _ in range(3 if slower > 0.1 else 9)
    ]
    our_time, their_time = map(statistics.median, zip(*runs, strict=True))
    print(
        f"{label}: {our_time * 1e6:.1f} us, ratio {their_time / our_time:.2f}, results differ by {difference:.0e}",
        flush=True,
    )


def definite(shape: Sequence[int], dtype: torch.dtype) -> torch.Tensor:
    a = torch.randn(shape, dtype=dtype, device="cuda")
    return a @ a.mT / shape[-1] + torch.eye(shape[-1], dtype=dtype, device="cuda")


def main() -> None:
    torch.manual_seed(0)
    for dtype in (torch.float64, torch.float32):
        for shape in ((200_000, 3, 3), (8192, 32, 32), (4096, 50, 50), (50, 50)):
            a = definite(shape, dtype)
            compare("cholesky", forward("cholesky"), a)
            compare("solve", forward("solve"), a, a[..., :1].cos())
            compare("inv", forward("inv"), a)
            compare("matmul", forward("matmul"), a, a.cos())

        a = torch.randn(1024, 64, 64, dtype=dtype, device="cuda")
        compare("gradient of eigh", forward_and_backward("eigh"), a + a.mT)
        compare("gradient of svd", forward_and_backward("svd"), a)
        compare("gradient of qr", forward_and_backward("qr"), a)

        a = definite((4096, 4096), dtype)
        compare("gradient of cholesky", forward_and_backward("cholesky"), a)
        a = torch.randn_like(a) + 100 * torch.eye(4096, dtype=dtype, device="cuda")
        for sides in (1, 64, 4096):
            compare("gradient of solve", forward_and_backward("solve"), a, a[:, :sides].cos())


if __name__ == "__main__":
    main()
