"""A branch of `Where` need be defined only on its own side of a threshold."""

from typing import Any

import numpy as np
import pytest
from network_reader import Reader, floats, model, node, onnxruntime_session, variable

# Each has its nodes, its threshold, and its supremum on [-2, 2].
CHOICES = {
    "logarithm": (
        [("Greater", "x c", "t"), ("Log", "x", "a"), ("Where", "t a c", "y")],
        0.1,
        0.694,
    ),
    "quotient": ([("Less", "c x", "t"), ("Div", "c x", "a"), ("Where", "t a x", "y")], 0.5, 1),
    "two roots": (
        [
            ("GreaterOrEqual", "x c", "s"),
            ("Not", "s", "t"),
            ("Sub", "c x", "n"),
            ("Sqrt", "n", "a"),
            ("Sqrt", "x", "b"),
            ("Where", "t a b", "y"),
        ],
        0,
        1.415,
    ),
}


@pytest.mark.parametrize("name", CHOICES)
def test_the_other_side_does_not_matter(reader: Reader, provenn: Any, name: str) -> None:
    nodes, threshold, greatest = CHOICES[name]
    network = model([node(*each) for each in nodes], x=variable(1), c=floats(threshold))
    points = [np.array([x], np.float32) for x in (-2, -0.3, 0, threshold, 0.3, 0.7, 2)]
    session = onnxruntime_session(network.SerializeToString())
    expected = [session.run(None, {"x": point})[0] for point in points]
    assert np.allclose(np.array(reader.run(network, points), float), expected, atol=1e-6)

    question = reader.folder / "question.vnnlib"
    for limit, verdict in ((greatest - 0.01, "sat"), (greatest + 0.01, "unsat")):
        question.write_text(
            "(declare-const X_0 Real) (declare-const Y_0 Real)"
            f"(assert (<= -2 X_0 2)) (assert (>= Y_0 {limit}))"
        )
        answer = provenn("verify", reader.save(network), question, "--timeout", 10)
        assert answer.stdout.split()[0] == verdict
