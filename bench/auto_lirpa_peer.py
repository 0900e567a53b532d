"""Compares one pass of `provenn.bounds` with the CROWN of auto_LiRPA, in time and in tightness.

    PYTHONPATH=build/python python bench/auto_lirpa_peer.py [--threads N] [NAME...]

It needs PyTorch, and without auto_LiRPA it measures ProveNN alone. Each network is trained here, on
classes that are made up from a seed. Both tools have it loaded, and bound every output around the
same points in turn. A time is the median of those calls. The excess is the most by which any bound
of ProveNN is looser than the peer's, as a share of the peer's width.
"""

import argparse
import io
import statistics
import time
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import nn

import provenn

try:
    import auto_LiRPA
except ImportError:
    auto_LiRPA = None

CLASSES = 10
Bounder = Callable[[torch.Tensor], Any]


def dense(*widths: int) -> list[nn.Module]:
    pairs = zip(widths, (*widths[1:], CLASSES), strict=True)
    return [layer for pair in pairs for layer in (nn.Linear(*pair), nn.ReLU())][:-1]


def convolutions(*filters: tuple[int, int, int, int]) -> list[nn.Module]:
    """Each has its channels before and after, its size and its stride."""
    return [layer for each in filters for layer in (nn.Conv2d(*each, 1), nn.ReLU())] + [
        nn.Flatten()
    ]


# The layers, the shape of an input, and epsilon.
NETWORKS: dict[str, tuple[Callable[[], list[nn.Module]], tuple[int, ...], float]] = {
    "mlp-64-64-32": (lambda: dense(64, 64, 32), (64,), 0.02),
    "mlp-16-6x50": (lambda: dense(16, *[50] * 6), (16,), 0.01),
    "mlp-784-2x100": (lambda: dense(784, 100, 100), (784,), 0.01),
    "mlp-784-3x256": (lambda: dense(784, 256, 256, 256), (784,), 0.01),
    "cnn-28x28": (
        lambda: convolutions((1, 16, 4, 2), (16, 32, 4, 2)) + dense(1568, 100),
        (1, 28, 28),
        0.01,
    ),
    "cnn-3x32x32": (
        lambda: convolutions((3, 16, 3, 1), (16, 16, 4, 2), (16, 32, 4, 2)) + dense(2048, 100),
        (3, 32, 32),
        2 / 255,
    ),
    "cnn-3x32x32-wide": (
        lambda: (
            convolutions((3, 32, 3, 1), (32, 32, 4, 2), (32, 64, 3, 1), (64, 64, 4, 2))
            + dense(4096, 512)
        ),
        (3, 32, 32),
        2 / 255,
    ),
}


def trained(layers: list[nn.Module], shape: tuple[int, ...]) -> tuple[nn.Module, torch.Tensor]:
    """A classifier of noisy patterns, and some that it has not seen."""
    patterns = torch.rand(CLASSES, *shape)

    def draw(count: int) -> tuple[torch.Tensor, torch.Tensor]:
        labels = torch.randint(CLASSES, (count,))
        return (patterns[labels] + 0.3 * torch.randn(count, *shape)).clamp(0, 1), labels

    module = nn.Sequential(*layers)
    optimiser = torch.optim.Adam(module.parameters())
    for _ in range(150):
        points, labels = draw(32)
        optimiser.zero_grad()
        nn.functional.cross_entropy(module(points), labels).backward()
        optimiser.step()
    return module.eval(), draw(1000)[0]


def ours(module: nn.Module, example: torch.Tensor, epsilon: float, threads: int) -> Bounder:
    # The peer needs a PyTorch that is older than the package's own export does.
    file = io.BytesIO()
    torch.onnx.export(module, (example,), file, dynamo=False)
    network = provenn.Network(file.getvalue()).load()
    return lambda point: provenn.bounds(network, point, epsilon=epsilon, threads=threads)


def peers(module: nn.Module, example: torch.Tensor, epsilon: float) -> Bounder:
    bounded = auto_LiRPA.BoundedModule(module, example)

    def bound(point: torch.Tensor) -> object:
        box = auto_LiRPA.PerturbationLpNorm(norm=np.inf, eps=epsilon)
        with torch.no_grad():
            return bounded.compute_bounds(x=(auto_LiRPA.BoundedTensor(point, box),), method="CROWN")

    return bound


def measure(bound: Bounder, points: torch.Tensor) -> tuple[float, np.ndarray]:
    """The seconds of a call, and the lower and the upper bounds."""
    for point in points[:3]:
        bound(point[None])
    seconds, found = [], []
    for point in points[:, None]:
        began = time.perf_counter()
        ends = bound(point)
        seconds.append(time.perf_counter() - began)
        found.append([np.asarray(end, dtype=float) for end in ends])
    return statistics.median(seconds), np.moveaxis(np.array(found), 1, 0)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(NETWORKS))
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--points", type=int, default=10)
    arguments = parser.parse_args()
    torch.set_num_threads(arguments.threads)
    warnings.simplefilter("ignore")
    print("| network | ProveNN, ms | auto_LiRPA, ms | times as fast | mean width | excess |")
    print("|---|---|---|---|---|---|")
    for name in arguments.names or NETWORKS:
        torch.manual_seed(0)
        layers, shape, epsilon = NETWORKS[name]
        module, points = trained(layers(), shape)
        points = points[: arguments.points]
        own, (lower, upper) = measure(ours(module, points[:1], epsilon, arguments.threads), points)
        if auto_LiRPA is None:
            print(f"| {name} | {own * 1e3:.2f} | | | | |")
            continue
        other, (least, most) = measure(peers(module, points[:1], epsilon), points)
        width = np.mean((upper - lower) / (most - least))
        excess = np.max(np.maximum(least - lower, upper - most) / (most - least))
        print(
            f"| {name} | {own * 1e3:.2f} | {other * 1e3:.1f} | {other / own:.1f} | {width:.1%} "
            f"| {excess:.0e} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
