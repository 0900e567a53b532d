"""Quantized models, against onnxruntime and against the definitions in rationals."""

import logging
from fractions import Fraction
from typing import Any

import numpy as np
import onnx
import pytest
from ml_dtypes import int4, uint4
from network_reader import Reader, floats, model, node, onnxruntime_session, variable, weights
from onnx import helper
from onnxruntime import quantization
from onnxruntime.quantization import QuantFormat, QuantType

RANDOM = np.random.default_rng(0)


def codes(kind: Any, *shape: int) -> Any:
    is_signed, count = np.dtype(kind).name.startswith("int"), 16 if kind in (int4, uint4) else 256
    return (RANDOM.integers(count, size=shape) - is_signed * count // 2).astype(kind)


def scales(*shape: int) -> Any:
    return floats(RANDOM.uniform(0.005, 0.05, shape))


def with_contributions(network: onnx.ModelProto) -> onnx.ModelProto:
    network.opset_import.append(helper.make_opsetid("com.microsoft", 1))
    return network


def compare_but_for_ties(reader: Reader, network: Any, least_share: float = 0.9) -> None:
    """Float32 now and then puts a quotient on the other side of a half, which moves a code by 1."""
    path = reader.save(network)
    session = onnxruntime_session(path)
    (port,) = session.get_inputs()
    points = floats(np.random.default_rng(0).uniform(-2, 2, (20, *port.shape)))
    expected = np.array([session.run(None, {port.name: point})[0].ravel() for point in points])
    errors = np.abs(np.array(reader.run(path, points)) - expected) / np.abs(expected).max()
    assert len(np.unique(expected)) > 8
    assert np.mean(errors < 1e-5) >= least_share and errors.max() < 0.05


@pytest.mark.parametrize(
    ("kind", "shape", "attributes"),
    [
        *((kind, (), {}) for kind in (np.int8, np.uint8, np.int16, np.uint16, int4, uint4)),
        (np.int8, (3,), {}),
        (uint4, (5,), {"axis": -1}),
        (np.uint8, (2, 3, 3), {"axis": 2, "block_size": 2}),
        (int4, (2, 2, 5), {"axis": 1, "block_size": 2}),
    ],
)
def test_grids(reader: Reader, kind: Any, shape: Any, attributes: Any) -> None:
    nodes = [
        node("QuantizeLinear", "x s z", "q", **attributes),
        node("DequantizeLinear", "q s z", "a", **attributes),
        node("QuantizeLinear", "w s z", "r", **attributes),
        node("DequantizeLinear", "r s z", "b", **attributes),
        node("DequantizeLinear", "c s z", "d", **attributes),
        node("Sum", "a b d", "y"),
    ]
    stored = {"w": weights(2, 3, 5), "c": codes(kind, 2, 3, 5), "z": codes(kind, *shape)}
    network = model(nodes, 21, x=variable(2, 3, 5), s=scales(*shape), **stored)
    compare_but_for_ties(reader, network, 0.99)


def exactly(reader: Reader, network: Any, points: Any) -> list[list[Fraction]]:
    rows = reader.run(network, [np.array(point, object) for point in points], "--exact")
    return [[Fraction(number) for number in row] for row in rows]


def test_halves_go_to_even_and_the_ends_saturate(reader: Reader) -> None:
    nodes = [node("QuantizeLinear", "x s z", "q"), node("Cast", "q", "y", to=1)]
    network = model(nodes, x=variable(1), s=floats(0.75), z=np.int8(3))
    halves = [Fraction(k, 2) for k in (-300, -263, -261, -3, -1, 1, 3, 5, 247, 249, 251)]
    expected = [[min(max(round(half) + 3, -128), 127)] for half in halves]
    assert exactly(reader, network, [[half * Fraction(3, 4)] for half in halves]) == expected


@pytest.mark.parametrize("reads_scale_again", [False, True], ids=["as a pattern", "node by node"])
@pytest.mark.parametrize("first", ["Identity", "Relu"])
def test_dynamic_grids_exactly(reader: Reader, reads_scale_again: bool, first: str) -> None:
    nodes = [
        node(first, "x", "a"),
        node("DynamicQuantizeLinear", "a", "q s z"),
        node("MatMulInteger", "q w z", "sums"),
        node("Cast", "sums", "real", to=1),
        node("Identity", "s", "again"),
        node("Mul", "again half" if reads_scale_again else "s half", "factor"),
        node("Mul", "real factor", "y"),
    ]
    network = model(nodes, x=variable(1, 3), w=2 * np.eye(3, dtype=np.int8), half=floats(0.5))

    def definition(x: list[Fraction]) -> list[Fraction]:
        x = [max(each, Fraction(0)) for each in x] if first == "Relu" else x
        span = np.float32(max(*x, 0) - min(*x, 0))
        scale = Fraction(float(span / np.float32(255))) or Fraction(1)
        *steps, zero = (round(np.float32(each / scale)) for each in [*x, -min(*x, 0)])
        return [(min(max(each + zero, 0), 255) - zero) * scale for each in steps]

    # In the first three, the zero point lies on a half or next to one, and codes saturate.
    whole = [[-1, 1, 1], [-3, 507, 506], [-1, 509, 3], [0, 0, 0], [-7, -2, -1], [1, 5, 510]]
    points = [[Fraction(each) for each in point] for point in whole]
    # An element a little below the greatest may saturate too.
    points += [[Fraction(-k), Fraction(k), k - Fraction(1, 10**12)] for k in range(250, 270)]
    assert exactly(reader, network, points) == [definition(point) for point in points]


def float_network(folder: Any) -> Any:
    nodes = [
        node("Conv", "x filters shifts", "a", pads=[1, 1, 1, 1]),
        node("Relu", "a", "b"),
        node("MaxPool", "b", "c", kernel_shape=[2, 2], strides=[2, 2]),
        node("LeakyRelu", "a", "d", alpha=0.2),
        node("AveragePool", "d", "e", kernel_shape=[2, 2], strides=[2, 2]),
        node("Sigmoid", "e", "f"),
        node("Mul", "c f", "g"),
        node("Add", "g e", "h"),
        node("Where", "mask h c", "i"),
        node("Concat", "h i", "j", axis=1),
        node("GlobalAveragePool", "j", "k"),
        node("Flatten", "k", "l"),
        node("Gemm", "l matrix offsets", "m", transB=1),
        node("MatMul", "m last", "n"),
        node("Softmax", "n", "y"),
    ]
    stored = {"filters": weights(3, 2, 3, 3), "shifts": weights(3), "mask": weights(2, 2) > 0}
    stored |= {"matrix": weights(5, 6) / 4, "offsets": weights(5), "last": weights(5, 4) / 2}
    network = model(nodes, 21, x=variable(1, 2, 4, 4), **stored)
    network.graph.output[0].CopyFrom(helper.make_tensor_value_info("y", 1, [1, 4]))
    del network.opset_import[1:]
    onnx.save(network, folder / "float.onnx")
    return folder / "float.onnx"


class Calibration(quantization.CalibrationDataReader):  # type: ignore[misc]
    def __init__(self) -> None:
        self.points = iter(floats(np.random.default_rng(1).uniform(-2, 2, (8, 1, 2, 4, 4))))

    def get_next(self) -> Any:
        return next(({"x": point} for point in self.points), None)


@pytest.mark.parametrize(
    "options",
    [
        {"quant_format": QuantFormat.QDQ},
        {"quant_format": QuantFormat.QDQ, "per_channel": True, "weight_type": QuantType.QInt4},
        {"quant_format": QuantFormat.QDQ, "activation_type": QuantType.QUInt16},
        {"quant_format": QuantFormat.QOperator, "activation_type": QuantType.QUInt8},
        {"quant_format": QuantFormat.QOperator, "per_channel": True},
        {},
        {"per_channel": True, "weight_type": QuantType.QUInt8},
    ],
    ids=lambda options: " ".join(map(str, options.values())) or "dynamic",
)
def test_what_onnxruntime_writes(reader: Reader, options: Any, caplog: Any) -> None:
    caplog.set_level(logging.ERROR)
    original, written = float_network(reader.folder), reader.folder / "quantized.onnx"
    # Some processors saturate the sums of products of 8 full bits.
    if "quant_format" in options:
        options = options | {"extra_options": {"ForceQuantizeNoInputCheck": True}}  # For Where.
        quantization.quantize_static(original, written, Calibration(), reduce_range=True, **options)
    else:
        quantization.quantize_dynamic(original, written, reduce_range=True, **options)
    compare_but_for_ties(reader, written, 0.7)


@pytest.mark.parametrize(
    "nodes",
    [
        [node("com.microsoft.DynamicQuantizeMatMul", "x w s z bias", "y")],
        [
            node("DynamicQuantizeLinear", "x", "q t u"),
            node("com.microsoft.MatMulIntegerToFloat", "q w t s u z bias", "y"),
        ],
        [
            node("QuantizeLinear", "x scale zero", "q"),
            node("com.microsoft.MatMulIntegerToFloat", "q w scale s zero z", "y"),
        ],
        [
            node("QuantizeLinear", "x scale zero", "q"),
            node("com.microsoft.QGemm", "q scale zero w s z sums", "y", alpha=0.5),
        ],
        *(
            [node("com.microsoft.MatMulNBits", inputs, "y", K=20, N=3, bits=4, block_size=16)]
            for inputs in ("x packed blocks", "x packed blocks zeros - bias")
        ),
    ],
    ids=lambda nodes: " ".join(nodes[-1].input),
)
def test_fused_products(reader: Reader, nodes: Any) -> None:
    stored = {"w": codes(np.uint8, 20, 3), "s": scales(3), "z": codes(np.uint8, 3)}
    stored |= {"scale": floats(0.02), "zero": np.uint8(120), "bias": weights(3)}
    stored |= {"sums": np.array([700, -900, 50], np.int32), "packed": codes(np.uint8, 3, 2, 8)}
    stored |= {"blocks": scales(3, 2), "zeros": codes(np.uint8, 3, 1)}
    compare_but_for_ties(reader, with_contributions(model(nodes, x=variable(2, 20), **stored)))


def test_what_is_refused(reader: Reader) -> None:
    def refusal(inputs: str, **attributes: Any) -> str:
        nodes = [node("QuantizeLinear", inputs, "q", **attributes), node("Cast", "q", "y", to=1)]
        return reader.refusal(model(nodes, 21, x=variable(2, 3), s=scales(), many=scales(4)))

    assert "float8e4m3fn" in refusal("x s", output_dtype=onnx.TensorProto.FLOAT8E4M3FN)
    assert "[4]" in refusal("x many")
    assert "blocks of 2" in refusal("x many", block_size=2)


@pytest.mark.parametrize(("limit", "verdict"), [("0.99", "sat"), ("1.02", "unsat")])
def test_a_dynamic_scale_may_vanish(reader: Reader, provenn: Any, limit: str, verdict: str) -> None:
    stored = {"w": np.array([[1], [-1]], np.int8), "s": floats(0.5)}
    nodes = [node("com.microsoft.DynamicQuantizeMatMul", "x w s", "y")]
    question = reader.folder / "question.vnnlib"
    question.write_text(
        "(declare-const X_0 Real) (declare-const X_1 Real) (declare-const Y_0 Real)"
        f"(assert (<= -1 X_0 1)) (assert (<= -1 X_1 1)) (assert (>= Y_0 {limit}))"
    )
    network = reader.save(model(nodes, x=variable(1, 2), **stored))
    assert provenn("verify", network, question, "--timeout", 10).stdout.split()[0] == verdict


@pytest.mark.parametrize(("limit", "verdict"), [("1.0", "sat"), ("1.001", "unsat")])
def test_a_verdict_is_about_the_rounding(
    reader: Reader, provenn: Any, limit: str, verdict: str
) -> None:
    """Up to 1.25, which goes to the even code 2, no input gets further than 1."""
    nodes = [node("QuantizeLinear", "x s", "q"), node("DequantizeLinear", "q s", "y")]
    network = reader.save(model(nodes, x=variable(1), s=floats(0.5)))
    question = reader.folder / "question.vnnlib"
    question.write_text(
        "(declare-const X_0 Real) (declare-const Y_0 Real)"
        f"(assert (<= 0 X_0 1.25)) (assert (>= Y_0 {limit}))"
    )
    assert provenn("verify", network, question, "--timeout", 10).stdout.split()[0] == verdict
