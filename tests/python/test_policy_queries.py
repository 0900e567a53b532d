"""JANI's own properties: drawn ones against an exact oracle, and then what no drawn one shows.

`PROVENN_QUERY_SEEDS=100-2000` draws other cases, and more.
"""

import itertools
import json
import math
import os
import random
import re
from fractions import Fraction

import jani
import pytest
from jani import destination, edge, op, reachability
from query_oracle import Oracle

import provenn as pn

FIRST, LAST = map(int, os.environ.get("PROVENN_QUERY_SEEDS", "0-29").split("-"))
STATES = range(5)
OR = "\N{LOGICAL OR}"
REWARD = {"name": "r", "type": "real", "transient": True, "initial-value": 0}


def unary(name, operand, **more):
    return {"op": name, "exp": operand, **{k.replace("_", "-"): v for k, v in more.items()}}


def fraction(value):
    return op("/", *Fraction(value).as_integer_ratio())


def bounds_of(answer):
    return tuple(map(float, (answer.get("probability") or answer["expectation"]).values()))


class Draw:
    """An MDP given by a table, perhaps a policy, and properties of every kind."""

    def __init__(self, seed):
        self.random = draw = random.Random(seed)
        self.signs = draw.choice([[1], [1], [1], [-1], [1, -1]])
        self.rests = [self.amount() for _ in STATES]
        self.table = [
            [(action, self.branches(s)) for action in draw.sample(["a", "b", None], self.count())]
            for s in STATES
        ]
        self.starts = draw.sample(STATES, draw.choice([1, 1, 2]))
        self.layers = [([[draw.choice([-2, 2])], [0]], [draw.randint(-5, 5), 0])]
        self.has_policy, self.has_filter = draw.random() < 0.4, draw.random() < 0.5
        choices = [self.allowed(s) for s in STATES]
        self.oracle = Oracle(choices, self.rests, self.starts)

    def count(self):
        return self.random.choice([0, 1, 1, 2, 2, 2, 2])

    def amount(self):
        return self.random.choice([0, 0, 0, 1, 2, Fraction(1, 2)]) * self.random.choice(self.signs)

    def branches(self, state):
        chances = self.random.choice(
            [["1"], ["1/2", "1/2"], ["1/3", "2/3"], ["1/10", "1/5", "7/10"]]
        )
        targets = [*STATES, *STATES[state:]]
        return [(Fraction(p), self.random.choice(targets), self.amount()) for p in chances]

    def allowed(self, state):
        steps = self.table[state]
        scores = dict(zip("ab", jani.scores(self.layers, [state]), strict=True))
        options = [a for a in "ab" if not self.has_filter or a in dict(steps)]
        chosen = max(options, key=scores.get, default=None)
        return [each for action, each in steps if not self.has_policy or action in (chosen, None)]

    def among(self, states):
        condition = False
        for state in states:
            condition = op(OR, condition, op("=", "s", state))
        return condition

    def condition(self, depth, size=None):
        draw = self.random
        if depth == 0 or draw.random() < 0.75:
            return self.among(draw.sample(STATES, size or draw.randint(1, 4)))
        return draw.choice([self.claim(depth - 1), {"op": "deadlock"}, {"op": "initial"}])

    def reward(self):
        value = self.random.choice(["r", "r", "r", 1, op("*", "r", op("+", "s", 1))])
        moments = self.random.choice([["steps"], ["steps"], ["exit"], ["exit", "time", "steps"]])
        return {"exp": value, "accumulate": moments}

    def cost(self):
        reward = self.reward()
        return reward if self.signs == [1] else {**reward, "exp": op("*", "r", "r")}

    def window(self, ends, has_lower):
        draw = self.random
        keys = draw.choice(
            [["upper"], ["upper"], ["lower"], ["lower", "upper"]][: 4 if has_lower else 1]
        )
        window = {key: draw.choice(ends[:3] if key == "lower" else ends) for key in keys}
        return window | {f"{key}-exclusive": True for key in keys if draw.random() < 0.3}

    def path(self, depth):
        draw = self.random
        name = draw.choice("UUWRFFG")
        if name in "FG":
            path = unary(name, self.condition(depth, 1 if name == "F" else 4))
        else:
            path = op(name, self.condition(depth, 1 if name == "R" else 4), self.condition(depth))
        if draw.random() < 0.4:
            path["step-bounds"] = self.window([0, 1, 2, 3, 4], name != "W")
        if draw.random() < 0.3:
            path["reward-bounds"] = [
                {**self.cost(), "bounds": self.window([0, 1, 1.5, 2], name != "W")}
                for _ in range(draw.choice([1, 1, 2]))
            ]
        return unary("¬", path) if draw.random() < 0.2 else path

    def number(self, depth):
        draw = self.random
        if draw.random() < 0.5:
            return unary(draw.choice(["Pmin", "Pmax"]), self.path(depth))
        asked = {"op": draw.choice(["Emin", "Emax"]), **self.reward()}
        kind = draw.choice(["reach", "reach", "reach", "step-instant", "reward-instants", "total"])
        if kind == "reach":
            asked["reach"] = self.condition(depth, draw.choice([2, 3]))
        elif kind == "step-instant":
            asked["step-instant"] = draw.randint(0, 4)
        elif kind == "reward-instants":
            asked["reward-instants"] = [{**self.cost(), "instant": draw.choice([0, 1, 2])}]
        if kind in ("reach", "step-instant") and draw.random() < 0.25:
            del asked["accumulate"]
        return asked

    def claim(self, depth):
        draw = self.random
        kind = draw.random()
        if kind < 0.6:
            return unary(draw.choice("∀∃"), self.path(depth))
        if kind < 0.85 or depth == 0:
            return op(draw.choice("<≤=≠≥>"), self.number(depth), draw.choice([0, 0.5, 1]))
        return op(draw.choice(["∧", OR, "⇒", "="]), self.claim(depth - 1), self.claim(depth - 1))

    def property(self):
        draw = self.random
        kind = draw.random()
        if kind < 0.4:
            values, function = self.claim(1), draw.choice(["∀", "∀", "∃", "∃", "count"])
        else:
            values, function = (
                self.number(1),
                draw.choice(["min", "max", "min", "max", "sum", "avg"]),
            )
        if kind > 0.9:
            other = unary("Pmax", self.path(0))
            values = op(draw.choice(["+", "-", "min", "max"]), values, other)
        states = op(OR, {"op": "initial"}, self.condition(1))
        states = states if draw.random() < 0.15 else {"op": "initial"}
        return {"op": "filter", "fun": function, "values": values, "states": states}

    def write(self, folder, expressions):
        edges = [
            edge(
                action,
                op("=", "s", s),
                *(destination(fraction(p), s=t, r=fraction(r)) for p, t, r in branches),
            )
            for s in STATES
            for action, branches in self.table[s]
        ]
        model = jani.one_automaton([{"name": "s", "type": jani.bounded(0, 4)}, REWARD], edges)
        rests = {"op": "av", "elements": [fraction(each) for each in self.rests]}
        at_rest = {"ref": "r", "value": unary("aa", rests, index="s")}
        model["automata"][0]["locations"][0]["transient-values"] = [at_rest]
        model["restrict-initial"] = {"exp": self.among(self.starts)}
        model["properties"] = [
            {"name": f"p{i}", "expression": e} for i, e in enumerate(expressions)
        ]
        jani.write_policy(folder, ["s"], "ab", self.layers, filter=self.has_filter)
        policy = ["--policy", folder / "policy.jani2nnet"] if self.has_policy else []
        return [jani.write_model(folder, model), *policy]


def check_run(oracle, asked, answer):
    """The run is one of the model, and decides a plain path formula as the verdict says."""
    run = [step["s"] for step in answer["trace"]]
    assert run[0] in oracle.starts
    for state, after in itertools.pairwise(run):
        assert after in [t for choice in oracle.choices[state] for _, t, _ in choice]
    claim = asked["values"]
    if claim["op"] not in "∀∃" or asked["states"] != {"op": "initial"}:
        return
    bounds, decides, forever = oracle.automaton(claim["exp"])
    if any("counts" not in each for each in bounds):
        return
    if "for ever" in answer.get("argument", ""):
        loop = re.search(r"step (\d+)", answer["argument"])
        assert run[int(loop[1])] == run[-1] if loop else not oracle.choices[run[-1]]
        run += run[int(loop[1]) + 1 if loop else -1 :] * 6
    elif bounds:
        run.append(run[-1])  # Any further step is late.
    verdicts = [decides((state, (step,) * len(bounds))) for step, state in enumerate(run)]
    decided = [each for each in verdicts if each is not None]
    assert decided or "for ever" in answer["argument"]
    assert [*decided, forever][0] == (claim["op"] == "∃") == (answer["verdict"] == "holds"), (
        claim,
        answer,
    )


def test_drawn_properties_agree_with_every_scheduler_tried(provenn, tmp_path):
    seen = []
    for seed in range(FIRST, LAST + 1):
        case = Draw(seed)
        asked = [case.property() for _ in range(12)]
        values = [case.oracle.value(each, 0) for each in asked]
        # A threshold at the very value can be decided only exactly.
        for each, value in list(zip(asked, values, strict=True)):
            if not isinstance(value, bool) and math.isfinite(value):
                relation = case.random.choice("<≤=≠≥>")
                sides = case.random.sample([each, fraction(value)], 2)
                asked.append(op(relation, *sides))
                values.append(relation in "≤=≥")
        run = provenn("verify-policy", *case.write(tmp_path, asked), "--json", "--threads", 1)
        answers = map(json.loads, run.stdout.splitlines())
        for each, value, answer in zip(asked, values, answers, strict=True):
            place = str((seed, value, answer, each))
            if answer["verdict"] == "unknown":
                assert -1 in case.signs, place
                assert any(w in answer["reason"] for w in ("negative", "losses", "infinite")), place
                seen.append("refused")
            elif isinstance(value, bool):
                assert answer["verdict"] == ("holds" if value else "violated"), place
                if "trace" in answer:
                    check_run(case.oracle, each, answer)
                seen.append((value, "trace" in answer))
            else:
                lower, upper = bounds_of(answer)
                assert lower <= value <= upper, place
                assert lower == upper or upper - lower <= 1e-8 * max(1, abs(value)), place
                seen.append("fraction" if 0 < value % 1 < 1 else value)
    assert {math.inf, 0, 1, (True, True), (False, True), (True, False), (False, False)} <= set(seen)
    assert seen.count("fraction") > len(seen) / 20 > seen.count("refused")


def test_induction_over_a_budget_agrees_with_the_oracle(provenn, tmp_path):
    """It needs one upper bound and no free cycle, which few of the properties above have."""
    inductions = 0
    for seed in range(FIRST, FIRST + (LAST - FIRST) // 3 + 1):
        case = Draw(seed)
        draw, asked = case.random, []
        for _ in range(8):
            cost = op("+", op("*", "r", "r"), draw.choice([1, 0.5, op("%", "s", 2)]))
            window = {"upper": draw.choice([0, 2, 3.25, 7]), "upper-exclusive": draw.random() < 0.5}
            name = draw.choice("FG")
            path = unary(name, case.condition(0, 1 if name == "F" else 4))
            path["reward-bounds"] = [{"exp": cost, "accumulate": ["steps"], "bounds": window}]
            asked.append(reachability("", unary(draw.choice(["Pmin", "Pmax"]), path), "max"))
        asked = [each["expression"] for each in asked]
        run = provenn("verify-policy", *case.write(tmp_path, asked), "--json", "--threads", 1)
        for each, answer in zip(asked, map(json.loads, run.stdout.splitlines()), strict=True):
            lower, upper = bounds_of(answer)
            assert lower <= case.oracle.value(each, 0) <= upper <= lower + 1e-8, (seed, each)
            inductions += "budget_inductions" in answer["statistics"] and 0 < lower < 1
    assert inductions > 5


def ask(folder, edges, values, *options, top=3):
    kind = "int" if top is None else jani.bounded(0, top)
    variables = [{"name": "s", "type": kind, "initial-value": 0}, REWARD]
    model = jani.one_automaton(variables, edges, properties=[reachability("p", values)])
    return ["verify-policy", jani.write_model(folder, model), *options]


RETRY = [edge(None, op("=", "s", 0), destination(0.5, r=-3), destination(0.5, s=1, r=2))]
WALK = [edge(None, True, destination(0.5, s=op("+", "s", 1), r=2), destination(0.5, r=1))]
ARRIVED = op("=", "s", 1)


def test_every_run_is_more_than_probability_one(provenn, tmp_path):
    likely = op("≥", unary("Pmin", unary("F", ARRIVED)), 1)
    assert provenn.json(*ask(tmp_path, RETRY, likely))["verdict"] == "holds"
    run = provenn(*ask(tmp_path, RETRY, unary("∀", unary("F", ARRIVED))))
    assert run.stdout.startswith("violated\nthe run's last state is that of step 0, so it repeats")


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (unary("Pmax", unary("F", op("=", "s", 3), step_bounds={"upper": 4})), Fraction(5, 16)),
        (unary("Emax", "r", accumulate=["steps"], step_instant=100), 150),
        (unary("Emin", "s", step_instant=9), 4.5),
    ],
)
def test_a_step_bound_ends_the_search_of_an_endless_model(provenn, tmp_path, values, expected):
    answer = provenn.json(*ask(tmp_path, WALK, values, top=None))
    lower, upper = bounds_of(answer)
    assert lower <= expected <= upper < lower * (1 + 1e-10)
    assert answer["statistics"]["mdp_states"] <= 101


def test_part_of_an_endless_model_bounds_an_expectation(provenn, tmp_path):
    total = unary("Emin", "r", accumulate=["steps"])
    answer = provenn.json(*ask(tmp_path, WALK, op("<", total, 1000), top=None))
    assert answer["verdict"] == "violated"
    assert answer["expectation"]["lower"] >= 1000
    assert answer["expectation"]["upper"] == "inf"


def test_an_invariant_goes_to_the_methods_for_safety(provenn, tmp_path):
    never_negative = unary("∀", unary("G", op("≠", "s", -1)))
    edges = [edge(None, op("<", "s", 10**9), destination(s=op("+", "s", 1)))]
    answer = provenn.json(*ask(tmp_path, edges, never_negative, top=None))
    assert answer["verdict"] == "holds"
    run = provenn(*ask(tmp_path, edges, unary("∃", unary("F", ARRIVED)), top=None))
    assert run.stdout.split() == ["holds", "step", "s", "0", "0", "1", "1"]
    assert "witness" in run.stderr


def test_an_infinite_expectation_is_printed_and_stored(provenn, tmp_path):
    never = unary("Emin", 1, accumulate=["steps"], reach=op("=", "s", 2))
    question = ask(tmp_path, RETRY, never)
    page = tmp_path / "page.html"
    assert provenn(*question, "--report", page).stdout == "holds\nexpectation from inf to inf\n"
    assert "from ∞ to ∞" in page.read_text()
    assert "least expected sum of" in page.read_text()
    assert provenn.json(*question)["expectation"] == {"lower": "inf", "upper": "inf"}
    result = pn.verify_policy(question[1])
    assert result.expectation == (math.inf, math.inf)
    assert pn.Result.from_json(result.to_json()).to_text() == result.to_text()


def test_an_invariant_under_a_policy_has_a_proof(provenn, tmp_path):
    edges = [edge("a", True, destination(s=1)), edge("b", True, destination(s=2))]
    jani.write_policy(tmp_path, ["s"], "ab", [([[1], [0]], [1, 0])])
    _, model = ask(tmp_path, edges, unary("∀", unary("G", op("<", "s", 2))))
    question, proof = [model, "--policy", tmp_path / "policy.jani2nnet"], tmp_path / "proof"
    provenn("verify-policy", *question, "--proof", proof, "--expect", "holds")
    provenn.check(proof, *question, "--expect", "holds")
    assert [step["s"] for step in provenn.json("verify-policy", model)["trace"]] == [0, 2]
    assert "give one" in provenn.refuses("verify-policy", model, "--proof", proof)


@pytest.mark.parametrize(
    ("relation", "exponent", "other", "count"),
    [("<", 0.5, 2, 4), ("=", 0.5, 3, 1), ("≥", 1.5, 8, 6), (">", 0.5, -1, 10), ("≠", 0.5, "s", 8)],
)
def test_a_root_is_compared_exactly(provenn, tmp_path, relation, exponent, other, count):
    model = ask(tmp_path, [edge(None, op("<", "s", 9), destination(s=op("+", "s", 1)))], 0, top=9)[
        1
    ]
    compared = op(relation, op("pow", "s", exponent), other)
    asked = {"op": "filter", "fun": "count", "states": True, "values": compared}
    listed = tmp_path / "properties.jani"
    listed.write_text(json.dumps({"properties": [{"name": "p", "expression": asked}]}))
    assert bounds_of(provenn.json("verify-policy", model, "--properties", listed)) == (count, count)


def test_a_loss_beyond_the_states_so_far_is_not_overlooked(provenn, tmp_path):
    """The sum passes its bound at once, and is back within it after 100,000 steps."""
    step = op("+", "s", 1)
    edges = [
        edge(None, op("<", "s", 10**5), destination(s=step, r=1)),
        edge(None, op("=", "s", 10**5), destination(s=step, r=-(10**5))),
    ]
    bound = {"exp": "r", "accumulate": ["steps"], "bounds": {"upper": 1}}
    path = unary("F", op(">", "s", 10**5), reward_bounds=[bound])
    for quantifier in ("Pmax", "∃"):
        question = ask(tmp_path, edges, unary(quantifier, path), top=None)
        assert "a bound on a negative reward" in provenn.refuses(*question)


LOSS = {"exp": "r", "accumulate": ["steps"]}


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        (unary("Pmax", unary("F", ARRIVED, time_bounds={"upper": 1})), "write `step-bounds`"),
        (unary("Pmax", unary("F", ARRIVED, step_bounds={"uper": 1})), "did you mean `upper`"),
        (unary("Pmax", unary("F", ARRIVED, step_bounds={"upper": "s"})), "expected a constant"),
        (unary("Pmax", unary("G", unary("F", ARRIVED))), "`F` anywhere but directly in"),
        (unary("Smax", ARRIVED), "the operator `Smax`"),
        (unary("Emax", "r", accumulate=["step"]), "expected `steps`, `exit` or `time`"),
        (unary("Emax", "r"), "expected `accumulate`, `reach` or `step-instant`"),
        ({"op": "Emax", **LOSS, "reach": False}, "a negative reward is not supported where"),
        (
            unary("∃", unary("F", ARRIVED, reward_bounds=[{**LOSS, "bounds": {"upper": 1}}])),
            "a bound on a negative reward",
        ),
        (unary("Pmax", unary("F", op(">", op("pow", op("-", "s", 1), 0.5), 2))), "divides by zero"),
        (op("/", 1, unary("Pmax", unary("F", False))), "divides by zero"),
        (unary("Emax", op("/", 1, "s"), accumulate=["exit"], reach=ARRIVED), "divides by zero"),
    ],
)
def test_what_has_no_answer_is_refused_by_name(provenn, tmp_path, values, cause):
    assert cause in provenn.refuses(*ask(tmp_path, RETRY, values))


@pytest.mark.parametrize("size", [100, 20_000])
def test_a_start_state_decides_nothing_where_the_property_has_no_meaning(provenn, tmp_path, size):
    """The larger model is first checked before all its start states are expanded."""
    asked = reachability("p", op("=", op("/", 1, op("-", "x", size - 1)), 0), "∃")
    variables = [{"name": "x", "type": jani.bounded(0, size - 1)}]
    model = jani.one_automaton(variables, [edge("a", False, destination())], properties=[asked])
    assert "divides by zero" in provenn.refuses("verify-policy", jani.write_model(tmp_path, model))
