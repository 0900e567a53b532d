"""Arithmetic on integer constants is that of their own type, or is refused."""

import json

import numpy as np
import onnx
import pytest
from network_reader import floats, model, node, onnxruntime_session, variable

BINARY = ["Add", "Sub", "Mul", "Div", "Mod", "Pow", "Max", "Min", "MatMul", "Equal", "Less"]
UNARY = ["Neg", "Abs", "ReduceSum", "ReduceMean", "ReduceProd", "ReduceL2", "ReduceSumSquare"]
TYPES = [np.int8, np.uint8, np.int32, np.uint32, np.int64]


def draw_integers(draw, kind):
    """Small ones, and now and then one near an end of the type, or beyond the doubles."""
    least, most = np.iinfo(kind).min, np.iinfo(kind).max
    pool = [1, 2, 3, 5, 7, 11] * 3 + [-2, -3, -7, most, most - 1, most // 2, least + 1, 2**53 + 1]
    pool = [each for each in pool if least <= each <= most]
    return np.array([pool[i] for i in draw.integers(len(pool), size=2)], kind)


@pytest.mark.parametrize("operator", BINARY + UNARY)
def test_against_onnxruntime(reader, operator):
    read = 0
    for seed in range(40):
        draw = np.random.default_rng(seed)
        kind = TYPES[seed % len(TYPES)]
        operands = {
            name: draw_integers(draw, kind) for name in ("ab" if operator in BINARY else "a")
        }
        if operator == "Pow" and seed % 2 == 0:
            operands["b"] = floats([0.5, 2] if seed % 4 == 0 else [-1, 2])
        nodes = [
            node(operator, " ".join(operands), "n"),
            node("Cast", "n", "c", to=onnx.TensorProto.FLOAT),
            node("Mul", "x c", "y"),
        ]
        network = model(nodes, x=variable(1), **operands)
        try:
            session = onnxruntime_session(network.SerializeToString())
        except Exception:  # onnxruntime lacks this operator for this type.
            continue
        run = reader.start(network, [[1]])
        assert run.returncode in (0, 2), run.stderr
        if run.returncode == 0:
            (expected,) = session.run(None, {"x": floats([1])})
            result = json.loads(run.stdout.splitlines()[1])
            assert result == pytest.approx(expected.ravel(), rel=1e-6), operands
            read += 1
    assert read > 0 or operator == "ReduceL2"
