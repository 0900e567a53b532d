"""Steps, choices, computed indices and computed shapes, against onnxruntime. The inputs are halves,
so they often tie and often sit on a jump."""

from fractions import Fraction

import numpy as np
import pytest
from network_reader import (
    flatten,
    floats,
    ints,
    model,
    node,
    onnxruntime_session,
    single,
    variable,
    weights,
)
from onnx import TensorProto, helper

INT64, FLOAT = TensorProto.INT64, TensorProto.FLOAT


def agree(reader, network, reach=3, rows=40):
    """Where onnxruntime stops with an error, the network must be undefined."""
    session = onnxruntime_session(network.SerializeToString())
    random = np.random.default_rng(0)
    feeds = [
        {
            port.name: floats(random.integers(-2 * reach, 2 * reach + 1, port.shape) / 2)
            for port in session.get_inputs()
        }
        for _ in range(rows)
    ]
    description, *results = reader.lines(network, [flatten(feed.values()) for feed in feeds])
    failing = []
    for feed, result in zip(feeds, results, strict=True):
        try:
            outputs = session.run(None, feed)
        except Exception:  # onnxruntime's errors have no common type.
            failing.append([str(Fraction(float(each))) for each in flatten(feed.values())])
            continue
        assert description["outputs"] == [list(output.shape) for output in outputs]
        np.testing.assert_allclose(result, flatten(outputs), atol=1e-5, rtol=1e-5, err_msg=feed)
    assert len(failing) <= rows - 3
    if failing:
        assert all("irrational" in result for result in reader.run(network, failing, "--exact"))


def program(text, opset=18, outputs="y", **tensors):
    """Each statement reads `result = Operator operand ... attribute=number ...`."""
    nodes = []
    for statement in text.split(";"):
        results, operator, *words = statement.replace(" = ", " ").split()
        pairs = (word.split("=") for word in words if "=" in word)
        attributes = {name: each if each.isalpha() else int(each) for name, each in pairs}
        operands = " ".join(word for word in words if "=" not in word)
        nodes.append(node(operator, operands, results.replace(",", " "), **attributes))
    return model(nodes, opset, outputs, **tensors)


A, B = variable(2, 3), variable(3)
TRUTHS = "p = Greater a zero; q = Less b zero"
WHOLE = f"i = Cast a to={INT64}; j = Cast b to={INT64}"
CONSTANTS = {
    "zero": floats(0),
    "tenth": floats(0.1),
    "one": floats(1),
    "levels": floats([-1, 0.5, 2]),
    "limits": floats([-np.inf, 0.5, np.inf]),
    "huge": floats(-3.4e38),
    "hidden": floats(-np.inf),
    "last": floats([0, 0, -np.inf]),
    "shown": np.array([True, False, False]),
    "k": ints(1),
    "divisors": ints([3, -2, 1]),
}


@pytest.mark.parametrize(
    "text",
    [
        *(
            f"{start}; y = {relation} {operands}"
            for relation in ("Equal", "Greater", "GreaterOrEqual", "Less", "LessOrEqual")
            for start, operands in [(WHOLE, "a b"), (WHOLE, "i j"), (WHOLE, "limits a")]
        ),
        *(f"{TRUTHS}; y = {each} p q" for each in ("And", "Or", "Xor", "Equal")),
        f"{TRUTHS}; y = Not p",
        *(f"y = {each} a" for each in ("Sign", "Floor", "Ceil", "Round", "IsNaN", "IsInf")),
        "y = ThresholdedRelu a",
        "y = Cast a to=9",
        "s = Sign a; t = Add s tenth; y = Sign t",
        "s = Sign a; t = Sub tenth s; y = Floor t",
        "s = Sign a; y = Equal s zero",
        f"{TRUTHS}; f = Cast p to={FLOAT}; y = Equal f b",
        f"{TRUTHS}; f = Cast p to={FLOAT}; y = Less f levels",
        *(f"{TRUTHS}; y = Where p {each}" for each in ("a b", "a huge", "levels b", "one levels")),
        f"{TRUTHS}; t = Mul a tenth; y = Where p a t",
        "p = GreaterOrEqual a one; y = Where p one a",
        "p = GreaterOrEqual a one; y = Where p zero a",
        f"{WHOLE}; {TRUTHS}; y = Where q i k",
        *(f"{WHOLE}; y = {each}" for each in ("Div i divisors", "Mod i divisors", "Mul i j")),
        f"{WHOLE}; y = Mod i divisors fmod=1",
        f"{WHOLE}; d = Add j j; odd = Add d k; y = Div i odd",
        f"{WHOLE}; d = Add j j; odd = Add d k; y = Mod i odd",
        "y = Mod a levels fmod=1",
        *(
            f"{WHOLE}; y = Bitwise{each}"
            for each in ("And i j", "Or i divisors", "Xor i j", "Not i")
        ),
        *(
            "p = Abs a; u = Cast p to=2; q = Abs b; v = Cast q to=2;"
            f"y = BitShift u v direction={each}"
            for each in ("LEFT", "RIGHT")
        ),
        "m = ArgMax a axis=1; y = Equal m k",
        f"{WHOLE}; t = Transpose i; m = MatMul t i; y = Greater m k",
        "t = Transpose a; m = MatMul t a; y = Floor m",
        f"m = ArgMax a axis=1; f = Cast m to={FLOAT}; y = Equal f b",
        "s = Softmax a axis=1; t = Transpose s; y = ArgMax t axis=0",
        "s = Softmax a axis=0; t = Mul s levels; y = ArgMax t axis=0",
        "s = Sigmoid a; y = ArgMin s axis=1",
        *(
            f"{TRUTHS}; r = Or q shown; m = Where r {branches}; {then}; y = Softmax t"
            for branches, then in [
                ("a hidden", "t = Div m tenth"),
                ("zero hidden", "s = Add a last; t = Add s m"),
                ("a last", "t = Sub m b"),
            ]
        ),
    ],
)
def test_element_by_element(reader, text):
    agree(reader, program(text, a=A, b=B, **CONSTANTS))


@pytest.mark.parametrize(
    "network",
    [
        *(
            single(operator, variable(*shape), axis=1, select_last_index=last, keepdims=last)
            for operator in ("ArgMax", "ArgMin")
            for shape in [(2, 1), (3, 2), (2, 5, 3), (2, 70)]
            for last in (0, 1)
        ),
        single("Hardmax", variable(2, 4, 3), axis=1),
        single("Hardmax", variable(2, 2, 3), opset=11),
        *(
            single("TopK", variable(size, 2), ints([k]), outputs=2, axis=0, largest=k % 2)
            for size, k in [(1, 1), (5, 1), (5, 2), (7, 7), (11, 3)]
        ),
        single("OneHot", variable(2, 3), floats([2]), floats([-1, 4]), axis=1),
        single("Shrink", variable(6), lambd=1.5, bias=0.25),
        *(
            single("MaxPool", variable(1, 2, 3, 4), outputs=2, kernel_shape=[2, 2], **more)
            for more in ({"pads": [1, 1, 1, 0]}, {"storage_order": 1})
        ),
        single("ai.onnx.ml.Binarizer", variable(2, 3), threshold=0.5),
        single("ai.onnx.ml.Imputer", variable(2, 2), imputed_value_floats=[7.0, 8.0]),
        single("ai.onnx.ml.OneHotEncoder", variable(2), cats_int64s=[1, -1, 0], zeros=0),
        single("ai.onnx.ml.OneHotEncoder", variable(2), cats_int64s=[2, -1, 100]),
        single(
            "ai.onnx.ml.LinearClassifier",
            variable(2, 2),
            coefficients=[1.0, 0.0, 0.0, 1.0, -1.0, 1.0],
            intercepts=[0.0, 0.5, 0.0],
            classlabels_ints=[7, 3, 5],
            outputs=2,
        ),
    ],
)
def test_rankings_and_encoders(reader, network):
    agree(reader, network)


def test_a_label_encoder(reader):
    network = single(
        "ai.onnx.ml.LabelEncoder", variable(4), keys_floats=[0.5, 2.0], values_int64s=[4, 9]
    )
    network.opset_import[1].version = 2
    agree(reader, network)


@pytest.mark.parametrize(
    ("text", "indices", "updates"),
    [
        ("y = Gather table i", (2, 2), ()),
        ("y = Gather x i axis=1", (2,), ()),
        ("y = GatherElements x i axis=1", (2, 2), ()),
        ("y = GatherND table i", (2, 1), ()),
        ("y = GatherND x i", (2, 2), ()),
        ("y = GatherND x i batch_dims=1", (3, 1), ()),
        ("y = ScatterElements x i u axis=1", (2, 1), (2, 1)),
        ("y = ScatterElements x i ones axis=1", (1, 2), ()),
        ("y = ScatterND x i u", (1, 1), (1, 4)),
        ("y = ScatterND x i u reduction=add", (2, 2), (2,)),
        *(
            (f"y = ScatterElements x i u reduction={each}", (2, 2), (2, 2))
            for each in ("add", "mul", "max", "min")
        ),
    ],
)
def test_computed_indices(reader, text, indices, updates):
    tensors = {"x": variable(3, 4), "a": variable(*indices), "u": variable(*updates)}
    constants = {"table": weights(3, 4), "ones": floats([[1, 1]])}
    agree(reader, program(f"i = Cast a to={INT64}; {text}", **tensors, **constants), reach=4)


def test_two_updates_of_one_place_are_undefined(reader):
    text = f"i = Cast a to={INT64}; y = ScatterElements x i u"
    network = program(text, a=variable(2), x=floats([0, 0, 0]), u=floats([5, 6]))
    assert reader.run(network, [[2, 0], [1, 1]]) == [[6, 0, 5], [0, None, 0]]


def test_integers_are_undefined_where_they_would_wrap_around(reader):
    text = f"i = Cast a to={TensorProto.INT8}; y = Add i i"
    rows = [[63.5], [-64], [64], [-65], [200]]
    assert reader.run(program(text, a=variable(1)), rows) == [[126], [-128], *[[None]] * 3]


@pytest.mark.parametrize(
    "text",
    [
        # A window that must keep its length, and one that may be clamped or empty.
        "e = Add i two; w = Slice x i e; y = MatMul w matrix",
        "e = Add i two; w = Slice x i e; y = ReduceSum w",
        "w = Slice x i j; y = ReduceSum w",
        "w = Slice x i j zero back; y = ReduceSum w",
        "d = Mul i two; w = Slice x zero d; s = Shape w; y = Mul s two",
        # x[i:j] = 0, as PyTorch writes it.
        "p = Slice places i j; s = Shape p; u = ConstantOfShape s; r = Unsqueeze p back;"
        "mask = ScatterND ones r u; y = Mul x mask",
        "m = ArgMax x keepdims=0; r = Range start m step; y = ReduceSum r",
    ],
)
def test_computed_shapes(reader, text):
    constants = {"zero": ints([0]), "two": ints([2]), "back": ints([-1]), "matrix": weights(2, 3)}
    constants |= {"places": ints(range(5)), "ones": floats([1] * 5)}
    constants |= {"start": ints(0), "step": ints(1)}
    inputs = {"x": variable(5), "a": variable(1), "b": variable(1)}
    agree(reader, program(f"{WHOLE}; {text}", **inputs, **constants), reach=8, rows=200)


def test_a_shape_with_too_many_cases_is_refused(reader):
    text = f"i = Cast a to={INT64}; y = ConstantOfShape i"
    assert "export the model with fixed shapes" in reader.refusal(program(text, a=variable(1)))


def test_a_branch_on_a_computed_condition(reader):
    def branch(operator):
        result = helper.make_empty_tensor_value_info(operator)
        return helper.make_graph([node(operator, "x", operator)], operator, [], [result])

    nodes = [
        node("Greater", "a zero", "p"),
        node("If", "p", "y", then_branch=branch("Relu"), else_branch=branch("Neg")),
    ]
    network = model(nodes, x=variable(3), a=variable(1), zero=floats(0))
    agree(reader, network)


@pytest.mark.parametrize(
    ("branch", "threshold", "lowest", "highest"),
    [
        ([node("Log", "x", "r")], 0.1, -2, 2),
        ([node("Div", "w x", "r")], 0.5, -2, 2),
        ([node("Sqrt", "x", "root"), node("Mul", "root w", "r")], 0, -2, 2),
        ([node("Reciprocal", "x", "r")], 0, -2, -1),  # These have a pole on the threshold.
        ([node("Abs", "x", "size"), node("Log", "size", "r")], 0, -2, -1),
        ([node("Sub", "x c", "gap"), node("Div", "w gap", "r")], 3, -2, 2),
    ],
)
def test_a_branch_needs_no_value_where_it_is_not_chosen(
    provenn, tmp_path, branch, threshold, lowest, highest
):
    nodes = [node("Greater", "x c", "is_above"), *branch, node("Where", "is_above r x", "y")]
    network = model(nodes, x=variable(2), c=floats(threshold), w=floats([1, 2]))
    session = onnxruntime_session(network.SerializeToString())
    points = np.linspace(lowest, highest, 2001, dtype=np.float32)
    greatest = max(session.run(None, {"x": np.array([x, x])})[0][1] for x in points)
    (tmp_path / "net.onnx").write_bytes(network.SerializeToString())
    head = [f"(declare-const {name}_{i} Real)" for name in "XY" for i in range(2)]
    head += [f"(assert (<= {lowest} X_{i} {highest}))" for i in range(2)]
    for margin, verdict in [(0.1, "holds"), (-0.1, "violated")]:
        (tmp_path / "spec").write_text("".join([*head, f"(assert (>= Y_1 {greatest + margin}))"]))
        result = provenn.json("verify", tmp_path / "net.onnx", tmp_path / "spec", "--timeout", 20)
        assert result["verdict"] == verdict
