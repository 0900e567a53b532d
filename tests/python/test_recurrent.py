"""The polytope methods, and recurrent networks in `.system` files."""

import csv
import itertools
import random
from fractions import Fraction

import numpy as np
import onnxruntime
import pytest
import z3
from command_line import EXAMPLES, ROOT

METHODS = ["polytope", "polytope-cegar", "polytope-invariant", "template"]


@pytest.fixture
def verify(provenn, tmp_path):
    def run(text, method, *arguments):
        file = tmp_path / "test.system"
        file.write_text(text)
        return provenn.json("verify-system", file, "--method", method, "--timeout=60", *arguments)

    return run


def random_recurrence(seed):
    """A ReLU recurrence with a switch and an assumption, and its output's supremum by Z3."""
    draw = random.Random(seed)
    size, steps = draw.randint(1, 3), draw.randint(1, 3)
    rows = [[draw.randint(-9, 9) / 10 for _ in range(size + 2)] for _ in range(size)]
    kick = draw.choice([0, 0.3])
    text = f"""
state h in zeros({size}) .. zeros({size}) + {draw.choice([0, 0.5])}
choose x in -1 .. 1
assume x <= h[0] + 0.25
next h = relu({rows} @ join(h, x, 1)) + (if h[0] >= 0.4137 then {kick} else 0)
const limit = 0
property low: at[{steps}] sum(h) <= limit
"""
    solver = z3.Solver()
    state = z3.RealVector("h", size)
    solver.add([z3.And(h >= 0, h <= (0.5 if "+ 0.5" in text else 0)) for h in state])
    for x in z3.RealVector("x", steps):
        solver.add(x >= -1, x <= 1, x <= state[0] + 0.25)
        extra = z3.If(state[0] >= z3.RealVal("0.4137"), z3.RealVal(str(kick)), 0)
        sums = [
            sum(z3.RealVal(str(w)) * v for w, v in zip(row, [*state, x, 1], strict=True))
            for row in rows
        ]
        state = [z3.If(value > 0, value, 0) + extra for value in sums]
    low, high = Fraction(-1), Fraction(63)
    while high - low > 0.001:
        middle = (low + high) / 2
        reached = solver.check(sum(state) > z3.RealVal(middle)) == z3.sat
        low, high = (middle, high) if reached else (low, middle)
    return text, float(high)


@pytest.mark.parametrize("seed", range(12))
def test_the_methods_agree_with_z3(verify, seed):
    text, highest = random_recurrence(seed)
    for method in METHODS:
        # Templates enclose more than is reachable, so they may not settle a close call.
        allowed = {"unknown"} if method == "template" else set()
        above = verify(text, method, f"--const=limit={highest + 0.002:.6f}")
        assert above["verdict"] in {"holds"} | allowed, method
        assert above["rigorous"]
        below = verify(text, method, f"--const=limit={highest - 0.003:.6f}")
        assert below["verdict"] in {"violated"} | allowed, method


def random_running_sum(seed):
    """A ReLU recurrence beside the sum of its inputs, and by Z3 its least output for large sums."""
    draw = random.Random(seed)
    steps, sign, evidence = draw.randint(4, 7), draw.choice([-1, 1]), draw.randint(0, 30) / 10
    rows = [[draw.randint(-6, 6) / 10, draw.randint(0, 6) / 10, sign, 0.5] for _ in range(2)]
    text = f"""
state h = zeros(2)
state total = 0
choose x in -1 .. 1
next h = relu({rows} @ join(h, x, 1))
next total = total + x
const limit = 0
property follows: at[{steps}] {sign} * total >= {evidence} implies sum(h) >= limit
"""
    solver = z3.Solver()
    inputs = z3.RealVector("x", steps)
    solver.add([z3.And(x >= -1, x <= 1) for x in inputs])
    solver.add(sign * sum(inputs) >= z3.RealVal(str(evidence)))
    state = [0, 0]
    for x in inputs:
        sums = [
            sum(z3.RealVal(str(w)) * v for w, v in zip(row, [*state, x, 1], strict=True))
            for row in rows
        ]
        state = [z3.If(value > 0, value, 0) for value in sums]
    low, high = Fraction(-1), Fraction(31)
    while high - low > 0.001:
        middle = (low + high) / 2
        reached = solver.check(sum(state) < z3.RealVal(middle)) == z3.sat
        low, high = (low, middle) if reached else (middle, high)
    return text, float(low)


@pytest.mark.parametrize("seed", range(12))
def test_templates_keep_every_run_whose_sum_can_still_count(verify, seed):
    text, lowest = random_running_sum(seed)
    assert verify(text, "template", f"--const=limit={lowest - 0.05:.6f}")["verdict"] == "holds"
    assert verify(text, "template", f"--const=limit={lowest + 0.003:.6f}")["verdict"] != "holds"


def test_a_safe_slice_does_not_cover_an_unsafe_neighbour(verify):
    # The third piece fails. It lies in the box round the second, but past that one's slice.
    text = """
state x in -50 .. 50
state y in -50 .. 50
start (0 <= x + y <= 0.01 and 0 <= x - y <= 0.01)
   or (31 <= x + y <= 39.9 and -8 <= x - y <= 8)
   or (40.3 <= x + y <= 40.31 and 0 <= x - y <= 0.01)
   or (80 <= x + y <= 80.01 and 0 <= x - y <= 0.01)
let u = x + y + 100 * (relu(x + 100) - x - 100)
property p: at[0] u < 40.2 or u > 41
"""
    assert verify(text, "template")["verdict"] == "violated"


@pytest.mark.parametrize("method", METHODS)
def test_every_kind_of_bounded_property(verify, method):
    counter = "state x in 0 .. 0.5\nchoose w in {1, 2}\nnext x = x + w\nproperty p: "
    for claim, verdict in [
        ("eventually[0..4] x >= 3.9", "holds"),
        ("eventually[0..3] x >= 3.4", "violated"),
        ("x <= 3.1 until[4] x >= 2.9", "holds"),
        ("x <= 2.2 until[4] x >= 2.9", "violated"),
        ("always[2..3] 1.9 <= x <= 6.6", "holds"),
        ("always[2..3] 1.9 <= x <= 6.4", "violated"),
    ]:
        assert verify(counter + claim, method)["verdict"] == verdict, claim


@pytest.mark.parametrize("method", METHODS)
def test_a_modelling_error_is_no_proof(provenn, tmp_path, method):
    file = tmp_path / "root.system"
    file.write_text("state x in 2..3\nlet r = sqrt(x)\nnext x = x - 1\nproperty p: at[5] r >= 0")
    run = provenn("verify-system", file, "--method", method, status=2)
    assert "negative" in run.stderr


def test_hulls_are_refined_where_they_are_too_coarse(verify):
    # The tent map doubles the segments at each step, and their hulls fill the gaps between them.
    tent = """
state x in 0.1 .. 0.9
state y = 0
next x = 1 - abs(2*x - 1)
next y = 0.5*y + 0.5*x
property p: at[9] x <= 0.9 or """
    exact, joined = (verify(tent + "y <= 0.76", method) for method in METHODS[:2])
    assert exact["verdict"] == joined["verdict"] == "holds"
    assert joined["statistics"]["polytopes"] < exact["statistics"]["polytopes"]
    refined = verify(tent + "y >= 0.45 or y <= 0.2", "polytope-cegar")
    assert refined["verdict"] == "violated"
    assert refined["statistics"]["refinements"] > 0


def test_an_invariant_ends_an_endless_propagation(verify):
    leaky = """
state a = 0
state b in 0 .. 0.1
choose x in 0 .. 1
next a = relu(0.5*a - 0.2*b + x)
next b = relu(0.3*a + 0.4*b - 0.1)
"""
    result = verify(leaky + "property p: always a + b <= 4", "polytope-invariant")
    assert result["verdict"] == "holds"
    assert result["statistics"]["invariants"] > 0
    assert "inductive" in result["argument"]
    assert (
        verify(leaky + "property p: always a <= 1.7", "polytope-invariant")["verdict"] == "violated"
    )


@pytest.mark.parametrize(("limit", "verdict"), [(13, "holds"), (9.9, "violated")])
def test_an_invariant_lasts_only_for_its_phase(verify, limit, verdict):
    phases = f"""
state h = 0
choose x in 0 .. (if step < 40 then 1 else 5)
next h = 0.5*h + x
property p: always h <= {limit}
"""
    assert verify(phases, "polytope-invariant")["verdict"] == verdict


@pytest.mark.parametrize("name", ["rnn_tanh", "gru", "lstm", "lstm_2layers"])
def test_smooth_recurrences_are_proved_and_refuted(verify, name):
    file = ROOT / "tests" / "data" / "recurrent" / f"{name}.onnx"
    session = onnxruntime.InferenceSession(file)
    (port,) = session.get_inputs()

    def output(inputs):
        return session.run(None, {port.name: np.float32(inputs).reshape(port.shape)})[0].flat[-1]

    # The box is small enough for the output to be greatest near the corner that its slopes favour.
    slopes = np.array([output(0.1 * axis) - output(-0.1 * axis) for axis in np.eye(15)])
    highest, lowest = output(0.2 * np.sign(slopes)), output(-0.2 * np.sign(slopes))
    for share, verdict in ((0.15, "holds"), (-0.02, "violated")):
        text = f"""
network net = "{file}"
choose x in zeros(3) - 0.2 .. zeros(3) + 0.2
let y = net(x)
property p: at[4] y[1] <= {highest + share * (highest - lowest):.8f}
"""
        assert verify(text, "auto")["verdict"] == verdict


@pytest.mark.parametrize(
    ("lower", "upper", "verdict"),
    [(0.08, 0.2, "holds"), (-0.8, -0.3, "holds"), (-0.1, 0.2, "violated")],
)
def test_the_example_decides(provenn, lower, upper, verdict):
    arguments = ["--property=decides", f"--const=lower={lower}", f"--const=upper={upper}"]
    system = EXAMPLES / "dot_motion" / "dot_motion.system"
    for method in ["auto", "polytope-invariant", "template"]:
        if method == "auto" or verdict == "holds":
            result = provenn.json("verify-system", system, "--method", method, *arguments)
            assert result["verdict"] == verdict


@pytest.mark.parametrize(
    ("row", "method"),
    [*itertools.product([1, 2], METHODS), (7, "polytope-invariant"), (12, "auto"), (59, "auto")],
)
def test_the_papers_queries(provenn, shared, row, method):
    check_row(provenn, shared, "dot-motion.csv", row, method)


@pytest.mark.parametrize(("row", "method"), [(1, "template"), (15, "momentum-attack")])
def test_sums_and_rare_violations(provenn, shared, row, method):
    check_row(provenn, shared, "dot-motion-more.csv", row, method)


def check_row(provenn, shared, name, row, method):
    folder = shared / "data" / "systems"
    with (folder / name).open() as table:
        query = list(csv.DictReader(table))[row - 1]
    constants = [f"--const={pair}" for pair in query["constants"].split(";")]
    result = provenn.json(
        "verify-system",
        folder / query["system"],
        f"--property={query['property']}",
        "--method",
        method,
        *constants,
    )
    assert result["verdict"] == query["expected"]
