"""How a query is cut, and what its parts must say for a verdict. The test stands in for Dask."""

import json
import random
import socket
import subprocess
from fractions import Fraction

import numpy as np
import pytest
import z3
from command_line import BRAKING, EXAMPLES, FAILS, HOLDS, braking_specification
from hard_query import write_network, write_specification
from network_reader import single, variable


class Link:
    """Runs the tasks of `verify` one by one. The first `stalls` of them get no time at all."""

    def __init__(self, provenn, stalls, tamper=lambda number, reply: reply):
        self.provenn, self.stalls, self.tamper = provenn, stalls, tamper
        self.cuts = []

    def verify(self, *arguments):
        ours, theirs = socket.socketpair()
        command = [self.provenn.path, "verify", *arguments, "--json", "--threads=1"]
        command.append(f"--dispatcher={theirs.fileno()}")
        program = subprocess.Popen(command, pass_fds=[theirs.fileno()], stdout=subprocess.PIPE)
        theirs.close()
        with ours, ours.makefile() as lines:
            try:
                for count, message in enumerate(map(json.loads, lines)):
                    if "start" in message:
                        reply = self.tamper(count, {"output": self.work(count, message["task"])})
                        ours.sendall(json.dumps({"id": message["start"], **reply}).encode() + b"\n")
            except ConnectionError:  # It had its answer.
                pass
        return json.loads(program.communicate()[0])

    def work(self, count, text):
        task = json.loads(text)
        if task["patience"] != "inf":
            task["patience"] = "0" if count < self.stalls else "60"
        command = [self.provenn.path, "work", "/"]
        output = subprocess.check_output(command, input=json.dumps(task), text=True)
        if pieces := json.loads(output).get("pieces"):
            self.cuts.append((task["part"], pieces))
        return output


def as_formula(part):
    """The points of a part, and which case of the disjunction each meets."""
    halves = [
        half["side"] * (z3.Real(f"X_{half['input']}") - z3.RealVal(Fraction(half["at"]))) <= 0
        for half in part["halves"]
    ]
    case = z3.Int("case")
    cases = z3.And(part["first_case"] <= case, case < part["first_case"] + (part["cases"] or 3))
    return z3.And(*halves, cases)


@pytest.mark.parametrize("seed", range(8))
def test_pieces_cover_their_part_and_give_the_answer_of_one_process(provenn, tmp_path, seed):
    inputs = (2, 3, 9, 4)[seed % 4]
    network = write_network(tmp_path / "net.nnet", [inputs, 8, 8, 2], seed)
    corners = [random.Random(3 * seed + i).randint(-9, 2) / 10 for i in range(3)]
    if seed % 4 == 3:  # Three boxes.
        region = [f"(<= {corner} X_0 {corner + 0.7:.1f})" for corner in corners]
    else:  # One box, less a slanted gap.
        region = [f"(< (+ X_0 (* {i + 1} X_1)) {corner})" for i, corner in enumerate(corners)]
    path = tmp_path / "question.vnnlib"
    write_specification(path, inputs, 2, f"(or {' '.join(region)})")
    bracket = provenn.json("range", network, path, "--precision", 0.001)["ranges"][0]

    # Just within reach, the counterexamples are a speck that few pieces have.
    for verdict, threshold in ("holds", bracket["upper"]), ("violated", bracket["highest_seen"]):
        threshold += 1e-4 if verdict == "holds" else -1e-4
        write_specification(path, inputs, 2, f"(or {' '.join(region)})", f"(>= Y_0 {threshold})")
        link = Link(provenn, stalls=4)
        result = link.verify(network, path)
        assert result["verdict"] == verdict
        assert link.cuts
        for part, pieces in link.cuts:
            union = z3.Or([as_formula(piece) for piece in pieces])
            assert z3.Solver().check(as_formula(part) != union) == z3.unsat
    (tmp_path / "answer.json").write_text(json.dumps(result))
    provenn.check(tmp_path / "answer.json", network, path)


def test_version_2_with_two_networks(provenn, tmp_path):
    link = Link(provenn, stalls=3)
    assert link.verify(BRAKING, EXAMPLES / "monotonic.vnnlib")["verdict"] == "holds"
    assert link.cuts

    rising = tmp_path / "rising.vnnlib"
    text = (EXAMPLES / "monotonic.vnnlib").read_text()
    rising.write_text(text.replace("(<= V[1] (- Y[1] 0.01))", "(>= V[1] (+ Y[1] 5))"))
    result = Link(provenn, stalls=3).verify(rising, "--network", f"slow={BRAKING}")
    assert result["statistics"]["parts"] > 1
    (tmp_path / "answer.json").write_text(json.dumps(result))
    provenn.check(tmp_path / "answer.json", BRAKING, rising)


def test_float32_variables_are_cut_at_float32_numbers(provenn, tmp_path):
    network = tmp_path / "relu.onnx"
    network.write_bytes(single("Relu", variable(2)).SerializeToString())
    path = tmp_path / "question.vnnlib"
    for limit, verdict in ("0.2", "violated"), ("0.26", "holds"):
        path.write_text(
            "(vnnlib-version <2.0>) (declare-network f (declare-input X float32 [2]) "
            "(declare-output Y float32 [2])) (assert (<= -0.7 X[0] 0.9))"
            "(assert (<= -0.3 X[1] 1.1))"
            f"(assert (<= (+ X[0] X[1]) 1.0)) (assert (> (* Y[0] Y[1]) {limit}))"
        )
        link = Link(provenn, stalls=3)
        result = link.verify(network, path)
        assert (result["verdict"], result["arithmetic"]) == (verdict, "float32")
        cuts = [half["at"] for _, pieces in link.cuts for each in pieces for half in each["halves"]]
        assert cuts and all(float(np.float32(at)) == at for at in cuts)


def test_a_counterexample_that_is_no_double_stays_exact(provenn, tmp_path):
    path = braking_specification(tmp_path, "(= (* 3 X_0) 1)", "(<= 0 X_1 40)", "(> Y_1 Y_0)")
    assert Link(provenn, stalls=1).verify(BRAKING, path)["exact"]["inputs"][0] == "1/3"


def test_a_part_that_cannot_be_cut_runs_to_the_end(provenn, tmp_path):
    network = write_network(tmp_path / "net.nnet", [100, 4, 1])
    path = write_specification(tmp_path / "question.vnnlib", 100, 1, "(>= Y_0 1000)")
    result = Link(provenn, stalls=9).verify(network, path)
    assert (result["verdict"], result["statistics"]["parts"]) == ("holds", 1)


def test_holds_needs_every_part(provenn, tmp_path):
    network = write_network(tmp_path / "net.nnet", [2, 8, 8, 1])
    path = write_specification(tmp_path / "question.vnnlib", 2, 1)
    upper = provenn.json("range", network, path)["ranges"][0]["upper"]
    write_specification(path, 2, 1, f"(> Y_0 {upper + 0.001})")
    parts = Link(provenn, stalls=1).verify(network, path)["statistics"]["parts"]
    assert parts > 2
    for lost in range(1, parts):

        def lose(number, reply, lost=lost):
            return {"failure": "it was lost"} if number == lost else reply

        result = Link(provenn, 1, lose).verify(network, path)
        assert (result["verdict"], result["reason"]) == ("unknown", "it was lost")
        assert result["proved"] == pytest.approx(1 - 1 / (parts - 1))


@pytest.mark.parametrize("point", [["5", "20"], ["90", "0"]], ids=["safe", "outside"])
def test_a_false_counterexample_is_not_believed(provenn, point):
    def falsify(_, reply):
        return {"output": json.dumps(json.loads(reply["output"]) | {"inputs": point})}

    result = Link(provenn, 0, falsify).verify(BRAKING, HOLDS)
    assert result["verdict"] == "unknown"
    assert "could not be replayed" in result["reason"]


def test_a_worker_refuses_other_files_and_another_version(provenn):
    tasks = []
    link = Link(provenn, 0)
    link.work = lambda count, text: tasks.append(json.loads(text)) or Link.work(link, count, text)
    link.verify(BRAKING, FAILS)
    for change, cause in (
        ({"specification": str(HOLDS)}, "are not those of the question"),
        ({"version": "0.0.1"}, "and not 0.0.1"),
    ):
        task = json.dumps(tasks[0] | change)
        run = subprocess.run(
            [provenn.path, "work", "/"], input=task, text=True, capture_output=True
        )
        assert (run.returncode, run.stdout) == (2, "")
        assert cause in run.stderr
