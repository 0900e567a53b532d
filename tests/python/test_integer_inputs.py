"""Questions about integer inputs and outputs, against onnxruntime at every point of the region."""

import itertools

import numpy as np
import pytest
from network_reader import floats, model, node, onnxruntime_session, variable, weights
from onnx import TensorProto, helper


def with_types(network, **types):
    for port in [*network.graph.input, *network.graph.output]:
        if port.name in types:
            port.type.tensor_type.elem_type = types[port.name]
    return network


def embedding(kind=TensorProto.INT64):
    nodes = [
        node("Cast", "tokens", "places", to=TensorProto.INT64),
        node("Gather", "table places", "vectors"),
        node("Flatten", "vectors", "row"),
        node("Relu", "row", "hidden"),
        node("MatMul", "hidden head", "y"),
    ]
    tensors = {"tokens": variable(1, 2), "table": weights(6, 3), "head": weights(6, 2)}
    return with_types(model(nodes, **tensors), tokens=kind)


def outputs_on(network, points):
    session = onnxruntime_session(network.SerializeToString())
    return np.array([session.run(None, {"tokens": np.array([each])})[0][0] for each in points])


@pytest.fixture
def files(tmp_path):
    def write(network, *lines):
        (tmp_path / "network.onnx").write_bytes(network.SerializeToString())
        (tmp_path / "question.vnnlib").write_text("\n".join(lines))
        return tmp_path / "network.onnx", tmp_path / "question.vnnlib"

    return write


def declare(**sorts):
    return "".join(f"(declare-const {name} {sort})" for name, sort in sorts.items())


def version_2(*clauses):
    declared = " ".join(f"(declare-{clause})" for clause in clauses)
    return f"(vnnlib-version <2.0>) (declare-network f {declared})"


TOKENS = declare(X_0="Real", X_1="Int", Y_0="Real", Y_1="Real")
TOKENS += "(assert (<= -2.5 X_0 5.5)) (assert (<= 0 X_1 5))"
POINTS = list(itertools.product(range(-2, 6), range(6)))


def test_a_few_tokens_of_a_large_network_are_evaluated(provenn, files):
    """It has 1e8 multiplications, and so many values that a pass gives back the earlier ones."""
    nodes = [node("Gather", "table tokens", "h0")]
    for i in range(10):
        nodes += [node("Add", f"h{i} places", f"a{i}"), node("MatMul", f"a{i} w", f"b{i}")]
        nodes += [node("Relu", f"b{i}", f"h{i + 1}")]
    nodes += [node("Flatten", "h10", "row"), node("MatMul", "row head", "y")]
    stored = {"table": weights(6, 256), "places": weights(1, 160, 256), "w": weights(256, 256) / 16}
    network = model(nodes, tokens=variable(1, 1), head=weights(160 * 256, 1) / 200, **stored)
    network = with_types(network, tokens=TensorProto.INT64)
    greatest = outputs_on(network, [[1], [2], [3]]).max()
    head = declare(X_0="Int", Y_0="Real") + "(assert (<= 1 X_0 3))"
    for margin, verdict in ((-1e-3, "sat"), (1e-3, "unsat")):
        question = files(network, head, f"(assert (>= Y_0 {greatest + margin:.6f}))")
        answer = provenn("verify", *question, "--verbose")
        assert answer.stdout.split()[0] == verdict
        assert "method: points" in answer.stdout + answer.stderr


@pytest.mark.parametrize("words", [6, 24])  # Before any bound, and in turns with the bounds.
def test_every_choice_of_words_is_covered_in_a_model_with_attention(provenn, files, words):
    nodes = [node("Gather", "table tokens", "e"), node("Transpose", "e", "t", perm=[0, 2, 1])]
    nodes += [node("MatMul", "e t", "scores"), node("Softmax", "scores", "shares")]
    nodes += [node("MatMul", "shares e", "mixed"), node("Tanh", "mixed", "hidden")]
    nodes += [node("Flatten", "hidden", "row"), node("MatMul", "row head", "y")]
    network = model(nodes, tokens=variable(1, 3), table=weights(words, 16), head=weights(48, 1))
    network = with_types(network, tokens=TensorProto.INT64)
    ranges = [range(words), range(1, words), range(2, words - 1)]
    points = list(itertools.product(*ranges))
    outputs = outputs_on(network, points)[:, 0]
    region = [f"(assert (<= {each[0]} X_{i} {each[-1]}))" for i, each in enumerate(ranges)]
    region.insert(0, declare(X_0="Int", X_1="Int", X_2="Int", Y_0="Real"))
    for margin, verdict in [(1e-3, "holds"), (-1e-3, "violated")]:
        question = files(network, *region, f"(assert (>= Y_0 {outputs.max() + margin}))")
        result = provenn.json("verify", *question, "--timeout", 60)
        assert result["verdict"] == verdict
    assert outputs[points.index(tuple(result["counterexample"]["inputs"]))] >= outputs.max() - 2e-3


@pytest.mark.parametrize("method", ["auto", "input-split", "neuron-split"])
def test_an_embedding_is_decided_at_its_greatest_output(provenn, files, method):
    outputs = outputs_on(embedding(), POINTS)[:, 0]
    for margin, verdict in [(1e-3, "holds"), (-1e-3, "violated")]:
        question = files(embedding(), TOKENS, f"(assert (>= Y_0 {outputs.max() + margin}))")
        result = provenn.json("verify", *question, "--method", method)
        assert result["verdict"] == verdict
    found = POINTS.index(tuple(result["counterexample"]["inputs"]))
    assert outputs[found] >= outputs.max() - 1e-3


def test_the_range_is_that_of_the_integer_points(provenn, files):
    outputs = outputs_on(embedding(), POINTS)
    ranges = provenn.json("range", *files(embedding(), TOKENS), "--precision", 1e-3)["ranges"]
    found = [[each["lower"], each["upper"]] for each in ranges]
    np.testing.assert_allclose(found, np.transpose([outputs.min(0), outputs.max(0)]), atol=2e-3)


def test_the_radius_ends_at_the_nearest_tokens_of_another_class(provenn, files):
    points = list(itertools.product(range(6), repeat=2))
    classes = outputs_on(embedding(), points).argmax(1)
    nearest = min(max(each) for each, own in zip(points, classes, strict=True) if own != classes[0])
    network, _ = files(embedding())
    radius = provenn.json("radius", network, "--point", "0,0", "--domain", "0:5")["radius"]
    assert nearest - 0.01 < radius["robust_at"] < radius["violated_at"] == nearest
    assert "takes an integer" in provenn.refuses("radius", network, "--point", "0.5,0")


def test_a_radius_stays_inside_a_wide_type(provenn, files):
    nodes = [node("Cast", "x", "real", to=TensorProto.DOUBLE), node("Mul", "real pair", "scores")]
    nodes.append(node("Add", "scores bar", "y"))  # The class changes at 2^31 + 2.
    tensors = {"x": variable(1), "pair": np.array([0.0, 1]), "bar": np.array([2.0**31 + 2, 0])}
    network, _ = files(with_types(model(nodes, **tensors), x=TensorProto.INT32))
    result = provenn.json("radius", network, "--point", 2**31 - 3, "--at", 10, "--max-radius", 10)
    assert result["verdict"] == "holds"


def test_an_index_outside_the_table_gets_no_verdict(provenn, files):
    region = TOKENS.replace("5.5", "6")
    result = provenn.json("verify", *files(embedding(), region, "(assert (>= Y_0 1000))"))
    assert result["verdict"] == "unknown"


@pytest.mark.parametrize(("sort", "verdict"), [("Int", "holds"), ("Real", "violated")])
def test_a_real_input_may_be_declared_int(provenn, files, sort, verdict):
    network = model([node("Mul", "x two", "y")], x=variable(1), two=floats(2))
    conditions = "(assert (<= -9 X_0 9)) (assert (<= 2.5 Y_0 3.5))"
    question = files(network, declare(X_0=sort, Y_0="Real"), conditions)
    assert provenn.json("verify", *question)["verdict"] == verdict
    question = files(network, declare(X_0=sort, Y_0="Int"), conditions)
    assert "computes a real number" in provenn.refuses("verify", *question)


@pytest.mark.parametrize(("kind", "most"), [(TensorProto.BOOL, 1), (TensorProto.UINT8, 255)])
def test_a_narrow_type_bounds_its_input(provenn, files, kind, most):
    network = with_types(model([node("Cast", "x", "y", to=1)], x=variable(1)), x=kind)
    name = helper.tensor_dtype_to_np_dtype(kind).name
    declared = version_2(f"input X {name} [1]", "output Y real [1]")
    beyond = f"(assert (or (> Y[0] {most}) (< Y[0] 0)))"
    assert provenn.json("verify", *files(network, declared, beyond))["verdict"] == "holds"
    printed = provenn("verify", *files(network, declared, f"(assert (> Y[0] {most - 0.5}))")).stdout
    assert f"X {name} [1]\n{most}\n" in printed


def test_a_region_without_an_integer_is_vacuous(provenn, files):
    region = TOKENS.replace("-2.5 X_0 5.5", "0.2 X_0 0.8")
    assert provenn.json("verify", *files(embedding(), region, "(assert (>= Y_0 0))"))["vacuous"]


def test_labels_count_only_if_they_are_all_there_is_or_are_declared(provenn, files):
    nodes = [node("Neg", "x", "y"), node("ArgMax", "y", "label")]
    both = with_types(model(nodes, outputs="label y", x=variable(2)), label=TensorProto.INT64)
    alone = with_types(model(nodes, outputs="label", x=variable(2)), label=TensorProto.INT64)
    point = "(assert (= X_0 3)) (assert (= X_1 2))"
    first = declare(X_0="Real", X_1="Real", Y_0="Real") + point
    second = version_2("input X real [2]", "output L int64 [1]", "output Y real [2]")
    second += point.replace("X_0", "X[0]").replace("X_1", "X[1]")
    for *question, outputs in [
        (both, first, [-3, -2]),
        (alone, first, [1]),
        (both, second, [1, -3, -2]),
    ]:
        assert provenn.json("verify", *files(*question))["counterexample"]["outputs"] == outputs


def test_an_input_with_an_initializer_varies_if_it_is_declared(provenn, files):
    network = model([node("Mul", "x w", "y")], x=variable(1), w=floats([2]))
    network.graph.input.append(helper.make_tensor_value_info("w", TensorProto.FLOAT, [1]))
    conditions = "(assert (<= 0 X[0] 1)) (assert (>= Y[0] 3))"
    fixed = version_2("input X real [1]", "output Y real [1]")
    assert provenn.json("verify", *files(network, fixed, conditions))["verdict"] == "holds"
    free = version_2("input X real [1]", "input W real [1]", "output Y real [1]")
    question = files(network, free, conditions, "(assert (<= 2 W[0] 4))")
    assert provenn.json("verify", *question)["verdict"] == "violated"


def test_what_cannot_keep_to_integers_is_refused(provenn, files, tmp_path):
    question = files(embedding(), TOKENS, "(assert (>= Y_0 1000))")
    assert "integer inputs" in provenn.refuses("verify", *question, "--proof", tmp_path / "proof")
    assert "int64" in provenn.refuses("verify", *question, "--arithmetic", "float32")


def test_no_counterexample_lies_where_an_integer_would_wrap_around(provenn, files):
    nodes = [
        node("Cast", "x", "byte", to=TensorProto.UINT8),
        node("Cast", "byte", "real", to=TensorProto.FLOAT),
        node("Less", "real limit", "fits"),
        node("Where", "fits x real", "y"),
    ]
    network = model(nodes, x=variable(1), limit=floats(256))
    conditions = "(assert (<= 0 X_0 400)) (assert (>= Y_0 300))"
    question = files(network, declare(X_0="Real", Y_0="Real"), conditions)
    assert provenn.json("verify", *question, "--timeout", 5)["verdict"] == "unknown"


WRAPS = [
    node("Cast", "x", "byte", to=TensorProto.UINT8),
    node("Add", "byte shift", "sum"),
    node("Less", "sum shift", "fails"),
]
HAS_NO_ROOT = [node("Neg", "x", "n"), node("Sqrt", "n", "root"), node("IsNaN", "root", "fails")]
ROOT_IS_NOT_SIGNED = [
    *HAS_NO_ROOT[:2],
    node("GreaterOrEqual", "root zero", "passes"),
    node("Not", "passes", "fails"),
]


@pytest.mark.parametrize("test", [WRAPS, HAS_NO_ROOT, ROOT_IS_NOT_SIGNED])
@pytest.mark.parametrize("relation", ["<=", ">="])
def test_a_test_that_is_true_only_where_the_model_is_undefined_decides_nothing(
    provenn, files, test, relation
):
    nodes = [*test, node("Where", "fails zero x", "y")]  # A runtime gives 0 in the whole region.
    network = model(nodes, x=variable(1), zero=floats(0), shift=np.array(200, np.uint8))
    conditions = f"(assert (<= 60 X_0 100)) (assert ({relation} Y_0 10))"
    question = files(network, declare(X_0="Real", Y_0="Real"), conditions)
    assert provenn.json("verify", *question, "--timeout", 5)["verdict"] == "unknown"


@pytest.mark.parametrize("test", [HAS_NO_ROOT, ROOT_IS_NOT_SIGNED])
def test_such_a_test_decides_nothing_where_another_output_reads_its_operand(
    provenn, files, tmp_path, test
):
    network = model([*test, node("Where", "fails zero x", "y")], x=variable(1), zero=floats(0))
    network.graph.output.append(helper.make_tensor_value_info("root", TensorProto.FLOAT, [1]))
    declarations = declare(X_0="Real", Y_0="Real", Y_1="Real")
    question = files(network, declarations, "(assert (<= 60 X_0 100)) (assert (>= Y_0 10))")
    assert provenn.json("verify", *question, "--timeout", 5)["verdict"] == "unknown"


@pytest.mark.parametrize("test", [HAS_NO_ROOT, ROOT_IS_NOT_SIGNED])
def test_in_a_system_such_a_test_is_a_modelling_error(provenn, files, tmp_path, test):
    files(model([*test, node("Where", "fails zero x", "y")], x=variable(1), zero=floats(0)))
    lines = [
        'network f = "network.onnx"',
        "state x in 60 .. 100",
        "next x = f(x)[0]",
        "property stays_large: at[1] x >= 10",  # A runtime gives 0.
    ]
    (tmp_path / "test.system").write_text("\n".join(lines))
    message = provenn("verify-system", tmp_path / "test.system", status=2).stderr
    assert "takes the root of a negative number" in message


def test_a_system_refuses_a_network_that_takes_integers(provenn, files, tmp_path):
    files(embedding())
    lines = ['network f = "network.onnx"', "choose x in 0 .. 1", "let y = f(x, x)[0]"]
    (tmp_path / "test.system").write_text("\n".join(lines))
    assert "has the type int64" in provenn("simulate", tmp_path / "test.system", status=2).stderr


@pytest.mark.parametrize(("limit", "verdict"), [(9.5, "violated"), (10.5, "holds")])
def test_rounded_inputs_may_meet_in_a_product_of_matrices(provenn, files, limit, verdict):
    nodes = [node("Floor", "x", "f"), node("Transpose", "f", "t"), node("MatMul", "f t", "y")]
    question = files(
        model(nodes, x=variable(2, 2)),
        declare(**{f"{name}_{i}": "Real" for name in "XY" for i in range(4)}),
        *(f"(assert (<= 1 X_{i})) (assert (<= X_{i} {1 if i else 3}))" for i in range(4)),
        f"(assert (>= Y_0 {limit}))",  # The most is 3 · 3 + 1 · 1.
    )
    assert provenn.json("verify", *question)["verdict"] == verdict
