"""Specifications written in Python, against NumPy's own arithmetic and onnxruntime."""

import itertools
import pickle
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pytest
from command_line import BRAKING, EVERYDAY
from network_reader import onnxruntime_session, single, variable

import provenn as pn
from provenn import X, Y

NEGATE = pn.Network(single("Neg", variable(3)))
A = np.array([[1, -2, 0], [0.5, 1, 1]])

# Each means the same on `X[:3]` and `Y[:3]` as on arrays of numbers.
CONDITIONS = [
    lambda x, y: y[0] < y[1],
    lambda x, y: y[0] <= y[1],
    lambda x, y: (y > 0) | (x[2] >= 1),
    lambda x, y: ~(y >= np.array([0, -1, 1])).all() & (y[0] != y[2]),
    lambda x, y: (y == x[::-1]).any(),
    lambda x, y: np.array([1, 2, 1]) >= 1 - y / 2,
    lambda x, y: A @ y <= [1, 0],
    lambda x, y: y @ A.T + 1 > y @ A[0],
    lambda x, y: (2 * y - x).sum() > -y[[0, 2]],
    lambda x, y: sum(y) * x[0] >= 0,
    lambda x, y: abs(y - [1, 0, 0]) <= 1,
    lambda x, y: abs(y).sum() > 1,
    lambda x, y: y[:2].mean() > x[0],
    lambda x, y: abs(y[0]) - abs(y[1]) * 2 >= abs(x[2]) / -4,
    lambda x, y: y[1:].max() < y[0],
    lambda x, y: -y.max() * -2 <= x.min() + 1,
    lambda x, y: y.max() - y.min() == 1,
    lambda x, y: y.reshape(3, 1) - y < 2,
    lambda x, y: np.float32(0.5) * y[0] < np.int64(0),
]


@pytest.mark.parametrize("condition", CONDITIONS)
def test_a_condition_means_what_it_does_in_numpy(condition):
    stated = condition(X[:3], Y[:3])
    seen = set()
    for point in map(np.array, itertools.product([-1.0, 0.0, 1.0], repeat=3)):
        expected = bool(np.all(condition(point, -point)))
        seen.add(expected)
        must = pn.Specification(point, point, stated)
        assert pn.verify(NEGATE, must, quiet=True).verdict == ("holds" if expected else "violated")
        given = pn.Specification(point, point, Y[0] > 5, given=stated)
        assert pn.verify(NEGATE, given, quiet=True).verdict == ("violated" if expected else "holds")
    assert seen == {False, True}


def test_an_implication():
    assert pn.verify(NEGATE, pn.Specification(-1, 1, (X[:2] > 0).implies(Y[:2] < 0)))
    assert not pn.verify(NEGATE, pn.Specification(-1, 1, (X[:2] > 0).implies(Y[:3] < 0)))


def test_a_float_is_its_exact_value():
    def verdict(upper, limit):
        return pn.verify(NEGATE, pn.Specification(0, upper, -Y[0] <= limit), quiet=True).verdict

    tenths = [Decimal("0.1"), 0.1, np.float32(0.1)]  # In rising order.
    for (i, upper), (j, limit) in itertools.product(enumerate(tenths), repeat=2):
        assert verdict(upper, limit) == ("holds" if i <= j else "violated")
    assert verdict(5e-324, 0) == "violated"
    assert verdict(2**60 + 1, 2**60) == "violated"


def test_a_ball_is_not_rounded():
    point = np.full(3, 0.1)
    edge = Fraction(0.1) + Fraction(0.7)
    assert edge > Fraction(0.1 + 0.7)
    specification = pn.keeps_outputs(point, 0.7, -point, 0.7)
    upper = specification.to_vnnlib(NEGATE).split("(<= X_0 ")[1].split(")")[0]
    assert Fraction(upper) == edge
    assert pn.verify(NEGATE, specification).verdict == "holds"
    tighter = pn.keeps_outputs(point, 0.7, -point, [0.7, 0.7, np.nextafter(0.7, 0)])
    assert pn.verify(NEGATE, tighter, quiet=True).verdict == "violated"


def test_the_class_is_kept_as_far_as_onnxruntime_says():
    file = EVERYDAY / "onnx/torch_cnn.onnx"
    session = onnxruntime_session(file)
    (port,) = session.get_inputs()

    def classify(image):
        return int(session.run(None, {port.name: image.astype(np.float32)})[0].argmax())

    network = pn.Network(file)
    image = np.random.default_rng(0).random(port.shape, dtype=np.float32)
    label = classify(image)
    assert pn.verify(network, pn.keeps_class(image, 1e-4, label)).verdict == "holds"
    assert not pn.verify(network, pn.keeps_class(image, 1e-4, label, lowest_wins=True))

    found = pn.verify(network, pn.keeps_class(image, 30, label, domain=(-20, 20))).counterexample
    assert found.inputs.shape == image.shape and abs(found.inputs).max() <= 20
    assert classify(found.inputs) != label


def test_a_tie_loses_the_class_and_only_the_rival_counts():
    point = [0, 1, 3]
    assert pn.verify(NEGATE, pn.keeps_class(point, 0.49, 0)).verdict == "holds"
    assert pn.verify(NEGATE, pn.keeps_class(point, 0.5, 0)).verdict == "violated"
    assert pn.verify(NEGATE, pn.keeps_class(point, 1, 0, rival=2)).verdict == "holds"
    assert pn.verify(NEGATE, pn.keeps_class(point, [0, 0.9, 2], 0)).verdict == "holds"
    assert pn.verify(NEGATE, pn.keeps_class(point, 0.9, 2, lowest_wins=True)).verdict == "holds"


def test_a_range_covers_the_region_whatever_must_hold():
    specification = pn.Specification(0, 2, X[0] > 0.5, given=X[:3].sum() <= 1)
    for bounds in pn.output_range(NEGATE, specification).ranges:
        assert bounds == pytest.approx((-1, -1, 0, 0), abs=1e-4)


def test_the_command_line_reads_the_translation(provenn, tmp_path):
    lower = np.array([0, 10])
    specification = pn.Specification(lower, [10, 40], Y[1] > Y[0])
    lower[1] = 0  # It has its own copy.
    file = tmp_path / "near.vnnlib"
    file.write_text(pickle.loads(pickle.dumps(specification)).to_vnnlib(BRAKING))
    assert provenn("verify", BRAKING, file).stdout == "unsat\n"


IMAGES = pn.Network(single("Neg", variable(1, 3, 2, 2)))


@pytest.mark.parametrize("shape", [(1, 3, 2, 2), (3, 2, 2), (12,), (1, 12), ()])
def test_the_shapes_that_a_box_may_have(shape):
    assert pn.verify(IMAGES, pn.Specification(0, np.ones(shape), Y[:12] >= -1)).verdict == "holds"


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: pn.Specification(0, np.ones((2, 2, 3)), Y[0] > 0), r"the shape \(2, 2, 3\)"),
        (lambda: pn.Specification(0, np.ones(11), Y[0] > 0), r"takes \(1, 3, 2, 2\)"),
        (lambda: pn.Specification([0, 0], [1, 1, 1]), "two shapes"),
        (lambda: pn.Specification(1, 0, Y[0] > 0), "box is empty: input 0 goes from 1 to 0"),
        (lambda: pn.Specification(np.inf, np.inf, Y[0] > 0), "box is empty"),
        (lambda: pn.Specification(0, [1, np.nan], Y[0] > 0), "an upper bound is NaN"),
        (lambda: pn.Specification(0, "1", Y[0] > 0), "must be a float, an int or a Decimal"),
        (lambda: pn.Specification(0, 1), "does not say what must hold"),
        (lambda: pn.Specification(0, 1, True), "expected a comparison"),
        (lambda: pn.Specification(0, 1, Y[12] > 0), r"no Y\[12\]: the network has 12 outputs"),
        (lambda: pn.Specification(0, 1, Y[3:3] > 0), "compares nothing"),
        (lambda: 0 <= Y[0] <= 1, "no truth value"),
        (lambda: Y[0] > 0 and Y[1] > 0, "no truth value"),
        (lambda: max(Y[0], Y[1]), "no truth value"),
        (lambda: np.mean(X[:2]), "numpy.mean does not apply"),
        (lambda: np.dot(Y[:2], Y[:2]), "numpy.dot does not apply"),
        (lambda: np.any(Y[:2] > 0), "numpy.any does not apply"),
        (lambda: Y[0] > np.inf, "not a finite number"),
        (lambda: Y[0] / Y[1], "divisor must be a constant"),
        (lambda: Y[:2].max() * Y[1], "by constants only"),
        (lambda: X[:101].max() + Y[:101].max(), "over 10000 cases"),
        (lambda: pn.derivative(Y[0], Y[1]), "by inputs"),
        (lambda: pn.derivative(Y[:2].max(), X[0]), "no derivative"),
        (lambda: X[0] ** 0.5, "exponent must be"),
        (lambda: pn.keeps_class(np.ones(12), np.ones(12), 0, norm=2), "one number"),
        (lambda: Y[-1], "no known end"),
        (lambda: Y[1:], "no known end"),
        (lambda: Y[0, 1], "is flat"),
        (lambda: Y[np.array([True, False])], "is flat"),
        (lambda: Y > 0, "no known end"),
        (lambda: sum(Y), "no known end"),
        (lambda: pn.keeps_class(np.ones(12), -0.1, 0), "must not be negative"),
        (lambda: pn.keeps_class(np.ones(12), 1, 12), r"no Y\[12\]"),
        (lambda: pn.keeps_class(np.ones(12), 1, -1), "label must be a whole number"),
        (lambda: pn.keeps_class(np.ones(12), 1, 2, rival=2), "another class"),
        (lambda: pn.keeps_class(np.ones(12), 1, 0, domain=(0, 0.5)), "outside the domain"),
        (lambda: pn.keeps_outputs(np.ones(12), 1, [0, 0], 1), "one for each output"),
    ],
)
def test_a_mistake_gets_no_verdict(mistake, message):
    with pytest.raises((pn.InputError, TypeError), match=message):
        pn.verify(IMAGES, mistake())


@pytest.mark.parametrize("epsilon", [0.25, Decimal("0.3"), np.array([0, 0.3, np.inf])])
def test_the_proof_for_a_box_of_numbers_is_a_proof_for_its_text(epsilon, tmp_path):
    point = np.array([0.1, 1, 3], dtype=np.float32)
    domain = ([0, Decimal("0.9"), 2], np.array([Decimal("inf"), 2, 2**60 + 1]))
    specification = pn.keeps_class(point, epsilon, 0, domain=domain)
    assert pn.verify(NEGATE, specification, proof=tmp_path / "proof")
    assert pn.check(tmp_path / "proof", NEGATE, specification.to_vnnlib(NEGATE))

    text = specification.to_vnnlib(NEGATE)
    for i, margin in enumerate(np.broadcast_to(epsilon, 3).tolist()):
        centre, reach = Fraction(float(point[i])), 10**30 if margin == np.inf else Fraction(margin)
        wanted = max(centre - reach, Fraction(domain[0][i])), min(centre + reach, domain[1][i])
        written = (text.split(f"({sign} X_{i} ")[1].split(")")[0] for sign in (">=", "<="))
        assert tuple(map(Fraction, written)) == wanted
