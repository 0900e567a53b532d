"""Nested properties and unbounded `eventually`, against enumeration of runs.

PROVENN_SEED and PROVENN_ROUNDS choose the random systems.
"""

import json
import os
import re
from collections import Counter
from fractions import Fraction

import pytest
from random_finite_system import TRUE, FiniteSystem, loop_of

FIRST = int(os.environ.get("PROVENN_SEED", "0"))
SEEDS = range(FIRST, FIRST + int(os.environ.get("PROVENN_ROUNDS", "40")))


@pytest.fixture
def write(tmp_path):
    def write(text):
        (tmp_path / "test.system").write_text(text)
        return tmp_path / "test.system"

    return write


def answers(provenn, file, *options, timeout=20):
    run = provenn("verify-system", file, "--json", "--threads", 1, "--timeout", timeout, *options)
    return {result["property"]: result for result in map(json.loads, run.stdout.splitlines())}


def certified(provenn, file, name, *options, timeout=20):
    """The answer, once the checker has accepted its proof or its run."""
    proof = file.with_suffix(".proof")
    proof.unlink(missing_ok=True)
    options = ("--property", name, "--proof", proof, *options)
    result = answers(provenn, file, *options, timeout=timeout)[name]
    if result["verdict"] == "violated":
        check_run(provenn, file, result)
    elif result["verdict"] == "holds":
        assert proof.exists(), result
        provenn.check(proof, file, "--property", name, "--expect", "holds")
    return result


def check_run(provenn, file, result, status=0):
    saved = file.with_suffix(".json")
    saved.write_text(json.dumps(result))
    options = ("--property", result["property"], "--expect", "violated")
    provenn.check(saved, file, *options, status=status)


def test_random_properties_agree_with_enumeration(provenn, write):
    seen = Counter()
    for seed in SEEDS:
        system = FiniteSystem(seed)
        file = write(str(system))
        results = answers(provenn, file)
        for name, formula in system.properties.items():
            print(seed, name)
            result = results[name]
            assert result["verdict"] == system.verdict(formula), f"{result}\n{system}"
            if result["verdict"] == "violated":
                system.check_violation(formula, result)
            elif formula.last is not None:
                is_met = system.can_make(formula, TRUE, system.first_rows())
                assert result.get("vacuous", False) != is_met, str(system)
            seen[name[:-1], result["verdict"]] += 1
    assert len(seen) == 8, seen
    assert min(seen.values()) >= len(SEEDS) // 3, seen


def test_the_checker_accepts_random_answers(provenn, write):
    seen = Counter()
    for seed in SEEDS[::4]:
        system = FiniteSystem(seed)
        file = write(str(system))
        for name, formula in system.properties.items():
            print(seed, name)
            expected = system.verdict(formula)
            if not name.startswith("liveness"):
                assert certified(provenn, file, name)["verdict"] == expected, str(system)
            elif expected == "violated":
                check_run(provenn, file, answers(provenn, file, "--property", name)[name])
            seen[expected] += 1
    assert min(seen["holds"], seen["violated"]) >= len(SEEDS) // 4, seen


METHODS = {
    "bounded": ("attack", "zonotope", "unroll", "milp", "template", "polytope"),
    "safety": (
        *("unroll", "template", "recurrent-set", "recurrent-zonotope", "invariant"),
        *("k-induction", "induction", "polytope", "polytope-cegar", "polytope-invariant"),
    ),
}


@pytest.mark.parametrize(
    ("kind", "method"), [(kind, method) for kind in METHODS for method in METHODS[kind]]
)
def test_no_method_contradicts_enumeration(provenn, write, kind, method):
    decided = 0
    for seed in SEEDS[::5]:
        system = FiniteSystem(seed)
        name = f"{kind}{seed % 3}"
        print(seed, name)
        options = ("--property", name, "--method", method)
        result = answers(provenn, write(str(system)), *options, timeout=0.1)[name]
        expected = system.verdict(system.properties[name])
        assert result["verdict"] in (expected, "unknown", "timed-out"), str(system)
        if result["verdict"] == "violated":
            system.check_violation(system.properties[name], result)
        decided += result["verdict"] == expected
    assert decided > 0 or method == "recurrent-zonotope"


def with_properties(text, formulas):
    lines = (f"property p{i}: {formula}\n" for i, formula in enumerate(formulas))
    return f"version 2\n{text}\n{''.join(lines)}"


def outcome(result):
    """`holds`, or the step at which a violation ends."""
    return result["trace"][-1]["step"] if result["verdict"] == "violated" else result["verdict"]


def assert_outcomes(provenn, write, text, expected, timeout=20):
    results = answers(provenn, write(with_properties(text, expected)), timeout=timeout)
    assert dict(zip(expected, map(outcome, results.values()), strict=True)) == expected
    return results


COUNTER = "state x = 0\nnext x = x + 1"


def test_the_momentum_attack_takes_a_nested_always(provenn, write):
    text = "state x = 0\nchoose w in -1 .. 1\nnext x = x + w"
    file = write(with_properties(text, ["always[0..3] at[2] x < 4.5"]))
    assert outcome(answers(provenn, file, "--method", "momentum-attack")["p0"]) == 5


def test_long_inner_windows(provenn, write):
    expected = {
        "always eventually[0..1000] x == 0": "holds",
        "always eventually[0..999] x == 0": 1000,
        "always (x == 0 implies always[1..1000] x > 0)": "holds",
        "always (x == 0 implies always[1..1001] x > 0)": 1001,
        "always (x == 1 implies (x > 0 until[1000] x == 0))": "holds",
        "always (x == 1 implies (x != 700 until[1000] x == 0))": 700,
        "always (x == 3 implies at[50] x == 53)": "holds",
        "always (x >= 3 implies at[50] x >= 3)": 1001,
        "always[0..950] at[50] x >= 50": "holds",
        "always[0..951] at[50] x >= 50": 1001,
        "eventually always[0..500] x >= 500": "holds",
    }
    assert_outcomes(provenn, write, "state x = 0\nnext x = mod(x + 1, 1001)", expected, timeout=5)


def test_a_long_delay_after_a_free_choice(provenn, write):
    """There are 61 states, but any of the last 50 steps may have had a reset."""
    text = (
        "state x = 0\nchoose reset in {true, false}\nnext x = if reset then 0 else min(x + 1, 60)"
    )
    properties = ["always (reset implies at[8] x <= 7)", "always (reset implies at[50] x <= 48)"]
    file = write(with_properties(text, properties))
    verdicts = [result["verdict"] for result in answers(provenn, file, timeout=60).values()]
    assert verdicts == ["holds", "violated"]


def test_a_response_of_a_real_system(provenn, write):
    """From 4, the state is at most 2.1, 1.15 and 0.675 at the next three steps."""
    text = (
        "state x in 0 .. 1\nchoose w in -0.1 .. 0.1\nchoose kick in {true, false}\n"
        "next x = if kick and x <= 0.5 then 4 else x/2 + w"
    )
    expected = {
        "always (x > 1 implies eventually[0..3] x <= 1)": "holds",
        "always (x > 1 implies eventually[0..2] x <= 1)": "violated",
        "always (x >= 4 implies at[3] x <= 0.675)": "holds",
        "always (x >= 4 implies at[3] x < 0.675)": "violated",
        "always[0..8] (x >= 4 implies (x >= 0.85 until[3] x <= 0.675))": "holds",
        "always[0..8] (x >= 4 implies (x > 0.85 until[3] x <= 0.675))": "violated",
    }
    file = write(with_properties(text, expected))
    for i, (formula, verdict) in enumerate(expected.items()):
        assert certified(provenn, file, f"p{i}")["verdict"] == verdict, formula


@pytest.mark.parametrize(
    ("text", "goal", "successor", "is_met"),
    [
        (
            "state x in 0 .. 1\nchoose w in -0.3 .. 0.7\nnext x = x/2 + w",
            "x > 1.3",
            lambda row: row["x"] / 2 + row["w"],
            lambda x: x > Fraction("1.3"),
        ),
        (
            "state x in 0.1 .. 0.9\nchoose w in -1 .. 1\nassume abs(w) >= 0.3\nnext x = x + w",
            "abs(x) > 1",
            lambda row: row["x"] + row["w"],
            lambda x: abs(x) > 1,
        ),
        (  # Only the run that stays at 1/3 is bounded.
            "state x in 0 .. 1\nnext x = 1 - 2*x",
            "abs(x) > 5",
            lambda row: 1 - 2 * row["x"],
            lambda x: abs(x) > 5,
        ),
        (  # The loop is far from the start.
            "state x = 0\nchoose w in 0.5 .. 1\nnext x = if x >= 30 then 20 else x + w",
            "x > 30.5",
            lambda row: 20 if row["x"] >= 30 else row["x"] + row["w"],
            lambda x: x > Fraction("30.5"),
        ),
    ],
    ids=["fixed point", "two steps", "unstable", "late"],
)
def test_lassos_with_real_numbers(provenn, write, text, goal, successor, is_met):
    file = write(with_properties(text, [f"eventually {goal}"]))
    result = answers(provenn, file)["p0"]
    assert result["verdict"] == "violated"
    first, again = loop_of(result)
    trace = result.get("exact", result)["trace"]
    rows = [{name: Fraction(value) for name, value in row.items()} for row in trace]
    states = [row["x"] for row in rows]
    assert states[1:] == list(map(successor, rows[:-1]))
    assert states[first] == states[again]
    assert not any(map(is_met, states))
    check_run(provenn, file, result)


def test_the_checker_rejects_what_is_no_violation(provenn, write):
    text = "state x = 0\nnext x = mod(x + 1, 4)"
    formulas = ["eventually x == 7", "always (x == 1 implies eventually[1..2] x == 0)"]
    file = write(with_properties(text, formulas))
    results = answers(provenn, file).values()
    for result in results:
        check_run(provenn, file, result)
        check_run(provenn, file, {**result, "trace": result["trace"][:3]}, status=1)
    file = write(with_properties(text, ["eventually x == 3", formulas[1].replace("2]", "3]")]))
    for result in results:
        check_run(provenn, file, result, status=1)


def test_unbounded_eventually(provenn, write):
    expected = {"eventually x < 0.001": "holds", "eventually always[0..3] x < 0.1": "holds"}
    assert_outcomes(provenn, write, "state x in 1 .. 2\nnext x = x/2", expected)
    # The state repeats, but the goal reads the clock.
    assert_outcomes(provenn, write, "state x = 0", {"eventually step == 100": "holds"})
    # No run meets the goal, and none returns to a state.
    file = write(with_properties("state x in 1 .. 2\nnext x = x/2", ["eventually x <= 0"]))
    assert answers(provenn, file, timeout=0.2)["p0"]["verdict"] in ("unknown", "timed-out")
    proof = file.with_suffix(".proof")
    assert "leave out --proof" in provenn.refuses("verify-system", file, "--proof", proof)
    message = provenn.refuses("verify-system", file, "--method", "unroll")
    assert "not for an unbounded `eventually`" in message


def test_dead_ends(provenn, write):
    """The only run has the steps 0 to 2."""
    expected = {
        "always at[1] x < 2": 2,
        "always at[3] x < 0": "holds",
        "always always[2..9] x < 0": 2,
        "always eventually[0..2] x < 0": 2,
        "always eventually[0..3] x < 0": "holds",
        "(at[5] x < 0) and at[1] x < 0": 1,
        "(at[5] x < 0) or at[1] x < 0": "holds",
        "not eventually[0..9] x == 2": 2,
        "eventually x < 0": "holds",
    }
    results = assert_outcomes(provenn, write, f"{COUNTER}\nassume x <= 2", expected)
    assert any("dead end" in warning for warning in results["p8"]["warnings"])


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("always[0..1] at[1] risky", "holds"),
        ("always[0..2] at[1] risky", "fault"),
        ("always at[4] risky", "holds"),
        ("always at[3] risky", "fault"),
        ("always[0..5] (x != 2 implies at[1] risky)", "holds"),
        ("always[0..5] (x != 1 implies at[1] risky)", "fault"),
        ("always[0..5] if x == 2 then true else at[1] risky", "holds"),
        ("at[1] eventually[0..5] (x == 2 or not risky)", "holds"),
        ("at[1] eventually[0..5] (x == 4 or not risky)", "fault"),
        ("at[1] (risky until[5] x == 3)", "holds"),
        ("at[1] (risky until[5] x == 4)", "fault"),
        ("at[1] always[0..5] (x < 2 and risky)", 2),
        ("(at[1] x == 1) or at[3] risky", "holds"),
        ("(at[1] x == 0) or at[3] risky", "fault"),
        ("(at[1] x == 0) and at[3] risky", 1),
        ("(at[1] x == 1) and at[3] risky", "fault"),
        ("eventually at[1] (x == 2 or not risky)", "holds"),
        ("eventually at[1] (x == 4 or not risky)", "fault"),
    ],
)
def test_a_fault_counts_only_where_it_is_read(provenn, write, formula, expected):
    text = "state x = 0\nnext x = min(x + 1, 9)\ndefine risky = 1/(x - 3) < 9"
    if expected != "fault":
        assert_outcomes(provenn, write, text, {formula: expected})
        return
    message = provenn("verify-system", write(with_properties(text, [formula])), status=2).stderr
    assert "line 4, column 17: this divides by zero" in message
    assert "modelling error" in message


def test_properties_leave_each_other_alone(provenn, write):
    """Each has the same answer alone as in company, and runs show none of what they remember."""
    text = "state x = 0\nnext x = mod(x + 1, 5)\ndefine soon = eventually[1..2] x == 0"
    expected = {
        "always (x >= 3 implies soon)": "holds",
        "always (x >= 2 implies soon)": 4,
        "always[7..9] not soon": 10,
        "eventually (x == 1 and soon)": 5,
        "always x <= 4": "holds",
    }
    for company in (expected, dict(reversed(expected.items()))):
        results = assert_outcomes(provenn, write, text, company)
        for result in results.values():
            assert all(row.keys() == {"step", "x"} for row in result.get("trace", []))
    for formula, end in expected.items():
        assert_outcomes(provenn, write, text, {formula: end})
    file = write(with_properties(text, ["always at[1] 1/x > 0", *expected]))
    assert certified(provenn, file, "p1")["verdict"] == "holds"
    assert len(provenn.json("simulate", file, "--steps", 9)["trace"]) == 10


def test_a_constant_may_switch_a_property_off(provenn, write):
    text = f"const strict = true\n{COUNTER}"
    file = write(with_properties(text, ["strict implies always[0..3] x < 2"]))
    assert outcome(answers(provenn, file)["p0"]) == 2
    assert outcome(answers(provenn, file, "--const", "strict=false")["p0"]) == "holds"


@pytest.mark.parametrize(
    ("formula", "words"),
    [
        ("always eventually x > 0", "only the outermost operator may be unbounded"),
        ("eventually always x > 0", "only the outermost operator may be unbounded"),
        ("not always x > 0", "only the outermost operator may be unbounded"),
        ("x > 0 until[3] always x > 0", "only the outermost operator may be unbounded"),
        ("always[0..2] x > 0 until[2] x > 1", "brackets must show"),
        ("always (if at[1] x > 0 then 1 else 0) > 0", "a number cannot depend"),
        ("always at[1] x", "needs a truth value"),
        ("always at[x] x > 0", "only constants"),
        ("always eventually[2..1] x > 0", "after the last"),
        ("always x > 0\nlet soon = at[1] x > 0", "only in a property"),
        ("always x > 0\ndefine soon = at[1] x > 0\nassume soon", "only in a property"),
        ("always eventually[0..1000000] x > 0", "shorten its inner windows"),
        ("always at[5000] x > 0", "shorten its inner windows"),
        ("always always[0..999] eventually[0..999] always[0..999] x > 0", "shorten its inner"),
        ("always[0..999999] at[5] x > 0", "more than 1000000 steps ahead"),
        (" or ".join(f"((at[1] x > {i}) and at[2] x < {i})" for i in range(30)), "too many"),
        ("eventually[0..2] always[0..2] " * 12 + "x > 0", "too many"),
        ("at[1] " * 500 + "x > 0", "too deeply"),
    ],
    ids=lambda value: value[:40],
)
def test_refusals_are_quick(provenn, write, formula, words):
    file = write(with_properties(COUNTER, [formula]))
    message = provenn("verify-system", file, "--timeout", 10, status=2).stderr.splitlines()[0]
    assert re.search(r"line \d+, column \d+", message)
    assert words in message
