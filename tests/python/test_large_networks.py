"""Networks that are deep or large enough for the engine to work on tensors, against onnxruntime."""

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import TensorProto, helper, numpy_helper


class Model:
    """Builds an ONNX model layer by layer, with weights that keep the size of the values."""

    def __init__(self, shape, seed):
        self.shape, self.rng = shape, np.random.default_rng(seed)
        self.nodes, self.weights = [], []

    def add(self, operator, *inputs, **attributes):
        names = []
        for item in inputs:
            if isinstance(item, np.ndarray):
                name = f"w{len(self.weights)}"
                self.weights.append(numpy_helper.from_array(item.astype("f"), name))
            names.append(item if isinstance(item, str) else name)
        self.nodes.append(helper.make_node(operator, names, [f"t{len(self.nodes)}"], **attributes))
        return self.nodes[-1].output[0]

    def draw(self, *shape):
        return self.rng.normal(0, np.prod(shape[1:]) ** -0.5, shape)

    def normalise(self, x, channels):
        scale, shift, mean, variance = self.rng.uniform(-0.1, 0.1, (4, channels))
        return self.add("BatchNormalization", x, 1 + scale, shift, mean, 1 + variance)

    def convolve(self, x, before, after, group=1):
        weights = self.draw(after, before // group, 3, 3)
        return self.normalise(self.add("Conv", x, weights, pads=[1] * 4, group=group), after)

    def dense(self, x, before, after):
        return self.add("Gemm", x, self.draw(after, before), self.draw(after), transB=1)

    def save(self, folder, output):
        def declare(name, shape):
            return [helper.make_tensor_value_info(name, TensorProto.FLOAT, shape)]

        graph = helper.make_graph(
            self.nodes, "test", declare("x", self.shape), declare(output, [1, 1]), self.weights
        )
        opsets = [helper.make_opsetid("", 17)]
        self.path = folder / "model.onnx"
        onnx.save(helper.make_model(graph, opset_imports=opsets, ir_version=8), self.path)
        self.session = onnxruntime.InferenceSession(self.path)
        self.centre = self.rng.integers(16, 240, np.prod(self.shape)) / 256
        return self

    def __call__(self, x):
        return float(self.session.run(None, {"x": np.float32(x).reshape(self.shape)})[0][0, 0])

    def ask(self, radius, condition):
        """Writes a specification, and returns the arguments that ask it."""
        lines = ["(declare-const Y_0 Real)"]
        for i, (low, high) in enumerate(
            zip(self.centre - radius, self.centre + radius, strict=True)
        ):
            lines += [f"(declare-const X_{i} Real)", f"(assert (<= {low:.17g} X_{i} {high:.17g}))"]
        specification = self.path.with_suffix(".vnnlib")
        specification.write_text("\n".join([*lines, f"(assert {condition})"]))
        return "verify", self.path, specification


def residual_network(folder, seed, activation="Relu", last=None):
    model = Model([1, 3, 24, 24], seed)
    x = model.add("Relu", model.convolve("x", 3, 32))
    x = model.add("MaxPool", x, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
    for block in range(6):
        inner = model.add(activation, model.convolve(x, 32, 32, group=1 + block % 2))
        x = model.add("Relu", model.add("Add", model.convolve(inner, 32, 32), x))
    x = model.add("AveragePool", x, kernel_shape=[2, 2], strides=[2, 2])
    y = model.dense(model.add("Flatten", model.add("GlobalAveragePool", x)), 32, 1)
    return model.save(folder, last(model, y) if last else y)


def few_values(model, radius):
    radii = np.zeros(model.centre.size)
    radii[model.rng.choice(radii.size, 200, replace=False)] = radius
    return radii


@pytest.mark.parametrize("activation", ["Relu", "Tanh"])
def test_a_residual_network_is_proved_and_refuted_around_its_range(provenn, tmp_path, activation):
    model = residual_network(tmp_path, 1, activation)
    radii = few_values(model, 2**-12)
    corners = [
        model(model.centre + radii * model.rng.choice([-1, 1], radii.size)) for _ in range(9)
    ]

    proved = provenn.json(*model.ask(radii, f"(>= Y_0 {max(corners) + 0.05:.9f})"))
    assert proved["verdict"] == "holds"
    assert proved["statistics"]["tensor_generators"] >= 200

    refuted = provenn.json(*model.ask(radii, f"(>= Y_0 {max(corners):.9f})"))
    assert refuted["verdict"] == "violated"
    assert model(refuted["counterexample"]["inputs"]) >= max(corners)


def test_a_final_relu_is_never_negative(provenn, tmp_path):
    def rectify(model, y):
        return model.add("Relu", model.add("Add", y, np.array([20.0])))

    model = residual_network(tmp_path, 2, last=rectify)
    assert provenn.json(*model.ask(0.02, "(< Y_0 0)"), "--timeout", 120)["verdict"] == "holds"


def wide_network(folder, last):
    model = Model([1, 1500], 3)
    hidden = model.add("Relu", model.dense("x", 1500, 1000))
    return model.save(folder, last(model, model.dense(hidden, 1000, 1)))


def test_a_root_of_zero_at_the_centre_is_defined(provenn, tmp_path):
    def root(model, y):
        zero = model.add("Sub", y, y)
        return model.add("Sqrt", model.add("Mul", zero, zero))

    model = wide_network(tmp_path, root)
    assert provenn.json(*model.ask(2**-12, "(>= Y_0 1)"))["verdict"] == "holds"


def test_a_network_that_is_undefined_does_not_hold(provenn, tmp_path):
    model = wide_network(
        tmp_path, lambda model, y: model.add("Log", model.add("Sub", y, np.array([50.0])))
    )
    assert provenn.json(*model.ask(2**-12, "(>= Y_0 1)"), "--timeout", 3)["verdict"] != "holds"


@pytest.mark.parametrize("depth", [30, 120])
def test_a_deep_counterexample_replays_in_both_programs(provenn, tmp_path, depth):
    model = Model([1, 48], depth)
    x = "x"
    for layer in range(depth):
        x = model.add(
            "Tanh" if layer % 5 == 4 else "Relu", model.normalise(model.dense(x, 48, 48), 48)
        )
    model.save(tmp_path, model.dense(x, 48, 1))
    value = model(model.centre)

    question = model.ask(0, f"(>= Y_0 {value - 1e-3:.9f})")
    saved = tmp_path / "answer.json"
    saved.write_text(provenn(*question, "--arithmetic", "real", "--json").stdout)
    assert "is violated:" in provenn.check(saved, *question[1:]).stdout

    # The same point does not pass for a counterexample of a property that it meets.
    provenn.check(saved, *model.ask(0, f"(>= Y_0 {value + 1e-3:.9f})")[1:], status=1)
