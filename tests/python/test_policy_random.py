"""The random tester for policies: every method must agree with plain enumeration, and
`provenn-check` must accept every proof and every run.

`PROVENN_POLICY_SEEDS=100-600` draws other cases, and more.
"""

import functools
import itertools
import json
import os
import random
import subprocess

import jani
import pytest
from jani import op
from policies import ENHANCEMENTS

FIRST, LAST = map(int, os.environ.get("PROVENN_POLICY_SEEDS", "0-19").split("-"))
ACTIONS = ["a", "b", "c"]
BMC_STEPS = 2


class Draw:
    """Draws a model, a policy and a property."""

    def __init__(self, seed):
        self.random = draw = random.Random(seed)
        self.is_plain = draw.random() < 0.6
        lowest = {name: draw.randint(-3, 0) for name in "xyz"}
        widest = 8 if self.is_plain else 3
        self.ranges = {name: (low, low + draw.randint(3, widest)) for name, low in lowest.items()}
        variables = [jani.variable(name, *ends) for name, ends in self.ranges.items()]
        if not self.is_plain:
            array = {"kind": "array", "base": jani.bounded(0, 1)}
            cells = {"op": "av", "elements": [0, 1]}
            variables += [
                {"name": "flag", "type": "bool", "initial-value": False},
                {"name": "cells", "type": array, "initial-value": cells},
            ]
        self.model = jani.one_automaton(variables, self.edges("xy", "l", 6), [*ACTIONS, "free"])
        if draw.random() < 0.4:
            self.add_automaton()
        else:
            self.model["automata"][0]["edges"] += self.edges("z", "l", 2)

        self.inputs = draw.sample("xyz", draw.choice([2, 3, 3]))
        sizes = [len(self.inputs), *[draw.randint(2, 4)] * draw.randint(0, 2), len(ACTIONS)]
        size = draw.choice([1, 9])  # Small weights make ties.
        self.layers = [
            (
                [[draw.randint(-size, size) for _ in range(inputs)] for _ in range(outputs)],
                [draw.randint(-size, size) for _ in range(outputs)],
            )
            for inputs, outputs in itertools.pairwise(sizes)
        ]
        self.start = op("∧", self.condition(), op("≤", op("+", "x", "y"), draw.randint(-1, 3)))
        edge = draw.choice("xy")
        self.unsafe = op("∧", op("≥", edge, self.ranges[edge][1]), self.condition())
        self.start = op("∧", self.start, op("<", edge, self.ranges[edge][1] - 1))
        self.goal = op("∧", self.atom(), self.atom())
        self.predicates = [self.atom() for _ in range(draw.randint(0, 4))] + [self.unsafe]
        self.flags = [
            flag
            for flag, share in [
                ("applicability-filter", 0.5),
                ("goal-terminal", 0.3),
                ("stall-is-unsafe", 0.15),
            ]
            if draw.random() < share
        ]

    def add_automaton(self):
        second = {"name": "n", "locations": [{"name": "l"}, {"name": "k"}]}
        self.model["automata"].append(
            {**second, "initial-locations": ["l"], "edges": self.edges("z", "lk", 6)}
        )
        self.model["system"]["elements"].append({"automaton": "n"})
        for vector in self.model["system"]["syncs"]:
            vector["synchronise"].append(self.random.choice([None, vector["result"]]))

    def number(self, depth=1):
        draw = self.random
        if depth == 0 or draw.random() < 0.4:
            return draw.choice(["x", "y", "z", draw.randint(-2, 3)])
        left, right = self.number(depth - 1), self.number(depth - 1)
        if self.is_plain:
            return op(draw.choice("+-"), op("*", draw.choice([1, 1, 2, -3]), left), right)
        quotient = op("/", left, draw.choice([2, -3, 1.5]))
        return draw.choice(
            [
                op(draw.choice(["+", "-", "*", "min", "max"]), left, right),
                op("%", left, 3),
                op("pow", left, 2),
                {"op": draw.choice(["floor", "ceil", "trc", "sgn"]), "exp": quotient},
                {"op": "abs", "exp": left},
                {"op": "ite", "if": "flag", "then": left, "else": right},
                {"op": "aa", "exp": "cells", "index": op("%", left, 2)},
            ]
        )

    def atom(self):
        relation = self.random.choice("<≤>≥≤≥=≠")
        factor = self.random.choice([1, 1, 1, 0.5])
        return op(relation, op("*", factor, self.random.choice("xyz")), self.number())

    def condition(self):
        if self.random.random() < 0.6:
            return self.atom()
        joined = op(self.random.choice("∧∨⇒="), self.atom(), self.atom())  # noqa: RUF001
        return {"op": "¬", "exp": joined} if self.random.random() < 0.3 else joined

    def destination(self, names, locations, chance):
        draw = self.random
        writes = []
        for name in draw.sample(names, draw.randint(1, len(names))):
            value = op("+", name, draw.choice([1, 1, -1])) if draw.random() < 0.8 else self.number()
            if draw.random() < 0.99:
                value = op("max", self.ranges[name][0], op("min", value, self.ranges[name][1]))
            writes.append({"ref": name, "value": value, "index": int(draw.random() < 0.2)})
        if not self.is_plain and "x" in names and draw.random() < 0.5:
            cell = {"op": "aa", "exp": "cells", "index": op("%", self.number(), 2)}
            writes.append({"ref": cell, "value": op("%", self.number(), 2)})
            writes.append({"ref": "flag", "value": self.atom()})
        return {**jani.destination(chance, draw.choice(locations)), "assignments": writes}

    def edges(self, names, locations, count):
        draw = self.random
        edges = []
        for _ in range(count):
            varying = {"op": "ite", "if": self.atom(), "then": 0, "else": 0.25}
            chances = draw.choice([[1], [1], [0.3, 0.7], [varying, op("-", 1, varying)]])
            edge = jani.edge(
                draw.choice([*ACTIONS * 5, "free", None]),
                self.condition(),
                *(self.destination(names, locations, chance) for chance in chances),
            )
            edges.append({**edge, "location": draw.choice(locations)})
        return edges

    def observe(self, values):
        return [values[name] for name in self.inputs]

    def write(self, folder):
        objective = {"op": "objective", "goal": jani.states(self.goal)}
        more = {"start": jani.states(self.start), "objective": objective}
        self.model["properties"] = [
            jani.safety(self.unsafe, predicates=self.predicates, **more),
            jani.reachability(
                "least", jani.probability("Pmin", self.unsafe, {"op": "¬", "exp": self.goal})
            ),
        ]
        jani.write_policy(folder, self.inputs, ACTIONS, self.layers)
        return jani.write_model(folder, self.model)


class Oracle:
    def __init__(self, case):
        self.case = case
        self.semantics = semantics = jani.Semantics(case.model)
        self.starts = {s for s in semantics.all_states() if semantics.holds(case.start, s)}
        self.starts.add(semantics.initial)
        self.steps = functools.cache(self.find_steps)

    def find_steps(self, state):
        """Nothing if a run that comes to the state is not safe."""
        case, semantics = self.case, self.semantics
        if semantics.holds(case.unsafe, state):
            return None
        if "goal-terminal" in case.flags and semantics.holds(case.goal, state):
            return []
        steps = semantics.steps(state)
        has_filter = "applicability-filter" in case.flags
        allowed = [a for a in ACTIONS if not has_filter or a in dict(steps)]
        scores = jani.scores(case.layers, case.observe(semantics.named(state)))
        chosen = max(allowed, key=lambda action: scores[ACTIONS.index(action)], default=None)
        steps = [step for step in steps if step[0] == chosen or step[0] not in ACTIONS]
        return None if not steps and not has_filter and "stall-is-unsafe" in case.flags else steps

    def check_trace(self, trace):
        run = [self.semantics.state_of(step) for step in trace]
        assert run[0] in self.starts
        assert self.steps(run[-1]) is None
        for step, state, after in zip(trace, run, run[1:], strict=False):
            assert after in successors(s for s in self.steps(state) if s[0] == step.get("action"))

    def abstract_sizes(self):
        def abstract(state):
            places = tuple(value for value in state if isinstance(value, str))
            return places, tuple(self.semantics.holds(p, state) for p in self.case.predicates)

        cells = {state: abstract(state) for state in self.semantics.all_states()}
        arcs = {(cells[s], cells[t]) for s in cells for t in successors(self.steps(s)) if t}
        starts = {cells[state] for state in self.starts}
        reached = distances(starts, lambda cell: [b for a, b in arcs if a == cell])
        return [len(starts), len(reached), sum(source in reached for source, _ in arcs)]


def successors(steps):
    return [after for _, outcomes in steps or [] for _, after in outcomes]


def distances(starts, following):
    """`None`, the state after a modelling error, is among them but leads nowhere."""
    found = dict.fromkeys(starts, 0)
    queue = list(found)
    for state in queue:
        for after in following(state) if state else []:
            if after not in found:
                found[after] = found[state] + 1
                queue.append(after)
    return found


def value_iteration(reached, steps, optimum):
    """Nothing if it converges too slowly to be an oracle."""
    values = {state: float(steps(state) is None) for state in reached}
    choices = {
        state: [[(float(p), after) for p, after in outcomes] for _, outcomes in steps(state)]
        for state in reversed(reached)
        if steps(state)
    }
    for _ in range(3000):
        change = 0
        for state, options in choices.items():
            value = optimum(sum(p * values[after] for p, after in option) for option in options)
            change, values[state] = max(change, value - values[state]), value
        if change <= 1e-13:
            return values
    return None


def ask(provenn, *arguments):
    """Nothing for a modelling error."""
    command = [provenn.path, "verify-policy", *arguments, "--json", "--timeout", "120"]
    run = subprocess.run(command, capture_output=True, text=True, check=False)
    if run.returncode == 2 and "at the end of this run" in run.stderr:
        return None
    assert run.returncode == 0, run.stderr
    return json.loads(run.stdout)


@pytest.mark.parametrize("seed", range(FIRST, LAST + 1))
def test_all_methods_agree_with_enumeration(provenn, tmp_path, seed):
    case = Draw(seed)
    question = [case.write(tmp_path), "--property=safe", *(f"--{flag}" for flag in case.flags)]
    oracle = Oracle(case)
    reached = distances(oracle.starts, lambda state: successors(oracle.steps(state)))
    has_fault = None in reached
    depths = [depth for s, depth in reached.items() if s and oracle.steps(s) is None]
    values = None if has_fault else value_iteration(reached, oracle.steps, max)

    for method in ("auto", "explicit", "cegar", "boxes", "abstraction", "bmc"):
        off = case.random.sample(ENHANCEMENTS, case.random.choice([0, 0, 1, 2]))
        options = ["--method", method, "--steps", str(BMC_STEPS), "--disable", ",".join(off)]
        proof, saved = tmp_path / f"{method}.proof", tmp_path / "answer.json"
        if not has_fault:
            options += ["--probability", "--proof", proof]
        answer = ask(provenn, *question, *options)
        if answer is None:
            assert has_fault, options
            continue
        if answer["verdict"] == "violated":
            oracle.check_trace(answer["trace"])
            saved.write_text(json.dumps(answer))
            provenn.check(saved, *question, "--expect", "violated")
        elif answer["verdict"] == "holds":
            assert not depths, options
            assert not has_fault or "modelling error" in str(answer["warnings"]), options
            if has_fault:  # The runs without the error are safe, and no proof says that.
                assert ask(provenn, *question, *options, "--proof", proof) is None
            else:
                provenn.check(proof, *question, "--expect", "holds")
        else:
            assert answer["verdict"] == "unknown", options
            assert method in ("abstraction", "boxes") or (
                method == "bmc" and min(depths, default=99) > BMC_STEPS
            )
        assert proof.exists() == (answer["verdict"] == "holds" and not has_fault)
        if method == "abstraction":
            sizes = ("abstract_start_states", "abstract_states", "abstract_transitions")
            assert [answer["statistics"][name] for name in sizes] == oracle.abstract_sizes(), (
                options
            )
        if values:
            expected = max(values[state] for state in oracle.starts)
            assert answer["probability"] == pytest.approx(
                {"lower": expected, "upper": expected}, abs=1e-7
            )


@pytest.mark.parametrize("seed", range(FIRST, LAST + 1))
def test_least_probability_agrees_with_value_iteration(provenn, tmp_path, seed):
    case = Draw(seed)
    semantics = jani.Semantics(case.model)

    @functools.cache
    def steps(state):
        if semantics.holds(case.unsafe, state):
            return None
        return [] if semantics.holds(case.goal, state) else semantics.steps(state)

    reached = distances([semantics.initial], lambda state: successors(steps(state)))
    answer = ask(provenn, case.write(tmp_path), "--property", "least")
    if None in reached:
        assert answer is None
    elif values := value_iteration(reached, steps, min):
        expected = values[semantics.initial]
        assert answer["probability"] == pytest.approx(
            {"lower": expected, "upper": expected}, abs=1e-7
        )
