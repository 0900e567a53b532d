"""Limits hold for policies without the command line's watchdog, and lose no verdict."""

import json
import random
import resource
import subprocess
import sys
import threading
import time

import jani
import pytest
from jani import destination, edge, op, variable
from policy_proof import FRACTION, INSIDE, OUTSIDE, STAYS, UNBOUNDED, PolicyProof, bound
from random_jani import call, function
from test_policies import STEP, counter

import provenn as pn

PATIENCE = 10  # Seconds, for work that would take minutes or days if a limit did not end it.
MULTIPLY, NEGATIVE = 4, 10  # Codes of a proof's expressions.


def stalling_before_a_vast_space(folder):
    """The policy counts to 10 and stalls. With the filter, it would go on to flip 1,000 bits."""
    bits = [f"v{i}" for i in range(1000)]
    edges = [edge("a", op("<", "x", 10), destination(x=STEP))]
    edges += [edge("b", op("=", "x", 10), destination(**{bit: op("-", 1, bit)})) for bit in bits]
    variables = [variable("x", 0, 11), *(variable(bit, 0, 1) for bit in bits)]
    jani.write_policy(folder, ["x"], "ab", [([[0], [0]], [1, 0])])
    properties = [jani.safety(op("=", "x", 11))]
    return jani.write_model(folder, jani.one_automaton(variables, edges, properties=properties))


def too_hard_for_z3(folder, width):
    """Whether a random network ever prefers `a` by far, on a wide range of inputs."""
    draw = random.Random(0)
    names = [f"v{i}" for i in range(8)]

    def layer(inputs, biases):
        rows = [[round(draw.gauss(0, inputs**-0.5), 6) for _ in range(inputs)] for _ in biases]
        return rows, biases

    layers = [layer(8, [0] * width), layer(width, [0] * width), layer(width, [0, 900])]
    jani.write_policy(folder, names, "ab", layers)
    variables = [variable("x", 0, 1), *(variable(name, -999, 999) for name in names)]
    safety = jani.safety(op("=", "x", 1), start=jani.states(op("=", "x", 0)))
    model = jani.one_automaton(variables, [edge("a", True, destination(x=1))], properties=[safety])
    return jani.write_model(folder, model)


def in_a_process(model, **options):
    """The library's answer in a process of its own, and the megabytes that the call added to it."""
    script = (
        "import json, sys, provenn\n"
        "def megabytes(key):\n"
        "    return int(open('/proc/self/status').read().split(key)[1].split()[0]) / 1024\n"
        "before, options = megabytes('VmRSS:'), json.loads(sys.argv[2])\n"
        "options['memory'] += before / 1024\n"
        "result = provenn.verify_policy(sys.argv[1], quiet=True, **options)\n"
        "print(json.dumps([result.verdict, result.reason, megabytes('VmHWM:') - before]))"
    )
    command = [sys.executable, "-c", script, model, json.dumps(options)]
    return json.loads(subprocess.run(command, capture_output=True, check=True, timeout=120).stdout)


def test_the_search_for_stalls_is_bounded(provenn, tmp_path):
    model = stalling_before_a_vast_space(tmp_path)
    answer = provenn.json("verify-policy", model, "--memory", 3)
    assert answer["verdict"] == "holds"
    assert "some run stops" in answer["warnings"][0]
    verdict, _, megabytes = in_a_process(model, memory=3)
    assert (verdict, megabytes < 700) == ("holds", True)


def test_a_limit_in_the_search_for_stalls_keeps_the_verdict(tmp_path):
    """Only with the filter is a state reached in which a very costly guard is evaluated."""
    model = counter(tmp_path, last=0)
    model["variables"].append(variable("y", 0, 10**6))
    doubling = op("+", call("costly", op("-", "n", 1), "v"), call("costly", op("-", "n", 1), "v"))
    body = {"op": "ite", "if": op("=", "n", 0), "then": op("/", "v", 7), "else": doubling}
    model["functions"] = [function("costly", "real", body, "n", "v")]
    slow = op("∧", op("=", "x", 1), op("≠", call("costly", 13, "y"), 0.3))
    model["automata"][0]["edges"] = [
        edge("b", op("=", "x", 0), destination(x=1)),
        edge(None, slow, destination(y=op("%", op("+", "y", 1), 10**6))),
    ]
    path = jani.write_model(tmp_path, model)
    assert pn.verify_policy(path, method="explicit", timeout=4, quiet=True).verdict == "holds"


def test_explicit_search_keeps_to_its_memory_with_many_wide_successors(tmp_path):
    model = stalling_before_a_vast_space(tmp_path)
    options = {"method": "explicit", "applicability_filter": True, "threads": 2}
    verdict, reason, megabytes = in_a_process(model, memory=0.1, **options)
    assert (verdict, reason) == ("unknown", "the memory limit was reached")
    assert megabytes < 500


def test_a_piece_of_the_search_that_is_cut_short_loses_no_state(provenn, tmp_path):
    """Each of the 601 states has 600 successors, which is more than is expanded at once."""
    edges = [edge(None, True, destination(x=value)) for value in range(1, 601)]
    edges.append(edge(None, op("=", "x", 600), destination(y=1)))
    model = counter(tmp_path)
    model["variables"] = [variable("x", 0, 600), variable("y", 0, 1)]
    model["automata"][0]["edges"] = edges
    model["properties"] = [jani.safety(False)]
    path = jani.write_model(tmp_path, model)
    assert "all 1201 reachable" in provenn("verify-policy", path, "--method", "explicit").stdout
    model["properties"] = [jani.reachability("p", jani.probability("Pmin", op("<", "x", 0)))]
    answer = provenn.json("verify-policy", jani.write_model(tmp_path, model))
    assert answer["statistics"]["mdp_states"] == 1201


@pytest.mark.parametrize("width", [40, 400])
def test_z3_stops_at_the_time_limit_and_at_an_interrupt(tmp_path, width):
    """With the narrow network Z3 is searching then, and with the wide one still simplifying."""
    model = too_hard_for_z3(tmp_path, width)
    began = time.monotonic()
    assert pn.verify_policy(model, method="bmc", timeout=1, quiet=True).verdict == "timed-out"
    cancel = threading.Event()
    threading.Timer(1, cancel.set).start()
    assert pn.verify_policy(model, method="bmc", cancel=cancel, quiet=True).reason == "interrupted"
    assert time.monotonic() - began < PATIENCE


def test_z3_stops_at_the_memory_limit(tmp_path):
    model = too_hard_for_z3(tmp_path, 400)
    verdict, reason, megabytes = in_a_process(model, method="bmc", memory=0.15)
    assert (verdict, reason) == ("unknown", "the memory limit was reached")
    assert megabytes < 700


@pytest.mark.parametrize("method", ["bmc", "explicit"])
def test_a_limit_on_the_address_space_is_a_memory_limit(provenn, tmp_path, method):
    def limited(*arguments):
        return subprocess.run(
            [provenn.path, *arguments],
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, [room << 20] * 2),
            capture_output=True,
            timeout=120,
            check=False,
        )

    room = 500 if method == "bmc" else 150
    if limited("--version").returncode != 0:
        pytest.skip("a sanitizer needs more address space than this")
    if method == "bmc":
        question = [too_hard_for_z3(tmp_path, 400)]
    else:
        question = [stalling_before_a_vast_space(tmp_path), "--applicability-filter"]
    run = limited("verify-policy", *question, "--method", method, "--threads", "1", "--json")
    assert run.returncode == 0, run.stderr
    answer = json.loads(run.stdout)
    assert (answer["verdict"], "memory" in answer["reason"]) == ("unknown", True)


def test_a_number_of_a_million_digits_is_refused_in_a_model(provenn, tmp_path):
    number = op("/", op("+", "x", 10**15), 7)
    for _ in range(21):
        number = call("square", number)
    model = counter(tmp_path) | {"functions": [function("square", "real", op("*", "n", "n"), "n")]}
    model["automata"][0]["edges"][0]["guard"]["exp"] = op("<", number, 0)
    assert "too large" in provenn.refuses("verify-policy", jani.write_model(tmp_path, model))


@pytest.fixture
def forgery(provenn, tmp_path):
    """A model that no state of is unsafe, and a proof for it whose parts are to be replaced."""
    model = counter(tmp_path, last=0)
    model["variables"] += [variable(f"v{i}", 0, 1) for i in range(60)]
    model["properties"] = [jani.safety(False)]
    path = jani.write_model(tmp_path, model)
    provenn("verify-policy", path, "--proof", tmp_path / "real.proof")
    return path, PolicyProof(tmp_path / "real.proof")


def test_the_checker_rejects_a_number_that_squaring_makes_vast(provenn, tmp_path, forgery):
    path, parts = forgery
    parts.expressions = [[FRACTION, b"fffffffffffffffd/ff"]]
    parts.expressions += [[MULTIPLY, 2, [i, i]] for i in range(26)] + [[NEGATIVE, 1, [26]]]
    parts.nodes, parts.root = [[27, INSIDE, OUTSIDE]], 2
    verdict = provenn.check(parts.write(tmp_path / "forged.proof"), path, status=1).stdout
    assert "an expression is too large" in verdict


def test_the_checker_stops_in_a_set_of_countless_cells(provenn, tmp_path, forgery):
    path, parts = forgery
    parts.expressions = [bound(1 + i, 1, UNBOUNDED) for i in range(60)]
    parts.nodes, parts.root = [[i, i + 1, i + 1] for i in range(60)], 61
    parts.steps = [[STAYS]]
    forged = parts.write(tmp_path / "forged.proof")
    command = [provenn.path.with_name("provenn-check"), forged, path, "--timeout", "0.5"]
    run = subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE, check=False)
    assert run.returncode != 0
    assert "time limit" in run.stdout + run.stderr
