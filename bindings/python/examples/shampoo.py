"""Trains a small network with blocked Shampoo, whose inverse roots come from PyTorch and then from Tessal.

Shampoo cuts each gradient into square blocks, and multiplies each block from both sides by inverse
fourth roots of its running second moments. So a step takes a stack of small eigenvalue problems.

Usage: python shampoo.py [WIDTH [STEPS]], where WIDTH is a multiple of 64
"""

import sys
import time
from collections.abc import Callable
from typing import Any

import tessal
import torch

BLOCK, LAYERS, RATE, DECAY, DAMPING = 64, 4, 1.0, 0.9, 1e-4

Eigh = Callable[[torch.Tensor], Any]


def inverse_fourth_roots(moments: torch.Tensor, eigh: Eigh) -> torch.Tensor:
    w, v = eigh(moments)
    roots: torch.Tensor = v * (w.clamp(min=0) + DAMPING * w[..., -1:])[..., None, :] ** -0.25 @ v.mT
    return roots


def train(width: int, steps: int, eigh: Eigh) -> tuple[list[float], float]:
    """Returns the loss at each step, and the seconds of a step once the first has compiled its kernels."""
    torch.manual_seed(0)
    device = "cuda" if torch.cuda.is_available() else "cpu"
    weights, teacher = torch.randn(2, LAYERS, width, width, device=device) / width**0.5
    weights = weights.clone().requires_grad_()
    inputs = torch.randn(4 * width, width, device=device)

    def network(layers: torch.Tensor) -> torch.Tensor:
        x = inputs
        for layer in layers:
            x = x + torch.tanh(x @ layer) / 2
        return x

    def in_blocks(x: torch.Tensor) -> torch.Tensor:
        return x.view(LAYERS, width // BLOCK, BLOCK, width // BLOCK, BLOCK).transpose(2, 3)

    targets, moments = network(teacher), torch.zeros((), device=device)
    losses, ends = [], []
    for _ in range(steps):
        loss = (network(weights) - targets).square().mean()
        blocks = in_blocks(torch.autograd.grad(loss, weights)[0])
        moments = DECAY * moments + torch.stack([blocks @ blocks.mT, blocks.mT @ blocks])
        left, right = inverse_fourth_roots(moments, eigh)
        in_blocks(weights.detach()).sub_(RATE / width**0.5 * left @ blocks @ right)
        losses.append(loss.item())
        ends.append(time.perf_counter())
    return losses, (ends[-1] - ends[0]) / (steps - 1)


def main(width: int = 512, steps: int = 20) -> None:
    expected, their_time = train(width, steps, torch.linalg.eigh)
    found, our_time = train(width, steps, tessal.linalg.eigh)

    assert found[-1] < found[0] / 2 and abs(found[-1] / expected[-1] - 1) < 0.01
    print(
        f"the loss fell from {found[0]:.4f} to {found[-1]:.4f}, and with PyTorch to {expected[-1]:.4f}"
    )
    print(
        f"a step with {2 * LAYERS * (width // BLOCK) ** 2} matrices: PyTorch {their_time * 1e3:.1f} ms, Tessal {our_time * 1e3:.1f} ms"
    )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
