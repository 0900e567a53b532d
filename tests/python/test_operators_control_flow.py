"""If and Loop, against onnxruntime."""

from typing import Any

import numpy as np
import pytest
from network_reader import Reader, floats, ints, model, node, variable, weights
from onnx import TensorProto, helper


def subgraph(nodes: list[Any], inputs: list[Any], outputs: str) -> Any:
    ports = [helper.make_empty_tensor_value_info(name) for name in outputs.split()]
    return helper.make_graph(nodes, "inner", inputs, ports)


def branching(condition: str, otherwise: str = "Neg") -> Any:
    return node(
        "If",
        condition,
        "y",
        then_branch=subgraph([node("Relu", "h", "a")], [], "a"),
        else_branch=subgraph([node(otherwise, "h", "b")], [], "b"),
    )


@pytest.mark.parametrize("truth", [False, True])
def test_if(reader: Reader, truth: bool) -> None:
    nodes = [node("Tanh", "x", "h"), branching("c")]
    reader.compare(model(nodes, x=variable(4), c=np.array(truth)))


def looping(control: str, stop: int, **tensors: Any) -> Any:
    """A recurrence over the rows of x, whose body asks to go on while its step is below `stop`."""
    steps = [
        node("Gather", "x step", "row"),
        node("MatMul", "state w", "mixed"),
        node("Add", "row mixed", "sum"),
        node("Tanh", "sum", "next"),
        node("Less", "step stop", "again"),
    ]
    inputs = [
        helper.make_tensor_value_info("step", TensorProto.INT64, []),
        helper.make_tensor_value_info("going", TensorProto.BOOL, []),
        helper.make_tensor_value_info("state", TensorProto.FLOAT, [2]),
    ]
    body = subgraph(steps, inputs, "again next sum")
    loop = node("Loop", f"{control} start", "last sums", body=body)
    stored = {"w": weights(2, 2), "start": floats([1, 0]), "stop": ints(stop), **tensors}
    return model([loop], outputs="last sums", x=variable(4, 2), **stored)


def test_loop(reader: Reader) -> None:
    reader.compare(looping("count -", 9, count=ints(4)))
    reader.compare(looping("count go", 1, count=ints(4), go=np.array(True)))
    reader.compare(looping("- go", 2, go=np.array(True)))


def test_refusals(reader: Reader) -> None:
    assert "not a truth value" in reader.refusal(model([branching("h")], h=variable(1)))
    inner = model([branching("c", "RandomUniformLike")], h=variable(1), c=np.array(False))
    assert "node `y` (If): node `b` (RandomUniformLike)" in reader.refusal(inner)
    assert "no condition" in reader.refusal(looping("count -", 1, count=ints(4)))
    assert "index 4" in reader.refusal(looping("count -", 9, count=ints(5)))
