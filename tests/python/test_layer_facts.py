"""What softmax, normalisations and bounded functions guarantee, on any box."""

import numpy as np
import pytest
from network_reader import floats, model, node, onnxruntime_session, single, variable

MASK = float(np.finfo(np.float32).min)


@pytest.fixture
def ask(provenn, tmp_path):
    def verify(network, reach, *assertions):
        session = onnxruntime_session(network.SerializeToString())
        (port,) = session.get_inputs()
        shape = port.shape
        outputs = session.run(None, {port.name: np.ones(shape, np.float32)})[0].size
        inputs = range(int(np.prod(shape)))
        lines = [f"(declare-const X_{i} Real)" for i in inputs]
        lines += [f"(declare-const Y_{i} Real)" for i in range(outputs)]
        lines += [f"(assert (<= {-reach} X_{i} {reach}))" for i in inputs]
        lines += [f"(assert {each})" for each in assertions]
        (tmp_path / "net.onnx").write_bytes(network.SerializeToString())
        (tmp_path / "spec.vnnlib").write_text("\n".join(lines))
        files = tmp_path / "net.onnx", tmp_path / "spec.vnnlib"
        result = provenn.json("verify", *files, "--timeout=20", "--threads=1")
        if result["verdict"] == "violated":
            found = result["counterexample"]
            point = np.array(found["inputs"], np.float32).reshape(shape)
            expected = session.run(None, {port.name: point})[0].ravel()
            np.testing.assert_allclose(found["outputs"], expected, rtol=1e-3, atol=1e-4)
        return result

    return verify


def total(first, count):
    return "(+ " + " ".join(f"Y_{i}" for i in range(first, first + count)) + ")"


def spelled_out(centres):
    nodes = [node("ReduceMean", "x", "m", axes=[-1]), node("Sub", "x m", "c")] if centres else []
    c = "c" if centres else "x"
    nodes += [node("Mul", f"{c} {c}", "s"), node("ReduceMean", "s", "v", axes=[-1])]
    nodes += [node("Add", "v e", "p"), node("Sqrt", "p", "d"), node("Div", f"{c} d", "y")]
    return model(nodes, opset=13, x=variable(2, 5), e=floats(1e-12))


LAYER_NORM = model([node("LayerNormalization", "x g", "y")], x=variable(2, 5), g=floats([1] * 5))
ROOT_OF_SQUARES = model(
    [node("Mul", "x x", "s"), node("MatMul", "s w", "t"), node("Sqrt", "t", "y")],
    x=variable(1, 3),
    w=np.ones((3, 1), np.float32),
)


@pytest.mark.parametrize(
    ("network", "reach", "never", "sometimes"),
    [
        (single("Sigmoid", variable(1)), 50, "(>= Y_0 1)", "(>= Y_0 0.999)"),
        (single("Sigmoid", variable(1)), 1000, "(<= Y_0 0)", "(<= Y_0 0.001)"),
        (single("Tanh", variable(1)), 50, "(<= Y_0 -1)", "(<= Y_0 -0.999)"),
        (single("Exp", variable(1)), 1000, "(<= Y_0 0)", "(<= 2 Y_0 3)"),
        (single("Softmax", variable(1, 4)), 1000, "(>= (+ Y_0 Y_2) 1)", "(>= (+ Y_0 Y_2) 0.99)"),
        (single("Softmax", variable(1, 4)), 1000, f"(< {total(0, 4)} 1)", f"(< {total(0, 3)} 0.5)"),
        (single("Softmax", variable(2, 40)), 5, f"(> {total(40, 40)} 1)", f"(> {total(39, 40)} 1)"),
        (single("Softmax", variable(1, 4)), 1, "(>= Y_0 0.712)", "(>= Y_0 0.711)"),
        (single("Softmax", variable(1, 40)), 1, "(>= Y_0 0.17)", "(>= Y_0 0.159)"),
        (single("LogSoftmax", variable(1, 4)), 1000, "(<= Y_0 -2002)", "(<= Y_0 -1990)"),
        (single("LogSoftmax", variable(2, 40)), 1000, "(<= Y_0 -2004)", "(<= Y_0 -1990)"),
        (LAYER_NORM, 1, "(>= Y_0 2.001)", "(>= Y_0 1.99)"),
        (spelled_out(centres=True), 1, "(<= Y_7 -2.001)", "(<= Y_7 -1.99)"),
        (spelled_out(centres=False), 1, "(>= Y_0 2.237)", "(>= Y_0 2.1)"),
        (ROOT_OF_SQUARES, 1, "(>= Y_0 1.74)", "(>= Y_0 1.73)"),
    ],
)
def test_a_fact_is_proved_and_no_more(ask, network, reach, never, sometimes):
    assert ask(network, reach, never)["verdict"] == "holds"
    assert ask(network, reach, sometimes)["verdict"] == "violated"


def test_saturation_in_float32_is_a_warning(ask):
    network = single("Sigmoid", variable(1))
    assert "saturates" in " ".join(ask(network, 50, "(>= Y_0 1)")["warnings"])
    assert not ask(network, 5, "(>= Y_0 1)")["warnings"]


def test_a_fact_says_nothing_of_a_value_that_may_be_undefined(ask):
    network = model([node("Sqrt", "x", "r"), node("Sigmoid", "r", "y")], x=variable(1))
    assert ask(network, 1, "(>= Y_0 1)")["verdict"] == "unknown"


@pytest.mark.parametrize("mask", [-1e9, MASK])
@pytest.mark.parametrize("rows", [1, 3])
def test_a_mask_leaves_a_softmax_bounded(ask, mask, rows):
    network = model(
        [node("Add", "x m", "s"), node("Softmax", "s", "y")],
        x=variable(rows, 5),
        m=floats([0, mask, mask, 0, mask]),
    )
    assert ask(network, 1, "(or (>= Y_0 0.881) (>= Y_1 0.000001))")["verdict"] == "holds"
    assert ask(network, 1, "(>= Y_0 0.88)")["verdict"] == "violated"
