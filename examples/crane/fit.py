"""Makes controller.onnx: a small tanh network that imitates a linear-quadratic regulator."""

from pathlib import Path

import numpy as np
import numpy.typing as npt
import onnx
from onnx import TensorProto, helper, numpy_helper

Matrix = npt.NDArray[np.float64]

PERIOD = 0.5
LENGTH = 2.0
UNITS = 24


def regulator() -> Matrix:
    """The gains for the crane, linearised at rest and sampled with the input held."""
    rates = np.zeros((5, 5))  # Of x, v, angle, spin and the input.
    rates[0, 1] = rates[1, 4] = rates[2, 3] = 1
    rates[1, 1] = -0.1
    rates[3] = [0, 0.1 / LENGTH, -9.81 / LENGTH, 0, -1 / LENGTH]
    step = np.linalg.matrix_power(np.eye(5) + rates * PERIOD / 2**20, 2**20)
    a, b = step[:4, :4], step[:4, 4:]
    weights = np.diag([1.0, 1.0, 30.0, 3.0])
    cost = weights
    for _ in range(500):
        gains: Matrix = np.linalg.solve(1 + b.T @ cost @ b, b.T @ cost @ a)
        cost = weights + a.T @ cost @ (a - b @ gains)
    return gains


def main() -> None:
    random = np.random.default_rng(0)
    scales = np.array([3.0, 1.5, 0.3, 0.6])
    states = random.uniform(-1, 1, (5000, 4)) * scales
    wanted = 1.5 * np.tanh(-states @ regulator().T / 1.5)
    # The hidden layer is drawn at random around the gains, and only the last layer is fitted.
    hidden = (
        regulator() * random.uniform(0.2, 1, (UNITS, 1))
        + random.normal(0, 0.1, (UNITS, 4)) / scales
    )
    features = np.tanh(states @ hidden.T)
    last = np.linalg.solve(features.T @ features + 10 * np.eye(UNITS), features.T @ wanted)

    graph = helper.make_graph(
        [
            helper.make_node("MatMul", ["state", "hidden"], ["sums"]),
            helper.make_node("Tanh", ["sums"], ["features"]),
            helper.make_node("MatMul", ["features", "last"], ["push"]),
        ],
        "controller",
        [helper.make_tensor_value_info("state", TensorProto.FLOAT, [1, 4])],
        [helper.make_tensor_value_info("push", TensorProto.FLOAT, [1, 1])],
        [
            numpy_helper.from_array(hidden.T.astype(np.float32), "hidden"),
            numpy_helper.from_array(last.astype(np.float32), "last"),
        ],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=8)
    onnx.save(model, Path(__file__).with_name("controller.onnx"))


if __name__ == "__main__":
    main()
