"""Gives JANI's properties their meaning on a tiny MDP, in fractions, by trying every scheduler.

A run is followed with the sum so far of each reward that its formula bounds. A *node* is a state
with those sums, and nodes with the same sums are solved together.
"""

import functools
import itertools
import math
from fractions import Fraction

import jani

FOLDS = {"min": min, "max": max, "sum": sum, "count": sum, "∀": all, "∃": any}
FOLDS["avg"] = lambda values: sum(values) / Fraction(len(values))


def closure(starts, following):
    found = list(dict.fromkeys(starts))
    for each in found:
        found += [after for after in dict.fromkeys(following(each)) if after not in found]
    return found


def chain_value(start, chosen, endless):
    """`chosen` has each node's gain and branches, or only a gain if the run ends there.
    `endless` gives the value of staying for ever among nodes with some gains."""
    ahead = {n: closure([n], lambda m: [t for _, t in chosen[m][1]]) for n in chosen}
    rows = {}
    for node in ahead[start]:
        gain, branches = chosen[node]
        if branches and all(node in ahead[other] for other in ahead[node]):
            gain, branches = endless([chosen[other][0] for other in ahead[node]]), []
        if gain in (math.inf, -math.inf):
            return gain
        rows[node] = {None: Fraction(gain)}
        for chance, target in branches:
            rows[node][target] = rows[node].get(target, 0) + chance
    for node, row in rows.items():
        leaving = Fraction(1) - row.pop(node, 0)
        row.update({key: value / leaving for key, value in row.items()})
        for other in rows.values():
            if factor := other.pop(node, 0):
                other.update({key: other.get(key, 0) + factor * x for key, x in row.items()})
    return rows[start][None]


def optimal_value(best, options, endless):
    """`options(node)` lists choices, each as branches of a chance, a gain and a node or None."""

    @functools.cache
    def value(start):
        def is_near(node):
            return node is not None and node[1] == start[1]

        def shorten(choice):
            gain = sum(p * (g + (value(t) if t and not is_near(t) else 0)) for p, g, t in choice)
            branches = [(p, t if is_near(t) else "end") for p, _, t in choice]
            return gain, branches

        nodes = closure([start], lambda n: [t for c in options(n) for _, _, t in c if is_near(t)])
        return best(
            chain_value(start, {**dict(zip(nodes, picks, strict=True)), "end": (0, [])}, endless)
            for picks in itertools.product(*([shorten(c) for c in options(n)] for n in nodes))
        )

    return value


def is_early(window, amount):
    lower = jani.evaluate(window.get("lower", -1), {})
    return amount <= lower if window.get("lower-exclusive") else amount < lower


def is_late(window, amount):
    if "upper" not in window:
        return False
    upper = jani.evaluate(window["upper"], {})
    return amount >= upper if window.get("upper-exclusive") else amount > upper


class Oracle:
    """`choices[s]` has lists of a chance, a next state and the step's value of `r`. The transient
    variable `r` is `rests[s]` in a state."""

    def __init__(self, choices, rests, starts):
        self.choices, self.rests, self.starts = choices, rests, starts
        self.reachable = closure(starts, lambda s: [t for c in choices[s] for _, t, _ in c])

    def gain(self, reward, state, passed):
        if passed is None:
            return 0
        values = {"steps": passed, "exit": self.rests[state]}
        return sum(
            jani.evaluate(reward["exp"], {"s": state, "r": values[moment]})
            for moment in reward["accumulate"]
            if moment != "time"
        )

    def moves(self, node, bounds):
        """Lists of a chance, the step's `r` and a node. A run that is stuck still takes steps."""
        state, sums = node

        def added(bound, amount, passed):
            if "upper" not in bound["bounds"] and not is_early(bound["bounds"], amount):
                return amount
            return amount + (1 if bound.get("counts") else self.gain(bound, state, passed))

        return [
            [
                (p, r, (t, tuple(added(b, x, r) for b, x in zip(bounds, sums, strict=True))))
                for p, t, r in choice
            ]
            for choice in self.choices[state] or [[(1, state, None)]]
        ]

    def automaton(self, path):
        """The bounds, what a node decides if anything, and the truth if no node ever does."""
        name = path.get("op") if isinstance(path, dict) else None
        if name == "¬":
            bounds, inner, forever = self.automaton(path["exp"])
            return bounds, lambda node: {True: False, False: True}.get(inner(node)), not forever
        if name not in ("U", "W", "R", "F", "G"):
            return [], lambda node: bool(self.value(path, node[0])), False
        bounds = list(path.get("reward-bounds", []))
        if "step-bounds" in path:
            bounds.append({"counts": True, "bounds": path["step-bounds"]})
        left = functools.cache(lambda s: self.value(path.get("left", name == "F"), s))
        right = functools.cache(lambda s: self.value(path.get("right", path.get("exp")), s))

        def decides(node):
            state, sums = node
            pairs = [(b["bounds"], x) for b, x in zip(bounds, sums, strict=True)]
            if any(itertools.starmap(is_late, pairs)):
                return name in "WRG"
            is_due = not any(itertools.starmap(is_early, pairs))
            if name in "RG":
                return False if is_due and not right(state) else (True if left(state) else None)
            return True if is_due and right(state) else (None if left(state) else False)

        return bounds, decides, name in "WRG"

    def probability(self, best, path, state):
        bounds, decides, forever = self.automaton(path)

        def options(node):
            if decides(node) is not None:
                return [[(1, int(decides(node)), None)]]
            return [[(p, 0, t) for p, _, t in choice] for choice in self.moves(node, bounds)]

        return optimal_value(best, options, lambda _: int(forever))((state, (0,) * len(bounds)))

    def has_run(self, path, state, truth):
        bounds, decides, forever = self.automaton(path)

        def following(node):
            moves = self.moves(node, bounds) if decides(node) is None else []
            return [t for choice in moves for _, _, t in choice]

        nodes = closure([(state, (0,) * len(bounds))], following)
        return any(decides(node) == truth for node in nodes) or (
            forever == truth and any(n in closure(following(n), following) for n in nodes)
        )

    def expectation(self, best, asked, state):
        bounds = [
            {**b, "bounds": {"upper": b["instant"]}} for b in asked.get("reward-instants", [])
        ]
        if "step-instant" in asked:
            bounds.append({"counts": True, "bounds": {"upper": asked["step-instant"]}})
        is_there = functools.cache(lambda s: self.value(asked.get("reach", False), s))

        def options(node):
            here = node[0]
            is_last = "step-instant" in asked and node[1][-1] == asked["step-instant"]
            if is_there(here) or is_last:
                prize = 0 if "accumulate" in asked else self.value(asked["exp"], here)
                return [[(1, prize, None)]]
            return [
                [
                    (p, 0, None)
                    if any(is_late(b["bounds"], x) for b, x in zip(bounds, t[1], strict=True))
                    else (p, self.gain({"accumulate": [], **asked}, here, r), t)
                    for p, r, t in choice
                ]
                for choice in self.moves(node, bounds)
            ]

        def endless(gains):
            if "reach" in asked:
                return math.inf
            return math.inf if max(gains) > 0 else -math.inf if min(gains) < 0 else 0

        return optimal_value(best, options, endless)((state, (0,) * len(bounds)))

    def members(self, asked):
        return [s for s in self.reachable if self.value(asked["states"], s)]

    def value(self, asked, state):
        name = asked["op"] if isinstance(asked, dict) else None
        if name in ("Pmin", "Pmax"):
            return self.probability(FOLDS[name[1:]], asked["exp"], state)
        if name in ("Emin", "Emax"):
            return self.expectation(FOLDS[name[1:]], asked, state)
        if name in ("∀", "∃"):
            return self.has_run(asked["exp"], state, name == "∃") == (name == "∃")
        if name in ("initial", "deadlock"):
            return state in self.starts if name == "initial" else not self.choices[state]
        if name == "filter":
            return FOLDS[asked["fun"]](
                [self.value(asked["values"], s) for s in self.members(asked)]
            )
        if name == "¬":
            return not self.value(asked["exp"], state)
        if name:
            return jani.BINARY[name](*(self.value(asked[k], state) for k in ("left", "right")))
        return jani.evaluate(asked, {"s": state, "r": self.rests[state]})
