"""`--arithmetic float32`: no proof of what some float32 inference violates."""

from fractions import Fraction

import numpy as np
import onnx
import pytest
from command_line import BRAKING, EVERYDAY, FAILS, HOLDS
from network_reader import floats, model, node, onnxruntime_session, single, variable, weights
from replay import replays

REAL = ("--arithmetic", "real")
FLOAT32 = ("--arithmetic", "float32", "--threads", "1")
ROUNDOFF = 2.0**-24


def exactly(number):
    """A term of VNN-LIB. A text is a decimal already."""
    fraction = Fraction(number if isinstance(number, str) else float(number))
    return f"(/ {fraction.numerator} {fraction.denominator})"


@pytest.fixture
def files(reader, tmp_path):
    """Saves a network, and a condition on its first outputs over a box of ranges or numbers."""

    def save(network, box, condition, outputs=1):
        names = [f"X_{i}" for i in range(len(box))] + [f"Y_{i}" for i in range(outputs)]
        lines = [f"(declare-const {name} Real)" for name in names]
        for i, ends in enumerate(box):
            low, high = ends if isinstance(ends, tuple) else (ends, ends)
            lines.append(f"(assert (<= {exactly(low)} X_{i} {exactly(high)}))")
        path = tmp_path / "property.vnnlib"
        path.write_text("\n".join([*lines, f"(assert {condition})"]))
        return reader.save(network), path

    return save


def verdicts(provenn, question):
    """Over the reals, and in float32."""
    return tuple(provenn.json("verify", *question, *more)["verdict"] for more in (REAL, FLOAT32))


def input_shape(network):
    return [axis.dim_value or 1 for axis in network.graph.input[0].type.tensor_type.shape.dim]


def infer(network, inputs):
    feed = {network.graph.input[0].name: floats(inputs).reshape(input_shape(network))}
    return np.ravel(onnxruntime_session(network.SerializeToString()).run(None, feed)[0])


def backdoor():
    """Two neurons that are equal over the reals. In float32 the first has lost the input."""
    nodes = [
        node("Gemm", "x w1 b1", "z1"),
        node("Relu", "z1", "h1"),
        node("Gemm", "h1 w2 b2", "z2"),
        node("Relu", "z2", "h2"),
        node("MatMul", "h2 w3", "y"),
    ]
    first = {"w1": floats([[1, 1]]), "b1": floats([2**26, 0])}
    second = {"w2": floats(np.eye(2)), "b2": floats([-(2**26), 0])}
    return model(nodes, x=variable(1, 1), w3=floats([[-1], [1]]), **first, **second)


def test_a_backdoor_in_the_rounding_is_found(provenn, files):
    question = files(backdoor(), [(1, 2)], "(>= Y_0 0.5)")
    assert provenn.json("verify", *question, *REAL)["verdict"] == "holds"
    result = provenn.json("verify", *question, *FLOAT32)
    assert (result["verdict"], result["arithmetic"]) == ("violated", "float32")
    found = result["counterexample"]
    assert found["float32"]
    assert infer(backdoor(), found["inputs"]).tolist() == found["outputs"]
    assert found["outputs"][0] >= 0.5


def test_the_checker_knows_the_arithmetic(provenn, files, tmp_path):
    question = files(backdoor(), [(1, 2)], "(>= Y_0 0.5)")
    proof, saved = tmp_path / "real.proof", tmp_path / "saved.txt"
    provenn("verify", *question, *REAL, "--proof", proof)
    provenn.check(proof, *question, *REAL)
    assert "float32" in provenn.check(proof, *question, *FLOAT32, status=1).stdout
    saved.write_text(provenn("verify", *question, *FLOAT32).stdout)
    assert "float32" in provenn.check(saved, *question, *FLOAT32).stdout
    provenn.check(saved, *question, *REAL, status=1)


def total(count):
    return single("MatMul", variable(1, count), floats(np.ones((count, 1))))


@pytest.mark.parametrize("in_bias", [False, True])
def test_the_worst_order_of_summation_is_covered_and_little_more(provenn, files, in_bias):
    # From the left the small terms add up. Starting from the 1, each of them is lost.
    small = [ROUNDOFF] * 64
    assert sum(floats(small), np.float32(1)) == 1
    with_bias = single("Gemm", variable(1, 64), floats(np.ones((64, 1))), floats([1]))
    network, box = (with_bias, small) if in_bias else (total(65), [*small, 1])
    assert verdicts(provenn, files(network, box, "(<= Y_0 1)")) == ("holds", "unknown")
    below = exactly(1 - 4 * ROUNDOFF)
    assert verdicts(provenn, files(network, box, f"(<= Y_0 {below})")) == ("holds", "holds")


def nnet(weight, bias):
    return f"1,1,1,1\n1,1\n0\n0\n0\n0\n0\n{weight}\n{bias}\n"


def normalization(mean, variance=1.0):
    statistics = (floats([each]) for each in (1, 0, mean, variance))
    return single("BatchNormalization", variable(1, 1), *statistics, epsilon=0.0)


ONE = variable(1, 1)
LARGE = 2.0**100
# Each condition is false over the reals, and true of the inference that its name gives.
GAPS = {
    "a flushed input": (single("Mul", ONE, floats(LARGE)), [2.0**-130], "(<= Y_0 0)"),
    "a flushed weight": (single("MatMul", ONE, floats([[2.0**-130]])), [LARGE], "(<= Y_0 0)"),
    "a flushed product with 1": (single("Mul", ONE, floats(1)), [2.0**-130], "(< Y_0 X_0)"),
    "a flushed maximum": (single("Relu", ONE), [2.0**-130], "(<= Y_0 0)"),
    "an underflow before alpha": (
        single("Gemm", ONE, floats([[2.0**-70]]), alpha=LARGE),
        [2.0**-70],
        "(<= Y_0 0)",
    ),
    "an underflow after alpha": (
        single("Gemm", ONE, floats([[LARGE]]), alpha=2.0**-70),
        [2.0**-70],
        "(<= Y_0 0)",
    ),
    "an overflow in a partial sum": (total(3), [2.0**127, -(2.0**127), 2.0**127], "(> Y_0 3e38)"),
    "an overflow in an average": (
        single("GlobalAveragePool", variable(1, 1, 2)),
        [2.0**127] * 2,
        "(> Y_0 3e38)",
    ),
    "a rounded input": (single("Identity", ONE), ["0.1"], "(> Y_0 0.1)"),
    "a rounded decimal weight": (nnet("0.1", 0), [1], "(> Y_0 0.1)"),
    "a rounded decimal bias": (nnet(0, "0.1"), [1], "(> Y_0 0.1)"),
    "a rounded product of constants": (
        model([node("Mul", "a a", "b"), node("Max", "x b", "y")], x=ONE, a=floats(4097)),
        [0],
        f"(< Y_0 {4097**2})",
    ),
    "a mean that is scaled apart": (normalization(2.0**24, 9), [2.0**24 + 2], "(<= Y_0 0.5)"),
}


@pytest.mark.parametrize("name", GAPS)
def test_what_some_inference_violates_is_not_proved(provenn, files, name):
    over_reals, in_float32 = verdicts(provenn, files(*GAPS[name]))
    assert over_reals == "holds"
    assert in_float32 in ("unknown", "violated")


IMAGE = variable(1, 2, 4, 4)
ROW = variable(1, 8)
STATISTICS = [weights(2), weights(2) + 1, 30 * weights(2), abs(weights(2))]
OPERATORS = [
    single("Gemm", ROW, weights(8, 3), weights(3), alpha=0.3, beta=-0.7),
    single("MatMul", weights(3, 8), variable(8, 1)),
    single("Conv", IMAGE, weights(2, 2, 3, 3), weights(2)),
    single("ConvTranspose", variable(1, 2, 2, 2), weights(2, 1, 2, 2)),
    single("BatchNormalization", variable(1, 2, 3), *STATISTICS),
    single("AveragePool", IMAGE, kernel_shape=[3, 3]),
    single("ReduceMean", variable(2, 7), axes=[1]),
    single("ReduceL1", ROW),
    single("Mean", ROW, weights(1, 8), weights(1, 8) / 3),
    single("Div", ROW, weights(8)),
    single("LeakyRelu", ROW, alpha=0.3),
    single("PRelu", ROW, 3 * weights(8)),
    single("HardSigmoid", ROW),
    single("ai.onnx.ml.Scaler", variable(1, 2), offset=[0.3, 7.0], scale=[0.1, 3.3]),
    single(
        "RNN",
        variable(4, 1, 2),
        weights(1, 3, 2),
        weights(1, 3, 3),
        weights(1, 6),
        activations=["Relu"],
        hidden_size=3,
    ),
    *(
        onnx.load(EVERYDAY / "onnx" / f"{name}.onnx")
        for name in ("torch_mlp", "torch_cnn", "torch_residual", "torch_norm_bn", "leaky_clip_abs")
    ),
]


@pytest.mark.parametrize("network", OPERATORS, ids=lambda each: each.graph.node[0].op_type)
def test_bounds_hold_of_onnxruntime_and_are_close(provenn, files, network):
    size = np.prod(input_shape(network))
    point = floats(np.random.default_rng(size).uniform(-2, 2, size))
    seen = infer(network, point)

    def verdict(kind, condition):
        parts = " ".join(condition(f"Y_{i}", y) for i, y in enumerate(seen))
        question = files(network, list(point), f"({kind} {parts})", len(seen))
        return provenn.json("verify", *question, *FLOAT32)["verdict"]

    assert verdict("and", lambda name, y: f"(= {name} {exactly(y)})") != "holds"
    room = 1e-4 * np.abs(seen).max(initial=1)

    def far(name, y):
        return f"(not (<= {exactly(y - room)} {name} {exactly(y + room)}))"

    assert verdict("or", far) == "holds"


@pytest.mark.parametrize("method", ["auto", "input-split", "neuron-split"])
def test_noise_is_charged_by_its_true_effect(provenn, files, method):
    # Rotations keep an error's length, but a forward bound would grow 30,000-fold over these.
    random = np.random.default_rng(0)
    nodes, tensors, mapping = [], {"b": floats([9] * 8)}, np.eye(8)
    for i in range(12):
        tensors[f"w{i}"] = floats(np.linalg.qr(random.normal(size=(8, 8)))[0])
        tensors[f"c{i}"] = floats(9 - 9 * (i > 0) * tensors[f"w{i}"].sum(axis=0))
        nodes += [node("Gemm", f"h{i} w{i} c{i}", f"z{i}"), node("Relu", f"z{i}", f"h{i + 1}")]
        mapping = mapping @ tensors[f"w{i}"]
    network = model(nodes, outputs="h12", h0=ROW, **tensors)
    highest = 9 + np.abs(mapping[:, 0]).sum()
    for room, verdict in ((1e-3, "holds"), (-1e-3, "violated")):
        question = files(network, [(-1, 1)] * 8, f"(> Y_0 {exactly(highest + room)})", 8)
        assert provenn.json("verify", *question, *FLOAT32, "--method", method)["verdict"] == verdict


@pytest.mark.parametrize("method", ["input-split", "neuron-split"])
def test_a_tie_over_the_reals_proves_nothing(provenn, files, method):
    # relu(x) - relu(-x) - x is 0, which only an exact leaf can show.
    nodes = [node("MatMul", "x w", "z"), node("Relu", "z", "h"), node("MatMul", "h v", "y")]
    network = model(nodes, x=ONE, w=floats([[1, -1]]), v=floats([[1], [-1]]))
    question = (*files(network, [(-1, 1)], "(> (- Y_0 X_0) 0)"), "--method", method)
    assert provenn.json("verify", *question)["verdict"] == "holds"
    assert provenn.json("verify", *question, *FLOAT32)["verdict"] != "holds"


def test_the_limits_of_a_last_clip_are_met_exactly(provenn, files):
    nodes = [node("MatMul", "x w", "z"), node("Clip", "z low high", "y")]
    network = model(nodes, x=ROW, w=9 * weights(8, 1), low=floats(0), high=floats(6))
    question = files(network, [(-1, 1)] * 8, "(or (< Y_0 0) (> Y_0 6))")
    assert verdicts(provenn, question) == ("holds", "holds")


def test_a_counterexample_over_the_reals_alone_is_none(provenn, files):
    question = files(nnet("0.1", 0), [1], "(= Y_0 0.1)")
    assert verdicts(provenn, question) == ("violated", "unknown")
    assert "over the reals" in provenn.json("verify", *question, *FLOAT32)["reason"]


@pytest.mark.parametrize(("bound", "verdict"), [("16785408.5", "violated"), ("16785500", "holds")])
def test_products_in_the_specification_are_exact(provenn, files, bound, verdict):
    # In float32, the square of 4097 is 16785408.
    question = files(single("Relu", ONE), [4097], f"(> (* X_0 Y_0) {bound})")
    assert provenn.json("verify", *question, *FLOAT32)["verdict"] == verdict


def test_the_examples(provenn):
    run = provenn("verify", BRAKING, HOLDS, *FLOAT32)
    assert run.stdout == "unsat\n"
    assert "float32" in run.stderr
    answer, _, found = provenn("verify", BRAKING, FAILS, *FLOAT32).stdout.partition("\n")
    assert answer == "sat"
    assert replays({"": BRAKING}, FAILS, found)


def test_batch_takes_the_option(provenn, files, tmp_path):
    table = tmp_path / "table.csv"
    table.write_text("{},{}\n".format(*files(backdoor(), [(1, 2)], "(>= Y_0 0.5)")))
    results = ("--results", tmp_path / "results.csv")
    assert provenn.json("batch", table, *results, *REAL)["verdict"] == "holds"
    assert provenn.json("batch", table, *results, *FLOAT32)["verdict"] == "violated"


def chain(*nodes, **constants):
    return model(nodes, x=ONE, **{name: floats(each) for name, each in constants.items()})


@pytest.mark.parametrize(
    ("network", "cause"),
    [
        (single("Sigmoid", ONE), "`tested` (Sigmoid): the rounding of this operator"),
        (single("RNN", variable(1, 1, 1), weights(1, 1, 1), weights(1, 1, 1)), "function tanh"),
        (chain(node("Mul", "x x", "y")), "a product of two variables"),
        (chain(node("Exp", "a", "b"), node("Add", "x b", "y"), a=1), "(Exp)"),
        (chain(node("Cast", "x", "d", to=11), node("Cast", "d", "y", to=1)), "another type"),
        (single("Sum", floats([[1e8]]), floats([[-1e8]]), ONE), "computes with constants"),
        (single("Gemm", weights(1, 2), weights(2, 1), ONE), "computes with constants"),
        (single("Gemm", floats([[2]]), ONE, variable(1), beta=0.3), "scales a bias"),
        (
            chain(
                node("Add", "a b", "c"),
                node("Sub", "c a", "d"),
                node("Mul", "x d", "y"),
                a=1e8,
                b=1,
            ),
            "`d` (Sub): it computes with constants",
        ),
        (
            chain(node("Greater", "a b", "c"), node("Where", "c x b", "y"), a=1e-40, b=0),
            "round or flush",
        ),
        (
            chain(node("Div", "a a", "b"), node("Floor", "b", "c"), node("Add", "x c", "y"), a=41),
            "(Div): it computes with constants",
        ),
        (normalization(0, 1e-30), "variance"),
    ],
)
def test_what_is_not_modelled_is_refused_by_name(provenn, files, network, cause):
    question = files(network, [(0, 1)] * len(network.graph.input), "(> Y_0 1e30)")
    assert provenn.json("verify", *question)["verdict"] == "holds"
    message = provenn.refuses("verify", *question, *FLOAT32)
    assert cause in message
    assert "--arithmetic real" in message


def test_other_uses_are_refused(provenn, tmp_path):
    in_float64 = (EVERYDAY / "onnx/float64.onnx", EVERYDAY / "vnnlib/float64_a.vnnlib")
    assert "float64" in provenn.refuses("verify", *in_float64, *FLOAT32)
    proof = tmp_path / "float32.proof"
    assert "no proof" in provenn.refuses("verify", BRAKING, HOLDS, *FLOAT32, "--proof", proof)
    assert not proof.exists()
    assert "cegar" in provenn.refuses("verify", BRAKING, HOLDS, *FLOAT32, "--method", "cegar")
    assert "float32" in provenn.refuses("range", BRAKING, HOLDS, *FLOAT32)
    assert "float32" in provenn.refuses("radius", BRAKING, "--point", "20,20", *FLOAT32)
