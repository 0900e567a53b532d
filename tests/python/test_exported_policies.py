"""Policies as reinforcement learning exports them: a final ArgMax, and outputs for training."""

import csv
import io
import math

import numpy as np
import onnx
import pytest
from command_line import EXAMPLES
from network_reader import (
    flatten,
    floats,
    ints,
    model,
    node,
    onnxruntime_session,
    variable,
    weights,
)
from onnx import TensorProto, helper

CARTPOLE = EXAMPLES / "cartpole"
INT, FLOAT = TensorProto.INT64, TensorProto.FLOAT


def policy(nodes, outputs, opset=17, **tensors):
    """`outputs` gives each its type and shape. The input `x` has six numbers unless it is given."""
    built = model(nodes, opset, "", **({"x": variable(1, 6)} | tensors))
    built.graph.output.extend(helper.make_tensor_value_info(n, *o) for n, o in outputs.items())
    return built


def actor_critic(tail, outputs, **tensors):
    """A ReLU actor with three `scores`, and a tanh critic with its `value`."""
    nodes = [
        node("MatMul", "x w1", "hidden"),
        node("Relu", "hidden", "active"),
        node("MatMul", "active w2", "scores"),
        node("Tanh", "x", "squashed"),
        node("MatMul", "squashed w3", "value"),
    ]
    matrices = {"w1": weights(6, 4), "w2": weights(4, 3), "w3": weights(6, 1)}
    return policy(nodes + tail, outputs, last=ints([-1]), **matrices, **tensors)


def discrete(log_prob_shape=(1,), **more_outputs):
    """As stable-baselines3's PPO is exported."""
    tail = [
        node("ReduceLogSumExp", "scores", "total", axes=[-1]),
        node("Sub", "scores total", "logits"),
        node("Softmax", "logits", "probabilities", axis=-1),
        node("ArgMax", "probabilities", "index", axis=1, keepdims=0),
        node("Cast", "index", "long", to=INT),
        node("Unsqueeze", "long last", "column"),
        node("GatherElements", "logits column", "gathered", axis=-1, name="gather"),
        node("Squeeze", "gathered last", "log_prob"),
        node("Reshape", "long last", "action"),
    ]
    outputs = {"action": (INT, [1]), "value": (FLOAT, [1, 1]), "log_prob": (FLOAT, log_prob_shape)}
    return actor_critic(tail, outputs | more_outputs)


def continuous(last="Log"):
    """Its `log_prob` is undefined where the value is not positive."""
    outputs = {"scores": (FLOAT, [1, 3]), "value": (FLOAT, [1, 1]), "log_prob": (FLOAT, [1, 1])}
    return actor_critic([node(last, "value", "log_prob")], outputs)


@pytest.fixture
def system(tmp_path):
    def system(network, *lines):
        onnx.save(network, tmp_path / "policy.onnx")
        start = ['network policy = "policy.onnx"', "choose x in zeros(6) - 2 .. zeros(6) + 2"]
        (tmp_path / "test.system").write_text("\n".join([*start, *lines]))
        return tmp_path / "test.system"

    return system


@pytest.fixture
def compare(provenn, system, tmp_path):
    """Checks a slice of the call against onnxruntime, on points of which many are ties."""

    def compare(network, first=0, end=None, ties=True):
        random = np.random.default_rng(0)
        points = random.integers(-2, 3, (60, 6)) if ties else random.integers(-64, 64, (60, 6)) / 32
        session = onnxruntime_session(network.SerializeToString())
        shape = session.get_inputs()[0].shape
        expected = [flatten(session.run(None, {"x": floats(p).reshape(shape)})) for p in points]
        expected = np.array(expected)[:, first:end]
        table = tmp_path / "points.csv"
        header = ",".join(f"x[{i}]" for i in range(6))
        np.savetxt(table, points, delimiter=",", fmt="%g", header=header, comments="")
        file = system(
            network,
            f"let y = policy(x)[{first}:{'' if end is None else end}]",
            "let is_one = y[0] == 1",
            "let entry = (zeros(6) + 1)[y[0]]" if first == 0 and ties else "",
        )
        run = provenn("simulate", file, "--replay", table, "--csv")
        assert "warning" not in run.stderr
        rows = list(csv.DictReader(io.StringIO(run.stdout)))
        found = [[float(cell) for name, cell in row.items() if name[:2] == "y["] for row in rows]
        np.testing.assert_allclose(found, expected, atol=1e-5)
        assert [row["is_one"] in ("true", "1") for row in rows] == list(expected[:, 0] == 1)

    return compare


@pytest.mark.parametrize("operator", ["ArgMax", "ArgMin"])
@pytest.mark.parametrize("select_last_index", [0, 1])
@pytest.mark.parametrize(
    ("shape", "axis", "keepdims"),
    [((1, 6), 1, 0), ((1, 6), 0, 1), ((2, 3), 0, 0), ((2, 3), -1, 1), ((3, 1, 2), 0, 1)],
)
def test_an_index_is_onnxruntimes(compare, operator, select_last_index, shape, axis, keepdims):
    attributes = {"axis": axis, "keepdims": keepdims, "select_last_index": select_last_index}
    compare(
        policy([node(operator, "x", "y", **attributes)], {"y": (INT, None)}, x=variable(*shape))
    )


def shifted(reduction, axis, of="x"):
    return [node(reduction, of, "shift", axes=[axis]), node("Sub", "x shift", "scores")]


@pytest.mark.parametrize(
    ("opset", "steps", "keeps_order"),
    [
        (17, [node("Softmax", "x", "scores")], True),
        (17, [node("LogSoftmax", "x", "scores", axis=1)], True),
        (17, [node("Softmax", "x", "scores", axis=0)], False),
        (11, [node("Softmax", "x", "scores", axis=0)], True),
        (17, [node("Tanh", "x", "t"), node("Sigmoid", "t", "scores")], True),
        (17, [node("Softmax", "x", "s"), node("Transpose", "s", "scores")], False),
        (17, [node("Sin", "x", "scores")], False),
        (17, shifted("ReduceLogSumExp", 1), True),
        (17, shifted("ReduceLogSumExp", 0), False),
        (17, [*shifted("ReduceMax", 1)[:1], node("Sub", "shift x", "scores")], None),
        (17, [node("Exp", "x", "e"), *shifted("ReduceLogSum", 1, of="e")], False),
    ],
)
def test_only_steps_that_keep_the_order_are_left_out(
    provenn, system, compare, tmp_path, opset, steps, keeps_order
):
    nodes = [*steps, node("ArgMax", "scores", "y", axis=1)]
    network = policy(nodes, {"y": (INT, None)}, opset, x=variable(2, 3))
    compare(network, ties=False)
    if keeps_order is None:
        return
    file = system(network, "property p: at[0] (policy(x)[0] == 0) implies x[0] >= x[1]")
    command = ("verify-system", file, "--proof", tmp_path / "proof")
    if keeps_order:
        assert provenn(*command).stdout.startswith("holds")
    else:
        assert "piecewise" in provenn.refuses(*command)


def test_indices_are_moved_and_cast(compare):
    nodes = [
        node("Split", "x sizes", "left right", axis=1),
        node("ArgMax", "left", "first", axis=1),
        node("ArgMax", "right", "second", axis=1, select_last_index=1),
        node("Concat", "second first", "both", axis=0),
        node("Cast", "both", "small", to=TensorProto.UINT8),
        node("Transpose", "small", "action"),
        node("Cast", "first", "real", to=FLOAT),
        node("Concat", "right real", "mixed", axis=1),
    ]
    outputs = {"action": (TensorProto.UINT8, [1, 2]), "mixed": (FLOAT, [1, 3])}
    compare(policy(nodes, outputs, sizes=ints([4, 2])))


def test_the_outputs_that_are_read_are_right(compare):
    compare(discrete(), end=1)
    compare(discrete(), end=2)
    compare(discrete(), first=1, end=2)
    compare(discrete(scores=(FLOAT, [1, 3])), first=3)
    for last in ("Log", "RandomUniformLike"):
        compare(continuous(last), end=4, ties=False)
        compare(continuous(last), first=3, end=4)


@pytest.mark.parametrize(
    ("network", "condition"),
    [
        (discrete(), "policy(x * 0.01 + [1, 0, 0, 0, 0, 0])[0] != 7 and policy(x)[0] <= 2"),
        (continuous(), "policy(x)[0] <= 1000"),
        (continuous("RandomUniformLike"), "policy(x)[0] <= 1000"),
    ],
)
def test_unread_outputs_cost_no_proof(provenn, system, tmp_path, network, condition):
    file = system(network, f"property p: at[0] {condition}")
    assert provenn("verify-system", file, "--proof", tmp_path / "proof").stdout.startswith("holds")
    assert provenn.check(tmp_path / "proof", file).stdout.startswith("accepted")


@pytest.mark.parametrize("select_last_index", [0, 1])
def test_a_tie_decides_a_verdict(provenn, system, select_last_index):
    picks = node("ArgMax", "x", "y", axis=1, select_last_index=select_last_index)
    file = system(
        policy([picks], {"y": (INT, None)}),
        "property p: at[0] policy(x)[0] == 1 implies x[1] > x[0]",
    )
    verdict = provenn.json("verify-system", file)["verdict"]
    assert verdict == ("violated" if select_last_index else "holds")


def test_an_output_that_is_read_keeps_its_faults(provenn, system):
    file = system(continuous(), "property p: at[0] policy(x)[4] <= 1000")
    assert "the network `policy`" in provenn("verify-system", file, status=2).stderr


@pytest.mark.parametrize(
    "line",
    [
        "let y = policy(x)",
        "let y = policy(x)[2]",
        "let y = policy(x)[if x[0] > 0 then 0 else 2]",
        "assume policy(x)[2] < 0",
        "choose y in policy(x)[2] .. 0",
        "state s = 0\nnext s = policy(x)[2]",
        "property p: eventually[0..1] policy(x)[2] < 0",
        "let y = [1, 1/policy(x)[2]][0]",
    ],
)
def test_an_unsupported_output_is_refused_if_it_is_read(provenn, system, line):
    message = provenn("simulate", system(discrete(), line), status=2).stderr
    assert all(part in message for part in ("`log_prob`", "`gather`", "`policy(...)[0]`"))


def test_no_place_is_guessed_after_an_unknown_size(provenn, system):
    file = system(discrete(["n"], scores=(FLOAT, [1, 3])), "let y = policy(x)[3]")
    assert "comes after `log_prob`" in provenn("simulate", file, status=2).stderr


@pytest.mark.parametrize(
    ("after", "to"),
    [
        (node("Concat", "index two", "y", axis=0, name="after"), INT),
        (node("Cast", "index", "y", to=TensorProto.BOOL, name="after"), TensorProto.BOOL),
    ],
)
def test_an_index_that_loses_its_type_is_refused(provenn, system, after, to):
    nodes = [node("ArgMax", "x", "index", axis=1), after]
    file = system(policy(nodes, {"y": (to, None)}, two=ints([[2]])), "let y = policy(x)[0]")
    assert provenn("simulate", file, status=2).stderr.count("node `") == 1


@pytest.mark.parametrize(
    "tail",
    [
        [node("Cast", "x", "tasks", to=INT), node("Gather", "index tasks", "y")],
        [
            node("Cast", "index", "real", to=FLOAT),
            node("Concat", "real x", "both", axis=1),
            node("Cast", "both", "y", to=INT),
        ],
    ],
)
def test_an_index_never_enters_arithmetic(provenn, system, tail):
    network = policy([node("ArgMax", "x", "index", axis=1), *tail], {"y": (INT, None)})
    file = system(network, "let y = policy(0 * x)[0]")
    assert "node `y`" in provenn("simulate", file, status=2).stderr


def test_an_unread_output_may_look_an_index_up(compare):
    nodes = [node("ArgMax", "x", "y", axis=1), node("Gather", "table y", "entry")]
    outputs = {"y": (INT, [1, 1]), "entry": (FLOAT, [1, 1])}
    compare(policy(nodes, outputs, table=weights(6)), end=1)


@pytest.mark.parametrize("last", ["ArgMax", "Tanh"])
def test_an_integer_that_wraps_around_is_a_fault(provenn, system, last):
    nodes = [
        node("Cast", "x", "byte", to=TensorProto.UINT8),
        node("Add", "byte shift", "sum"),
        node("GreaterOrEqual", "sum shift", "fits"),  # Only wrapping around makes it false.
        node("Cast", "fits", "factor", to=FLOAT),
        node("Mul", "factor x", "scores"),
        node(last, "scores", "y"),
    ]
    outputs = {"y": (INT if last == "ArgMax" else FLOAT, None)}
    network = policy(nodes, outputs, shift=np.array(200, np.uint8))
    file = system(network, "property p: at[0] policy(x + 90)[0] >= -1")
    assert "out of range" in provenn("verify-system", file, status=2).stderr


def test_a_network_may_compute_with_an_index(provenn, system):
    nodes = [node("ArgMax", "x", "index", axis=1), node("Div", "index two", "y")]
    network = policy(nodes, {"y": (INT, None)}, two=ints([[2]]))
    file = system(network, "let y = policy([0, 1, 2, 9, 3, 9])[0]")
    run = provenn("simulate", file, "--steps", 0, "--csv")
    assert float(run.stdout.splitlines()[1].split(",")[-1]) == 1


def test_real_outputs_that_need_no_index_keep_their_places(provenn, system):
    tail = [node("ArgMax", "scores", "action", axis=1)]
    network = actor_critic(tail, {"action": (INT, [1, 1]), "value": (FLOAT, [1, 1])})
    file = system(network, "property p: at[0] policy(x)[0] >= 0")
    assert provenn.json("verify-system", file)["verdict"] == "violated"  # No index is negative.


def test_a_classifiers_label_is_not_counted(provenn, system):
    tail = [node("Softmax", "scores", "shares"), node("ArgMax", "scores", "label", axis=1)]
    network = actor_critic(tail, {"label": (INT, [1, 1]), "shares": (FLOAT, [1, 3])})
    run = provenn("simulate", system(network, "let y = policy(x)"), "--steps", 0, "--csv")
    assert "`label` is left out" in run.stderr
    assert run.stdout.splitlines()[0].endswith("y[0],y[1],y[2]")


def test_a_list_may_mix_indices_and_numbers(provenn, system, tmp_path):
    smallest = policy([node("ReduceMin", "x", "y")], {"y": (FLOAT, None)})
    onnx.save(smallest, tmp_path / "other.onnx")
    file = system(
        policy([node("ArgMax", "x", "y", axis=1)], {"y": (INT, None)}),
        'network both = ["policy.onnx", "other.onnx"]',
        "property p: at[0] both[0](1, 5, 2, 3, 4, 2)[0] == both[1](1, 5, 2, 3, 4, 2)[0]",
    )
    assert provenn.json("verify-system", file)["verdict"] == "holds"


def gymnasium_step(state, action):
    """`CartPoleEnv.step`, with Euler's method."""
    _, x_dot, theta, theta_dot = state
    gravity, pole_mass, total_mass, length, tau = 9.8, 0.1, 1.1, 0.5, 0.02
    force, cos, sin = 10 if action == 1 else -10, math.cos(theta), math.sin(theta)
    temp = (force + pole_mass * length * theta_dot**2 * sin) / total_mass
    theta_acc = (gravity * sin - cos * temp) / (length * (4 / 3 - pole_mass * cos**2 / total_mass))
    x_acc = temp - pole_mass * length * theta_acc * cos / total_mass
    return np.array(state) + tau * np.array([x_dot, x_acc, theta_dot, theta_acc])


def cartpole_run(provenn):
    run = provenn("simulate", CARTPOLE / "cartpole.system", "--steps", 200, "--csv")
    rows = list(csv.DictReader(io.StringIO(run.stdout)))
    states = [[float(row[name]) for name in ("x", "v", "theta", "omega")] for row in rows]
    assert len(rows) == 201
    return states, [int(row["action"]) for row in rows]


def test_the_cartpole_example_follows_gymnasiums_equations(provenn):
    states, actions = cartpole_run(provenn)
    session = onnxruntime_session(CARTPOLE / "policy.onnx")
    for state, action, following in zip(states, actions, states[1:], strict=False):
        assert action == session.run(["action"], {"observation": floats([state])})[0][0]
        np.testing.assert_allclose(following, gymnasium_step(state, action), atol=1e-12)
