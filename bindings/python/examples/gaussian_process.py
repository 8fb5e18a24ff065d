"""Trains a Gaussian process by its marginal likelihood, first with PyTorch and then with Tessal.

The model is written for `torch.linalg` alone, and `tessal.route_torch` moves it over unchanged.

Usage: python gaussian_process.py [POINTS [STEPS]]
"""

import math
import sys
import time

import tessal
import torch

NOISE = 0.1


def negative_log_likelihood(
    parameters: torch.Tensor, distances: torch.Tensor, y: torch.Tensor
) -> torch.Tensor:
    """The loss for each point, given the logarithms of the length scale, the amplitude and the noise."""
    length, amplitude, noise = parameters.exp()
    covariance = amplitude**2 * torch.exp(distances * (-0.5 / length**2))
    factor = torch.linalg.cholesky(covariance + torch.diag(noise.square().expand(len(y))))
    whitened = torch.linalg.solve_triangular(factor, y, upper=False)
    return (whitened.square().sum() / 2 + factor.diagonal().log().sum()) / len(y) + math.log(
        2 * math.pi
    ) / 2


def train(distances: torch.Tensor, y: torch.Tensor, steps: int) -> tuple[torch.Tensor, float]:
    """Returns the fitted parameters, and the seconds of a step once the first has compiled its kernels."""
    parameters = y.new_tensor([0.0, 0.0, -1.0], requires_grad=True)
    optimizer = torch.optim.Adam([parameters], lr=0.1)
    ends = []
    for _ in range(steps):
        optimizer.zero_grad()
        negative_log_likelihood(parameters, distances, y).backward()
        optimizer.step()
        parameters.tolist()  # This waits for the step.
        ends.append(time.perf_counter())
    return parameters.detach().exp(), (ends[-1] - ends[0]) / (steps - 1)


def main(points: int = 4096, steps: int = 60) -> None:
    torch.manual_seed(0)
    device = "cuda" if torch.cuda.is_available() else "cpu"
    x = 4 * torch.rand(points, 2, dtype=torch.float64, device=device)
    y = (2 * x[:, :1]).sin() * x[:, 1:].cos() + NOISE * torch.randn_like(x[:, :1])
    distances = torch.cdist(x, x).square()

    expected, their_time = train(distances, y, steps)
    with tessal.route_torch():
        found, our_time = train(distances, y, steps)

    torch.testing.assert_close(found, expected)
    print(
        "length scale {:.3f}, amplitude {:.3f}, noise {:.3f}".format(*found.tolist()),
        f"(true noise {NOISE})",
    )
    print(f"a step on {device}: PyTorch {their_time * 1e3:.1f} ms, Tessal {our_time * 1e3:.1f} ms")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
