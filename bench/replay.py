"""Runs a counterexample in onnxruntime and checks the specification with no tolerance."""

import math
from collections.abc import Mapping, Sequence
from fractions import Fraction
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from specification import DeclaredNetwork, Specification, read_bytes


def run_onnx(path: Path, inputs: Sequence[Fraction], hidden: Sequence[str]) -> list[float]:
    """The named hidden tensors, then the outputs, all flattened."""
    model = onnx.load_model_from_string(read_bytes(path))
    onnx.load_external_data_for_model(model, str(path.parent))
    outputs = [output.name for output in model.graph.output]
    model.graph.output.extend(onnx.ValueInfoProto(name=n) for n in hidden if n not in outputs)

    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)

    feed = {}
    rest = [float(value) for value in inputs]
    for tensor in session.get_inputs():
        shape = [size if isinstance(size, int) and size > 0 else 1 for size in tensor.shape]
        count = math.prod(shape)
        dtype = np.float64 if tensor.type == "tensor(double)" else np.float32
        feed[tensor.name] = np.array(rest[:count], dtype).reshape(shape)
        rest = rest[count:]
    results = session.run([*hidden, *outputs], feed)
    return [float(value) for result in results for value in np.ravel(result)]


def run_nnet(path: Path, inputs: Sequence[Fraction]) -> list[float]:
    """onnxruntime does not read .nnet, so this is plain float32 inference, without scaling."""
    lines = read_bytes(path).decode().splitlines()
    rows = [line.rstrip(", ").split(",") for line in lines if line and not line.startswith("//")]
    sizes = [int(size) for size in rows[1]]
    header_rows = 7
    numbers = iter(rows[header_rows:])
    values = np.array([float(value) for value in inputs], np.float32)
    for layer, size in enumerate(sizes[1:]):
        weights = np.array([next(numbers) for _ in range(size)], np.float32)
        biases = np.array([next(numbers)[0] for _ in range(size)], np.float32)
        values = weights @ (np.maximum(values, 0) if layer > 0 else values) + biases
    return [float(value) for value in values]


def computed_values(
    network: DeclaredNetwork, path: Path, assignment: Mapping[str, Fraction]
) -> dict[str, Fraction]:
    inputs = [assignment[name] for name in network.elements("input")]
    hidden = [tensor.onnx_name for tensor in network.tensors if tensor.role == "hidden"]
    results = run_nnet(path, inputs) if ".nnet" in path.suffixes else run_onnx(path, inputs, hidden)
    names = network.elements("hidden") + network.elements("output")
    return {name: Fraction(value) for name, value in zip(names, results, strict=False)}


def replays(networks: Mapping[str, Path], specification: Path, counterexample: str) -> bool:
    """Whether the text that follows `sat` meets every assertion.

    The inputs are checked as printed, and rounded only to run the network. The printed outputs are
    ignored. A lone network has the empty name.
    """
    question = Specification(specification)
    values = question.read_assignment(counterexample)
    for network in question.networks:
        path = networks.get("") or networks[network.equal_to or network.name]
        values.update(computed_values(network, path, values))
    return question.is_met_by(values)
