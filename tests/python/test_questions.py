"""`monotone`, `fair`, `equivalent` and `lipschitz`, against NumPy on every point or every piece."""

import itertools
import pickle

import numpy as np
import pandas as pd
import pytest
from onnx import TensorProto, helper, numpy_helper

import provenn as pn
from provenn import X, Y

QUICKLY = {"timeout": 60, "threads": 1, "quiet": True}


class Net:
    """Dense layers with ReLUs between them. Eighths keep NumPy exact, and make ties common."""

    def __init__(self, layers):
        self.layers = [(np.array(w, np.float32), np.array(b, np.float32)) for w, b in layers]
        nodes, weights, last = [], [], "x"
        for i, (w, b) in enumerate(self.layers):
            weights += [numpy_helper.from_array(w, f"w{i}"), numpy_helper.from_array(b, f"b{i}")]
            nodes.append(helper.make_node("Gemm", [last, f"w{i}", f"b{i}"], [last := f"h{i}"]))
            if i + 1 < len(self.layers):
                nodes.append(helper.make_node("Relu", [last], [last := f"r{i}"]))
        ports = [
            [helper.make_tensor_value_info(name, TensorProto.FLOAT, [1, size])]
            for name, size in (("x", len(self.layers[0][0])), (last, len(self.layers[-1][1])))
        ]
        self.model = helper.make_model(helper.make_graph(nodes, "net", *ports, weights))

    @classmethod
    def drawn(cls, random, *sizes):
        return cls(
            (random.integers(-8, 9, shape) / 8, random.integers(-8, 9, shape[1]) / 8)
            for shape in itertools.pairwise(sizes)
        )

    def __call__(self, x):
        for w, b in self.layers[:-1]:
            x = np.maximum(np.asarray(x, float) @ w + b, 0)
        return np.asarray(x, float) @ self.layers[-1][0] + self.layers[-1][1]


NAMES = ["years", "sex", "job_a", "job_b", "job_c"]
PEOPLE = pn.Domain(0, [3, 1, 1, 1, 1], whole=["years", "sex"], one_hot="job", names=NAMES)
EVERYONE = np.array([[n, s, *job] for n in range(4) for s in (0, 1) for job in np.eye(3)])
PAIRS = np.array(list(itertools.product(EVERYONE, repeat=2)))
STEPS = PAIRS[:, 1] - PAIRS[:, 0]


def assert_agrees(result, breaks, pairs):
    """`breaks` says of each pair whether it breaks the property."""
    assert result.verdict == ("violated" if breaks.any() else "holds")
    assert result.holds == (not breaks.any())
    if breaks.any():
        assert (pairs[breaks] == result.counterexample.inputs).all(axis=(1, 2)).any()
    return result.verdict


def test_monotone_agrees_with_every_pair():
    random, seen = np.random.default_rng(0), set()
    for case in range(16):
        net, tolerance = Net.drawn(random, 5, 3, 2), random.choice([0, 0.25])
        up, down = [(["years"], []), ([], ["years"]), (["sex"], ["years"])][case % 3]
        rival = 0 if case % 2 else None
        signs = np.array([(name in up) - (name in down) for name in NAMES])
        compared = np.where(signs == 0, STEPS == 0, STEPS * signs >= 0).all(axis=1)
        scores = net(PAIRS) @ [-1 if case % 2 else 0, 1]
        breaks = compared & (scores[:, 1] < scores[:, 0] - tolerance)
        result = pn.monotone(
            net.model, PEOPLE, up, down, output=1, rival=rival, tolerance=tolerance, **QUICKLY
        )
        seen.add(assert_agrees(result, breaks, PAIRS))
    assert seen == {"holds", "violated"}


def disagree(first, second, how):
    if "tolerance" in how:
        return (abs(first - second) > how["tolerance"]).any(axis=-1)
    if "threshold" in how:
        return (first[:, 1] > how["threshold"]) != (second[:, 1] > how["threshold"])
    winner = np.argmin if how else np.argmax
    return winner(first, axis=-1) != winner(second, axis=-1)


AGREEMENTS = [{}, {"lowest_wins": True}, {"tolerance": 0.75}, {"threshold": 0.25, "output": 1}]


@pytest.mark.parametrize("how", AGREEMENTS, ids=str)
def test_fair_agrees_with_every_pair(how):
    random, seen = np.random.default_rng(1), set()
    for protected, similarity, reach in 2 * [
        ("sex", 0, [0, 1, 0, 0, 0]),
        ("years", 0.5, [3, 0, 0, 0, 0]),
        ("job", 0, [0, 0, 1, 1, 1]),
        (["job_b", 1], 0, [0, 1, 1, 1, 1]),
        ("sex", {"years": 1}, [1, 1, 0, 0, 0]),
    ]:
        net = Net.drawn(random, 5, 2, 3)
        net = Net(
            [(net.layers[0][0] * (random.random((5, 1)) < 0.7), net.layers[0][1]), net.layers[1]]
        )
        breaks = (abs(STEPS) <= reach).all(axis=1) & disagree(*net(PAIRS).swapaxes(0, 1), how)
        result = pn.fair(net.model, PEOPLE, protected, similarity=similarity, **how, **QUICKLY)
        seen.add(assert_agrees(result, breaks, PAIRS))
    assert seen == {"holds", "violated"}


@pytest.mark.parametrize("how", AGREEMENTS, ids=str)
def test_equivalent_agrees_with_every_point(how):
    random, seen = np.random.default_rng(2), set()
    for change in (0, 0.125, 0.125, 0.25, 0.5, 1, 2):
        first = Net.drawn(random, 5, 3, 3)
        second = Net((w + change * random.integers(-1, 2, w.shape), b) for w, b in first.layers)
        breaks = disagree(first(EVERYONE), second(EVERYONE), how)
        result = pn.equivalent(first.model, second.model, PEOPLE, **how, **QUICKLY)
        seen.add(assert_agrees(result, breaks, np.stack([EVERYONE, EVERYONE], axis=1)))
    assert seen == {"holds", "violated"}


@pytest.mark.parametrize("how", [{}, {"threshold": 0.25, "output": 1}], ids=str)
def test_runs_that_are_one_have_one_class(how):
    net = Net.drawn(np.random.default_rng(5), 8, 32, 16, 4)
    net.layers[0][0][3] = 0
    model = Net(net.layers).model
    assert pn.equivalent(model, model, (-1, 1), **how, **QUICKLY)
    assert pn.fair(model, pn.Domain(-1, 1, whole=3), 3, **how, **QUICKLY)


def steepest_gradient(net, dual, features):
    """Over the pieces that a fine grid meets, of a network with one hidden layer."""
    grid = np.stack(np.meshgrid(*2 * [np.linspace(-0.999, 0.998, 101)]), axis=-1).reshape(-1, 2)
    (w, b), (v, _) = net.layers
    pieces = np.unique(grid @ w + b > 0, axis=0)
    gradients = np.einsum("ih,ph,ho->poi", w.astype(float), pieces, v)[..., features]
    return np.linalg.norm(gradients, dual, axis=-1).max()


@pytest.mark.parametrize(("norm", "dual"), [(np.inf, 1), (1, np.inf), (2, 2)])
def test_a_lipschitz_constant_is_that_of_the_steepest_piece(norm, dual):
    def slope_of(result):
        first, second = (run.inputs for run in result.counterexample.runs)
        assert abs(result.counterexample.inputs).max() <= 1
        return abs(net(first) - net(second)).max() / np.linalg.norm(first - second, norm)

    random = np.random.default_rng(3)
    for features in ([0, 1], [0, 1], [1]):
        net = Net.drawn(random, 2, 5, 2)
        least = steepest_gradient(net, dual, features)
        asked = {"norm": norm, "features": features, **QUICKLY}
        result = pn.lipschitz(net.model, (-1, 1), **asked)
        lower, upper = result.lipschitz
        assert result.holds and lower <= least * (1 + 1e-12) and least <= upper <= 1.01 * lower
        assert slope_of(result) >= lower
        assert pn.lipschitz(net.model, (-1, 1), 1.02 * least, **asked).holds
        assert slope_of(pn.lipschitz(net.model, (-1, 1), 0.999 * least, **asked)) > 0.999 * least
        assert pn.Result.from_json(result.to_json()).lipschitz == result.lipschitz
        assert f"constant from {lower} to" in result.to_text()


def test_a_constant_on_all_inputs_is_bracketed():
    lower, upper = pn.lipschitz(RISING.model, pn.Domain(), **QUICKLY).lipschitz
    assert 2 <= lower <= 2.5 <= upper <= 3.001


def test_a_gradient_at_a_kink_refutes_no_constant():
    # It is constant, but at 0 autograd gives relu(x) - relu(-x) - x the slope -1.
    net = Net([([[1, -1, 1]], [0, 0, 2]), ([[1], [-1], [-1]], [0])])
    assert pn.lipschitz(net.model, (-1, 1), 0.5, **QUICKLY).holds
    assert pn.lipschitz(net.model, (-1, 1), **QUICKLY).lipschitz.lower == 0


def test_a_network_that_jumps_has_no_constant():
    model = Net([([[1]], [0])]).model
    model.graph.node.append(helper.make_node("Floor", ["h0"], ["y"]))
    model.graph.output[0].name = "y"
    with pytest.raises(pn.InputError, match="jump"):
        pn.lipschitz(model, (0.5, 1.5), **QUICKLY)
    low, high = sorted(pn.lipschitz(model, (0.5, 1.5), 4, **QUICKLY).counterexample.inputs.flat)
    assert low < 1 <= high < low + 0.25


RISING = Net([([[1, 2], [1, -1]], [0, -1]), ([[1], [0.5]], [0])])


def test_the_checker_accepts_the_evidence(tmp_path):
    domain, proof = pn.Domain(0, 2, whole=[1]), tmp_path / "rising.proof"
    result = pn.monotone(RISING.model, domain, 0, tolerance=0.25, proof=proof, **QUICKLY)
    assert pn.check(proof, RISING.model, result.to_vnnlib())
    refuted = pn.fair(RISING.model, domain, 1, threshold=1.5, **QUICKLY)
    assert pn.check(refuted, RISING.model, refuted.to_vnnlib())
    with pytest.raises(pn.InputError, match="pickled"):
        pickle.loads(pickle.dumps(refuted)).to_vnnlib()


def test_a_data_frame_is_a_domain():
    rows = pd.DataFrame({"age": [1, 2, 3], "a\n(assert false)": [0.5, 0.25, 1]})
    bump = Net([([[1, 1, 1], [0, 0, 0]], [-1, -1.5, -2]), ([[1], [-2], [1]], [0])])
    assert pn.fair(bump.model, rows, "age", tolerance=0.1, **QUICKLY)  # It is 0 at whole ages.
    result = pn.fair(bump.model, pn.Domain.of(rows, whole=False), "age", tolerance=0.1, **QUICKLY)
    assert result.verdict == "violated" and result.counterexample.summary.startswith("age ")


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda n: pn.monotone(n, PEOPLE, "years"), "which output"),
        (lambda n: pn.monotone(n, PEOPLE, output=0), "name the features"),
        (lambda n: pn.monotone(n, PEOPLE, "job_a", output=0), "have no order"),
        (lambda n: pn.monotone(n, PEOPLE, "sex", 1, output=0), "both rising and falling"),
        (lambda n: pn.monotone(n, PEOPLE, "yaers", output=0), "no one feature is named"),
        (lambda n: pn.monotone(n, PEOPLE, 5, output=0), "no feature 5"),
        (lambda n: pn.monotone(n, PEOPLE, 0, output=2), "no output 2"),
        (lambda n: pn.monotone(n, PEOPLE, 0, output=0, tolerance=-1), "from 0 up"),
        (lambda n: pn.fair(n, PEOPLE, "sex", tolerance=1, threshold=0), "not both"),
        (lambda n: pn.fair(n, PEOPLE, "sex", output=1), "needs a threshold"),
        (lambda n: pn.fair(n, PEOPLE, "sex", similarity=[1, 2]), "has 2 numbers"),
        (lambda n: pn.fair(n, pn.Domain.around(np.ones(5), 0.5, whole=1), 1), "just one value"),
        (lambda n: pn.fair(n, pn.Domain(0.2, 0.8, whole=0), 1), "leaves feature 0 no value"),
        (lambda n: pn.fair(n, pn.Domain(1, 2, one_hot=[[0, 1]]), 2), "domain is empty"),
        (lambda n: pn.fair(n, pn.Domain(0, 1, one_hot=[[0, 1], [1, 2]]), 3), "listed twice"),
        (lambda n: pn.fair(RISING.model, (0, 1), 0), "give a threshold"),
        (lambda n: pn.equivalent(n, RISING.model, (0, 1)), "has 5 inputs and 2 outputs"),
        (lambda n: pn.lipschitz(n, PEOPLE), "only whole values"),
        (lambda n: pn.lipschitz(n, (0, 1), norm=0), "norm must be"),
        (lambda n: pn.Domain.of(np.array([[0, 0], [0, 1]]), one_hot=[[0, 1]]), "not one-hot"),
        (lambda n: pn.Domain(pd.Series({"a": 0, "b": 0}), pd.Series({"b": 1, "a": 1})), "two ways"),
    ],
)
def test_a_mistake_gets_no_verdict(mistake, message):
    with pytest.raises(pn.InputError, match=message):
        mistake(Net.drawn(np.random.default_rng(0), 5, 2).model)


def test_a_specification_keeps_to_whole_and_one_hot_inputs():
    net = Net.drawn(np.random.default_rng(4), 5, 6, 1)
    most = net(EVERYONE).max()
    assert pn.verify(net.model, pn.Specification.on(PEOPLE, Y[0] <= most), **QUICKLY)
    refuted = pn.Specification.on(PEOPLE, Y[0] < most)
    for stated in (refuted, refuted.to_vnnlib(net.model)):
        found = pn.verify(net.model, stated, **QUICKLY).counterexample.inputs
        assert (found == EVERYONE).all(axis=1).any() and net(found) == most


@pytest.mark.parametrize(("norm", "reach"), [("inf", 7), (2, 5), (1, 4)])
def test_a_ball_has_the_reach_of_its_dual_norm(norm, reach):
    net = Net([([[3], [-4]], [0])]).model  # At the centre it is -1.
    for room, verdict in ((0.01, "holds"), (-0.01, "violated")):
        kept = pn.keeps_outputs([1, 1], 1, -1, reach + room, norm=norm)
        stated = pn.Specification(must=Y[0] <= reach - 1 + room, given=pn.in_ball([1, 1], 1, norm))
        assert [pn.verify(net, each, **QUICKLY).verdict for each in (kept, stated)] == 2 * [verdict]


def test_inputs_may_be_unbounded():
    assert pn.verify(RISING.model, pn.Specification(must=Y[0] >= 0), **QUICKLY)
    result = pn.verify(RISING.model, pn.Specification(0, must=Y[0] <= 1000), **QUICKLY)
    assert RISING(result.counterexample.inputs) > 1000 and "no box bounds it" in result.to_html()


def test_a_derivative_is_a_term():
    energy = Net([([[1, -1, 0], [0, 0, 1]], [0.5, 0, 0]), ([[1], [2], [-3]], [0])]).model
    slopes = pn.derivative(Y[0], X[:2])  # They are -2, -1 or 1 by X[0], and 0 or -3 by X[1].
    away = abs(X[:2]).sum() + abs(X[0] - X[1]) >= 0.1
    assert pn.verify(energy, pn.Specification(-1, 1, slopes @ [1, 1] >= -5.1), **QUICKLY)
    result = pn.verify(
        energy, pn.Specification(-1, 1, slopes @ X[:2] > -2.5, given=away), **QUICKLY
    )
    x = result.counterexample.inputs
    assert x @ [(x[0] > -0.5) - 2 * (x[0] < 0), -3 * (x[1] > 0)] <= -2.5
    assert (
        "∂Y_0/∂X_1 · X_1" in result.to_html()
        and "|X_0| + |X_1| + |X_0 - X_1| ≥" in result.to_html()
    )


def test_a_failed_assertion_is_a_summary():
    weights = np.zeros((784, 10))
    weights[:, 6] = 1
    net = Net([(weights, np.eye(10)[0])]).model
    result = pn.verify(net, pn.keeps_class(np.zeros(784), 0.1, 0), **QUICKLY)
    assert "class 0 became 6" in repr(result) and len(repr(result)) < 240
    assert "class 0 became 6" in repr(pn.radius(net, np.zeros(784), **QUICKLY))


def test_a_lyapunov_function_may_have_kinks():
    size = Net([([[1, -1, 0, 0], [0, 0, 1, -1]], np.zeros(4)), (np.ones((4, 1)), [0])]).model
    for turn, verdict in ((0.5, "holds"), (1.5, "violated")):
        change = pn.derivative(Y[0], X[:2]) @ (np.array([[-1, turn], [-turn, -1]]) @ X[:2])
        falls = pn.Specification(-1, 1, change < 0, given=Y[0] >= 0.1)
        assert pn.verify(size, falls, **QUICKLY).verdict == verdict


def test_no_lipschitz_constant_is_proved_where_the_network_is_undefined():
    nodes = [helper.make_node("Identity", ["x"], ["y"]), helper.make_node("Sqrt", ["x"], ["z"])]
    x, y, z = (helper.make_tensor_value_info(name, TensorProto.FLOAT, [1, 1]) for name in "xyz")
    model = helper.make_model(helper.make_graph(nodes, "net", [x], [y, z]))
    assert pn.lipschitz(model, (1, 2), 2, output=0, **QUICKLY).verdict == "holds"
    assert pn.lipschitz(model, (-1, 1), 2, output=0, **QUICKLY).verdict == "unknown"
