"""Small random systems against Z3 and enumeration. PROVENN_SEED and PROVENN_ROUNDS choose which."""

import itertools
import json
import math
import os
import subprocess
from collections import Counter
from fractions import Fraction
from random import Random

import z3
from random_system import RandomSystem, always, bounded_property, combine, larger, name

FIRST = int(os.environ.get("PROVENN_SEED", "0"))
SEEDS = range(FIRST, FIRST + int(os.environ.get("PROVENN_ROUNDS", "40")))


def ask(provenn, folder, system, prop, method, timeout=60):
    """The verdict, or `fault`. A run is replayed here. The checker gets runs and proofs."""
    file = folder / "random.system"
    file.write_text("\n".join([*system.lines, f"property p: {prop.text}\n"]))
    options = ["--json", "--method", method, "--threads", "1", "--timeout", str(timeout)]
    proof = folder / "random.proof"
    proof.unlink(missing_ok=True)
    if method != "milp":
        options += ["--proof", proof]
    command = [provenn.path, "verify-system", file, *options]
    run = subprocess.run(command, capture_output=True, text=True, check=False)
    if run.returncode == 2 and "modelling error" in run.stderr:
        return "fault"
    assert run.returncode == 0, run.stderr + file.read_text()
    result = json.loads(run.stdout)
    if result["verdict"] == "violated":
        trace = result.get("exact", result)["trace"]
        state = {x: Fraction(trace[0][x]) for x in system.states}
        steps = list(prop.follow(system, state, lambda k, y: Fraction(trace[k][y]), len(trace)))
        assert steps[-1][0], file.read_text()
        proof.write_text(run.stdout)
    if proof.exists():
        provenn.check(proof, file, "--expect", result["verdict"])
    elif result["verdict"] == "holds" and method != "milp":
        assert timeout < 1, f"{result['warnings']}\n{file.read_text()}"
    return result["verdict"]


def outcomes_by_z3(system, prop, steps):
    state = {x: z3.Real(x) for x in system.states}
    run = list(prop.follow(system, state, lambda k, y: z3.Real(f"{y}_{k}"), steps))
    found = set()
    for outcome, ways in zip(("violated", "fault"), zip(*run, strict=True), strict=True):
        solver = z3.Solver()
        solver.add(z3.Or(*ways))
        answer = solver.check()
        assert answer != z3.unknown
        if answer == z3.sat:
            found.add(outcome)
    return found or {"holds"}


def test_bounded_properties_agree_with_z3(provenn, tmp_path):
    seen = Counter()
    for seed in SEEDS:
        system = RandomSystem(Random(seed), tmp_path, faults=seed % 4 == 0)
        prop = bounded_property(system)
        expected = outcomes_by_z3(system, prop, prop.last + 1)
        seen.update(expected)
        for method in ("auto", "unroll"):
            assert ask(provenn, tmp_path, system, prop, method) in expected, (seed, method)
        for method, timeout in (("milp", 5), ("zonotope", 0.05)):
            verdict = ask(provenn, tmp_path, system, prop, method, timeout)
            assert verdict in {*expected, "unknown", "timed-out"}, (seed, method)
            seen[method] += verdict in expected
    assert min(seen[kind] for kind in ("holds", "violated", "zonotope")) >= len(SEEDS) // 8, seen
    assert seen["milp"] >= 0.8 * len(SEEDS), seen


def at_most(term, limit):
    return combine(f"abs({{}}) <= {limit}", lambda a: larger(a, -a) <= limit, term)


def test_unbounded_properties_agree_with_enumeration(provenn, tmp_path):
    proofs = Counter()
    for seed in SEEDS[::2]:
        system = RandomSystem(Random(seed), tmp_path, finite=True)
        term = system.number(1)
        greatest = max((abs(term.value(names)) for names in system.all_steps()), default=None)
        if greatest is None:
            continue
        for limit, expected in ((greatest, "holds"), (greatest - 1, "violated")):
            prop = always(at_most(term, limit))
            assert ask(provenn, tmp_path, system, prop, "auto") == expected, seed
            for method in ("induction", "k-induction", "invariant", "recurrent-set"):
                verdict = ask(provenn, tmp_path, system, prop, method, 0.1)
                assert verdict in {expected, "unknown", "timed-out"}, (seed, method)
                proofs[method] += verdict == "holds"
    assert min(proofs.values()) > 0, proofs


def greatest_seen(system, term, random):
    """Over some runs of a system whose ranges are constant, at the ends of those ranges."""
    greatest = Fraction(-1)
    for _ in range(6):
        state = {x: random.choice(range_.members) for x, range_ in system.states.items()}
        if not system.starts(state):
            continue
        ends = {y: part.members for kind, y, part in system.body if kind == "choose"}
        for number in range(12):
            names, going, _ = system.step(
                state, number, lambda y, ends=ends: random.choice(ends[y])
            )
            if not going:
                break
            greatest = max(greatest, abs(term.value(names)))
            state = system.successor(names)[0]
    return greatest


def test_no_method_proves_what_a_planted_run_breaks(provenn, tmp_path):
    """The states are real here, and the limit lies just under what a known run reaches."""
    proofs = 0
    for seed in SEEDS[::3]:
        random = Random(seed)
        system = RandomSystem(random, tmp_path, settling=True)
        term = combine("{} - {}/2", lambda a, b: a - b / 2, name("x0"), system.number(0))
        greatest = greatest_seen(system, term, random)
        for method in ("k-induction", "invariant", "recurrent-set"):
            false = always(at_most(term, greatest - Fraction(1, 10**12)))
            if greatest >= 0:
                assert ask(provenn, tmp_path, system, false, method, 0.05) != "holds", (
                    seed,
                    method,
                )
            generous = always(at_most(term, 2 * abs(greatest) + 1))
            if ask(provenn, tmp_path, system, generous, method, 0.05) == "holds":
                proofs += 1
                assert outcomes_by_z3(system, generous, 3) == {"holds"}, (seed, method)
    assert proofs > 0


SMOOTH = {
    "sin(3*{0})": lambda a, _: math.sin(3 * a),
    "cos({0} + {1})": lambda a, b: math.cos(a + b),
    "tanh(2*{0})": lambda a, _: math.tanh(2 * a),
    "sigmoid({0})": lambda a, _: 1 / (1 + math.exp(-a)),
    "exp(-{0}^2)": lambda a, _: math.exp(-(a**2)),
    "sqrt(abs({0}))": lambda a, _: math.sqrt(abs(a)),
    "{0}*{1}": lambda a, b: a * b,
    "{0}/(2 + {1}^2)": lambda a, b: a / (2 + b**2),
}


def test_bounds_on_smooth_systems_hold_every_planted_run(provenn, tmp_path):
    file = tmp_path / "smooth.system"
    grid = [k / 8 for k in range(-4, 5)]
    for seed in SEEDS[::3]:
        random = Random(seed)
        f, g = random.sample(list(SMOOTH), 2)
        ends = []
        for x, y in itertools.product(grid, grid):
            for _ in range(3):
                x, y = SMOOTH[f](x, y) - y / 2, SMOOTH[g](y, x) + x / 2
            ends.append(x + y)
        file.write_text(
            "state x in -0.5 .. 0.5\nstate y in -0.5 .. 0.5\n"
            f"next x = {f.format('x', 'y')} - y/2\nnext y = {g.format('y', 'x')} + x/2\n"
            f"property below: at[3] x + y <= {max(ends) - 1e-9}\n"
            f"property above: at[3] x + y >= {min(ends) + 1e-9}\n"
            f"property loose: at[3] x + y <= {max(ends) + 3}\n"
        )
        run = provenn("verify-system", file, "--method", "zonotope", "--timeout", 0.03)
        assert "holds" not in run.stdout.partition("loose")[0], seed
        assert provenn("verify-system", file, "--timeout", 20).stdout.split()[1::2] == [
            "violated",
            "violated",
            "holds",
        ]
