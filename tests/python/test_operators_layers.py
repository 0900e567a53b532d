"""Matrix products, convolutions, pools and recurrent layers, against onnxruntime."""

import itertools
from typing import Any

import numpy as np
import pytest
from network_reader import Reader, ints, model, node, single, variable, weights

IMAGE = variable(2, 4, 6, 5)


@pytest.mark.parametrize(
    ("left", "right"),
    [
        ((3,), (3,)),
        ((3,), (2, 3, 4)),
        ((2, 3), (3,)),
        ((2, 3), (3, 4)),
        ((2, 3), (5, 3, 4)),
        ((5, 2, 3), (3, 4)),
        ((2, 1, 2, 3), (3, 3, 4)),
    ],
    ids=str,
)
def test_matmul(reader: Reader, left: tuple[int, ...], right: tuple[int, ...]) -> None:
    for first, second in ((variable, weights), (weights, variable), (variable, variable)):
        reader.compare(single("MatMul", first(*left), second(*right)))


@pytest.mark.parametrize(("turn_a", "turn_b"), list(itertools.product((0, 1), repeat=2)))
def test_gemm(reader: Reader, turn_a: int, turn_b: int) -> None:
    a, b = (3, 2) if turn_a else (2, 3), (4, 3) if turn_b else (3, 4)
    turns = {"transA": turn_a, "transB": turn_b}
    reader.compare(single("Gemm", variable(*a), weights(*b), weights(4), opset=9, **turns))
    reader.compare(single("Gemm", variable(*a), weights(*b), **turns))
    reader.compare(single("Gemm", weights(*a), variable(*b), weights(2, 1), beta=0.3, **turns))
    reader.compare(single("Gemm", variable(*a), variable(*b), variable(2, 4), alpha=-2.0, **turns))


@pytest.mark.parametrize("turned", [False, True])
def test_a_large_matrix_of_zeros_is_kept_sparse(reader: Reader, turned: bool) -> None:
    matrix = weights(150, 130) * (np.random.default_rng(0).random((150, 130)) < 0.01)
    assert not matrix.any(axis=0).all(), "some result must read nothing"
    if turned:
        network = single("Gemm", variable(1, 150), matrix.T.copy(), weights(130), transB=1)
    else:
        network = single("MatMul", variable(1, 150), matrix)
    reader.compare(network)
    stored = sum(rows * columns for rows, columns in reader.describe(network)["linear"])
    assert stored <= np.count_nonzero(matrix) + 130


def test_computed_weights_stay_linear(reader: Reader) -> None:
    nodes = [
        node("Cast", "u", "a", to=1),
        node("Transpose", "a", "b"),
        node("Div", "b s", "c"),
        node("MatMul", "c v", "w"),
        node("MatMul", "x w", "y"),
    ]
    stored = {"u": weights(2, 3).astype(np.float16), "s": weights(2), "v": weights(2, 4)}
    network = model(nodes, x=variable(1, 3), **stored)
    reader.compare(network)
    assert reader.describe(network)["linear"] == [[4, 3]]


WINDOWS = [
    {},
    {"strides": [2, 3]},
    {"pads": [1, 0, 2, 1]},
    {"pads": [0, 1, 1, 0], "strides": [2, 2]},
    {"pads": [1, 1, 1, 1], "dilations": [2, 3]},
    *({"auto_pad": mode, "strides": [2, 2]} for mode in ("VALID", "SAME_UPPER", "SAME_LOWER")),
]


@pytest.mark.parametrize("attributes", WINDOWS, ids=str)
def test_convolutions(reader: Reader, attributes: dict[str, Any]) -> None:
    reader.compare(single("Conv", IMAGE, weights(3, 4, 3, 2), opset=9, **attributes))
    reader.compare(single("Conv", IMAGE, weights(6, 2, 3, 2), weights(6), group=2, **attributes))
    reader.compare(single("ConvTranspose", IMAGE, weights(4, 3, 3, 2), **attributes))
    grouped = (IMAGE, weights(4, 3, 3, 2), weights(6))
    reader.compare(single("ConvTranspose", *grouped, group=2, **attributes))


def test_other_convolutions(reader: Reader) -> None:
    reader.compare(single("Conv", variable(1, 2, 7), weights(3, 2, 3), pads=[2, 0], strides=[2]))
    reader.compare(single("Conv", variable(1, 1, 3, 4, 3), weights(2, 1, 2, 2, 2), pads=[1] * 6))
    reader.compare(single("Conv", IMAGE, variable(4, 1, 2, 2), variable(4), group=4))
    upward = ("ConvTranspose", IMAGE, weights(4, 1, 3, 3))
    reader.compare(single(*upward, strides=[2, 3], output_padding=[1, 2], pads=[1, 0, 0, 1]))
    reader.compare(single(*upward, strides=[2, 2], output_shape=[12, 9]))


def test_a_convolution_is_no_dense_matrix(reader: Reader) -> None:
    network = single("Conv", variable(1, 3, 8, 8), weights(5, 3, 3, 3), pads=[1] * 4)
    assert reader.describe(network)["linear"] == [[5, 27]] * 64


@pytest.mark.parametrize("attributes", WINDOWS, ids=str)
@pytest.mark.parametrize("ceil_mode", [0, 1])
def test_pools(reader: Reader, attributes: dict[str, Any], ceil_mode: int) -> None:
    common = {"kernel_shape": [3, 2], "opset": 22, "ceil_mode": ceil_mode, **attributes}
    reader.compare(single("MaxPool", IMAGE, **common))
    reader.compare(single("AveragePool", IMAGE, **common))
    reader.compare(single("AveragePool", IMAGE, count_include_pad=1, **common))


@pytest.mark.parametrize("kind", ["Max", "Average"])
def test_other_pools(reader: Reader, kind: str) -> None:
    reader.compare(single(f"Global{kind}Pool", IMAGE))
    reader.compare(single(f"{kind}Pool", variable(1, 2, 7), kernel_shape=[3], pads=[1, 2], opset=8))
    # The last window would start in the padding.
    dropped = {"kernel_shape": [2], "strides": [2], "pads": [0, 1], "ceil_mode": 1, "opset": 22}
    reader.compare(single(f"{kind}Pool", variable(1, 1, 4), **dropped))


def recurrent(operator: str, full: bool, layout: int = 0, **attributes: Any) -> Any:
    """Four steps of a batch of two, with three features and five units."""
    gates = {"RNN": 1, "GRU": 3, "LSTM": 4}[operator]
    ways = 2 if attributes.get("direction") == "bidirectional" else 1
    x, state = ((2, 4, 3), (2, ways, 5)) if layout else ((4, 2, 3), (ways, 2, 5))
    operands = [variable(*x), weights(ways, 5 * gates, 3), weights(ways, 5 * gates, 5) / 2]
    if full:
        operands += [weights(ways, 10 * gates), ints([4, 4]).astype(np.int32), variable(*state)]
        operands += [variable(*state), weights(ways, 15)] if operator == "LSTM" else []
    if layout:
        attributes["layout"] = layout
    outputs = 3 if operator == "LSTM" else 2
    return single(operator, *operands, outputs=outputs, hidden_size=5, **attributes)


@pytest.mark.parametrize("operator", ["RNN", "GRU", "LSTM"])
@pytest.mark.parametrize("direction", ["forward", "reverse", "bidirectional"])
def test_recurrent(reader: Reader, operator: str, direction: str) -> None:
    reader.compare(recurrent(operator, False, direction=direction, opset=9))
    reader.compare(recurrent(operator, True, direction=direction))
    reader.compare(recurrent(operator, True, direction=direction, clip=0.8))


@pytest.mark.parametrize(
    ("operator", "attributes"),
    [
        ("RNN", {"activations": ["Relu", "Sigmoid"], "direction": "bidirectional"}),
        ("RNN", {"activations": ["LeakyRelu"], "activation_alpha": [0.3]}),
        ("GRU", {"linear_before_reset": 1}),
        ("GRU", {"activations": ["HardSigmoid", "Softsign"]}),
        ("LSTM", {"input_forget": 1}),
        (
            "LSTM",
            {
                "activations": ["HardSigmoid", "Tanh", "LeakyRelu"],
                "activation_alpha": [0.3, 0.1],
                "activation_beta": [0.4],
            },
        ),
    ],
    ids=str,
)
def test_recurrent_attributes(reader: Reader, operator: str, attributes: dict[str, Any]) -> None:
    reader.compare(recurrent(operator, True, **attributes))


@pytest.mark.parametrize("operator", ["RNN", "GRU", "LSTM"])
def test_batch_first_layout(reader: Reader, operator: str) -> None:
    # onnxruntime lacks this layout, so its twin has the other one between transpositions.
    network, twin = (recurrent(operator, True, 1, direction="bidirectional") for _ in range(2))
    layer = twin.graph.node.pop()
    layer.attribute.remove(next(each for each in layer.attribute if each.name == "layout"))
    for name in (port.name for port in twin.graph.input):
        twin.graph.node.append(node("Transpose", name, f"{name}_turned", perm=[1, 0, 2]))
        layer.input[list(layer.input).index(name)] = f"{name}_turned"
    for i, name in enumerate(list(layer.output)):
        order = [2, 0, 1, 3] if i == 0 else [1, 0, 2]
        twin.graph.node.append(node("Transpose", f"{name}_turned", name, perm=order))
        layer.output[i] = f"{name}_turned"
    twin.graph.node.append(layer)
    reader.compare(network, twin=twin)


@pytest.mark.parametrize("shape", [(3,), (1, 1, 3), (2, 4, 3), (2, 3, 3)])
@pytest.mark.parametrize("turned", [0, 1])
def test_gemm_of_opset_29_keeps_its_leading_axes(reader, shape, turned):
    rows = shape[-2] if turned and len(shape) > 1 else 3
    matrix, bias = weights(rows, 2), weights(2)
    network = single("Gemm", variable(*shape), matrix, bias, opset=29, transA=turned, alpha=0.5)
    x = weights(*shape)
    expected = 0.5 * (np.swapaxes(x, -1, -2) if turned and x.ndim > 1 else x) @ matrix + bias
    description, result = reader.lines(network, [x])
    assert description["outputs"] == [list(expected.shape)]
    assert result == pytest.approx(expected.ravel(), abs=1e-5)
