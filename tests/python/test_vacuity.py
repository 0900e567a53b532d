"""A `holds` that nothing could have broken passes no gate."""

import csv
import io
import json
import shutil

import pytest
from command_line import BRAKING, EXAMPLES, braking_specification
from network_reader import model, node, single, variable

import provenn as pn

BOX = "(<= 0 X_0 10)", "(<= 10 X_1 40)"
COASTS = "(>= Y_0 Y_1)"


@pytest.mark.parametrize(
    ("conditions", "is_vacuous"),
    [
        ([*BOX], False),
        (["(<= 10 X_0 0)", BOX[1]], True),
        (["(< 5 X_0 5)", BOX[1]], True),
        ([*BOX, "(> X_0 X_1)"], True),
        ([*BOX, "(>= X_0 X_1)"], False),
        ([*BOX, "(<= (* X_1 X_1) 99)"], True),
        ([*BOX, "(<= (* X_1 X_1) 101)"], False),
        (["(or (<= 2 X_0 1) (<= 4 X_0 3))", BOX[1]], True),
        (["(or (<= 2 X_0 1) (<= 3 X_0 4))", BOX[1]], False),
        ([*BOX, "(not (or (>= X_0 0) (< Y_0 0)))"], True),
        ([*BOX, "(not (or (>= X_0 5) (< Y_0 0)))"], False),
        ([*BOX, "(=> (<= X_0 20) (> Y_0 Y_0))"], False),
        ([*BOX, "(<= 1 Y_0 0)"], False),
    ],
)
@pytest.mark.parametrize("options", [[], ["--arithmetic=float32"], ["--method=neuron-split"]])
def test_constraints_on_inputs(provenn, tmp_path, conditions, is_vacuous, options):
    question = ["verify", BRAKING, braking_specification(tmp_path, *conditions, COASTS), *options]
    result = provenn.json(*question)
    assert (result["verdict"], result.get("vacuous", False)) == ("holds", is_vacuous)
    run = provenn(*question, "--expect=holds", status=int(is_vacuous))
    assert run.stdout == "unsat\n"
    assert ("vacuous" in run.stderr) == is_vacuous


def test_an_output_that_copies_an_input_does_not_empty_the_region():
    identity = single("Identity", variable(1))
    result = pn.verify(identity, pn.Specification([0], [1], pn.Y[0] <= 2))
    assert result and not result.vacuous
    twice = model([node("Concat", "x x", "y", axis=0)], x=variable(1))
    assert pn.verify(twice, pn.Specification([0], [1], pn.Y[0] <= pn.Y[1]))


def test_python_and_the_report():
    nothing = pn.Specification([0, 10], [10, 40], pn.Y[1] > pn.Y[0], given=pn.X[0] >= 50)
    for result in pn.verify(BRAKING, nothing), pn.output_range(BRAKING, nothing, quiet=True):
        assert result.verdict == "holds" and result.vacuous and not result
        assert "vacuous" in result.to_html()
        assert "vacuous" in pn.Result.from_json(result.to_json()).to_html()
    with pytest.raises(AssertionError, match="vacuous"):
        pn.verify(BRAKING, nothing, expect="holds")


@pytest.mark.parametrize("norm", ["inf", "2"])
def test_a_radius_that_does_not_reach_its_condition(provenn, tmp_path, norm):
    condition = braking_specification(tmp_path, *BOX, COASTS)
    question = ["radius", BRAKING, "--point=20,20", "--condition", condition, "--norm", norm]
    provenn(*question, "--at=5", "--expect=holds", status=1)
    provenn(*question, "--at=15", "--expect=holds")


@pytest.mark.parametrize(
    ("lines", "claim", "is_vacuous"),
    [
        ("start x > 2", "always x < 0", True),
        ("start x * x > 2", "at[3] x < 0", True),
        ("start x > 0.999", "always x > 0", False),
        ("assume x < 0", "always x < 0", True),
        ("assume x <= 3", "at[5] x < 0", True),
        ("assume x <= 3", "always[0..5] x <= 3", True),
        ("assume x <= 3", "always[0..3] x <= 3", False),
        ("assume x <= 3", "eventually[0..5] x > 9", True),
        ("assume x <= 3", "eventually[0..5] x >= 2", False),
        ("assume x <= 3", "always x <= 3", False),
    ],
)
def test_runs_that_end_before_the_window(provenn, tmp_path, lines, claim, is_vacuous):
    file = tmp_path / "test.system"
    file.write_text(f"state x in 0 .. 1\n{lines}\nnext x = x + 1\nproperty p: {claim}")
    result = provenn.json("verify-system", file)
    assert (result["verdict"], result.get("vacuous", False)) == ("holds", is_vacuous)
    provenn("verify-system", file, "--expect=holds", status=int(is_vacuous))
    assert bool(pn.verify_system(file, quiet=True)) != is_vacuous


@pytest.mark.parametrize(("expected", "check"), [("holds", "wrong"), ("unsat", "right")])
def test_a_batch_keeps_it_when_it_resumes(provenn, tmp_path, expected, check):
    specification = braking_specification(tmp_path, "(<= 10 X_0 0)", BOX[1], COASTS)
    table = tmp_path / "table.csv"
    table.write_text(f"network,specification,expected\n{BRAKING},{specification},{expected}\n")
    command = ["batch", table, "--results", tmp_path / "results.csv"]
    (row,) = csv.DictReader(io.StringIO(provenn(*command, status=int(check == "wrong")).stdout))
    assert (row["answer"], row["check"]) == ("unsat", check)
    resumed = provenn(*command, "--json", status=int(check == "wrong"))
    assert '"vacuous":true' in resumed.stdout and "reused" in resumed.stderr


def test_a_run_that_is_hard_to_find_costs_no_verdict(provenn, tmp_path):
    file = tmp_path / "test.system"
    file.write_text(
        "state x in 0 .. 1\nchoose w in -1 .. 1\nassume abs(w - sin(7*x)) <= 0.0001\n"
        "next x = clip(0.5*x + 0.4*w, 0, 1)\nproperty p: always[0..2000] x <= 1"
    )
    result = provenn.json("verify-system", file, "--timeout=60")
    assert result["verdict"] == "holds" and "vacuous" not in result
    assert "no run was found" in result["warnings"][-1]


@pytest.mark.parametrize(
    "change", [{"reach": None}, {"start": {"op": "state-condition", "exp": False}}]
)
def test_a_policy_with_nothing_to_reach_or_nowhere_to_start(tmp_path, change):
    folder = shutil.copytree(EXAMPLES / "policy", tmp_path / "policy")
    shuttle, safety = (
        json.loads((folder / f"{name}.jani").read_text()) for name in ("shuttle", "safety")
    )
    # A single initial state would always be a start.
    del shuttle["variables"][0]["initial-value"]
    safety["properties"][0]["expression"] |= change
    (folder / "shuttle.jani").write_text(json.dumps(shuttle))
    (folder / "safety.jani").write_text(json.dumps(safety))
    result = pn.verify_policy(
        folder / "shuttle.jani", properties=folder / "safety.jani", property=0, quiet=True
    )
    assert result.verdict == "holds" and result.vacuous
