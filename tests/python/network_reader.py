"""Runs networks through ProveNN's readers, and compares them with onnxruntime."""

import gzip
import json
import subprocess
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
from onnx import helper, numpy_helper

Network = Path | onnx.ModelProto | bytes | str


@dataclass
class Variable:
    """An input of a model under test."""

    shape: Sequence[int | str]


def variable(*shape: int | str) -> Variable:
    return Variable(shape)


def weights(*shape: int) -> Any:
    return np.random.default_rng([1, *shape]).normal(size=shape).astype(np.float32)


def floats(numbers: Any) -> Any:
    return np.array(numbers, np.float32)


def ints(numbers: Any) -> Any:
    return np.array(numbers, np.int64)


def node(operator: str, inputs: str, outputs: str, **attributes: Any) -> onnx.NodeProto:
    """Names stand between spaces, with `-` for an input that is left out."""
    domain, _, name = operator.rpartition(".")
    names = [each.replace("-", "") for each in inputs.split()]
    return helper.make_node(name, names, outputs.split(), domain=domain, **attributes)


def model(
    nodes: Sequence[onnx.NodeProto], opset: int = 17, outputs: str = "y", **tensors: Any
) -> onnx.ModelProto:
    """Each of `tensors` is a `Variable` or an array."""
    graph = helper.make_graph(nodes, "test", [], [])
    for name, tensor in tensors.items():
        if isinstance(tensor, Variable):
            port = helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, tensor.shape)
            graph.input.append(port)
        else:
            graph.initializer.append(numpy_helper.from_array(tensor, name))
    graph.output.extend(helper.make_empty_tensor_value_info(name) for name in outputs.split())
    opsets = [helper.make_opsetid("", opset), helper.make_opsetid("ai.onnx.ml", 1)]
    return helper.make_model(graph, opset_imports=opsets, ir_version=10)


def single(
    operator: str, *operands: Any, opset: int = 17, outputs: int = 1, **attributes: Any
) -> onnx.ModelProto:
    """A model of one node, named `tested`. An operand of `None` is left out."""
    names = ["-" if operand is None else f"x{i}" for i, operand in enumerate(operands)]
    tensors = {name: each for name, each in zip(names, operands, strict=True) if name != "-"}
    results = " ".join(f"y{i}" for i in range(outputs))
    tested = node(operator, " ".join(names), results, name="tested", **attributes)
    return model([tested], opset, results, **tensors)


def onnxruntime_session(content: Path | bytes) -> Any:
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    if isinstance(content, Path) and content.suffix == ".gz":
        content = gzip.decompress(content.read_bytes())
    return onnxruntime.InferenceSession(content, options)


def flatten(arrays: Iterable[Any]) -> Any:
    return np.concatenate([np.ravel(array) for array in arrays])


@dataclass
class Reader:
    program: Path
    folder: Path

    def save(self, network: Network) -> Path:
        """Writes a model or its bytes as ONNX, and a text as .nnet."""
        if isinstance(network, Path):
            return network
        path = self.folder / ("network.nnet" if isinstance(network, str) else "network.onnx")
        if isinstance(network, onnx.ModelProto):
            network = network.SerializeToString()
        path.write_bytes(network.encode() if isinstance(network, str) else network)
        return path

    def start(
        self, network: Network, rows: Iterable[Any], *options: str
    ) -> subprocess.CompletedProcess[str]:
        return subprocess.run(
            [self.program, self.save(network), *options],
            input="".join(" ".join(map(str, np.ravel(row).tolist())) + "\n" for row in rows),
            capture_output=True,
            errors="replace",
            timeout=60,
            check=False,
        )

    def lines(self, network: Network, rows: Iterable[Any], *options: str) -> list[Any]:
        process = self.start(network, rows, *options)
        assert process.returncode == 0, process.stderr
        return [json.loads(line) for line in process.stdout.splitlines()]

    def describe(self, network: Network, *options: str) -> Any:
        return self.lines(network, [], *options)[0]

    def run(self, network: Network, rows: Iterable[Any], *options: str) -> list[Any]:
        return self.lines(network, rows, *options)[1:]

    def refusal(self, network: Network, *options: str) -> str:
        """The message, which must be one line that names the file."""
        path = self.save(network)
        process = self.start(path, [], *options)
        assert process.returncode == 2, process.stdout + process.stderr
        assert process.stderr.startswith(str(path)) and process.stderr.count("\n") == 1
        return process.stderr.removeprefix(str(path))

    def compare(
        self, network: Network, lowest: float = -2, tolerance: float = 2e-5, twin: Any = None
    ) -> None:
        """Checks shapes and values against onnxruntime, which runs `twin` if there is one."""
        path = self.save(network)
        session = onnxruntime_session(path if twin is None else twin.SerializeToString())
        random = np.random.default_rng(0)

        def draw(port: Any) -> Any:
            shape = [extent if isinstance(extent, int) else 1 for extent in port.shape]
            kind = np.float64 if port.type == "tensor(double)" else np.float32
            return random.uniform(lowest, 2, shape).astype(kind)

        feeds = [{port.name: draw(port) for port in session.get_inputs()} for _ in range(3)]
        shapes = [",".join(map(str, tensor.shape)) for tensor in feeds[0].values()]
        options = [word for shape in shapes for word in ("--shape", shape)]
        rows = [flatten(feed.values()) for feed in feeds]
        description, *results = self.lines(path, rows, *options)
        for feed, result in zip(feeds, results, strict=True):
            outputs = session.run(None, feed)
            assert description["outputs"] == [list(output.shape) for output in outputs], path
            expected = flatten(outputs)
            scale = np.abs(expected).max(initial=1)
            np.testing.assert_allclose(
                result, expected, rtol=0, atol=tolerance * scale, equal_nan=False, err_msg=str(path)
            )
