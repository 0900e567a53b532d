"""Operators with random shapes and attributes, against onnxruntime."""

from random import Random
from typing import Any

import pytest
from network_reader import Reader, floats, ints, single, variable
from random_operators import GENERATORS


@pytest.mark.parametrize("name", GENERATORS)
def test_random_attributes(reader: Reader, name: str) -> None:
    rounds = 40 if name == "resize" else 12
    compared = 0
    for seed in range(rounds):
        network = GENERATORS[name](Random(seed))
        if "runtimes disagree" not in reader.start(network, []).stderr:
            reader.compare(network, tolerance=1e-4)
            compared += 1
    assert compared >= rounds * 2 // 3


IMAGE = variable(1, 1, 6, 6)
OVERHANG: Any = {"kernel_shape": [2, 3], "strides": [3, 2], "dilations": [2, 2], "ceil_mode": 1}


@pytest.mark.parametrize(
    "network",
    [
        single("AveragePool", IMAGE, opset=19, count_include_pad=1, **OVERHANG),
        single("Resize", IMAGE, None, floats([1, 1, 1.1, 1]), mode="linear"),
        single("GridSample", IMAGE, floats([[[[1 / 3, 0.1]]]]), mode="nearest"),
        single("Einsum", variable(2, 3), equation="aB"),
    ],
    ids=lambda network: network.graph.node[0].op_type,
)
def test_disputed_nodes_are_refused(reader: Reader, network: Any) -> None:
    assert "runtimes disagree" in reader.refusal(network)


def test_a_scatter_must_not_write_to_one_place_twice(reader: Reader) -> None:
    network = single("ScatterElements", variable(3), ints([1, -2]), variable(2))
    assert "one place twice" in reader.refusal(network)


def test_the_weights_of_a_resize_are_exact(reader: Reader) -> None:
    corners: Any = {"mode": "linear", "coordinate_transformation_mode": "align_corners"}
    network = single("Resize", variable(2), None, None, ints([4]), **corners)
    assert reader.run(network, [[0, 1]], "--exact") == [["0", "1/3", "2/3", "1"]]


def test_a_vector_of_zeros_is_normalised_to_zeros(reader: Reader) -> None:
    assert reader.run(single("LpNormalization", variable(2)), [[0, 0]]) == [[0, 0]]
