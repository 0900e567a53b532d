"""Operators that move elements, and arithmetic on constants, against onnxruntime."""

from fractions import Fraction
from typing import Any

import numpy as np
import pytest
from network_reader import Reader, floats, ints, model, node, single, variable, weights
from onnx import numpy_helper

X = variable(2, 3, 4)
THIN = variable(1, 3, 1, 2)
END = 2**63 - 1

MOVES = [
    single("Reshape", X, ints([0, -1, 2])),
    single("Reshape", X, ints([24]), allowzero=1),
    single("Flatten", X),
    *(single("Flatten", X, axis=axis) for axis in (0, -1, 3)),
    single("Squeeze", THIN),
    single("Squeeze", THIN, ints([-2])),
    single("Squeeze", THIN, axes=[0], opset=11),
    single("Unsqueeze", X, ints([-1, 0, 2])),
    single("Unsqueeze", X, axes=[1], opset=9),
    single("Transpose", X),
    single("Transpose", X, perm=[1, 2, 0]),
    single("Transpose", variable(131, 2, 3)),
    single("Expand", THIN, ints([2, 1, 1, 4, 1])),
    single("Tile", X, ints([2, 1, 3])),
    single("Concat", X, weights(2, 1, 4), X, axis=1),
    single("Concat", weights(2, 3, 0), X, weights(2, 3, 2), axis=-1),
    single("Slice", X, starts=[1, -2], ends=[END, 3], opset=9),
    single("Slice", X, starts=[1], ends=[-1], axes=[2], opset=9),
    single("Slice", X, ints([-1, 0]), ints([-END, 9]), ints([-1, 1]), ints([-2, 2])),
    single("Slice", X, ints([9]), ints([0]), None, ints([-1])),
    single("Slice", X, ints([2]), ints([1]), ints([1])),
    single("Split", X, outputs=2),
    single("Split", X, outputs=2, axis=2, split=[1, 3], opset=11),
    single("Split", X, ints([2, 1]), outputs=2, axis=-2),
    single("Split", X, outputs=2, axis=1, num_outputs=2, opset=18),
    single("Gather", X, ints(-1)),
    single("Gather", X, ints([[2, 0], [-3, 1]]).astype(np.int32), axis=1),
    single("ai.onnx.ml.ArrayFeatureExtractor", X, ints([3, 0])),
    single("Pad", X, pads=[0, 1, 2, 1, 0, 1], value=1.5, opset=9),
    single("Pad", X, ints([0, -1, 2, 0, 2, -1])),
    single("Pad", X, ints([1, 2]), floats(-3), ints([-1]), opset=18),
    *(
        single("Pad", X, ints(pads), mode=mode, opset=19)
        for mode in ("reflect", "edge", "wrap")
        for pads in ([0, 2, 1, 1, 0, 3], [0, 0, -1, 0, 0, 2])
    ),
    single("Where", np.array([True, False, False, True]), X, weights(3, 1)),
]


@pytest.mark.parametrize("network", MOVES, ids=lambda network: network.graph.node[0].op_type)
def test_moves(reader: Reader, network: Any) -> None:
    reader.compare(network)


A, B = ints([7, -7, 3, 0]), ints([2, 2, -3, 5])
TRUTHS = np.array([True, False])

CONSTANTS = [
    single("Constant", value=numpy_helper.from_array(weights(2, 2))),
    single("Constant", value_float=0.1),
    single("Constant", value_floats=[0.1, 2.0]),
    single("Constant", value_int=-3),
    single("Constant", value_ints=[1, 2]),
    single("ConstantOfShape", ints([2, 3])),
    single("ConstantOfShape", ints([2]), value=numpy_helper.from_array(ints([7]))),
    single("Shape", X),
    single("Shape", X, start=-2, end=9),
    single("Size", X),
    single("Range", ints(9), ints(-2), ints(-3)),
    single("Range", floats(0.5), floats(2), floats(0.25)),
    *(single(name, A, B) for name in ("Add", "Sub", "Mul", "Div", "Mod", "Min", "Max")),
    single("Mod", A, B, fmod=1),
    single("Pow", A, ints(2)),
    *(single(name, A, ints(3)) for name in ("Equal", "Less", "Greater")),
    *(single(name, A, ints(3)) for name in ("LessOrEqual", "GreaterOrEqual")),
    *(single(name, TRUTHS, TRUTHS.reshape(2, 1)) for name in ("And", "Or")),
    single("Not", TRUTHS),
    *(single(name, floats([-1.5, 2, 0.25])) for name in ("Floor", "Ceil", "Relu", "Sigmoid")),
    *(single("Cast", floats([-1.5, 0, 2.75]), to=code) for code in (3, 6, 7, 9, 11)),
    *(single(name, B) for name in ("ReduceProd", "ReduceSum", "ReduceMean", "Neg", "Abs")),
    single("Where", TRUTHS, ints([1, 2]), ints(-1)),
    single("Gemm", weights(2, 3), weights(3, 2), weights(2), alpha=0.1),
    single("Pad", A, ints([1, 2])),
    *(single("Identity", A.astype(kind)) for kind in ("i1", "u1", "i2", "u2", "i4", "u4")),
    single("Identity", np.array([-0.1, 6e-8, 65504, 0], np.float16)),
]


@pytest.mark.parametrize("network", CONSTANTS, ids=lambda network: network.graph.node[0].op_type)
def test_constants(reader: Reader, network: Any) -> None:
    shell = model([node("Cast", "y0", "number", to=1), node("Add", "number x", "y")], x=variable())
    shell.graph.MergeFrom(network.graph)
    shell.graph.output.pop()
    reader.compare(shell, tolerance=1e-6)


def test_folding_is_exact(reader: Reader) -> None:
    nodes = [node("Div", "a b", "c"), node("Add", "c tiny", "w"), node("MatMul", "x w", "y")]
    tiny = floats(1e-30)
    network = model(nodes, x=variable(1), a=floats([[1]]), b=floats(3), tiny=tiny)
    [[result]] = reader.run(network, [["3"]], "--exact")
    assert Fraction(result) == 1 + 3 * Fraction(float(tiny))


def test_an_average_is_exact(reader: Reader) -> None:
    network = single("AveragePool", variable(1, 1, 3), kernel_shape=[3])
    assert reader.run(network, [["1", "0", "0"]], "--exact") == [["1/3"]]
