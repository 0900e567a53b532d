"""Writes JANI files, and gives them their meaning by plain enumeration, in exact arithmetic."""

import itertools
import json
import math
import operator
from fractions import Fraction


def op(name, left, right):
    return {"op": name, "left": left, "right": right}


def bounded(lower, upper):
    return {"kind": "bounded", "base": "int", "lower-bound": lower, "upper-bound": upper}


def variable(name, lower, upper, initial=0):
    return {"name": name, "type": bounded(lower, upper), "initial-value": initial}


def destination(probability=1, location="l", **values):
    assignments = [{"ref": name, "value": value} for name, value in values.items()]
    return {"location": location, "probability": {"exp": probability}, "assignments": assignments}


def edge(action, guard, *destinations):
    named = {"action": action} if action else {}
    return {"location": "l", **named, "guard": {"exp": guard}, "destinations": list(destinations)}


def one_automaton(variables, edges, actions=("a", "b"), **more):
    automaton = {"name": "m", "locations": [{"name": "l"}], "initial-locations": ["l"]}
    return {
        "jani-version": 1,
        "type": "mdp",
        "actions": [{"name": name} for name in actions],
        "variables": variables,
        "automata": [{**automaton, "edges": edges}],
        "system": {
            "elements": [{"automaton": "m"}],
            "syncs": [{"synchronise": [name], "result": name} for name in actions],
        },
        **more,
    }


def states(condition):
    return {"op": "state-condition", "exp": condition}


def safety(unsafe, **more):
    expression = {"op": "PA", "file": "policy.jani2nnet", "reach": states(unsafe), **more}
    return {"name": "safe", "expression": expression}


def reachability(name, values, function="values"):
    initial = {"op": "initial"}
    expression = {"op": "filter", "fun": function, "states": initial, "values": values}
    return {"name": name, "expression": expression}


def probability(optimum, target, stay=True):
    return {"op": optimum, "exp": op("U", stay, target)}


def write_model(folder, model):
    path = folder / "model.jani"
    path.write_text(json.dumps(model, ensure_ascii=False), encoding="utf-8")
    return path


def write_policy(folder, inputs, outputs, layers, **more):
    """Each layer is a matrix and a list of biases."""
    sizes = [len(inputs)] + [len(biases) for _, biases in layers]
    rows = [[len(layers), sizes[0], sizes[-1], max(sizes)], sizes, [0]]
    rows += [[0] * sizes[0]] * 2 + [[0] * (sizes[0] + 1), [1] * (sizes[0] + 1)]
    for matrix, biases in layers:
        rows += matrix + [[bias] for bias in biases]
    (folder / "policy.nnet").write_text("".join(",".join(map(str, row)) + "\n" for row in rows))
    entries = [
        {"name": each, "automaton": None} if isinstance(each, str) else each for each in inputs
    ]
    interface = {"file": "policy.nnet", "input": entries, "output": list(outputs), **more}
    (folder / "policy.jani2nnet").write_text(json.dumps(interface))


def scores(layers, values):
    for depth, (matrix, biases) in enumerate(layers):
        values = [max(value, 0) for value in values] if depth else values
        values = [
            sum(map(operator.mul, row, values)) + bias
            for row, bias in zip(matrix, biases, strict=True)
        ]
    return values


BINARY = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": Fraction,
    "%": operator.mod,
    "pow": operator.pow,
    "min": min,
    "max": max,
    "<": operator.lt,
    "≤": operator.le,
    ">": operator.gt,
    "≥": operator.ge,
    "=": operator.eq,
    "≠": operator.ne,
    "∧": operator.and_,
    "∨": operator.or_,  # noqa: RUF001
    "⇒": operator.le,
}
UNARY = {
    "¬": operator.not_,
    "floor": math.floor,
    "ceil": math.ceil,
    "trc": math.trunc,
    "abs": abs,
    "sgn": lambda x: (x > 0) - (x < 0),
}


def evaluate(expression, values):
    if isinstance(expression, str):
        return values[expression]
    if not isinstance(expression, dict):
        return Fraction(str(expression)) if isinstance(expression, float) else expression
    name = expression["op"]
    if name in BINARY:
        return BINARY[name](*(evaluate(expression[side], values) for side in ("left", "right")))
    if name == "ite":
        return evaluate(
            expression["then" if evaluate(expression["if"], values) else "else"], values
        )
    if name == "av":
        return tuple(evaluate(each, values) for each in expression["elements"])
    inner = evaluate(expression["exp"], values)
    if name == "aa":
        return inner[evaluate(expression["index"], values)]
    return inner if name == "state-condition" else UNARY[name](inner)


def values_of(declared):
    kind = declared["type"]
    if kind == "bool":
        return [False, True]
    if kind["kind"] == "array":
        cells = len(declared["initial-value"]["elements"])
        return list(itertools.product(values_of({"type": kind["base"]}), repeat=cells))
    return range(kind["lower-bound"], kind["upper-bound"] + 1)


class Semantics:
    """A state is a tuple: the global variables, and then each automaton's location."""

    def __init__(self, model):
        self.model = model
        self.domains = {each["name"]: values_of(each) for each in model["variables"]}
        initial = [evaluate(each["initial-value"], {}) for each in model["variables"]]
        for each in model["automata"]:
            self.domains[each["name"] + ".location"] = [at["name"] for at in each["locations"]]
            initial.append(each["initial-locations"][0])
        self.initial = tuple(initial)

    def all_states(self):
        return list(itertools.product(*self.domains.values()))

    def named(self, state):
        return dict(zip(self.domains, state, strict=True))

    def holds(self, condition, state):
        return evaluate(condition, self.named(state))

    def steps(self, state):
        """Pairs of an action and its outcomes. An outcome out of bounds has no state."""
        values = self.named(state)
        enabled = [
            [
                (each["name"], edge)
                for edge in each["edges"]
                if edge["location"] == values[each["name"] + ".location"]
                and evaluate(edge["guard"]["exp"], values)
            ]
            for each in self.model["automata"]
        ]
        firings = [(None, [own]) for edges in enabled for own in edges if "action" not in own[1]]
        for vector in self.model["system"]["syncs"]:
            options = [
                [own for own in edges if own[1].get("action") == action]
                for edges, action in zip(enabled, vector["synchronise"], strict=True)
                if action
            ]
            firings += [(vector["result"], edges) for edges in itertools.product(*options)]
        return [(action, list(self.outcomes(values, edges))) for action, edges in firings]

    def outcomes(self, values, edges):
        for ends in itertools.product(*(edge["destinations"] for _, edge in edges)):
            chance = math.prod(evaluate(end["probability"]["exp"], values) for end in ends)
            after = dict(values)
            writes = [write for end in ends for write in end["assignments"]]
            is_sound = True
            for level in sorted({write.get("index", 0) for write in writes}):
                before = dict(after)
                for write in writes:
                    if write.get("index", 0) == level:
                        self.assign(write, before, after)
                is_sound &= all(after[name] in domain for name, domain in self.domains.items())
            for (name, _), end in zip(edges, ends, strict=True):
                after[name + ".location"] = end["location"]
            if chance:
                yield chance, tuple(after.values()) if is_sound else None

    @staticmethod
    def assign(write, before, after):
        target, value = write["ref"], evaluate(write["value"], before)
        if isinstance(target, str):
            after[target] = value
        else:
            cells = list(after[target["exp"]])
            cells[evaluate(target["index"], before)] = value
            after[target["exp"]] = tuple(cells)

    def state_of(self, step):
        """From one step of a trace."""

        def value(name, domain):
            if isinstance(domain[0], tuple):
                return tuple(step[f"{name}[{i}]"] for i in range(len(domain[0])))
            return step[name] if len(domain) > 1 or name in step else domain[0]

        return tuple(value(name, domain) for name, domain in self.domains.items())
