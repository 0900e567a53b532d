"""`--proof` and `provenn-check` on networks, as users run them."""

import csv
import hashlib
import subprocess

import pytest
from command_line import BRAKING, EVERYDAY, EXAMPLES, FAILS, HOLDS, braking_specification
from network_reader import floats, model, node, variable

ROWS = list(csv.DictReader((EVERYDAY / "expected.csv").read_text().splitlines()))
SMOOTH = ("sigmoid", "softmax", "tanh")


@pytest.fixture
def proof(tmp_path):
    return tmp_path / "answer.proof"


@pytest.mark.parametrize(
    "row", [r for r in ROWS if r["expected"] != "error"], ids=lambda r: r["vnnlib"]
)
def test_every_everyday_answer_is_accepted(provenn, proof, row):
    files = (EVERYDAY / row["onnx"], EVERYDAY / row["vnnlib"])
    if any(word in row["onnx"] for word in SMOOTH):
        assert "not piecewise linear" in provenn.refuses("verify", *files, "--proof", proof)
        assert not proof.exists()
        return
    run = provenn("verify", *files, "--proof", proof, "--json")
    assert proof.exists() == (row["expected"] == "unsat")
    if not proof.exists():
        proof.write_text(run.stdout)
    assert (provenn.check(proof, *files).stdout == "accepted\n") == (row["expected"] == "unsat")


def test_a_proof_is_bound_to_its_files_and_needs_no_hash_for_that(provenn, proof, tmp_path):
    true = braking_specification(tmp_path, "(<= 0 X_0 10)", "(<= 10 X_1 40)", "(<= Y_1 0.99)")
    before = hashlib.sha256(true.read_bytes()).hexdigest()
    provenn("verify", BRAKING, true, "--proof", proof, "--expect", "holds")
    true.write_text(true.read_text().replace("0.99", "1"))
    assert "is not the file" in provenn.check(proof, BRAKING, true, status=1).stdout

    after = hashlib.sha256(true.read_bytes()).hexdigest()
    proof.write_bytes(proof.read_bytes().replace(before.encode(), after.encode()))
    assert provenn.check(proof, BRAKING, true, status=1).stdout.startswith("rejected\nrecord ")


def test_a_cut_proof_is_rejected(provenn, proof):
    provenn("verify", BRAKING, HOLDS, "--proof", proof)
    whole = proof.read_bytes()
    for length in (0, 5, 20, len(whole) // 2, len(whole) - 1):
        proof.write_bytes(whole[:length])
        assert provenn.check(proof, BRAKING, HOLDS, status=1).stdout.startswith("rejected\n")


def test_nothing_is_written_without_a_proof_and_nothing_else_is_replaced(provenn, proof, tmp_path):
    provenn("verify", BRAKING, FAILS, "--proof", proof)
    provenn("verify", BRAKING, HOLDS, "--proof", proof, "--timeout", "0")
    assert list(tmp_path.iterdir()) == []
    proof.write_text("notes")
    assert "left alone" in provenn.refuses("verify", BRAKING, HOLDS, "--proof", proof)
    assert proof.read_text() == "notes"
    assert "cannot be written" in provenn.refuses(
        "verify", BRAKING, HOLDS, "--proof", tmp_path / "no" / "p"
    )


@pytest.mark.parametrize("method", ["input-split", "neuron-split", "cleverest"])
def test_two_networks_and_a_pasted_command_line(provenn, proof, method):
    networks = ("--network", f"slow={BRAKING}")
    command = ("verify", EXAMPLES / "monotonic.vnnlib", *networks, "--method", method)
    provenn(*command, "--proof", proof, "--expect", "holds")
    provenn.check(proof, *command)


def test_a_printed_counterexample_is_replayed(provenn, proof):
    printed = provenn("verify", BRAKING, FAILS).stdout
    proof.write_bytes(b"\xef\xbb\xbf" + printed.replace("\n", "\r\n").encode())
    provenn.check(proof, BRAKING, FAILS)
    assert "does not meet" in provenn.check(proof, BRAKING, HOLDS, status=1).stdout


def test_radius_and_range(provenn, proof):
    question = (BRAKING, "--point", "20,20", "--domain", "0:100")
    robust = provenn.json("radius", *question, "--proof", proof)["radius"]["robust_at"]
    assert f"Class 1 is kept up to a distance of {robust}" in provenn.check(proof, *question).stdout
    provenn.check(proof, *question, "--at", "4.1", status=1)
    provenn.check(proof, BRAKING, "--point", "21,20", "--domain", "0:100", status=1)
    assert "--norm" in provenn.refuses("radius", *question, "--norm", "2", "--proof", proof)

    ranges = provenn.json("range", BRAKING, HOLDS, "--proof", proof)["ranges"]
    assert f"Y_1 <= {ranges[1]['upper']}" in provenn.check(proof, BRAKING, HOLDS).stdout


def test_the_file_cannot_choose_another_question(provenn, proof, tmp_path):
    provenn("range", BRAKING, FAILS, "--proof", proof)
    provenn.check(proof, "verify", BRAKING, FAILS, status=1)
    provenn.check(proof, BRAKING, FAILS, "--expect", "holds", status=1)
    saved = tmp_path / "saved.txt"
    saved.write_text(provenn("verify", BRAKING, FAILS).stdout)
    provenn.check(saved, BRAKING, FAILS, "--expect=holds", status=1)
    assert "violated" in provenn.check(saved, BRAKING, FAILS, "--expect", "violated").stdout


def test_a_root_times_a_fixed_value_is_followed_exactly(provenn, proof, tmp_path):
    """The output is 0.1/√2 = 0.0707106781186548, and its bounds in doubles are 1e-9 apart."""
    files = (tmp_path / "root.onnx", tmp_path / "root.vnnlib")
    nodes = [
        node("MatMul", "x w", "sum"),
        node("Sqrt", "half", "root"),
        node("Mul", "sum root", "y"),
    ]
    network = model(nodes, x=variable(1, 2), w=floats([[1e6 + 1], [-1e6]]), half=floats([0.5]))
    files[0].write_bytes(network.SerializeToString())
    declared = "".join(f"(declare-const {name} Real)" for name in ("X_0", "X_1", "Y_0"))
    point = "(assert (<= 0.1 X_0 0.1)) (assert (<= 0.1 X_1 0.1))"
    files[1].write_text(f"{declared} {point} (assert (>= Y_0 0.07071067811866))")
    question = (*files, "--arithmetic", "real", "--expect", "holds")
    provenn("verify", *question, "--proof", proof)
    provenn.check(proof, *question)

    before = hashlib.sha256(files[1].read_bytes()).hexdigest()
    files[1].write_text(files[1].read_text().replace("866", "865"))
    after = hashlib.sha256(files[1].read_bytes()).hexdigest()
    proof.write_bytes(proof.read_bytes().replace(before.encode(), after.encode()))
    assert "no contradiction" in provenn.check(proof, *question, status=1).stdout


def test_a_stored_proof_of_format_1_is_accepted(provenn):
    provenn.check(EVERYDAY.parent / "proofs" / "format_1.proof", BRAKING, HOLDS)


def test_the_checker_links_no_search_and_no_solver(build):
    def names(program):
        tools = (["nm", "--demangle"], ["ldd"])
        run = {"capture_output": True, "text": True, "check": True}
        return "".join(subprocess.run([*tool, build / program], **run).stdout for tool in tools)

    banned = ("Skeleton", "Crown", "Simplex", "provenn::decide", "SharedLibrary")
    banned += ("provenn::Search::", "TensorBounds", "Falsifier")
    assert all(name in names("provenn") for name in banned)
    checker = names("provenn-check")
    assert [name for name in (*banned, "libz3", "libCbc", "libClp", "qh_") if name in checker] == []
