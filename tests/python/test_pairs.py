"""Two runs, two networks, `abs` and `derivative` in plain VNN-LIB, through the command line."""

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

INPUTS = 4


def layers_of(seed, widths=(12, 12, 1), rising=False):
    random = np.random.default_rng(seed)
    layers = []
    for before, after in zip((INPUTS, *widths), widths, strict=False):
        weights = random.normal(size=(before, after)) / np.sqrt(before)
        if rising:
            weights[: None if layers else 1] = abs(weights[: None if layers else 1])
        layers.append((weights.astype("f"), random.normal(size=after).astype("f") / 3))
    return layers


def save(path, layers, activation="Relu", last=None):
    nodes, tensors, name = [], [], "x"
    for k, (weights, biases) in enumerate(layers):
        tensors += [numpy_helper.from_array(weights, f"w{k}")]
        tensors += [numpy_helper.from_array(biases, f"b{k}")]
        nodes.append(helper.make_node("Gemm", [name, f"w{k}", f"b{k}"], [name := f"z{k}"]))
        if operator := activation if k + 1 < len(layers) else last:
            nodes.append(helper.make_node(operator, [name], [name := f"a{k}"]))
    ports = [[helper.make_tensor_value_info(n, 1, [1, s])] for n, s in (("x", INPUTS), (name, 1))]
    graph = helper.make_graph(nodes, "g", *ports, tensors)
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)]), path)
    return path


def run(layers, points):
    for weights, biases in layers[:-1]:
        points = np.maximum(points @ weights.astype(float) + biases, 0)
    return (points @ layers[-1][0].astype(float) + layers[-1][1])[:, 0]


def specification(assertions, second="(equal-to f)", shared=range(1, INPUTS)):
    text = "(vnnlib-version <2.0>)\n"
    for name, relation, x, y in (("f", "", "X", "Y"), ("g", second, "U", "V")):
        if relation is not None:
            text += f"(declare-network {name} {relation} (declare-input {x} real [{INPUTS}])"
            text += f" (declare-output {y} real [1]))\n"
            assertions = [*assertions, *(f"(<= (abs {x}[{i}]) 1)" for i in range(INPUTS))]
    equal = [f"(== X[{i}] U[{i}])" for i in shared if second is not None]
    return text + "".join(f"(assert {each})\n" for each in (*equal, *assertions))


@pytest.fixture
def ask(provenn, tmp_path):
    def answer(text, *networks, refused=False):
        (tmp_path / "q.vnnlib").write_text(text)
        named = [f"--network={name}={path}" for name, path in zip("fg", networks, strict=False)]
        call = provenn.refuses if refused else provenn.json
        return call("verify", tmp_path / "q.vnnlib", *named, "--timeout=60")

    return answer


def test_a_network_equals_its_copy_without_a_search(ask, tmp_path):
    layers = layers_of(0, (64, 64, 1))
    files = [save(tmp_path / name, layers) for name in ("f.onnx", "g.onnx")]
    result = ask(specification(["(!= Y[0] V[0])"], "", range(INPUTS)), *files)
    assert (result["verdict"], result["statistics"].get("nodes", 0)) == ("holds", 0)


@pytest.mark.parametrize(("factor", "verdict"), [(0.9, "violated"), (1.5, "holds")])
def test_rounded_weights_are_proved_near_the_sampled_difference(ask, tmp_path, factor, verdict):
    layers = layers_of(1, (32, 32, 1))
    rounded = [(np.round(weights * 128) / 128, biases) for weights, biases in layers]
    points = np.random.default_rng(0).uniform(-1.3, 1.3, (50_000, INPUTS)).clip(-1, 1)
    limit = factor * abs(run(layers, points) - run(rounded, points)).max()
    files = save(tmp_path / "f.onnx", layers), save(tmp_path / "g.onnx", rounded)
    text = specification([f"(> (abs (- Y[0] V[0])) {limit:f})"], "", range(INPUTS))
    assert ask(text, *files)["verdict"] == verdict


@pytest.mark.parametrize("activation", ["Relu", "LeakyRelu", "Tanh"])
@pytest.mark.parametrize("last", [None, "Sigmoid"])
@pytest.mark.parametrize(
    ("claim", "verdict"),
    [
        ("(< V[0] Y[0])", "holds"),
        ("(< V[0] (- Y[0] 0.001))", "holds"),
        ("(and (> Y[0] 0.6) (<= V[0] 0.6))", "holds"),
        ("(> V[0] Y[0])", "violated"),
        ("(and (> Y[0] (- V[0] 0.001)) (> U[0] X[0]))", "violated"),
    ],
)
def test_weights_of_one_sign_make_a_network_monotone(
    ask, tmp_path, activation, last, claim, verdict
):
    network = save(tmp_path / "f.onnx", layers_of(2, rising=True), activation, last)
    assert ask(specification(["(>= U[0] X[0])", claim]), network)["verdict"] == verdict


@pytest.mark.parametrize(("factor", "verdict"), [(0.95, "violated"), (1.3, "holds")])
def test_a_slope_is_bounded_as_a_derivative_and_between_two_runs(ask, tmp_path, factor, verdict):
    layers = layers_of(3, (8, 8, 1))
    points = np.random.default_rng(0).uniform(-0.999, 0.999, (200_000, INPUTS))
    slopes = (run(layers, points + np.eye(INPUTS)[0] * 1e-6) - run(layers, points)) / 1e-6
    limit = factor * abs(slopes).max()
    network = save(tmp_path / "f.onnx", layers)
    derivative = specification([f"(> (abs (derivative Y[0] X[0])) {limit:f})"], None)
    quotient = specification([f"(> (abs (- V[0] Y[0])) (* {limit:f} (abs (- U[0] X[0]))))"])
    assert ask(derivative, network)["verdict"] == verdict
    assert ask(quotient, network)["verdict"] == verdict


def test_a_derivative_moves_one_of_two_equal_inputs(ask, tmp_path):
    network = save(tmp_path / "f.onnx", [(np.ones((INPUTS, 1), "f"), np.zeros(1, "f"))])
    text = specification(["(== X[0] X[1])", "(!= (derivative (* 3 Y[0]) X[0]) 3)"], None)
    assert ask(text, network)["verdict"] == "holds"


def test_a_network_that_jumps_has_no_derivative_and_no_slopes(ask, tmp_path):
    layers = [
        (np.eye(INPUTS, 2, dtype="f"), np.zeros(2, "f")),
        (-np.ones((2, 1), "f"), np.zeros(1, "f")),
    ]
    network = save(tmp_path / "f.onnx", layers, "Floor")
    assert "jumps" in ask(
        specification(["(< (derivative Y[0] X[0]) 0)"], None), network, refused=True
    )
    assert ask(specification(["(>= U[0] X[0])", "(< V[0] Y[0])"]), network)["verdict"] == "violated"


@pytest.mark.parametrize(
    ("term", "cause"),
    [
        ("(abs X[0] X[1])", "one argument"),
        ("(derivative Y[0])", "a term and an input"),
        ("(derivative X[0] Y[0])", "is none"),
        ("(derivative Y[0] 1)", "is none"),
    ],
)
def test_a_bad_term_is_named(ask, tmp_path, term, cause):
    network = save(tmp_path / "f.onnx", layers_of(0))
    assert cause in ask(specification([f"(< {term} 0)"], None), network, refused=True)


def test_the_slope_of_an_elu_has_no_hole_at_zero(ask, tmp_path):
    first = np.eye(INPUTS, 1, dtype="f"), np.zeros(1, "f")
    network = save(tmp_path / "f.onnx", [first], last="Elu")
    text = specification(["(== X[0] 0)", "(< (derivative Y[0] X[0]) 0.99)"], None)
    assert ask(text, network)["verdict"] == "holds"


def test_a_convolutional_network_equals_its_copy_without_a_search(ask, tmp_path):
    random = np.random.default_rng(0)
    shapes = {"k": (3, 1, 1, 1), "a": (3,), "w": (3, 1)}
    weights = [
        numpy_helper.from_array(random.normal(size=s).astype("f"), n) for n, s in shapes.items()
    ]
    # The pool leaves out the last two pixels, so the nodes that read those become one.
    nodes = [
        helper.make_node("Conv", ["x", "k", "a"], ["c"]),
        helper.make_node("Relu", ["c"], ["r"]),
        helper.make_node("MaxPool", ["r"], ["p"], kernel_shape=[1, 2], strides=[1, 3]),
        helper.make_node("Flatten", ["p"], ["f"]),
        helper.make_node("MatMul", ["f", "w"], ["y"]),
    ]
    x, y = (helper.make_tensor_value_info(n, 1, s) for n, s in (("x", [1, 1, 1, 4]), ("y", [1, 1])))
    files = tmp_path / "f.onnx", tmp_path / "g.onnx"
    for file in files:
        onnx.save(helper.make_model(helper.make_graph(nodes, "g", [x], [y], weights)), file)
    result = ask(specification(["(!= Y[0] V[0])"], "", range(INPUTS)), *files)
    assert (result["verdict"], result["statistics"].get("nodes", 0)) == ("holds", 0)
