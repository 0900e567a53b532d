"""Measures what a call from Python adds to the engine's own time, on a loaded network.

PYTHONPATH=build/python python bench/python_calls.py
"""

import functools
import statistics
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import onnx
from onnx import helper, numpy_helper

import provenn

EXAMPLES = Path(__file__).resolve().parents[1] / "examples"
REPEATS = 500


def image_classifier() -> provenn.Network:
    """784 inputs, 32 ReLUs and 10 outputs, with random weights."""
    random = np.random.default_rng(0)
    weights = [
        numpy_helper.from_array(random.normal(size=shape).astype(np.float32), name)
        for name, shape in {"first": (784, 32), "second": (32, 10)}.items()
    ]
    nodes = [
        helper.make_node("MatMul", ["x", "first"], ["sums"]),
        helper.make_node("Relu", ["sums"], ["neurons"]),
        helper.make_node("MatMul", ["neurons", "second"], ["y"]),
    ]
    x = helper.make_tensor_value_info("x", onnx.TensorProto.FLOAT, [1, 784])
    y = helper.make_tensor_value_info("y", onnx.TensorProto.FLOAT, [1, 10])
    return provenn.Network(helper.make_model(helper.make_graph(nodes, "", [x], [y], weights)))


def measure(name: str, call: Callable[[], provenn.Result]) -> None:
    """The engine's time includes reading the specification, as it does for a C++ caller."""
    call()
    engine, added = [], []
    for _ in range(REPEATS):
        start = time.perf_counter()
        result = call()
        _ = result.verdict, result.counterexample
        added.append(time.perf_counter() - start - result.seconds)
        engine.append(result.seconds)
    medians = (1000 * statistics.median(each) for each in (engine, added))
    print("{:42} {:9} {:9.3f} {:9.3f}".format(name, result.verdict, *medians))


def main() -> None:
    braking = functools.partial(provenn.verify, provenn.Network(EXAMPLES / "braking.nnet"))
    images = functools.partial(provenn.verify, image_classifier())
    image = np.random.default_rng(1).random(784, dtype=np.float32)
    label = provenn.radius(images.args[0], image, max_radius=0).label
    assert label is not None
    near, far = (provenn.keeps_class(image, epsilon, label) for epsilon in (1e-4, 0.5))
    ball = provenn.keeps_class([5, 30], 1, 1)

    print(f"{'median milliseconds':52} {'engine':>9} {'added':>9}")
    measure("2 inputs, a file", lambda: braking(EXAMPLES / "coasts_when_far.vnnlib"))
    measure("2 inputs, a Specification", lambda: braking(ball))
    measure("2 inputs, making it too", lambda: braking(provenn.keeps_class([5, 30], 1, 1)))
    measure("784 inputs, a Specification", lambda: images(near))
    measure("784 inputs, a Specification", lambda: images(far))
    measure("784 inputs, making it too", lambda: images(provenn.keeps_class(image, 1e-4, label)))


if __name__ == "__main__":
    main()
