"""Masks of minus infinity, against onnxruntime."""

from typing import Any

import numpy as np
import pytest
from network_reader import Reader, floats, ints, model, node, variable, weights

SEEN = np.tril(np.ones((4, 4), bool))
TENSORS = {
    "x": variable(2, 4, 4),
    "seen": SEEN,
    "mask": np.where(SEEN, weights(4, 4), -np.inf),
    "shifted": np.where(np.tril(SEEN, -1), floats(0), -np.inf),
    "huge": np.where(SEEN, floats(0), np.finfo(np.float32).min),
    "hidden": floats(-np.inf),
    "zero": floats(0),
    "three": floats(3),
    "pads": ints([0, 0, 1, 0, 0, 2]),
}
ADD = node("Add", "x mask", "m")
SOFTMAX = node("Softmax", "m", "y")

ACCEPTED = {
    "added": [ADD, SOFTMAX],
    "finite": [node("Add", "x huge", "m"), SOFTMAX],
    "columns": [ADD, node("Softmax", "m", "y", axis=1)],
    "chosen": [node("Where", "seen x hidden", "m"), SOFTMAX],
    "scaled": [
        node("Div", "mask three", "a"),
        node("Add", "a x", "b"),
        node("Mul", "three b", "c"),
        node("Transpose", "c", "m", perm=[0, 2, 1]),
        SOFTMAX,
    ],
    "logarithm": [ADD, node("LogSoftmax", "m", "a"), node("Where", "seen a three", "y")],
    "empty row": [
        node("Add", "x shifted", "m"),
        node("Softmax", "m", "p"),
        node("IsNaN", "p", "lost"),
        node("Where", "lost zero p", "y"),
    ],
    "by hand": [
        ADD,
        node("ReduceMax", "m", "top", axes=[-1]),
        node("Sub", "m top", "gap"),
        node("Exp", "gap", "y"),
    ],
    "compared": [ADD, node("Equal", "mask hidden", "gone"), node("Where", "gone three m", "y")],
    "pooled": [node("Pad", "x pads hidden", "m"), node("MaxPool", "m", "y", kernel_shape=[3])],
    "summed": [ADD, node("ReduceLogSumExp", "m", "y", axes=[-1])],
    "rectified": [ADD, node("Relu", "m", "y")],
}


@pytest.mark.parametrize("name", ACCEPTED)
def test_masks(reader: Reader, name: str) -> None:
    reader.compare(model(ACCEPTED[name], **TENSORS))


def test_a_row_with_a_finite_mask_throughout_is_shared_evenly(reader: Reader) -> None:
    lowest = floats(np.finfo(np.float32).min)
    reader.compare(model([ADD, SOFTMAX], x=variable(2, 4), mask=lowest))


def test_an_older_softmax_spans_the_last_axes(reader: Reader) -> None:
    reader.compare(model([ADD, SOFTMAX], opset=11, **TENSORS))


def test_an_older_pad_has_its_mask_in_an_attribute(reader: Reader) -> None:
    pad = node("Pad", "x", "m", pads=[0, 0, 1, 0, 0, 1], value=-np.inf)
    pool = node("MaxPool", "m", "y", kernel_shape=[2])
    reader.compare(model([pad, pool], opset=9, x=variable(1, 2, 3)))


def test_a_masked_weight_is_exactly_zero(reader: Reader) -> None:
    network = model([ADD, SOFTMAX], x=variable(2), mask=floats([-np.inf, 0]))
    assert reader.run(network, [[1000, 0]], "--exact")[0][0] == "0"


@pytest.mark.parametrize(
    ("nodes", "words"),
    [
        ([node("Add", "x mask", "y")], "the output `y` holds minus infinity"),
        ([ADD, node("Tanh", "m", "y")], "minus infinity from the tensor `mask`"),
        ([ADD, node("MatMul", "m x", "y")], "minus infinity"),
        ([ADD, node("Mul", "m zero", "y")], "minus infinity"),
        ([ADD, node("Mul", "m x", "y")], "minus infinity"),
        ([node("Sub", "x mask", "m"), SOFTMAX], "minus infinity"),
        ([node("Div", "x mask", "m"), SOFTMAX], "minus infinity"),
        ([node("Add", "x shifted", "m"), SOFTMAX], "minus infinity or NaN"),
        (
            [node("Add", "x shifted", "m"), node("Softmax", "m", "p"), node("Relu", "p", "y")],
            "masked throughout",
        ),
    ],
)
def test_other_uses_are_refused(reader: Reader, nodes: Any, words: str) -> None:
    assert words in reader.refusal(model(nodes, **TENSORS))
