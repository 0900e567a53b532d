"""ONNX files as a whole: their inputs and outputs, how they are stored, and how they are broken."""

import gzip
import random
import re
import subprocess
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import pytest
from command_line import Program
from network_reader import Reader, floats, ints, model, node, single, variable, weights
from onnx import helper

ROOT = Path(__file__).resolve().parents[2]
X = variable(2, 3)
IMAGE = variable(1, 2, 4, 4)


def dense() -> onnx.ModelProto:
    nodes = [node("MatMul", "x w", "h"), node("Relu", "h", "y")]
    return model(nodes, x=variable("batch", 2), w=floats([[1, -1], [2, -2]]))


def test_hidden_tensors_and_counts(reader: Reader) -> None:
    description, hidden = reader.lines(dense(), [[1, 1]], "--tensor", "h")
    assert hidden == [3, -3]
    assert description["operators"] == {"MatMul": 1, "Relu": 1}
    assert description["neurons"] == {"Relu": 2}


def test_symbolic_axes(reader: Reader) -> None:
    network = single("Relu", variable("batch", "time", 3))
    assert reader.describe(dense())["warnings"] == []
    assert "--axes time=SIZE" in reader.refusal(network)
    given = reader.describe(network, "--shape", "1,5,3")
    assert (given["inputs"], given["warnings"]) == ([[1, 5, 3]], [])


def test_unsorted_and_unneeded_nodes(reader: Reader) -> None:
    network = dense()
    network.graph.node.reverse()
    network.graph.node.append(node("RandomNormalLike", "y", "noise"))
    assert reader.run(network, [[1, 1]]) == [[3, 0]]


def test_inspection_lists_all_unsupported_nodes(reader: Reader) -> None:
    nodes = [
        node("Cast", "x", "a", to=10),
        node("Relu", "a", "b"),
        node("RandomUniformLike", "b", "c", name="third"),
        node("Relu", "c", "y", slope=1.0),
    ]
    listed = reader.describe(model(nodes, x=X), "--inspect")["unsupported"]
    assert [entry[:2] for entry in listed] == [
        ["Cast", "a"],
        ["RandomUniformLike", "third"],
        ["Relu", "y"],
    ]
    assert "all 3 unsupported" in reader.refusal(model(nodes, x=X))


@pytest.mark.parametrize("kind", ["FLOAT", "DOUBLE", "FLOAT16", "BFLOAT16", "INT8", "UINT32"])
def test_numbers_stored_in_lists(reader: Reader, kind: str) -> None:
    network = model([node("Cast", "w", "v", to=1), node("Mul", "x v", "y")], x=variable(2))
    network.graph.initializer.append(
        helper.make_tensor("w", getattr(onnx.TensorProto, kind), [2], [3, 96])
    )
    assert reader.run(network, [[1, 2]]) == [[3, 192]]


def test_gzip_through_a_pipe(reader: Reader) -> None:
    content = dense().SerializeToString()
    members = gzip.compress(content[:20]) + gzip.compress(content[20:])
    output = subprocess.check_output([reader.program, "/dev/stdin"], input=members)
    assert b'"outputs":[[1,2]]' in output


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (gzip.compress(b"\x08" * 99)[:-9], "cut off"),
        (gzip.compress(b"\x08" * 99)[:-8] + bytes(8), "corrupt"),
        (gzip.compress(b""), "empty"),
        (b"PK\x03\x04", "export the model to ONNX"),
        (b"PK\x03\x04 model/data.pkl", "a PyTorch file; load it"),
        (b"PK\x03\x04 config.json model.weights.h5", "a Keras file"),
        (b"\x89HDF\r\n\x1a\n", "model.export("),
        (b"\x80\x04 sklearn.ensemble._forest sklearn.tree._classes", "tree ensemble"),
        (b"\x80\x04 sklearn.neural_network", "skl2onnx"),
        (b'\x08\x01\0\0\0\0\0\0{"w":{"data_offsets":[0,4]}}', "safetensors"),
        (b"\x1c\0\0\0TFL3", "--tflite"),
        (b'{"learner":{"gradient_booster":{}}}', "tree ensemble from XGBoost"),
        (b"tree\nversion=v4\nnum_tree_per_iteration=1", "tree ensemble from LightGBM"),
        (b"// ACAS Xu\nx0 >= 0.6\n", "Marabou"),
        (b"(declare-const X_0 Real)", "specification"),
        (b"\n<!DOCTYPE html>", "web page"),
        (b"\x08\x07", "not an ONNX model"),
    ],
)
def test_other_files(reader: Reader, content: bytes, message: str) -> None:
    assert message in reader.refusal(content)


def test_a_name_tells_the_format_if_the_content_does_not(reader: Reader, tmp_path: Path) -> None:
    file = tmp_path / "model.pth"
    file.write_bytes(b"damaged")
    assert "a PyTorch file" in reader.refusal(file)
    file.write_bytes(single("Relu", X).SerializeToString())
    reader.compare(file)


def test_trees_are_named(reader: Reader) -> None:
    assert "tree ensemble" in reader.refusal(single("ai.onnx.ml.TreeEnsembleRegressor", X))


def test_a_marabou_property_is_named(reader: Reader, provenn: Program, tmp_path: Path) -> None:
    (tmp_path / "property.txt").write_text("// Clear of conflict\n+y0 -y1 <= 0\nx0 >= 0.6\n")
    process = provenn("verify", reader.save(single("Relu", X)), tmp_path / "property.txt", status=2)
    assert "Marabou property file; write it in VNN-LIB" in process.stderr


def test_missing_files(reader: Reader, tmp_path: Path) -> None:
    assert "folder" in reader.refusal(tmp_path)
    assert "no such file" in reader.refusal(tmp_path / "absent.onnx")


def test_external_data(reader: Reader, tmp_path: Path) -> None:
    folder = tmp_path / "model"
    folder.mkdir()
    for place in (tmp_path, folder):
        (place / "w.data").write_bytes(b"pad" + floats([[1, -1], [2, -2]]).tobytes())
    (folder / "link.data").symlink_to(tmp_path / "w.data")

    def stored(**entries: str) -> Path:
        network = dense()
        tensor = network.graph.initializer[0]
        tensor.ClearField("raw_data")
        tensor.data_location = onnx.TensorProto.EXTERNAL
        for key, value in entries.items():
            tensor.external_data.add(key=key, value=value)
        (folder / "model.onnx").write_bytes(network.SerializeToString())
        return folder / "model.onnx"

    assert reader.run(stored(location="w.data", offset="3"), [[1, 1]]) == [[3, 0]]
    for outside in ("../w.data", str(tmp_path / "w.data"), "link.data"):
        assert "own folder" in reader.refusal(stored(location=outside, offset="3"))
    assert "cut off" in reader.refusal(stored(location="w.data", offset="4"))
    assert "needs 16 bytes" in reader.refusal(stored(location="w.data", length="12"))
    assert "not a number" in reader.refusal(stored(location="w.data", offset="-1"))


BAD_NODES = [
    (single("Relu", X, alpha=1.0), "attribute `alpha`"),
    (single("com.example.Relu", X), "not supported"),
    (single("Relu", X, X), "at most 1"),
    (single("Add", X), "input number 2"),
    (single("LeakyRelu", X, alpha=1), "wrong type"),
    (single("Add", X, weights(2)), "do not broadcast"),
    (single("Add", X, floats(np.inf)), "`x1` holds an infinity"),
    (single("MatMul", X, floats([1, np.nan, 1])), "`x1` holds NaN"),
    (single("Clip", X, floats(np.nan)), "NaN"),
    (single("Div", X, floats([1, 0, 1])), "zero"),
    (single("MatMul", X, weights(2, 3)), "cannot be multiplied"),
    (single("Gemm", X, weights(3, 2), weights(3, 1, 1)), "bias"),
    (single("Cast", X, to=10), "float16"),
    (single("TopK", X, ints([2]), outputs=2, sorted=0), "`sorted`"),
    (single("Gather", X, ints(2)), "index 2"),
    (single("Gather", X, variable(1)), "not integers"),
    (single("Reshape", X, ints([-1, 4])), "cannot take the shape"),
    (single("Reshape", X, ints([-1, -1])), "negative"),
    (single("Expand", X, ints([2**40, 2**40, 1, 1])), "too large"),
    (single("Transpose", X, perm=[0, 0]), "twice"),
    (single("Concat", X, variable(3), axis=0), "cannot be joined"),
    (single("Split", X, ints([5, -3]), outputs=2), "cannot be split"),
    (single("Slice", X, ints([0]), ints([1]), ints([0]), ints([0])), "step is zero"),
    (single("Softmax", X, axis=2), "no axis 2"),
    (single("Dropout", X, floats(0.5), np.array(True)), "training"),
    (single("BatchNormalization", X, *weights(4, 3), training_mode=1), "training"),
    (single("BatchNormalization", X, *weights(3, 3), floats([1, -1, 1])), "not positive"),
    (single("Conv", IMAGE, weights(1, 3, 2, 2)), "expect 3 channels"),
    (single("Conv", IMAGE, weights(1, 2, 5, 5)), "no output"),
    (single("Conv", IMAGE, weights(1, 2, 2, 2), strides=[0, 1]), "`strides`"),
    (single("MaxPool", IMAGE, kernel_shape=[1, 1], pads=[1] * 4), "no pixel"),
    (
        single("MaxPool", IMAGE, kernel_shape=[1, 1], strides=[4, 4], auto_pad="SAME_UPPER"),
        "disagree",
    ),
    (single("RNN", variable(2, 1, 3), weights(1, 2, 3), weights(1, 2, 2), None, ints([1])), "lens"),
]


@pytest.mark.parametrize(("network", "message"), BAD_NODES, ids=[each[1] for each in BAD_NODES])
def test_bad_nodes(reader: Reader, network: Any, message: str) -> None:
    refusal = reader.refusal(network)
    assert "node `tested`" in refusal and message in refusal


def test_bad_graphs(reader: Reader) -> None:
    cycle = [node("Add", "x y", "h"), node("Relu", "h", "y")]
    assert "cycle" in reader.refusal(model(cycle, x=X))
    assert "`z`" in reader.refusal(model([node("Relu", "z", "y")], x=X))
    assert "twice" in reader.refusal(model([node("Relu", "x", "y")] * 2, x=X))
    assert "opset 99" in reader.refusal(single("Relu", X, opset=99))
    assert "`y1`" in reader.refusal(single("Dropout", IMAGE, outputs=2))
    short = dense()
    short.graph.initializer[0].dims[0] = 3
    assert "tensor `w`: its shape [3, 2] needs 6 numbers" in reader.refusal(short)


def test_a_step_on_a_rounded_constant_is_refused(reader: Reader) -> None:
    # 10 times the float32 nearest to 0.7 is just below 7, but rounds to it.
    nodes = [node("Mul", "a b", "c"), node("Floor", "c", "d"), node("Add", "x d", "y")]
    assert "rounded" in reader.refusal(model(nodes, x=X, a=floats(10), b=floats(0.7)))


@pytest.mark.parametrize("name", ["torch_cnn", "torch_view_chain", "torch_rnn_relu", "conv_groups"])
def test_damaged_files_never_crash(reader: Reader, name: str) -> None:
    content = (ROOT / "tests/data/everyday/onnx" / f"{name}.onnx").read_bytes()
    generator = random.Random(0)
    small = [place for place, byte in enumerate(content) if byte < 8]
    for _ in range(100):
        damaged = bytearray(content)
        damaged[generator.choice(small)] = generator.choice([0, 1, 2, 3, 5, 127, 255])
        process = reader.start(bytes(damaged), [])
        assert process.returncode in (0, 2), process.stderr


def test_the_manual_lists_exactly_the_supported_operators(reader: Reader) -> None:
    section = (ROOT / "docs/networks.md").read_text().split("## Operators")[1].split("\n## ")[0]
    rows = [line for line in section.splitlines() if line.startswith("|")]
    cells = [line.split("|")[2] for line in rows]
    supported = {line.split()[0].split(".")[-1] for line in reader.describe(dense())["supported"]}
    assert set(re.findall(r"[A-Z]\w+", " ".join(cells))) == supported
