#!/usr/bin/env python3
"""Asks two robustness questions of a pretrained ResNet-18, around a photograph of your choice.

It needs `timm`, which downloads the weights from Hugging Face.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import timm
import tools
import torch
from measure import measure
from numpy.typing import NDArray
from PIL import Image
from torchvision import transforms

CLASSES = 1000


def load_model() -> torch.nn.Module:
    """The network takes pixels from 0 to 1, since its first layer standardises each colour."""
    resnet = timm.create_model("resnet18.a1_in1k", pretrained=True)
    standardise = torch.nn.BatchNorm2d(3)
    standardise.running_mean = torch.tensor(resnet.pretrained_cfg["mean"])
    standardise.running_var = torch.tensor(resnet.pretrained_cfg["std"]) ** 2
    return torch.nn.Sequential(standardise, resnet).eval()


def write_robustness(
    file: Path, pixels: NDArray[np.float64], radius: NDArray[np.float64], label: int
) -> None:
    lines = [f"(declare-const X_{i} Real)" for i in range(pixels.size)]
    lines += [f"(declare-const Y_{i} Real)" for i in range(CLASSES)]
    ends = zip((pixels - radius).clip(0, 1), (pixels + radius).clip(0, 1), strict=True)
    for i, (lower, upper) in enumerate(ends):
        lines += [f"(assert (>= X_{i} {lower:.10f}))", f"(assert (<= X_{i} {upper:.10f}))"]
    rivals = " ".join(f"(>= Y_{i} Y_{label})" for i in range(CLASSES) if i != label)
    file.write_text("\n".join([*lines, f"(assert (or {rivals}))\n"]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photograph", type=Path)
    parser.add_argument("--program", default=tools.ROOT / "build" / "provenn")
    parser.add_argument("--seed", type=int, default=0, help="chooses the 20 free values")
    options = parser.parse_args()

    model = load_model()
    crop = transforms.Compose(
        [transforms.Resize(256), transforms.CenterCrop(224), transforms.ToTensor()]
    )
    image = crop(Image.open(options.photograph).convert("RGB"))[None]
    label = int(model(image).argmax())
    pixels = image.double().numpy().ravel()

    few = np.zeros(pixels.size)
    few[np.random.default_rng(options.seed).choice(pixels.size, 20, replace=False)] = 1 / 255
    questions = {"all values at 8/255": np.full(pixels.size, 8 / 255), "20 values at 1/255": few}

    print("| free | verdict | seconds | peak MB |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        network, specification = Path(folder, "resnet18.onnx"), Path(folder, "robust.vnnlib")
        torch.onnx.export(model, (image,), network, verbose=False)
        for name, radius in questions.items():
            write_robustness(specification, pixels, radius, label)
            command = [options.program, "verify", network, specification, "--threads", 2]
            for _ in range(3):
                run = measure([str(word) for word in command], patience=120)
                verdict = (run.stdout or run.stderr).partition("\n")[0]
                print(f"| {name} | {verdict} | {run.wall_seconds:.1f} | {run.peak_megabytes:.0f} |")


if __name__ == "__main__":
    main()
