#!/usr/bin/env python3
"""Measures how time and memory grow when one size of a question is multiplied by ten.

Each property is so loose that reading and one pass of bounds decide it.
"""

import argparse
import itertools
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
import onnx
import tools
from measure import Measurement, measure
from onnx import helper, numpy_helper

EXAMPLES = tools.ROOT / "examples"
INPUTS = 10


def write_network(file: Path, widths: list[int]) -> None:
    random = np.random.default_rng(0)
    nodes, weights, last = [], [], "x"
    for layer, shape in enumerate(itertools.pairwise([INPUTS, *widths, 1])):
        matrix = random.normal(size=shape) * (2 / shape[0]) ** 0.5
        weights.append(numpy_helper.from_array(matrix.astype(np.float32), f"w{layer}"))
        nodes.append(helper.make_node("MatMul", [last, f"w{layer}"], [f"z{layer}"]))
        nodes.append(helper.make_node("Relu", [f"z{layer}"], [last := f"a{layer}"]))
    ends = [
        [helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, [1, size])]
        for name, size in (("x", INPUTS), (last, 1))
    ]
    graph = helper.make_graph(nodes, "network", ends[0], ends[1], weights)
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)]), file)


def box(centre: float) -> str:
    ends = f"{centre - 1e-6:.7f} X_{{}} {centre + 1e-6:.7f}"
    return " ".join(f"(<= {ends.format(i)})" for i in range(INPUTS))


def network_question(folder: Path, widths: list[int], claim: str = "") -> list[str]:
    network, specification = folder / "network.onnx", folder / "property.vnnlib"
    write_network(network, widths)
    names = [*(f"X_{i}" for i in range(INPUTS)), "Y_0"]
    declarations = "".join(f"(declare-const {name} Real)\n" for name in names)
    claim = claim or f"(and {box(0.5)} (>= Y_0 1e6))"
    specification.write_text(f"{declarations}(assert {claim})\n")
    return ["verify", str(network), str(specification)]


def horizon(folder: Path, steps: int) -> list[str]:
    system = ["verify-system", str(EXAMPLES / "parking.system"), "--property", "parks"]
    return [*system, "--const", f"horizon={steps}", "--method", "zonotope"]


def input_boxes(folder: Path, count: int) -> list[str]:
    cases = "\n".join(f"(and {box(i / count)} (>= Y_0 1e6))" for i in range(count))
    return network_question(folder, [32, 32], f"(or {cases})")


def output_cases(folder: Path, count: int) -> list[str]:
    cases = "\n".join(f"(<= {1000 + i} Y_0 {1000 + i}.5)" for i in range(count))
    return network_question(folder, [32, 32], f"(and {box(0.5)} (or {cases}))")


def rows(folder: Path, count: int) -> list[str]:
    table = folder / "instances.csv"
    table.write_text(f"{EXAMPLES}/braking.nnet,{EXAMPLES}/brakes_when_near.vnnlib\n" * count)
    return ["batch", str(table), "--results", str(folder / f"results-{count}.csv"), "--restart"]


def weights(folder: Path, count: int) -> list[str]:
    return network_question(folder, [round((count / 2) ** 0.5)] * 3)


def layers(folder: Path, count: int) -> list[str]:
    return network_question(folder, [200] * count)


SIZES: dict[Callable[[Path, int], list[str]], int] = {
    horizon: 1000,
    input_boxes: 2000,
    output_cases: 10_000,
    rows: 100,
    weights: 2_000_000,
    layers: 10,
}


def fastest(command: list[str]) -> Measurement:
    runs = [measure([*command, "--threads", "1"], 120) for _ in range(3)]
    if any(
        run.status != 0 or ("unsat" not in run.stdout and "holds" not in run.stdout) for run in runs
    ):
        sys.exit(f"{' '.join(command)} does not hold: {runs[0].stderr}")
    return min(runs, key=lambda run: run.cpu_seconds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--program", type=Path, default=tools.ROOT / "build" / "provenn")
    program = str(parser.parse_args().program)
    print("| size | from | CPU s | at ten times | factor | MB | at ten times |")
    with tempfile.TemporaryDirectory() as folder:
        for ask, size in SIZES.items():
            small, large = (fastest([program, *ask(Path(folder), n)]) for n in (size, 10 * size))
            print(
                f"| {ask.__name__.replace('_', ' ')} | {size:,} | {small.cpu_seconds:.3f} "
                f"| {large.cpu_seconds:.2f} | {large.cpu_seconds / small.cpu_seconds:.1f} "
                f"| {small.peak_megabytes:.0f} | {large.peak_megabytes:.0f} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
