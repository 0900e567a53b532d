"""Models and questions that are easy to misread. `tests/data/faults` has the files."""

import csv
import json
import math
import shlex
import subprocess

import pytest
from command_line import EXAMPLES, ROOT
from network_reader import model, node, variable

FAULTS = ROOT / "tests" / "data" / "faults"
with (FAULTS / "cases.csv").open(newline="") as table:
    CASES = list(csv.DictReader(table))


@pytest.fixture(autouse=True)
def in_the_folder(monkeypatch):
    monkeypatch.chdir(FAULTS)


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["arguments"])
def test_the_table(provenn, request, case):
    words = shlex.split(case["arguments"])
    for i, word in enumerate(words):
        if word.startswith("../../"):  # A published network, which is not part of the project.
            words[i] = request.getfixturevalue("shared") / "data" / word.removeprefix("../../")
    command = [provenn.path, *words, "--json", "--timeout=60"]
    run = subprocess.run(command, capture_output=True, text=True, check=False)
    outcome = {1: "unmet", 2: "error"}.get(run.returncode) or json.loads(run.stdout)["verdict"]
    assert outcome in case["expected"].split("|"), run.stderr
    assert outcome != "error" or case["must_mention"] in run.stderr.lower()


def test_a_range_takes_no_constraint_from_an_output_that_copies_an_input(provenn, tmp_path):
    question = ["range", "passthrough.onnx", "passthrough.vnnlib"]
    first, second = provenn.json(*question, "--proof", tmp_path / "p")["ranges"]
    assert list(first.values()) == pytest.approx([0, 0, 1, 1], abs=1e-4)
    assert list(second.values()) == pytest.approx([0, 0, 2, 2], abs=1e-4)
    assert provenn.check(tmp_path / "p", *question).stdout.startswith("accepted")


def test_a_range_keeps_a_constraint_that_is_not_linear(provenn):
    (bounds,) = provenn.json("range", "sum.onnx", "disc.vnnlib")["ranges"]
    root = math.sqrt(2)
    assert bounds["lower"] <= -root <= bounds["lowest_seen"] <= -root + 1e-4
    assert root - 1e-4 <= bounds["highest_seen"] <= root <= bounds["upper"]


def test_a_radius_keeps_a_constraint_that_is_not_linear(provenn, tmp_path):
    condition = tmp_path / "condition.vnnlib"
    condition.write_text((FAULTS / "disc.vnnlib").read_text() + "(assert (>= Y_0 1.5))")
    result = provenn.json("radius", "sum.onnx", "--point=0,0", "--condition", condition, "--at=1")
    assert result["verdict"] == "holds"


@pytest.mark.parametrize(
    "question", [["verify", "rnn100.onnx", "rnn100.vnnlib"], ["verify-system", "own_proof.system"]]
)
def test_the_checker_accepts_our_own_proofs(provenn, tmp_path, question):
    provenn(*question, "--proof", tmp_path / "p", "--expect=holds")
    assert provenn.check(tmp_path / "p", *question).stdout == "accepted\n"


@pytest.mark.parametrize("proof", ["paths0.proof", "square.proof"])
def test_the_checker_keeps_its_time_limit(provenn, proof):
    policy = EXAMPLES / "policy"
    question = [policy / "shuttle.jani", "--properties", policy / "safety.jani"]
    command = [provenn.path.with_name("provenn-check"), proof, *question, "--property=from_depot"]
    run = subprocess.run([*command, "--timeout=1"], capture_output=True, timeout=60, check=False)
    assert run.stdout.startswith(b"rejected") or b"time limit" in run.stderr


def test_a_resumed_batch_sees_that_a_file_with_any_name_has_changed(provenn, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "loop.system").write_text(
        'network net = "agent"\nstate x in 0 .. 1\nproperty small: always net(x)[0] <= 2\n'
    )
    (tmp_path / "table.csv").write_text("system,property\nloop.system,small\n")
    for weight, verdict, is_reused in (
        (1, "holds", False),
        (1, "holds", True),
        (9, "violated", False),
    ):
        (tmp_path / "agent").write_text(f"1,1,1,1,\n1,1,\n0,\n0,\n0,\n0,\n0,\n{weight},\n0,\n")
        run = provenn("batch", "table.csv", "--results=results.csv", "--json")
        assert json.loads(run.stdout)["verdict"] == verdict
        assert ("reused" in run.stderr) == is_reused


@pytest.mark.parametrize("operator", ["Sqrt", "Log", "Reciprocal"])
@pytest.mark.parametrize(("lowest", "verdict"), [(-1, "unknown"), (0.5, "holds")])
def test_an_output_that_is_undefined_counts_though_it_is_not_asked_about(
    provenn, tmp_path, operator, lowest, verdict
):
    nodes = [
        node(operator, "x", "partial"),
        node("Neg", "x", "total"),
        node("Concat", "total partial", "y", axis=0),
    ]
    (tmp_path / "net.onnx").write_bytes(model(nodes, x=variable(1)).SerializeToString())
    (tmp_path / "spec.vnnlib").write_text(
        "(declare-const X_0 Real) (declare-const Y_0 Real) (declare-const Y_1 Real)"
        f"(assert (<= {lowest} X_0 2)) (assert (>= Y_0 5))"
    )
    assert (
        provenn.json("verify", tmp_path / "net.onnx", tmp_path / "spec.vnnlib")["verdict"]
        == verdict
    )
