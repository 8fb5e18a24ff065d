"""Times `tessal.linalg` beside `torch.linalg` on batches of PyTorch tensors on a GPU.

The last lines give the time of a tiny call, to compare with `tessal bench gemm --size 4 --calls 10000`.
"""

import statistics
import time
from collections.abc import Callable

import torch
from tessal import linalg


def seconds(call: Callable[[], object], calls: int = 1) -> float:
    torch.cuda.synchronize()
    start = time.perf_counter()
    for _ in range(calls):
        call()
    torch.cuda.synchronize()
    return (time.perf_counter() - start) / calls


def compare(name: str, *arrays: torch.Tensor, calls: int = 1) -> None:
    routines = [getattr(library, name) for library in (linalg, torch.linalg)]
    runs = [[seconds(lambda f=f: f(*arrays), calls) for f in routines] for _ in range(4)]
    ours, theirs = map(statistics.median, zip(*runs[1:]))
    shape = tuple(arrays[0].shape)
    print(
        f"{name} {arrays[0].dtype} {shape}: {ours * 1e6:.1f} us, ratio {theirs / ours:.2f}",
        flush=True,
    )


def main() -> None:
    for dtype in (torch.float64, torch.float32):
        for count, n in ((8192, 32), (1024, 64)):
            a = torch.randn(count, n, n, dtype=dtype, device="cuda")
            compare("qr", a)
            compare("eigh", a + a.mT)
            compare("svd", a)
            compare("solve", a, a[..., :1].contiguous())
        tiny = a[0, :4, :4].contiguous()
        compare("matmul", tiny, tiny, calls=10_000)


if __name__ == "__main__":
    main()
