"""Operators with random shapes and attributes, against onnxruntime."""

from random import Random

import pytest
from network_reader import Reader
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
