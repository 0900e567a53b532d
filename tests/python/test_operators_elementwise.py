"""Arithmetic, activations, reductions and normalisations, against onnxruntime."""

from typing import Any

import numpy as np
import pytest
from network_reader import Reader, floats, ints, model, node, single, variable, weights

X = variable(2, 3, 4)


@pytest.mark.parametrize("opset", [9, 13, 22])
@pytest.mark.parametrize(
    "operator",
    [
        *("Abs", "Cos", "Elu", "Exp", "HardSigmoid", "Identity", "LeakyRelu", "LogSoftmax", "Neg"),
        *("Relu", "Selu", "Sigmoid", "Sin", "Softmax", "Softplus", "Softsign", "Tanh"),
    ],
)
def test_defaults(reader: Reader, operator: str, opset: int) -> None:
    reader.compare(single(operator, X, opset=opset))


@pytest.mark.parametrize("operator", ["Log", "Reciprocal", "Sqrt"])
def test_positive_arguments(reader: Reader, operator: str) -> None:
    reader.compare(single(operator, X), lowest=0.1)


@pytest.mark.parametrize(
    ("operator", "attributes"),
    [
        *(("LeakyRelu", {"alpha": alpha}) for alpha in (-0.5, 0.0, 0.3, 1.0, 2.5)),
        *(("Softmax", {"axis": axis, "opset": opset}) for axis in (0, -2) for opset in (11, 13)),
        ("LogSoftmax", {"axis": 1}),
        ("Elu", {"alpha": 0.4}),
        ("Celu", {}),
        ("Celu", {"alpha": 0.4}),
        ("Selu", {"alpha": 0.4, "gamma": 2.0}),
        ("HardSigmoid", {"alpha": 0.9, "beta": 0.1}),
        ("HardSwish", {}),
        ("Swish", {"alpha": 1.5, "opset": 24}),
        ("Clip", {"min": -0.5, "max": 0.7, "opset": 9}),
        ("Clip", {"min": -np.inf, "max": 0.7, "opset": 9}),
        ("Clip", {"min": 0.0, "opset": 9}),
        ("Dropout", {"ratio": 0.3, "opset": 9}),
        ("Dropout", {"seed": 3}),
    ],
    ids=str,
)
def test_attributes(reader: Reader, operator: str, attributes: dict[str, Any]) -> None:
    reader.compare(single(operator, X, **attributes))


@pytest.mark.parametrize("operator", ["Softmax", "LogSoftmax"])
@pytest.mark.parametrize("classes", [1, 2, 32, 33])
def test_softmax_sizes(reader: Reader, operator: str, classes: int) -> None:
    reader.compare(single(operator, variable(2, classes)))


@pytest.mark.parametrize(
    "limits", [(), (-1,), (None, 1), (-1, 0.5), (1, -1), (-np.inf, 1), (0, np.inf)], ids=str
)
def test_clip_inputs(reader: Reader, limits: tuple[float | None, ...]) -> None:
    reader.compare(single("Clip", X, *(None if each is None else floats(each) for each in limits)))


@pytest.mark.parametrize("slope", [floats([0.2]), weights(3, 1) * 3, variable(4)])
def test_prelu(reader: Reader, slope: Any) -> None:
    reader.compare(single("PRelu", X, slope))


@pytest.mark.parametrize("operator", ["Add", "Sub", "Mul", "Div", "Min", "Max", "Sum", "Mean"])
@pytest.mark.parametrize(
    "operands",
    [(X, variable(3, 1)), (variable(4), weights(2, 3, 1)), (floats(1), X), (floats(0), X)],
)
def test_broadcasting(reader: Reader, operator: str, operands: tuple[Any, ...]) -> None:
    reader.compare(single(operator, *operands), lowest=0.1)


@pytest.mark.parametrize("operator", ["Min", "Max", "Sum", "Mean"])
@pytest.mark.parametrize("count", [1, 3])
def test_variadic(reader: Reader, operator: str, count: int) -> None:
    reader.compare(single(operator, *[X, weights(4), X][:count]))


@pytest.mark.parametrize(("operator", "old"), [("Sub", {"broadcast": 1, "axis": 1}), ("PRelu", {})])
def test_channel_vectors_of_opset_6(reader: Reader, operator: str, old: dict[str, Any]) -> None:
    twin = single(operator, X, weights(3).reshape(3, 1))
    reader.compare(single(operator, X, weights(3), opset=6, **old), twin=twin)


@pytest.mark.parametrize(
    "exponent", [floats(0), floats(2), floats(7), ints(3), floats([3, 1, 2, 3])]
)
def test_whole_powers(reader: Reader, exponent: Any) -> None:
    reader.compare(single("Pow", X, exponent))


@pytest.mark.parametrize("exponent", [floats([0.5, -2, 1.5, 0.3]), floats(-0.5), variable(3, 1)])
def test_other_powers(reader: Reader, exponent: Any) -> None:
    reader.compare(single("Pow", X, exponent), lowest=0.2)


@pytest.mark.parametrize(
    "name", ["L1", "L2", "LogSum", "LogSumExp", "Max", "Mean", "Min", "Prod", "Sum", "SumSquare"]
)
def test_reductions(reader: Reader, name: str) -> None:
    operator, x = f"Reduce{name}", variable(2, 3, 5)
    for network in (
        single(operator, x, opset=9),
        single(operator, x, opset=11, axes=[-1, 0], keepdims=0),
        single(operator, x, ints([1]), opset=18),
        single(operator, x, opset=18, keepdims=0),
        single(operator, x, opset=18, noop_with_empty_axes=1),
    ):
        reader.compare(network, lowest=0.1 if name == "LogSum" else -2)


@pytest.mark.parametrize("opset", [7, 9, 15])
@pytest.mark.parametrize("x", [variable(2, 3), variable(1, 3, 2, 2)])
@pytest.mark.parametrize("attributes", [{}, {"epsilon": 0.25, "momentum": 0.5}], ids=str)
def test_batch_normalization(reader: Reader, opset: int, x: Any, attributes: Any) -> None:
    statistics = [*weights(3, 3), floats([1e-5, 0.5, 2])]
    reader.compare(single("BatchNormalization", x, *statistics, opset=opset, **attributes))


def test_other_normalizations(reader: Reader) -> None:
    per_pixel = np.abs(weights(4, 3, 4))
    reader.compare(single("BatchNormalization", X, *per_pixel, opset=7, spatial=0))
    reader.compare(single("InstanceNormalization", X, *weights(2, 3), epsilon=0.1))
    reader.compare(single("LayerNormalization", X, weights(4)))
    reader.compare(single("LayerNormalization", X, *weights(2, 3, 4), axis=1, epsilon=0.1))


def test_cast_between_floats(reader: Reader) -> None:
    nodes = [node("Cast", "x", "a", to=11), node("CastLike", "w a", "b"), node("Mul", "a b", "y")]
    reader.compare(model(nodes, x=X, w=weights(4)))


LINEAR = {"coefficients": weights(6).tolist(), "intercepts": [0.5, -1.0]}


@pytest.mark.parametrize(
    ("operator", "attributes"),
    [
        ("Scaler", {"offset": [1.0, 2.0, 3.0], "scale": [0.5, 2.0, -1.0]}),
        ("Scaler", {"offset": [1.0], "scale": [0.5]}),
        ("Normalizer", {"norm": "L1"}),
        ("Normalizer", {"norm": "L2"}),
        ("LinearRegressor", {"targets": 2, **LINEAR}),
    ],
)
def test_classical(reader: Reader, operator: str, attributes: dict[str, Any]) -> None:
    reader.compare(single(f"ai.onnx.ml.{operator}", variable(2, 3), **attributes))


@pytest.mark.parametrize("transform", ["NONE", "LOGISTIC", "SOFTMAX"])
def test_linear_classifier(reader: Reader, transform: str) -> None:
    attributes = {"classlabels_ints": [0, 1], "post_transform": transform, **LINEAR}
    classifier = node("ai.onnx.ml.LinearClassifier", "x", "label y", **attributes)
    reader.compare(model([classifier], x=variable(2, 3)))
