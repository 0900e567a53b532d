"""`verify-policy --proof` and `provenn-check`: what is accepted, and all that must not be."""

import copy
import itertools
import json
import random
import shutil
import subprocess

import jani
import numpy as np
import policies
import pytest
from command_line import EVERYDAY, EXAMPLES
from jani import destination, edge, op, variable
from policy_proof import (
    EACH,
    FRACTION,
    INSIDE,
    OUTSIDE,
    RELAX,
    SPLIT,
    STAYS,
    UNBOUNDED,
    PolicyProof,
    bound,
)
from test_policies import METHODS, SHUTTLE, STEP, counter
from test_policy_random import Draw

DEPOT = [*SHUTTLE, "--property", "from_depot"]
OPEN_TRACK = [*SHUTTLE, "--property", "from_open_track"]


@pytest.fixture
def proof(tmp_path):
    return tmp_path / "answer.proof"


def prove(provenn, proof, *question):
    provenn("verify-policy", *question, "--proof", proof, "--expect", "holds")
    assert provenn.check(proof, *question).stdout == "accepted\n"
    return PolicyProof(proof)


def why_rejected(provenn, path, *question):
    verdict, reason = provenn.check(path, *question, status=1).stdout.split("\n", 1)
    assert verdict == "rejected"
    return reason


def rebound(parts, folder):
    """The proof, with the hashes of the files that are in the folder now."""
    parts.bind_to(*(folder / name for name in ("model.jani", "policy.jani2nnet", "policy.nnet")))
    return parts.write(folder / "forged.proof")


def assert_false_and_rejected(provenn, parts, model, *options):
    provenn("verify-policy", model, *options, "--expect", "violated")
    assert why_rejected(provenn, rebound(parts, model.parent), model, *options).startswith("step ")


@pytest.mark.parametrize("method", METHODS)
def test_every_method_gives_a_proof(provenn, proof, tmp_path, method):
    model = jani.write_model(tmp_path, counter(tmp_path, last=2))
    prove(provenn, proof, model, "--method", method, "--probability", "--steps", "9")


def test_the_proof_cannot_choose_the_question(provenn, proof):
    prove(provenn, proof, *DEPOT)
    provenn.check(proof, "verify-policy", *DEPOT, "--expect", "holds")
    for option in ("--applicability-filter", "--stall-is-unsafe", "--expect=violated"):
        why_rejected(provenn, proof, *DEPOT, option)
    why_rejected(provenn, proof, *OPEN_TRACK)
    why_rejected(provenn, proof, "verify-system", *DEPOT)
    assert "name one of the properties" in provenn.check(proof, *SHUTTLE, status=2).stderr

    prove(provenn, proof, *DEPOT, "--applicability-filter", "--goal-terminal")
    why_rejected(provenn, proof, *DEPOT, "--applicability-filter")


def test_constants_and_the_filter_of_the_file_are_part_of_the_question(provenn, proof, tmp_path):
    model = counter(tmp_path, last="LAST") | {"constants": [{"name": "LAST", "type": "int"}]}
    path = jani.write_model(tmp_path, model)
    parts = prove(provenn, proof, path, "--const", "LAST=2")
    assert_false_and_rejected(provenn, parts, path, "--const", "LAST=3")

    jani.write_policy(tmp_path, ["x"], "ab", [([[0], [0]], [0, 1])], filter=True)
    parts = prove(provenn, proof, path, "--const", "LAST=3", "--no-applicability-filter")
    assert_false_and_rejected(provenn, parts, path, "--const", "LAST=3")


def test_a_proof_is_bound_to_each_of_its_files(provenn, proof, tmp_path):
    folder = shutil.copytree(EXAMPLES / "policy", tmp_path / "policy")
    properties = json.loads((folder / "safety.jani").read_text())
    expression = properties["properties"][0]["expression"]
    (folder / "start.jani").write_text(json.dumps(expression["start"]))
    expression["start"] = {"file": "start.jani"}
    (folder / "safety.jani").write_text(json.dumps(properties))
    question = [folder / "shuttle.jani", "--properties", folder / "safety.jani", "--property", "0"]
    prove(provenn, proof, *question)
    for name in ("shuttle.jani", "safety.jani", "start.jani", "shuttle.jani2nnet", "shuttle.nnet"):
        original = (folder / name).read_bytes()
        (folder / name).write_bytes(original + b"\n")
        assert f"{name} is not the file" in why_rejected(provenn, proof, *question)
        (folder / name).write_bytes(original)


def test_nothing_is_written_where_there_is_no_proof(provenn, proof, tmp_path):
    provenn("verify-policy", *OPEN_TRACK, "--proof", proof, "--expect", "violated")
    assert provenn("verify-policy", *DEPOT, "--proof", proof, "--timeout", "0").stdout != "holds\n"
    assert "one property" in provenn.refuses("verify-policy", *SHUTTLE, "--proof", proof)
    chance = jani.reachability("p", jani.probability("Pmax", op("=", "x", 3)))
    model = jani.write_model(tmp_path, counter(tmp_path) | {"properties": [chance]})
    assert "is a probability" in provenn.refuses("verify-policy", model, "--proof", proof)
    assert not proof.exists()


@pytest.mark.parametrize("method", ["explicit", "cegar"])
def test_a_dropped_state_or_leaf_and_a_cut_are_rejected(provenn, proof, tmp_path, method):
    exact = prove(provenn, proof, *DEPOT, "--method", "explicit")
    reachable = [s for s in itertools.product(range(30), range(5), [0]) if exact.last_way(s)]
    assert len(reachable) == 46
    parts = prove(provenn, proof, *DEPOT, "--method", method)
    forged = tmp_path / "forged.proof"
    provenn.check(parts.write(forged), *DEPOT)
    draw = random.Random(method)

    for i, side in set(map(parts.last_way, reachable)):
        mutant = copy.deepcopy(parts)
        mutant.nodes[i][side] = OUTSIDE
        why_rejected(provenn, mutant.write(forged), *DEPOT)
    # A later split may move to a claim in which one of its sides is empty, and mend the proof.
    last_split = max([-1] + [i for i, step in enumerate(parts.steps) if step[0] == SPLIT])
    leaves = range(last_split + 1, len(parts.steps))
    assert leaves
    for i in draw.sample(leaves, min(len(leaves), 25)):
        mutant = copy.deepcopy(parts)
        del mutant.steps[i]
        why_rejected(provenn, mutant.write(forged), *DEPOT)
    whole = proof.read_bytes()
    for length in [0, len(whole) - 1, *draw.sample(range(len(whole)), 15)]:
        forged.write_bytes(whole[:length])
        why_rejected(provenn, forged, *DEPOT)


def test_a_proof_written_by_hand_and_its_gaps(provenn, proof, tmp_path):
    """The policy counts up to 5000, and beyond that nothing is safe."""
    model = counter(tmp_path, last=2)
    parts = prove(provenn, proof, jani.write_model(tmp_path, model))
    edges = [edge("a", op("<", "x", 9000), destination(x=STEP))]
    safety = jani.safety(op(">", "x", 5000))
    model = jani.one_automaton([variable("x", 0, 9000)], edges, properties=[safety])
    path = jani.write_model(tmp_path, model)
    jani.write_policy(tmp_path, ["x"], "ab", [([[0], [1]], [4999.5, 0])])
    x = next(terms[0][0] for _, _, terms, *_ in parts.expressions)

    def forge(last, cut, steps, is_explicit=0):
        parts.expressions = [bound(x, -UNBOUNDED, last), bound(x, -UNBOUNDED, cut)]
        parts.nodes, parts.root = [[0, OUTSIDE, INSIDE]], 2
        parts.kind, parts.steps = is_explicit, steps
        return rebound(parts, tmp_path)

    steps = [[STAYS], [SPLIT, 1], [EACH], [STAYS]]
    provenn.check(forge(5000, 4999, steps), path)
    provenn.check(forge(5000, 0, [[STAYS]], is_explicit=1), path)
    # A split that is moved leaves a state to a step that does not cover it.
    assert "outside the set" in why_rejected(
        provenn, forge(5000, 5000, steps[:2] + steps[3:]), path
    )
    assert "x=4999:" in why_rejected(provenn, forge(4999, 4998, steps), path)
    assert "cut short" in why_rejected(provenn, forge(5000, 4999, steps[:3]), path)
    assert "after the last" in why_rejected(provenn, forge(5000, 4999, [*steps, [EACH]]), path)
    assert "being unsafe" in why_rejected(provenn, forge(5001, 0, [[STAYS]], is_explicit=1), path)
    assert "starting" in why_rejected(provenn, forge(-1, 0, [[STAYS]], is_explicit=1), path)


def test_a_modelling_error_is_rejected(provenn, proof, tmp_path):
    model = counter(tmp_path) | {"properties": [jani.safety(False)]}
    parts = prove(provenn, proof, jani.write_model(tmp_path, model))
    model["automata"][0]["edges"][0]["guard"]["exp"] = True
    path = jani.write_model(tmp_path, model)
    assert "edges[0]" in why_rejected(provenn, rebound(parts, tmp_path), path)


def test_a_split_on_a_cell_between_two_others_is_rejected(provenn, proof):
    """Intervals and fractions would read two different cells, and neither branch would remain."""
    parts = prove(provenn, proof, *DEPOT)
    fractions = [[FRACTION, text] for text in (b"3/2", b"0", b"1/1" + b"0" * 500, b"-5")]
    parts.expressions = [*fractions, [9, 5, [0, 1, 2, 1, 3]], [12, 1, [4]]]
    parts.kind, parts.nodes, parts.root, parts.steps = 0, [], OUTSIDE, [[SPLIT, 5]]
    assert "no whole number" in why_rejected(provenn, parts.write(proof), *OPEN_TRACK)


def test_a_run_cannot_take_an_edge_whose_guard_is_undefined(provenn, proof, tmp_path):
    model = counter(tmp_path)
    proof.write_text(json.dumps(provenn.json("verify-policy", jani.write_model(tmp_path, model))))
    provenn.check(proof, jani.write_model(tmp_path, model))
    model["automata"][0]["edges"][0]["guard"]["exp"] = op("<", op("/", 5, "x"), 9)
    assert "from step 0" in why_rejected(provenn, proof, jani.write_model(tmp_path, model))


@pytest.mark.parametrize("scaling", [[], ["--nnet-scaling"]])
def test_a_tie_that_doubles_miss_goes_to_the_first_output(provenn, proof, tmp_path, scaling):
    def write(bias):
        jani.write_policy(tmp_path, "xx", "ab", [([[0.3, 0], [0.1, 0.2]], [bias, 0])])
        rows = (tmp_path / "policy.nnet").read_text().splitlines()
        rows[3:7] = ["0,0", "9,9", "0,0,0.7", "3,3,0.1"]
        (tmp_path / "policy.nnet").write_text("\n".join(rows))

    model = counter(tmp_path)
    model["variables"][0]["initial-value"] = 2
    path = jani.write_model(tmp_path, model)
    write(-1e-30)
    parts = prove(provenn, proof, path, *scaling)
    write(0)
    assert_false_and_rejected(provenn, parts, path, *scaling)


@pytest.mark.parametrize("seed", range(8))
def test_bounds_on_the_network_hold_to_the_last_unit(provenn, proof, tmp_path, seed):
    """`a` is fatal, and loses by as little as it can among too many states to try."""
    draw = np.random.default_rng(seed)
    hidden, offsets = draw.integers(-5, 6, (6, 2)), draw.integers(-500, 500, 6)
    last = draw.integers(-5, 6, (3, 6))
    x, y = np.mgrid[:300, :300].reshape(2, -1)
    scores = last @ np.maximum(hidden @ [x, y] + offsets[:, None], 0)
    has_filter, order = seed % 2, "abc" if seed % 4 < 2 else "bca"
    is_allowed = (x > y) | (not has_filter)
    lead = scores[0] - np.maximum(scores[1], np.where(is_allowed, scores[2], scores[1]))
    safe_bias = -int(lead[x + 2 * y <= 500].max()) - (order == "abc")

    def write(bias):
        rows = ["abc".index(action) for action in order]
        biases = [bias * (action == "a") for action in order]
        layers = [(hidden.tolist(), offsets.tolist()), (last[rows].tolist(), biases)]
        jani.write_policy(tmp_path, "xy", order, layers, filter=bool(has_filter))

    edges = [
        edge("a", op("≤", op("+", "x", op("*", 2, "y")), 500), destination(dead=1)),
        edge("b", True, destination(x="y", y="x")),
        edge("c", op(">", "x", "y"), destination(x=op("-", "x", 1))),
    ]
    variables = [variable("x", 0, 299), variable("y", 0, 299), variable("dead", 0, 1)]
    dead = op("=", "dead", 1)
    safety = jani.safety(dead, start=jani.states(op("=", "dead", 0)), predicates=[dead])
    model = jani.one_automaton(variables, edges, "abc", properties=[safety])
    path = jani.write_model(tmp_path, model)
    write(safe_bias)
    parts = prove(provenn, proof, path, "--method", "abstraction")
    assert RELAX in [step[0] for step in parts.steps]

    mutant = copy.deepcopy(parts)
    del mutant.queries[next(step[1] for step in parts.steps if step[0] == RELAX)]
    assert "is missing" in why_rejected(provenn, rebound(mutant, tmp_path), path)
    write(safe_bias + 1)
    assert_false_and_rejected(provenn, parts, path)


def test_linear_facts_that_only_contradict_together(provenn, proof, tmp_path):
    circle = op("∧", op("<", "x", "y"), op("∧", op("<", "y", "z"), op("<", "z", "x")))
    model = counter(tmp_path)
    model["variables"] = [variable(name, 0, 10**9) for name in "xyz"]
    model["properties"] = [jani.safety(circle, start=jani.states(True))]
    parts = prove(provenn, proof, jani.write_model(tmp_path, model), "--method", "cegar")
    assert len(parts.steps) < 20


def places_of_integers(tree):
    for key, value in tree.items() if isinstance(tree, dict) else enumerate(tree):
        if type(value) is int and key != "index":
            yield tree, key
        elif isinstance(value, dict | list | tuple):
            yield from places_of_integers(value)


def test_no_proof_is_accepted_for_a_changed_question_that_is_false(provenn, proof, tmp_path):
    def is_false(*question):
        command = [provenn.path, "verify-policy", *question, "--method", "explicit"]
        run = subprocess.run(command, capture_output=True, text=True, check=False)
        return run.stdout.startswith("violated") or "at the end of this run" in run.stderr

    rejected = dict.fromkeys(["policy", "model", "property"], 0)
    for seed in range(40):
        draw, case = random.Random(seed), Draw(seed)
        question = [case.write(tmp_path), "--property=safe", *(f"--{flag}" for flag in case.flags)]
        if is_false(*question):
            continue
        proofs = [prove(provenn, proof, *question, "--method", m) for m in ("explicit", "cegar")]
        if provenn.json("verify-policy", *question, "--method=boxes")["verdict"] == "holds":
            proofs.append(prove(provenn, proof, *question, "--method=boxes"))
        trees = [case.layers, case.model["automata"], [case.start, case.unsafe]]
        for part, tree in [*zip(rejected, trees, strict=True)] * 5:
            owner, key = draw.choice(list(places_of_integers(tree)))
            change = draw.choice([-9, -3, -1, 1, 3, 9])
            owner[key] += change
            case.write(tmp_path)
            if is_false(*question):
                rejected[part] += 1
                for parts in proofs:
                    assert "is not the file" not in why_rejected(
                        provenn, rebound(parts, tmp_path), *question
                    )
            owner[key] -= change
    assert min(rejected.values()) >= 3, rejected


def test_damaged_bytes_prove_nothing_false(provenn, proof):
    prove(provenn, proof, *DEPOT, "--method", "cegar")
    whole = proof.read_bytes()
    draw = random.Random(1)
    for _ in range(100):
        damaged = bytearray(whole)
        damaged[draw.randrange(whole.index(b"\n") + 1, len(whole))] = draw.randrange(20)
        proof.write_bytes(damaged)
        why_rejected(provenn, proof, *DEPOT, "--applicability-filter")


@pytest.mark.parametrize("form", [[], ["--json"], ["--probability"]])
def test_a_saved_run_is_replayed(provenn, proof, form):
    printed = provenn("verify-policy", *OPEN_TRACK, *form).stdout
    proof.write_bytes(b"\xef\xbb\xbf" + printed.replace("\n", "\r\n").encode())
    assert "is unsafe at step" in provenn.check(proof, *OPEN_TRACK).stdout
    provenn.check(proof, "verify-policy", *OPEN_TRACK, "--expect", "violated")
    why_rejected(provenn, proof, *OPEN_TRACK, "--expect", "holds")
    assert "no start state" in why_rejected(provenn, proof, *DEPOT)

    proof.write_text(provenn("verify-policy", *DEPOT, "--stall-is-unsafe", *form).stdout)
    assert "stalls" in provenn.check(proof, *DEPOT, "--stall-is-unsafe").stdout
    assert "no violation" in why_rejected(provenn, proof, *DEPOT)
    why_rejected(provenn, proof, *DEPOT, "--stall-is-unsafe", "--goal-terminal")

    proof.write_text(provenn("verify-policy", *DEPOT, *form).stdout)
    assert "no run" in why_rejected(provenn, proof, *DEPOT)


def test_a_changed_run_is_rejected(provenn, proof):
    answer = provenn.json("verify-policy", *DEPOT, "--applicability-filter")
    trace = answer["trace"]
    changes = [{"position": 22}, {"speed": 0.5}, {"speed": 99}, {"speed": "fast"}, {"action": "x"}]
    mutants = [trace[:-1], trace[:2] + trace[3:], [*trace[:-1], {"position": 21}]]
    mutants += [[trace[0], trace[1] | change, *trace[2:]] for change in changes]
    for mutant in mutants:
        proof.write_text(json.dumps(answer | {"trace": mutant}))
        why_rejected(provenn, proof, *DEPOT, "--applicability-filter")
    proof.write_text(json.dumps(answer))
    provenn.check(proof, *DEPOT, "--applicability-filter")
    assert "does not lead" in why_rejected(provenn, proof, *DEPOT)


@pytest.mark.parametrize("name", ["policy_explicit_1.proof", "policy_abstract_1.proof"])
def test_stored_proofs_of_format_1_are_accepted(provenn, name):
    provenn.check(EVERYDAY.parent / "proofs" / name, *DEPOT)


def test_a_stored_proof_of_format_2_is_accepted(provenn):
    stored = EVERYDAY.parent / "proofs" / "policy_boxes_2.proof"
    assert stored.read_bytes().startswith(b"ProveNN proof 2 ")
    provenn.check(stored, *DEPOT)


def test_small_blocksworlds_are_accepted(provenn, proof, shared):
    rows = list(policies.known_rows(shared / "data" / "policies"))
    small = [row for row in rows if "blocksworld" in row.name and "_4_3" in row.name]
    assert len(small) == 6
    for row in small:
        prove(provenn, proof, *row.arguments)
