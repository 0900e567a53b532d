"""Draws whole JANI models, with their properties. No model has a modelling error."""

import itertools
import random

from jani import bounded, destination, edge, op, probability, reachability

ACTIONS = ["a", "b", "c"]
TOP = 2  # Every integer variable ranges from 0 to this.
OR = "\N{LOGICAL OR}"


def call(function, *arguments):
    return {"op": "call", "function": function, "args": list(arguments)}


def function(name, kind, body, *parameters):
    declared = [{"name": each, "type": "int"} for each in parameters]
    return {"name": name, "type": kind, "parameters": declared, "body": body}


def transient(name, kind, initial):
    return {"name": name, "type": kind, "transient": True, "initial-value": initial}


class Names:
    """What an expression may read."""

    def __init__(self, integers, booleans, functions=()):
        self.integers, self.booleans, self.functions = integers, booleans, functions

    def plus(self, integers=(), booleans=(), functions=()):
        return Names(
            [*self.integers, *integers], [*self.booleans, *booleans], [*self.functions, *functions]
        )


class RandomModel:
    """Automaton `i` owns the global `gi`, and the transient `ti` and `ati`.

    Only an owner writes a variable on an edge that may synchronise, or sets it in a location. Any
    automaton may read it. No guard reads a transient variable: there JANI has the value that the
    location gives, but Storm has the initial one.
    """

    def __init__(self, seed):
        self.random = draw = random.Random(seed)
        count = draw.choice([1, 2, 2, 3])
        self.owners = range(count)
        # Storm bounds a reward only if no destination assigns to a transient variable.
        self.has_step_rewards = draw.random() < 0.75
        plain = Names([f"g{i}" for i in self.owners], ["flag"])
        functions = [function("mix", "int", self.integer(plain.plus(["p", "q"])), "p", "q")]
        self.state = plain.plus(functions=["mix"])
        self.transients = [f"t{i}" for i in self.owners], [f"at{i}" for i in self.owners]

        variables = [self.variable(name) for name in plain.integers]
        variables.append({"name": "flag", "type": "bool", "initial-value": draw.random() < 0.5})
        for integer, boolean in zip(*self.transients, strict=True):
            variables.append(transient(integer, bounded(0, TOP), draw.randint(0, TOP)))
            variables.append(transient(boolean, "bool", draw.random() < 0.2))
        variables.append(transient("reward", "real", 0))
        self.model = {
            "jani-version": 1,
            "name": f"drawn_{seed}",
            "type": "mdp",
            "features": ["derived-operators", "functions"],
            "actions": [{"name": name} for name in ACTIONS],
            "constants": [{"name": "third", "type": "real", "value": op("/", 1, 3)}],
            "functions": functions,
            "variables": variables,
            **self.restriction(variables, []),
            "automata": [self.automaton(i) for i in self.owners],
            "system": {
                "elements": [{"automaton": f"m{i}"} for i in self.owners],
                "syncs": self.syncs(),
            },
            "properties": [self.property(f"p{i}") for i in range(10)],
        }
        # In a property, Storm reads a variable that no edge assigns as 0. This edge never fires.
        writes = dict.fromkeys(plain.integers, 0) | {"flag": False}
        never = edge(None, op(">", "g0", TOP), destination(location="off", **writes))
        self.model["automata"][0]["edges"].append(never | {"location": "off"})

    def integer(self, names, depth=2):
        """Its value is never negative, since tools disagree on the remainder of a negative one."""
        draw = self.random
        if depth == 0 or draw.random() < 0.3:
            return draw.choice(names.integers) if draw.random() < 0.8 else draw.randint(0, TOP)
        left, right = self.integer(names, depth - 1), self.integer(names, depth - 1)
        kind = draw.choice(["+", "+", "*", "min", "max", "abs", "floor", "ceil", "ite", "call"])
        if kind == "call":
            return call(draw.choice(names.functions), left, right) if names.functions else left
        if kind == "ite":
            return {"op": "ite", "if": self.boolean(names, depth - 1), "then": left, "else": right}
        if kind == "abs":
            return {"op": "abs", "exp": op("-", left, right)}
        if kind in ("floor", "ceil"):
            return {"op": kind, "exp": op("/", left, op("+", right, 1))}
        return op(kind, left, right)

    def boolean(self, names, depth=1):
        draw = self.random
        if depth > 0 and draw.random() < 0.4:
            kind = draw.choice(["∧", OR, "⇒"])
            return op(kind, self.boolean(names, depth - 1), self.boolean(names, depth - 1))
        if draw.random() < 0.3:
            name = draw.choice(names.booleans)
            return name if draw.random() < 0.5 else {"op": "¬", "exp": name}
        return op(draw.choice("=≠<≤>≥"), self.integer(names, depth), draw.choice([1, 1, 0, TOP]))

    def in_range(self, names):
        value = self.integer(names)
        if self.random.random() < 0.5:
            return op("min", value, TOP)
        return op("%", op("+", value, 1), TOP + 1)

    def variable(self, name):
        declared = {"name": name, "type": bounded(0, TOP)}
        if self.random.random() < 0.75:
            declared["initial-value"] = self.random.randint(0, TOP)
        return declared

    def restriction(self, variables, readable):
        """Some value of a variable without an initial one meets it, whatever the others are."""
        free = [each["name"] for each in variables if "initial-value" not in each]
        if not free:
            return {}
        other = self.random.choice([*free[1:], *readable, 1])
        return {"restrict-initial": {"exp": op(self.random.choice("=≠≤≥"), free[0], other)}}

    def automaton(self, i):
        draw = self.random
        variables = [self.variable(f"v{i}")]
        names = self.state.plus([f"v{i}"])
        functions = [function(f"own{i}", "int", self.integer(names.plus(["r", "s"])), "r", "s")]
        names = names.plus(functions=[f"own{i}"])
        places = [f"l{k}" for k in range(draw.randint(1, 3))]
        return {
            "name": f"m{i}",
            "variables": variables,
            "functions": functions,
            **self.restriction(variables, self.state.integers),
            "locations": [self.location(place, i, names) for place in [*places, "off"]],
            "initial-locations": draw.sample(places, min(len(places), draw.choice([1, 1, 1, 2]))),
            "edges": [
                self.edge(place, places, i, names)
                for place in places
                for _ in range(draw.randint(1, 3))
            ],
        }

    def location(self, place, i, names):
        values = {f"t{i}": self.in_range(names), f"at{i}": self.boolean(names)}
        if i == 0:
            values["reward"] = self.integer(names, 1)
        kept = [{"ref": k, "value": v} for k, v in values.items() if self.random.random() < 0.6]
        return {"name": place, "transient-values": kept}

    def edge(self, place, places, i, names):
        draw = self.random
        is_silent = draw.random() < 0.5
        share = op("/", op("+", draw.choice(names.integers), 1), TOP + 2)
        chances = draw.choice(
            [
                [1],
                [0.25, 0.75],
                [0.25, 0.75],
                [share, op("-", 1, share)],
                ["third"] * 3,
                [0.5, 0, 0.5],
            ]
        )
        targets = [f"v{i}", *([f"t{i}", f"at{i}"] if self.has_step_rewards else [])]
        targets += [*self.state.integers, "flag"] if is_silent else [f"g{i}"]
        # An automaton that may switch off makes probabilities other than 0 and 1.
        ends = [draw.choice(places) for _ in chances]
        if len(ends) > 1 and draw.random() < 0.8:
            ends[-1] = "off"
        return {
            "location": place,
            **({} if is_silent else {"action": draw.choice(ACTIONS)}),
            "guard": {"exp": op(OR, self.boolean(names), self.boolean(names, 0))},
            "destinations": [
                {
                    "location": end,
                    "probability": {"exp": chance},
                    "assignments": self.assignments(targets, names, is_silent),
                }
                for chance, end in zip(chances, ends, strict=True)
            ],
        }

    def assignments(self, targets, names, is_silent):
        draw = self.random
        names = names.plus(*self.transients)
        written = []
        for index in draw.choice([[0], [0, 1], [-1, 0], [-1, 0, 2]]):
            for target in draw.sample(targets, draw.randint(1, min(3, len(targets)))):
                # In a synchronisation, Storm passes transient values only from the lowest index.
                if index > -1 and not is_silent and target in itertools.chain(*self.transients):
                    continue
                is_boolean = target in names.booleans
                value = self.boolean(names) if is_boolean else self.in_range(names)
                written.append({"ref": target, "value": value, "index": index})
        if self.has_step_rewards and (is_silent or "g0" in targets):
            gain = op("/", self.integer(self.state, 1), 2)
            written.append({"ref": "reward", "value": gain, "index": -1})
        return written

    def syncs(self):
        draw = self.random
        vectors = []
        for action in [*ACTIONS, draw.choice(ACTIONS)]:
            vector = [
                draw.choice([action, action, None, draw.choice(ACTIONS)]) for _ in self.owners
            ]
            if any(vector) and vector not in vectors:
                vectors.append(vector)
        return [{"synchronise": each, "result": draw.choice(ACTIONS)} for each in vectors]

    def property(self, name):
        draw = self.random
        names = Names([*self.state.integers, *self.transients[0]], self.state.booleans)
        first, second = (draw.choice(names.integers) for _ in range(2))
        label = draw.choice([self.boolean(names), draw.choice(self.transients[1]), True])
        target = op("∧", op("=", first, draw.randint(0, TOP)), label)
        stay = op("≠", second, draw.randint(0, TOP)) if draw.random() < 0.3 else True
        asked = probability(draw.choice(["Pmin", "Pmax", "Pmax"]), target, stay)
        reward = {
            "exp": "reward",
            "accumulate": draw.choice([["steps"], ["exit"], ["steps", "exit"]]),
        }
        expectation = {"op": draw.choice(["Emin", "Emax"]), **reward}
        kind = draw.choice(["U", "U", "U", "G", "steps", "reach", "reach", "by", "total"])
        if not self.has_step_rewards and draw.random() < 0.5:
            kind = "cost"
        if kind == "G":
            asked["exp"] = {"op": "G", "exp": {"op": "¬", "exp": target}}
        elif kind == "steps":
            asked["exp"]["step-bounds"] = {"upper": draw.randint(1, 5)}
        elif kind == "cost":
            cost = {"exp": "reward", "accumulate": ["exit"]}
            window = {draw.choice(["lower", "upper"]): draw.randint(1, 3)}
            # With another left side, Storm may give more than it does without the bound.
            asked["exp"]["left"] = True
            asked["exp"]["reward-bounds"] = [{**cost, "bounds": window}]
        elif kind != "U":
            ends = {"reach": {"reach": target}, "by": {"step-instant": draw.randint(1, 5)}}
            asked = expectation | ends.get(kind, {})
        return reachability(name, asked, draw.choice(["min", "max"]))
