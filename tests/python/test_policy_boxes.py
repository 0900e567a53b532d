"""`--method boxes`: what it keeps as ranges, how it refines, and its proofs."""

import copy

import jani
import pytest
from jani import destination, edge, op, variable
from policy_proof import LANDS, OUTSIDE, UNION
from test_policy_proofs import assert_false_and_rejected, prove, why_rejected

BOXES = ["--method", "boxes"]
ALWAYS_A = [([[0], [0]], [1, 0])]


def write(folder, variables, edges, unsafe, start=None, inputs="x", layers=ALWAYS_A):
    more = {"start": jani.states(start)} if start else {}
    model = jani.one_automaton(variables, edges, properties=[jani.safety(unsafe, **more)])
    jani.write_policy(folder, inputs, "ab", layers)
    return jani.write_model(folder, model)


def registers(folder, count=12, last=9):
    """Each register starts with any value, and is written before it is read."""
    names = [f"r{i}" for i in range(count)]
    variables = [variable("x", 0, 2 * count + 1), *(variable(name, 0, 9) for name in names)]
    edges = []
    for i, name in enumerate(names):
        written = destination(x=2 * i + 1, **{name: last if i == count - 1 else 9})
        reads = op("=", "x", 2 * i + 1)
        edges += [
            edge("a", op("=", "x", 2 * i), written),
            edge("a", op("∧", reads, op("=", name, 9)), destination(x=2 * i + 2)),
            edge("a", op("∧", reads, op("<", name, 9)), destination(x=2 * count + 1)),
        ]
    return write(folder, variables, edges, op(">", "x", 2 * count), op("=", "x", 0))


def test_variables_that_are_written_before_they_are_read_stay_ranges(provenn, tmp_path):
    model = registers(tmp_path)
    assert provenn.json("verify-policy", model, *BOXES)["statistics"]["boxes"] <= 26
    parts = prove(provenn, tmp_path / "answer.proof", model)
    assert parts.kind == UNION
    assert_false_and_rejected(provenn, parts, registers(tmp_path, last=8))


def test_each_part_and_each_named_part_is_needed(provenn, tmp_path):
    model, forged = registers(tmp_path, count=3), tmp_path / "forged.proof"
    parts = prove(provenn, tmp_path / "answer.proof", model, *BOXES)
    provenn.check(parts.write(forged), model)
    forged.write_bytes(forged.read_bytes().replace(b"ProveNN proof 2", b"ProveNN proof 1"))
    assert "format 1 has no unions" in why_rejected(provenn, forged, model)
    size = len(parts.further_roots) + 1
    for i in range(size - 1):
        mutant = copy.deepcopy(parts)
        mutant.further_roots[i] = OUTSIDE
        why_rejected(provenn, mutant.write(forged), model)
    landings = [i for i, step in enumerate(parts.steps) if step[0] == LANDS]
    assert len(landings) >= size
    for i in landings:
        for named in ([(parts.steps[i][2][0] + 1) % size], [size], []):
            mutant = copy.deepcopy(parts)
            mutant.steps[i] = [LANDS, len(named), named]
            why_rejected(provenn, mutant.write(forged), model)


@pytest.mark.parametrize("method", ["boxes", "cegar"])
@pytest.mark.parametrize(("gain", "verdict"), [(3, "holds"), (4, "violated")])
def test_a_conservation_law_is_found_in_the_edges(provenn, tmp_path, method, gain, verdict):
    """Two of x make three of y, so 3x + 2y stays as it starts."""
    size = 10**8 if verdict == "holds" else 10
    variables = [variable("x", 0, 2 * size, 2 * size), variable("y", 0, 5 * size)]
    trade = destination(x=op("-", "x", 2), y=op("+", "y", gain))
    model = write(tmp_path, variables, [edge("a", op("≥", "x", 2), trade)], op(">", "y", 3 * size))
    provenn("verify-policy", model, "--method", method, "--expect", verdict)
    if verdict == "holds":
        prove(provenn, tmp_path / "answer.proof", model, "--method", method)


def test_a_counter_at_its_limit_is_told_apart_where_that_matters(provenn, tmp_path):
    """The alarm is armed only while the counter is below its limit, and stops it."""
    limit = 10**6
    variables = [variable("x", 0, limit), variable("phase", 0, 2)]
    waits = op("∧", op("=", "phase", 0), op("<", "x", limit))
    edges = [
        edge("a", waits, destination(0.5, x=op("+", "x", 1)), destination(0.5, phase=1)),
        edge("a", op("∧", op("=", "phase", 1), op("=", "x", limit)), destination(phase=2)),
    ]
    model = write(tmp_path, variables, edges, op("=", "phase", 2))
    prove(provenn, tmp_path / "answer.proof", model, *BOXES)


@pytest.mark.parametrize(("second", "verdict"), [(700, "holds"), (699, "violated")])
def test_starts_are_split_where_two_choices_exclude_each_other(provenn, tmp_path, second, verdict):
    """The first step needs x + y < 700, and the second x + y >= `second`."""
    variables = [variable("x", 0, 1000), variable("y", 0, 3), variable("phase", 0, 2)]
    edges = [
        edge("a", op("=", "phase", 0), destination(phase=1)),
        edge("b", op("=", "phase", 1), destination(phase=2)),
    ]
    layers = [([[0, 0, 0], [1, 1, 700 - second]], [699.5, 0])]
    start, unsafe = op("=", "phase", 0), op("=", "phase", 2)
    model = write(tmp_path, variables, edges, unsafe, start, ["x", "y", "phase"], layers)
    answer = provenn.json("verify-policy", model, *BOXES)
    assert answer["verdict"] == verdict
    assert answer["statistics"]["box_restarts"] > 0
    if verdict == "holds":
        prove(provenn, tmp_path / "answer.proof", model, *BOXES)
