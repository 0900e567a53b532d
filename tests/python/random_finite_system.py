"""Random finite systems with nested properties, and their verdicts by enumeration of runs."""

import re
from collections import namedtuple
from dataclasses import dataclass
from functools import cache
from random import Random

# Kleene's truth values. In this order, `and` is the least of its operands and `or` the greatest.
FALSE, OPEN, TRUE = -1, 0, 1

# Conditions compare `step` only with smaller numbers, so the steps from here on are alike.
LATE = 3

Row = namedtuple("Row", "step x y c")


@cache
def evaluate(text, row):
    """The expressions drawn here mean the same in Python."""
    return eval(text, {"mod": lambda a, b: a % b}, row._asdict())


@dataclass(frozen=True)
class Formula:
    """`word` is an operator, `define`, or the text of a comparison. No `last` is for ever."""

    word: str
    parts: tuple = ()
    first: int = 0
    last: int | None = 0
    name: str = ""

    @property
    def horizon(self):
        return self.last + max((part.horizon for part in self.parts), default=0)

    @property
    def operators(self):
        is_temporal = self.word in ("always", "eventually", "at", "until")
        return is_temporal + sum(part.operators for part in self.parts)

    def value(self, run, now=0):
        """What the rows so far say of the formula, read at step `now`."""
        if now >= len(run):
            return OPEN
        if not self.parts:
            return TRUE if evaluate(self.word, run[now]) else FALSE
        window = range(now + self.first, now + self.last + 1)
        values = [part.value(run, step) for part in self.parts for step in window]
        match self.word:
            case "always" | "at" | "and" | "define":
                return min(values)
            case "eventually" | "or":
                return max(values)
            case "not":
                return -values[0]
            case "implies":
                return max(-values[0], values[1])
            case "if":
                return max(min(values[0], values[1]), min(-values[0], values[2]))
        before, goal = values[: len(window)], values[len(window) :]
        return max(min([goal[k], *before[:k]]) for k in range(len(window)))

    def __str__(self):
        """An operand at the right end goes without brackets where the grammar lets it."""
        if not self.parts or self.name:
            return self.name or self.word
        texts = [f"({part})" if part.parts else str(part) for part in self.parts]
        end = self.parts[-1]
        reaches = self.word in ("always", "eventually", "at", "until", "if")
        if end.word in ("always", "eventually", "at") or (reaches and end.word != "until"):
            texts[-1] = str(end)
        window = "" if self.last is None else f"[{self.first}..{self.last}]"
        patterns = {
            "always": f"always{window} {{}}",
            "eventually": f"eventually{window} {{}}",
            "at": f"at[{self.last}] {{}}",
            "until": f"{{}} until[{self.last}] {{}}",
            "not": "not {}",
            "if": "if {} then {} else {}",
        }
        return patterns.get(self.word, f"{{}} {self.word} {{}}").format(*texts)


class FiniteSystem:
    """A few states and two choices, with properties of each kind. Some share a `define`."""

    def __init__(self, seed):
        random = self.random = Random(seed)
        size = self.size = random.randint(2, 5)
        low = random.randrange(size)
        high = min(low + random.randint(0, 1), size - 1)
        self.starts = [(0, x, 0) for x in range(low, high + 1)]
        table = [[random.randrange(size) for _ in range(2)] for _ in range(size)]
        self.next_x = random.choice(
            (
                f"{table}[x][c]",
                f"mod(x + 1 + c*{random.randint(0, 2)}, {size})",
                f"min(x + max(c, y), {size - 1})",
                f"max(0, min(x + 2*c - 1, {size - 1}))",
            )
        )
        self.next_y = random.choice(("y", "1 - y", "c", "max(y, c)", "mod(x + y, 2)"))
        self.assumption = random.choice(
            (
                *[None] * 4,
                f"x != {random.randrange(size)}",
                f"x + c != {random.randrange(size)}",
                f"x + y + c <= {size - 1}",
                f"x != {random.randrange(size)} or y == 0",
            )
        )
        self.definitions = []
        for i in range(2):
            self.definitions.append(Formula("define", (self.operator(1),), name=f"d{i}"))
        self.properties = {
            f"{kind}{i}": self.draw_property(kind)
            for kind in ("bounded", "mixed", "safety", "liveness")
            for i in range(3)
        }

    def __str__(self):
        lines = [
            "version 2",
            f"state x in integers {self.starts[0][1]} .. {self.starts[-1][1]}",
            "state y = 0",
            "choose c in {0, 1}",
            *([f"assume {self.assumption}"] if self.assumption else []),
            f"next x = {self.next_x}",
            f"next y = {self.next_y}",
            *(f"define {each.name} = {each.parts[0]}" for each in self.definitions),
            *(f"property {name}: {formula}" for name, formula in self.properties.items()),
        ]
        return "\n".join(lines) + "\n"

    def comparison(self):
        random = self.random
        terms = {"x": self.size, "y": 2, "c": 2, "x + y": self.size + 1, "step": LATE}
        (term,) = random.choices(list(terms), (8, 2, 2, 2, 1))
        relation = random.choice(("==", "!=", "<=", ">=", "<", ">"))
        return Formula(f"{term} {relation} {random.randrange(terms[term])}")

    def operator(self, depth):
        word = self.random.choice(("always", "eventually", "at", "until"))
        last = self.random.choice((0, 1, 1, 2, 2, 3))
        first = {"at": last, "until": 0}.get(word, self.random.randint(0, last))
        parts = tuple(self.formula(depth - 1) for _ in range(2 if word == "until" else 1))
        return Formula(word, parts, first, last)

    def connective(self, draw):
        arities = {"and": 2, "or": 2, "implies": 2, "not": 1, "if": 3}
        word = self.random.choice(list(arities))
        return Formula(word, tuple(draw() for _ in range(arities[word])))

    def formula(self, depth):
        """Temporal operators stand at most `depth` deep."""
        share = self.random.random()
        if share < 0.3:
            return self.connective(lambda: self.formula(depth))
        if depth == 0 or share < 0.42:
            return self.comparison()
        if share < 0.55 and self.definitions:
            return self.random.choice(self.definitions)
        return self.operator(depth)

    def draw_property(self, kind):
        """Its horizon is short enough to enumerate, and its size within the program's limits."""
        horizon = 6 if kind in ("bounded", "mixed") else 4
        while True:
            depth = self.random.randint(2, 3)
            if kind == "bounded":
                formula = self.operator(depth)
            elif kind == "mixed":
                formula = self.connective(lambda depth=depth: self.operator(depth - 1))
            else:
                formula = self.formula(depth - 1)
            if formula.horizon <= horizon and formula.operators <= 9:
                break
        word = {"safety": "always", "liveness": "eventually"}.get(kind)
        return Formula(word, (formula,), last=None) if word else formula

    def rows(self, state):
        rows = (Row(*state, c) for c in (0, 1))
        return [row for row in rows if not self.assumption or evaluate(self.assumption, row)]

    def successor(self, row):
        return min(row.step + 1, LATE), evaluate(self.next_x, row), evaluate(self.next_y, row)

    def longer(self, run):
        return [(*run, row) for row in self.rows(self.successor(run[-1]))]

    def first_rows(self):
        return [row for state in self.starts for row in self.rows(state)]

    def can_make(self, formula, wanted, rows):
        """Whether a run from one of these rows gives a bounded formula that value."""
        runs = [(row,) for row in rows]
        while runs:
            run = runs.pop()
            value = formula.value(run)
            if value == wanted:
                return True
            if value == OPEN:
                runs += self.longer(run)
        return False

    def can_avoid(self, goal):
        """Whether a run goes on for ever, and the goal is false at each step.

        A node is as much of a run as decides the goal at its first row. Those that lead to no
        other are taken away until only cycles, and the ways to them, are left.
        """
        starts = [(row,) for row in self.first_rows()]
        for _ in range(goal.horizon):
            starts = [longer for run in starts for longer in self.longer(run)]
        edges = explore(
            starts,
            lambda run: [] if goal.value(run) == TRUE else [r[1:] for r in self.longer(run)],
        )
        while ends := [run for run, after in edges.items() if edges.keys().isdisjoint(after)]:
            for run in ends:
                del edges[run]
        return bool(edges)

    def verdict(self, formula):
        if formula.last is not None:
            broken = self.can_make(formula, FALSE, self.first_rows())
        elif formula.word == "always":
            reached = explore(self.first_rows(), lambda row: self.rows(self.successor(row)))
            broken = self.can_make(formula.parts[0], FALSE, reached)
        else:
            broken = self.can_avoid(formula.parts[0])
        return "violated" if broken else "holds"

    def run_of(self, trace):
        run = [Row(min(k, LATE), row["x"], row["y"], row["c"]) for k, row in enumerate(trace)]
        allowed = self.first_rows()
        for row in run:
            assert row in allowed, "it is no run"
            allowed = self.rows(self.successor(row))
        return run

    def check_violation(self, formula, result):
        trace = result["trace"]
        run = self.run_of(trace)
        if formula.last is None and formula.word == "eventually":
            first, again = loop_of(result)
            assert (run[first].x, run[first].y) == (run[again].x, run[again].y)
            (goal,) = formula.parts
            run = self.run_of(trace[:again] + trace[first:again] * (LATE + 1 + goal.horizon))
            assert all(goal.value(run, k) == FALSE for k in range(len(run) - goal.horizon))
            return
        if formula.last is None:
            formula = Formula("always", formula.parts, last=len(run))
        assert formula.value(run) == FALSE, "the run does not break it"
        assert formula.value(run[:-1]) == OPEN, "the run broke it earlier"


def explore(starts, successors):
    """Each node that can be reached, with its successors."""
    edges, unseen = {}, list(starts)
    while unseen:
        node = unseen.pop()
        if node not in edges:
            edges[node] = successors(node)
            unseen += edges[node]
    return edges


def loop_of(result):
    """The step at which a lasso's loop begins, and its last step, which has the same state."""
    found = re.match(r"Step (\d+) has the state of step (\d+)", result["argument"])
    again, first = map(int, found.groups())
    assert first < again == len(result["trace"]) - 1
    return first, again
