"""`--proof` and `provenn-check` on systems, as users run them."""

import hashlib
import json
import struct
from random import Random

import pytest
from command_line import EXAMPLES, ROOT

PARKING = EXAMPLES / "parking.system"

# Each has the method that suits it, a limit at which it holds, and one at which it does not.
ARGUMENTS = {
    "unrolling": (
        "unroll",
        "state x in 0 .. 1\nchoose w in -0.1 .. 0.1\n"
        "next x = if x > 0.5 then x - 0.4 + w else 2*x + w\nproperty p: always[2..4] x <= LIMIT",
        "1.1",
        "1.099",
    ),
    "finite states": (
        "unroll",
        "state n = 0\nchoose up in integers 0 .. 2\n"
        "next n = if n + up > 9 then 0 else n + up\nproperty p: always n <= LIMIT",
        "9",
        "8",
    ),
    "moving range": (
        "unroll",
        "state x in 1 .. 2\nchoose w in 0 .. x\nnext x = x + w\nproperty p: at[3] x <= LIMIT",
        "16",
        "15.99",
    ),
    "template polyhedra": (
        "auto",
        "state x in -1 .. 1\nstate y in -1 .. 1\nchoose w in {-0.1, 0.1}\n"
        "next x = 0.5*x + 0.25*abs(y) + w\nnext y = 0.5*y - w\nproperty p: at[30] x <= LIMIT",
        "0.32",
        "0.29",
    ),
    "boxes": (
        "zonotope",
        "state x in 0 .. 1\nchoose w in {0, 1}\nnext x = x/2 + w\n"
        "property p: always[1..40] x <= LIMIT",
        "2.000000001",
        "1.99",
    ),
    "runs that end early": (
        "unroll",
        "state x in 0 .. 1\nchoose w in {0, 1}\nnext x = if step == 1 then 1 + x else (x + w)/8\n"
        "property p: eventually[1..40] x >= LIMIT",
        "1",
        "1.01",
    ),
    "polytope invariant": (
        "polytope-invariant",
        "state x in 1.2 .. 2.2\nnext x = abs(0.75*x + 0.15)/4 - x/2\nproperty p: always x <= LIMIT",
        "2.201",
        "2.199",
    ),
    "invariant": (
        "invariant",
        "state x in 0 .. 1\nchoose w in 0 .. 1\nnext x = x/2 + w\nproperty p: always x <= LIMIT",
        "2.2",
        "1.99",
    ),
    "recurrent set": (
        "recurrent-set",
        "state x in 0 .. 1\nstate y = 0\nchoose w in -0.1 .. 0.1\nnext x = 0.6*x - 0.6*y + w\n"
        "next y = 0.6*x + 0.6*y\nproperty p: always y <= LIMIT",
        "0.9",
        "0.7",
    ),
    "k-induction": (
        "k-induction",
        "state x in 0 .. 1\nstate y in 0 .. 1\nstate z in 0 .. 3\nnext x = y\nnext y = z\n"
        "next z = clip(x, 0, 1)\nproperty p: always x <= LIMIT",
        "3",
        "2.99",
    ),
}


@pytest.fixture
def proof(tmp_path):
    return tmp_path / "answer.proof"


def write_system(folder, text):
    file = folder / "some.system"
    file.write_text(text + "\n")
    return file


def write_argument(provenn, proof, name):
    """The true system's file, which now has a proof, and the text of the false one."""
    method, text, true, false = ARGUMENTS[name]
    file = write_system(proof.parent, text.replace("LIMIT", true))
    options = ("--method", method, "--threads", 1, "--timeout", 120, "--expect", "holds")
    provenn("verify-system", file, *options, "--proof", proof)
    return file, text.replace("LIMIT", false)


def forge(provenn, proof, file, text):
    """Puts a violated system in the file's place, and its hash into the proof."""
    before = hashlib.sha256(file.read_bytes()).hexdigest()
    file.write_text(text + "\n")
    provenn("verify-system", file, "--expect", "violated")
    assert "is not the file" in provenn.check(proof, file, status=1).stdout
    after = hashlib.sha256(file.read_bytes()).hexdigest()
    proof.write_bytes(proof.read_bytes().replace(before.encode(), after.encode()))


@pytest.mark.parametrize("name", ARGUMENTS)
def test_a_proof_is_accepted_and_no_mutant_of_it_proves_what_is_false(provenn, proof, name):
    file, false = write_argument(provenn, proof, name)
    assert provenn.check(proof, file).stdout == "accepted\n"
    forge(provenn, proof, file, false)
    assert provenn.check(proof, file, status=1).stdout.startswith("rejected\nrecord ")

    whole = proof.read_bytes()
    random = Random(name)
    for _ in range(25):
        at = random.randrange(whole.index(b"\n") + 1, len(whole))
        proof.write_bytes(whole[:at] + bytes([random.randrange(8)]) + whole[at + 1 :])
        provenn.check(proof, file, status=1)


def count(number):
    return bytes([number]) if number < 128 else bytes([128 | number % 128]) + count(number >> 7)


def by_hand(proof, *records):
    body = b"".join(count(n + 1) + count(len(record)) + record for n, record in enumerate(records))
    proof.write_bytes(b"ProveNN proof 1 verify-system -\n" + body + b"\0")


def point(number, step=0, assumed=0):
    return bytes([step, assumed, 1, 1]) + str(number).encode() + b"\0"


def follow(*cases):
    return b"\2" + count(len(cases)) + b"".join(struct.pack("<d", case) for case in cases)


def enter(record):
    return bytes([6, 1, record])


STEP = b"\4"
COUNTER = "state n = 0\nnext n = min(n + 1, 2)\nproperty p: "


@pytest.mark.parametrize(
    ("text", "records", "outcome"),
    [
        (COUNTER + "always n <= 2", [STEP * 2 + enter(1), point(2) + STEP + enter(1)], "accepted"),
        (COUNTER + "always n <= 1", [enter(1), point(0) + enter(1)], "must take a step"),
        (COUNTER + "always n <= 1", [STEP + enter(1), point(0) + STEP + enter(1)], "step"),
        (COUNTER + "at[1] n <= 0", [enter(1), point(0, step=1) + STEP], "another step"),
        # The set excuses the failure, so whoever enters it must meet that.
        (COUNTER + "always n <= 1", [STEP * 2 + enter(1), point(2, assumed=1) + STEP], "rejected"),
        (
            COUNTER + "always n <= 1",
            [STEP * 2 + b"\7\1\0", point(2, assumed=1) + STEP],
            "must be entered",
        ),
        ("choose k in integers 0 .. 2\nproperty p: at[0] k <= 2", [STEP + follow(0, 1, 2)], "acc"),
        ("choose k in integers 0 .. 2\nproperty p: at[0] k != 1", [STEP + follow(0, 2)], "rej"),
        ("choose k in integers 0 .. 2\nproperty p: at[0] k != 2", [STEP + follow(0, 1)], "rej"),
        ("choose k in integers 0 .. 2\nproperty p: at[0] k != 0", [STEP + follow(1, 2)], "rej"),
    ],
)
def test_the_rules_for_sets_and_cases(provenn, proof, tmp_path, text, records, outcome):
    by_hand(proof, *records)
    status = 0 if outcome.startswith("acc") else 1
    assert outcome in provenn.check(proof, write_system(tmp_path, text), status=status).stdout


@pytest.mark.parametrize("name", ["stays_on_track", "parks", "brakes_in_time"])
def test_an_agent_with_memory(provenn, proof, name):
    question = (PARKING, "--property", name)
    provenn("verify-system", *question, "--proof", proof, "--expect", "holds")
    provenn.check(proof, "verify-system", *question)
    provenn("verify-system", *question, "--const", "gust=0.6", "--expect", "violated")
    provenn.check(proof, *question, "--const", "gust=0.6", status=1)
    provenn.check(proof, PARKING, "--property", "no_overshoot", status=1)
    proof.write_bytes(proof.read_bytes()[:-1])
    provenn.check(proof, *question, status=1)


def test_a_recurrent_network_over_a_hundred_steps(provenn, proof):
    file = EXAMPLES / "dot_motion" / "dot_motion.system"
    provenn("verify-system", file, "--property", "decides", "--proof", proof, "--expect", "holds")
    provenn.check(proof, file, "--property", "decides")


def test_a_run_whose_choices_are_long_fractions_is_replayed(provenn, proof, tmp_path):
    text = "state x = 1\nchoose w in 0 .. x\nnext x = w * 0.123456789\n"
    file = write_system(tmp_path, text + "property p: at[60] x < 0.123456789^60")
    proof.write_text(json.dumps(provenn.json("verify-system", file, "--expect", "violated")))
    assert "at step 60" in provenn.check(proof, file).stdout


def test_obligations_cannot_nest_without_limit(provenn, proof, tmp_path):
    file = write_system(tmp_path, "state n in 0 .. 1\nproperty p: always n <= 1")
    by_hand(proof, (b"\7\1" + enter(2)) * 9000 + b"\1\3", point(0), point(1, assumed=1))
    assert "too many obligations" in provenn.check(proof, file, status=1).stdout


def test_a_saved_run_is_replayed(provenn, proof):
    question = (PARKING, "--property", "no_overshoot")
    result = provenn.json("verify-system", *question)
    proof.write_text(json.dumps(result))
    assert f"at step {len(result['trace']) - 1}" in provenn.check(proof, *question).stdout
    provenn.check(proof, *question, "--expect", "holds", status=1)
    provenn.check(proof, PARKING, "--property", "stays_on_track", status=1)

    table = proof.with_suffix(".csv")
    table.write_text(provenn("simulate", PARKING, "--replay", proof, "--csv").stdout)
    provenn.check(table, *question)

    result.pop("exact", None)
    proof.write_text(json.dumps({**result, "trace": result["trace"][:-1]}))
    assert "does not break" in provenn.check(proof, *question, status=1).stdout
    result["trace"][1]["w"] = 3
    proof.write_text(json.dumps(result))
    assert "step 1: `w`" in provenn.check(proof, *question, status=1).stdout


def test_what_can_have_no_proof_is_refused(provenn, proof, tmp_path):
    def refusal(body, *options):
        file = write_system(tmp_path, f"state x in 1 .. 2\n{body}\nproperty p: at[2] x <= 99")
        return provenn.refuses("verify-system", file, *options, "--proof", proof)

    assert "smooth function sin" in refusal("next x = sin(x)")
    assert "product of two variables" in refusal("state y = 1\nnext y = x\nnext x = x*y")
    assert "milp" in refusal("", "--method", "milp")
    assert "--property" in provenn.refuses("verify-system", PARKING, "--proof", proof)
    assert not proof.exists()


def test_a_curve_that_does_not_matter_and_a_factor_from_a_table(provenn, proof, tmp_path):
    text = (
        "state x in 1 .. 2\nstate idle in 0 .. 1\nchoose k in {1, 2}\n"
        "next idle = sin(idle)\nnext x = k*x\nproperty p: at[2] x <= 8"
    )
    file = write_system(tmp_path, text)
    provenn("verify-system", file, "--proof", proof, "--expect", "holds")
    provenn.check(proof, file)


def test_a_stored_proof_of_format_1_is_accepted(provenn):
    stored = ROOT / "tests" / "data" / "proofs" / "format_1_system.proof"
    provenn.check(stored, PARKING, "--property", "stays_on_track")
