"""`bounds` and `certified_accuracy`, against NumPy and against cases that are solved by hand."""

import itertools
import json
import threading
from fractions import Fraction
from xml.etree import ElementTree

import numpy as np
import onnx
import pytest
from command_line import BRAKING, EXAMPLES, HOLDS
from onnx import helper, numpy_helper

import provenn as pn
from provenn import X, Y


class Dense:
    """A network of ReLUs in float64, as a model and in NumPy."""

    def __init__(self, layers):
        self.layers = [(np.array(w, float), np.array(b, float)) for w, b in layers]
        nodes, weights, last = [], [], "x"
        for k, (w, b) in enumerate(self.layers):
            weights += [numpy_helper.from_array(w, f"w{k}"), numpy_helper.from_array(b, f"b{k}")]
            if k > 0:
                nodes.append(helper.make_node("Relu", [last], [last := f"h{k}"]))
            nodes.append(
                helper.make_node("Gemm", [last, f"w{k}", f"b{k}"], [last := f"z{k}"], transB=1)
            )
        x, y = (
            helper.make_tensor_value_info(name, onnx.TensorProto.DOUBLE, ["batch", size])
            for name, size in (("x", self.layers[0][0].shape[1]), (last, len(self.layers[-1][1])))
        )
        self.network = pn.Network(
            helper.make_model(helper.make_graph(nodes, "", [x], [y], weights))
        )

    @classmethod
    def random(cls, random, *widths):
        pairs = itertools.pairwise(widths)
        return cls(
            (random.normal(size=(m, n)) / n**0.5, random.normal(size=m) / 4) for n, m in pairs
        )

    def __call__(self, x):
        for k, (w, b) in enumerate(self.layers):
            x = (np.maximum(x, 0) if k else x) @ w.T + b
        return x

    def crown(self, centre, epsilon, dual, rows):
        """As in Zhang et al. 2018, with no regard for rounding."""
        ranges = []

        def least(weights, top):
            offset = 0
            for k in range(top, -1, -1):
                offset = offset + weights @ self.layers[k][1]
                weights = weights @ self.layers[k][0]
                if k > 0:
                    low, high = np.minimum(ranges[k - 1][0], 0), np.maximum(ranges[k - 1][1], 0)
                    chord = high / (high - low)
                    offset = offset - np.minimum(weights, 0) @ (chord * low)
                    weights = weights * np.where(weights < 0, chord, high > -low)
            return weights @ centre + offset - epsilon * np.linalg.norm(weights, dual, axis=1)

        for k, (_, b) in enumerate(self.layers):
            each = rows if k == len(self.layers) - 1 else np.eye(len(b))
            ranges.append((least(each, k), -least(-each, k)))
        return ranges[-1]


def in_ball(random, centre, epsilon, norm):
    steps = random.normal(size=(500, centre.size)) ** random.choice([1, 9], size=(500, 1))
    steps = np.sign(steps) if norm == np.inf else steps
    return centre + epsilon * steps / np.linalg.norm(steps, norm, axis=1, keepdims=True)


@pytest.mark.parametrize(("norm", "dual"), [(np.inf, 1), (2, 2), (1, np.inf)])
def test_one_pass_holds_the_samples_and_is_as_tight_as_crown(norm, dual):
    for seed in range(40):
        random = np.random.default_rng(seed)
        dense = Dense.random(random, *random.integers(3, 20, size=random.integers(2, 7)), 4)
        centre = random.normal(size=dense.layers[0][0].shape[1])
        rows, epsilon = random.normal(size=(5, 4)), random.choice([0.01, 0.1, 0.5])
        lower, upper = pn.bounds(dense.network, centre, rows, epsilon=epsilon, norm=norm)
        seen = dense(in_ball(random, centre, epsilon, norm)) @ rows.T
        assert (lower - 1e-12 <= seen).all() and (seen <= upper + 1e-12).all(), seed
        least, most = dense.crown(centre, epsilon, dual, rows)
        assert (lower >= least - 1e-8).all() and (upper <= most + 1e-8).all(), seed


@pytest.mark.parametrize("operator", ["Add", "Sub", "Mul", "Div", "Max", "Min"])
def test_one_pass_on_operands_that_differ_by_a_constant(operator):
    random = np.random.default_rng(0)
    w, b = random.normal(size=(3, 4)) / 2, np.array([4.0, -4, 5, -5])
    nodes = [
        helper.make_node("MatMul", ["x", "w"], ["h"]),
        helper.make_node("Add", ["h", "b"], ["shifted"]),
        helper.make_node(operator, ["h", "shifted"], ["both"]),
        helper.make_node("Sub", ["both", "h"], ["y"]),
    ]
    x, y = (
        helper.make_tensor_value_info(name, onnx.TensorProto.DOUBLE, [1, size])
        for name, size in (("x", 3), ("y", 4))
    )
    weights = [numpy_helper.from_array(w, "w"), numpy_helper.from_array(b, "b")]
    model = helper.make_model(helper.make_graph(nodes, "", [x], [y], weights))
    lower, upper = pn.bounds(model, (0, 1))
    h = random.integers(0, 3, size=(200, 3)) / 2 @ w
    functions = np.add, np.subtract, np.multiply, np.divide, np.maximum, np.minimum
    function = dict(zip(["Add", "Sub", "Mul", "Div", "Max", "Min"], functions, strict=True))
    seen = function[operator](h, h + b) - h
    assert (lower - 1e-12 <= seen).all() and (seen <= upper + 1e-12).all()
    assert (upper - lower <= 2 * np.ptp(seen, axis=0) + 1e-9).all()


def test_a_batch_gives_what_each_of_its_boxes_does():
    random = np.random.default_rng(0)
    network = Dense.random(random, 5, 12, 12, 3).network
    lower, rows = random.normal(size=(6, 5)), random.normal(size=(6, 2, 3))
    together = pn.bounds(network, (lower, lower + 0.3), rows)
    assert together.lower.shape == (6, 2) and together.verdict == "holds"
    for i in range(6):
        alone = pn.bounds(network, (lower[i], lower[i] + 0.3), rows[i])
        assert np.array_equal(alone.upper, together.upper[i])
    assert pn.bounds(network, lower[:1], epsilon=0.1).lower.shape == (1, 3)
    assert pn.bounds(network, (0, 1), [1, -1, 0]).lower.shape == ()


def test_terms_have_their_exact_weights():
    network = Dense([([[1, 2], [3, -1]], [0, 1])]).network
    terms = [Y[0] - Y[1], (Y[:2] / 3 + 1) * 2, Y[0] - X[0] - 2 * X[1], 0 * Y[0] + 5]
    lower, upper = pn.bounds(network, (0, 1), terms)
    assert lower == pytest.approx([-3, 2, 2, 0, 5]) and upper == pytest.approx([2, 4, 14 / 3, 0, 5])
    assert Fraction(upper[2]) >= Fraction(14, 3)


@pytest.mark.parametrize("norm", [np.inf, 2, 1])
def test_a_precision_brackets_the_extremes(norm):
    # |x0| + |x1| - |x0 + x1|, which is 0 at the least.
    hidden = [[1, 0], [-1, 0], [0, 1], [0, -1], [1, 1], [-1, -1]]
    network = Dense([(hidden, [0] * 6), ([[1, 1, 1, 1, -1, -1]], [0])]).network
    greatest = {np.inf: 2, 2: 2**0.5, 1: 1}[norm]
    found = pn.bounds(network, [0, 0], Y[0] + 1, epsilon=1, norm=norm, precision=1e-3)
    assert 1 - 1e-3 <= found.lower <= 1 <= found.lowest_seen <= 1 + 1e-3
    assert found.upper - 1e-3 <= found.highest_seen <= 1 + greatest <= found.upper


def test_the_region_of_a_specification():
    lower, upper = pn.bounds(BRAKING, HOLDS, Y[1], precision=1e-6)
    assert (lower, upper) == pytest.approx((1, 8.3), abs=2e-6)
    assert pn.bounds(BRAKING, HOLDS).upper[1] >= 8.3
    nowhere = pn.Specification(0, 1, given=X[0] >= 2)
    with pytest.warns(UserWarning, match="empty"):
        lower, upper = pn.bounds(BRAKING, nowhere)
    assert (lower > upper).all()


def test_bounds_at_a_limit_are_infinite_and_say_so():
    network = Dense.random(np.random.default_rng(0), 3, 5, 2).network
    pn.bounds(network, (0, 1))
    with pytest.warns(UserWarning, match="time limit"):
        found = pn.bounds(network, (0, 1), timeout=0)
    assert found.verdict == "timed-out" and list(found.upper) == [np.inf] * 2


@pytest.mark.parametrize(
    ("arguments", "keywords", "cause"),
    [
        ([(1, 0)], {}, "box is empty"),
        ([([0, np.nan], 1)], {}, "nan"),
        ([([0, 0, 0], 1)], {}, "shape"),
        ([(0, 1), [1, 2, 3]], {}, "each of the 2 outputs"),
        ([(0, 1), Y[2]], {}, r"no Y\[2\]"),
        ([(0, 1), Y[0] * Y[1]], {}, "linear"),
        ([(0, 1), abs(Y[0])], {}, "linear"),
        ([(0, 1)], {"norm": 2}, "epsilon"),
        ([[5, 5]], {"epsilon": -1}, "radius"),
        ([[5, 5]], {"epsilon": 1, "norm": 0}, "norm"),
        ([[5, 5]], {"epsilon": 1, "domain": (0, 1)}, "outside its domain"),
    ],
)
def test_bounds_refuses(arguments, keywords, cause):
    with pytest.raises(pn.InputError, match=cause):
        pn.bounds(BRAKING, *arguments, **keywords)


@pytest.mark.parametrize(("norm", "dual"), [("inf", 1), (2, 2), (1, np.inf)])
def test_the_accuracy_of_a_linear_classifier(norm, dual):
    random = np.random.default_rng(1)
    dense = Dense.random(random, 6, 3)
    points, radii = random.normal(size=(40, 6)), [0.3, 0, "1/10", Fraction(2, 3)]
    labels = np.where(np.arange(40) < 5, 0, dense(points).argmax(axis=1))
    weights, scores = dense.layers[0][0], dense(points)
    distances = [
        min(
            (row[label] - row[rival]) / np.linalg.norm(weights[label] - weights[rival], dual)
            for rival in {0, 1, 2} - {label}
        )
        for row, label in zip(scores, labels, strict=True)
    ]
    seen = []
    found = pn.certified_accuracy(
        dense.network, points, labels, radii, norm=norm, progress=seen.append
    )
    expected = np.array(distances)[:, None] > [0.3, 0, 0.1, 2 / 3]
    assert np.array_equal(found.verdicts, np.where(expected, "holds", "violated"))
    assert np.array_equal(found.accuracy, expected.mean(axis=0)) and not found.undecided.any()
    assert len(set(found.certified)) == 4 and "2/3" in repr(found)
    assert all(each.proved == each.nodes / 40 for each in seen)


@pytest.mark.filterwarnings("ignore:.*counterexample")
def test_a_fraction_is_exact():
    # The classes draw level at 1/3, which no double is.
    network = Dense([([[0], [3]], [1, 0])]).network
    radii = [1 / 3, "1/3", np.nextafter(1 / 3, 1)]
    found = pn.certified_accuracy(network, [[0]], [0], radii)
    assert list(found.verdicts[0]) == ["holds", "violated", "violated"]
    assert pn.radius(network, [0], at=Fraction(1, 3)).verdict == "violated"


def test_the_plot_and_the_report(tmp_path):
    report = tmp_path / "report.html"
    found = pn.certified_accuracy(BRAKING, [[20, 20], [80, 5]], [1, 0], "1,9/2", report=report)
    assert list(found.accuracy) == [1, 0.5]
    found.plot(tmp_path / "plot.svg")
    tips = [each.text for each in ElementTree.parse(tmp_path / "plot.svg").findall(".//{*}title")]
    assert tips == ["2 of 2 at 1", "1 of 2 at 9/2"]
    assert "<img" in found._repr_html_() and "<td>9/2</td><td>50.0%" in report.read_text()
    with pytest.raises(pn.InputError, match="svg"):
        found.plot(tmp_path / "plot.png")


def test_points_that_are_not_reached_are_undecided():
    network, cancel = pn.Network(BRAKING), threading.Event()
    found = pn.certified_accuracy(network, [[20, 20]] * 3, [1] * 3, [1], timeout=0)
    assert list(found.undecided) == [3]
    cancel.set()
    found = pn.certified_accuracy(network, [[20, 20]] * 5000, radii=[1], cancel=cancel)
    assert found.undecided[0] > 0 and found.undecided[0] + found.certified[0] == 5000


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (([[1, 1]], [2], [1]), "label of point 0"),
        (([[1, 1]], [0, 1], [1]), "1 points"),
        (([[1, 1]], [0]), "no radii"),
        (([[1, 1]], [0], [-1]), "from 0"),
        (([[1, 1]], [0], ["1/0"]), "fraction"),
        (([[1, 1], [1, np.nan]], [0, 0], [1]), "input 1 of point 1"),
        (([[1, 1, 1]], [0], [1]), "shape"),
    ],
)
def test_certified_accuracy_refuses(arguments, cause):
    with pytest.raises(pn.InputError, match=cause):
        pn.certified_accuracy(BRAKING, *arguments)


def test_a_module_is_exported_once_for_a_data_set(monkeypatch):
    torch = pytest.importorskip("torch", reason="PyTorch is an optional extra")
    from provenn import _torch_export

    torch.manual_seed(0)
    nn, export, exports = torch.nn, _torch_export.export, []
    monkeypatch.setattr(_torch_export, "export", lambda *all: exports.append(1) or export(*all))
    module = nn.Sequential(nn.Conv2d(1, 3, 3), nn.ReLU(), nn.Flatten(), nn.Linear(12, 3))
    images = torch.rand(7, 1, 4, 4)
    labels = module(images).argmax(1)
    labels[:2] = (labels[:2] + 1) % 3
    data = torch.utils.data.TensorDataset(images, labels)
    found = pn.certified_accuracy(module, torch.utils.data.DataLoader(data, 3), radii=[0, 0.05])
    assert found.certified[0] == 5 and len(exports) == 1

    network = pn.Network(module, images[:1])
    assert (pn.certified_accuracy(network, data, radii=[0, 0.05]).verdicts == found.verdicts).all()
    lower, upper = pn.bounds(network, images, epsilon=0.05)
    moved = module(images + 0.05 * torch.randn(images.shape).sign()).detach().numpy()
    assert (lower - 1e-6 <= moved).all() and (moved <= upper + 1e-6).all()

    # The module now differs from its export, but only far from all that was compared.
    network._original.module.register_forward_hook(lambda _, x, y: y + (x[0].min() > 5))
    network._original._wide = None
    with pytest.raises(pn.InputError, match="is not the module"):
        pn.bounds(network, images + 10, epsilon=0.05)
    with pytest.raises(pn.InputError, match="is not the module"):
        pn.certified_accuracy(network, images + 10, labels, [0.05])


def test_the_command_takes_lists_and_fractions(provenn, tmp_path):
    ask = ("radius", BRAKING, "--point", EXAMPLES / "situations.csv")
    lines = provenn(*ask, "--at", "9/2, 1,20").stdout.splitlines()
    assert [line.partition(" (")[0] for line in lines[-3:]] == [
        f"# certified accuracy at {at} of 4" for at in ("9/2: 2", "1: 3", "20: 1")
    ]
    last = json.loads(provenn(*ask, "--at=9/2", "--json").stdout.splitlines()[-1])
    assert (last["at"], last["exact_at"], last["certified"]) == (4.5, "9/2", 2)
    for bad in ("1,", "1/x", "-1/2", "1/2/3"):
        assert "--at" in provenn.refuses(*ask, f"--at={bad}")

    one = ("radius", BRAKING, "--point", "20,20")
    provenn(*one, "--at=10/3", "--precision=inf", "--proof", tmp_path / "proof")
    provenn.check(tmp_path / "proof", *one, "--at=10/3")
    provenn.check(tmp_path / "proof", *one, "--at=11/3", status=1)
