#!/usr/bin/env python3
"""Reads two pretrained transformers, compares them with onnxruntime, and asks each two questions.

It needs `transformers`, which downloads the weights from Hugging Face, and a build with the tests.
"""

import argparse
import json
import shlex
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
import tools
from measure import Measurement, measure
from numpy.typing import NDArray

VIT = "google/vit-base-patch16-224"
DISTILBERT = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
SENTENCE = "A gentle film that earns every one of its tears."


@dataclass(frozen=True)
class Subject:
    name: str
    load: Callable[[], tuple[Any, dict[str, Any]]]  # The model, and its inputs at one point.
    free: slice  # The first question is about the point alone. The second leaves these inputs free,
    reach: float  # by this much.


def load_vit() -> tuple[Any, dict[str, Any]]:
    import torch
    import transformers

    model = transformers.AutoModelForImageClassification.from_pretrained(VIT)
    across, down = np.meshgrid(np.linspace(0, 9, 224), np.linspace(0, 5, 224))
    waves = np.stack([np.sin(across + colour * down) for colour in range(3)])
    return model, {"pixel_values": torch.tensor(waves[None], dtype=torch.float32)}


def load_distilbert() -> tuple[Any, dict[str, Any]]:
    import transformers

    model = transformers.AutoModelForSequenceClassification.from_pretrained(DISTILBERT)
    tokens = transformers.AutoTokenizer.from_pretrained(DISTILBERT)(SENTENCE, return_tensors="pt")
    return model, {name: tokens[name] for name in ("input_ids", "attention_mask")}


SUBJECTS = [
    Subject("vit", load_vit, free=slice(25_200, 25_204), reach=1 / 255),
    Subject("distilbert", load_distilbert, free=slice(3, 4), reach=1),
]


def export(subject: Subject, network: Path, point: Path) -> None:
    import torch

    model, inputs = subject.load()
    torch.onnx.export(model.eval(), (), network, kwargs=inputs, verbose=False)
    np.savez(point, **{name: tensor.numpy() for name, tensor in inputs.items()})


def write_robustness(file: Path, centre: NDArray[Any], radius: NDArray[Any], scores: Any) -> None:
    lines = [f"(declare-const X_{i} Real)" for i in range(centre.size)]
    lines += [f"(declare-const Y_{i} Real)" for i in range(scores.size)]
    for i, (lower, upper) in enumerate(zip(centre - radius, centre + radius, strict=True)):
        lines += [f"(assert (>= X_{i} {lower:.10f}))", f"(assert (<= X_{i} {upper:.10f}))"]
    label = scores.argmax()
    rivals = " ".join(f"(>= Y_{i} Y_{label})" for i in range(scores.size) if i != label)
    file.write_text("\n".join([*lines, f"(assert (or {rivals}))\n"]))


def report(subject: Subject, step: str, outcome: str, run: Measurement) -> None:
    figures = f"{run.wall_seconds:.1f} | {run.peak_megabytes:.0f}"
    print(f"| {subject.name} | {step} | {outcome} | {figures} |", flush=True)


def last_words(run: Measurement) -> str:
    lines = (run.stdout.strip() or run.stderr.strip() or f"status {run.status}").splitlines()
    return "killed" if run.killed else " ".join(lines[:2])[:200]


def examine(subject: Subject, folder: Path, options: argparse.Namespace) -> None:
    network, point = folder / f"{subject.name}.onnx", folder / f"{subject.name}.npz"
    if not point.exists():
        export(subject, network, point)
    session = onnxruntime.InferenceSession(network)
    stored = np.load(point)
    feed = {port.name: stored[port.name] for port in session.get_inputs()}
    scores = session.run(None, feed)[0].ravel()
    del session

    centre = np.concatenate([tensor.ravel() for tensor in feed.values()]).astype(float)
    row = folder / f"{subject.name}.txt"
    row.write_text(" ".join(map(repr, centre.tolist())) + "\n")
    evaluate = shlex.join([str(options.build / "tests" / "evaluate"), str(network)])
    run = measure(["sh", "-c", f"exec {evaluate} --whole-products < {shlex.quote(str(row))}"], 1200)
    if run.status != 0:
        report(subject, "read and run", last_words(run), run)
        return
    error = np.abs(json.loads(run.stdout.splitlines()[-1]) - scores).max()
    report(subject, "read and run", f"within {error:.1e} of onnxruntime", run)

    specification = folder / f"{subject.name}.vnnlib"
    for reach in (0, subject.reach):
        radius = np.zeros(centre.size)
        radius[subject.free] = reach
        write_robustness(specification, centre, radius, scores)
        command = [options.build / "provenn", "verify", network, specification, "--threads", 2]
        command += ["--timeout", options.timeout, "--memory", options.memory]
        run = measure([str(word) for word in command], options.timeout + 60)
        report(subject, f"{np.count_nonzero(radius)} free by {reach:.2g}", last_words(run), run)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=[subject.name for subject in SUBJECTS])
    parser.add_argument("--build", type=Path, default=tools.ROOT / "build")
    parser.add_argument("--keep", type=Path, help="a folder in which exports stay for the next run")
    parser.add_argument("--timeout", type=float, default=120, help="seconds for each question")
    parser.add_argument("--memory", type=float, default=8, help="GiB for each question")
    options = parser.parse_args()

    print("| model | step | outcome | seconds | peak MB |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as temporary:
        folder = options.keep or Path(temporary)
        folder.mkdir(parents=True, exist_ok=True)
        for subject in SUBJECTS:
            if options.only in (None, subject.name):
                examine(subject, folder, options)


if __name__ == "__main__":
    main()
