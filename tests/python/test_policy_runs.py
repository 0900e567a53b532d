"""Simulation of JANI models, and the last chance of an unsafe run, against plain enumeration.

`PROVENN_RUN_SEEDS=100-600` draws other cases, and more.
"""

import csv
import io
import json
import os

import jani
import pytest
from command_line import EXAMPLES
from jani import destination, edge, op, variable
from test_policy_random import ACTIONS, Draw, Oracle, ask, distances, successors

import provenn as package

FIRST, LAST = map(int, os.environ.get("PROVENN_RUN_SEEDS", "0-11").split("-"))
SHUTTLE, SAFETY = EXAMPLES / "policy" / "shuttle.jani", EXAMPLES / "policy" / "safety.jani"


def safe_actions(case, oracle, run):
    """For each state of the run, by the greatest fixed point over all that its start can reach."""
    semantics = oracle.semantics

    def moves_in(state):
        if semantics.holds(case.unsafe, state):
            return {}
        if "goal-terminal" in case.flags and semantics.holds(case.goal, state):
            return {None: []}
        steps = semantics.steps(state)
        forced = successors(step for step in steps if step[0] not in ACTIONS)
        own = {
            action: forced + successors(step for step in steps if step[0] == action)
            for action in ACTIONS
            if action in dict(steps)
        }
        policy = oracle.steps(state)
        stalls = policy is not None and all(action not in ACTIONS for action, _ in policy)
        return own | ({None: forced} if stalls else {})

    moves = {}
    distances(run[:1], lambda s: [t for m in moves.setdefault(s, moves_in(s)).values() for t in m])
    safe = set(moves)
    while lost := {s for s in safe if not any(safe.issuperset(m) for m in moves[s].values())}:
        safe -= lost
    return [[a for a, m in moves[s].items() if a and safe.issuperset(m)] for s in run]


@pytest.mark.parametrize("seed", range(FIRST, LAST + 1))
def test_runs_agree_with_enumeration(provenn, tmp_path, seed):
    case = Draw(seed)
    model, oracle = case.write(tmp_path), Oracle(case)
    semantics = oracle.semantics
    flags = [f"--{flag}" for flag in case.flags]
    answer = ask(provenn, model, "--property=safe", *flags, "--method=explicit", "--threads=1")
    if answer and answer["verdict"] == "violated":
        run = [semantics.state_of(step) for step in answer["trace"]]
        chances = [
            {"step": step, "actions": actions}
            for step, actions in enumerate(safe_actions(case, oracle, run))
            if actions
        ]
        assert answer.get("last_chance") == (chances[-1] if chances else None)
        lost = len(run) - (chances[-1]["step"] + 1 if chances else 0)
        assert answer["statistics"]["lost_steps"] == lost

    case.flags = [flag for flag in case.flags if flag != "stall-is-unsafe"]
    oracle = Oracle(case)
    if None in distances(oracle.starts, lambda state: successors(oracle.steps(state))):
        return
    flags = [f"--{flag}" for flag in case.flags]
    command = ["simulate", model, "--property=safe", *flags, "--json"]
    printed = provenn(*command, "--runs=20", "--steps=6", f"--seed={seed}").stdout
    for each in map(json.loads, printed.splitlines()):
        run = [semantics.state_of(step) for step in each["trace"]]
        assert run[0] in oracle.starts
        for step, state, after in zip(each["trace"], run, run[1:], strict=False):
            assert after in successors(s for s in oracle.steps(state) if s[0] == step.get("action"))
        steps = oracle.steps(run[-1])
        ending = "step limit" if steps else "stall" if semantics.steps(run[-1]) else "deadlock"
        ending = "goal" if semantics.holds(case.goal, run[-1]) else ending
        assert each["ending"] == ("unsafe" if steps is None else ending)
        assert not steps or len(run) == 7
    (tmp_path / "runs.json").write_text(printed)
    assert provenn(*command, "--replay", tmp_path / "runs.json").stdout == printed


def test_outcomes_go_by_their_probabilities(provenn, tmp_path):
    ends = [destination(0.1, x=-1), destination(0.9, "Done", x=1)]
    edges = [edge("a,b", op("=", "x", 0), *ends), edge(None, op("=", "x", 0), destination(x=2))]
    model = jani.one_automaton([variable("x", -1, 2)], edges, ["a,b"])
    model["automata"][0]["locations"].append({"name": "Done"})
    path = jani.write_model(tmp_path, model)
    table = provenn("simulate", path, "--runs=2000", "--csv").stdout
    last = [row for row in csv.DictReader(io.StringIO(table)) if row["ending"]]
    assert {row["ending"] for row in last} == {"deadlock"}
    shares = [sum(row["x"] == x for row in last) / 2000 for x in ("-1", "1", "2")]
    assert shares == pytest.approx([0.05, 0.45, 0.5], abs=0.03)
    (tmp_path / "runs.csv").write_text(table)
    assert provenn("simulate", path, "--replay", tmp_path / "runs.csv", "--csv").stdout == table
    assert provenn("simulate", path, "--runs=2000", "--csv", "--seed=1").stdout != table

    assert provenn("simulate", path, "--start", "x=2").stdout.endswith("\nending: deadlock\n")
    falls = op("=", "x", -1)
    model["properties"] = [
        jani.reachability("falls", jani.probability("Pmax", falls)),
        jani.reachability("stays", {"op": "Pmin", "exp": {"op": "G", "exp": op("≥", "x", 0)}}),
    ]
    for name, ending in [("falls", "target"), ("stays", "unsafe")]:
        found = package.simulate(jani.write_model(tmp_path, model), property=name, runs=200)
        ends_of_runs = zip(found.runs, found.endings, strict=True)
        assert {run[-1]["x"] for run, each in ends_of_runs if each == ending} == {-1}
    del model["properties"]
    assert "an integer from -1 to 2" in provenn.refuses("simulate", path, "--start", "x=3")
    assert "has no `y`" in provenn.refuses("simulate", path, "--start", "y=0")
    assert "JANI" in provenn.refuses("simulate", EXAMPLES / "parking.system", "--start", "p=0")
    ends[0]["assignments"][0]["value"] = 7
    assert "at the end of this run" in provenn.refuses(
        "simulate", jani.write_model(tmp_path, model)
    )


def test_a_last_chance_is_shown_in_every_form(provenn, tmp_path):
    question = {"properties": SAFETY, "property": "from_depot", "inputs": ["position - 2", "speed"]}
    question |= {
        "policy": SHUTTLE.with_suffix(".nnet"),
        "actions": ["accelerate", "coast", "brake"],
    }
    result = package.verify_policy(SHUTTLE, **question)
    step, actions = result.last_chance
    assert result.trace[step]["action"] not in actions
    lists = ["--inputs", ",".join(question["inputs"]), "--actions", ",".join(question["actions"])]
    lists += ["--policy", question["policy"], "--properties", SAFETY, "--property", "from_depot"]
    run = provenn("verify-policy", SHUTTLE, *lists)
    assert f"The last chance is at step {step}: after {' or '.join(actions)} there" in run.stderr
    assert run.stdout.splitlines()[1].startswith("step ")
    assert f"The last chance is at step {step}" in result.to_html()
    (tmp_path / "saved").write_text(result.to_text())
    assert package.check(tmp_path / "saved", SHUTTLE, expect="violated", **question)
    assert package.check(result, SHUTTLE, **question)

    replayed = package.simulate(SHUTTLE, replay=result, **question)
    assert (replayed.runs, replayed.endings) == ([result.trace], ["unsafe"])
    with pytest.raises(package.InputError, match="that may fire leads from step"):
        package.simulate(SHUTTLE, replay=result, **{**question, "inputs": ["position", "speed"]})


def test_no_step_is_called_the_last_while_a_later_one_is_open(provenn, tmp_path):
    """`b` is plainly safe at step 0. At step 1 it starts a count too long to follow."""
    counts = op("∧", op("=", "x", 4), op("<", "n", 10**8))
    edges = [
        edge("a", op("<", "x", 2), destination(x=op("+", "x", 1))),
        edge("b", op("<", "x", 2), destination(x=op("+", "x", 3))),
        edge(None, counts, destination(n=op("+", "n", 1))),
    ]
    variables = [variable("x", 0, 4), variable("n", 0, 10**8)]
    model = jani.one_automaton(variables, edges, properties=[jani.safety(op("=", "x", 2))])
    jani.write_policy(tmp_path, ["x"], "ab", [([[0], [0]], [1, 0])])
    run = provenn("verify-policy", jani.write_model(tmp_path, model))
    assert run.stdout.startswith("violated\nstep")
    assert "ran out of work; none comes after step 1" in run.stderr
    counts["right"]["right"] = 100
    answer = provenn.json("verify-policy", jani.write_model(tmp_path, model))
    assert answer["last_chance"] == {"step": 1, "actions": ["b"]}
