"""Draws piecewise-linear systems that settle, with limits close to what their runs reach."""

import itertools
import operator
from fractions import Fraction

from random_system import RELATIONS, combine, constant, ite, larger, lazy, name, smaller

TINY = Fraction(1, 10**9)


class TightSystem:
    def __init__(self, random):
        self.random = random
        self.scale = Fraction(10) ** random.choice((0, 0, 0, 0, -6, 6))
        self.states = {f"s{i}": self.draw_ends() for i in range(random.randint(1, 3))}
        self.choices = {"w": self.draw_ends()} if random.random() < 0.4 else {}
        self.lines = [f"state {s} in ({a}) .. ({b})" for s, (a, b) in self.states.items()]
        for low, high in self.choices.values():
            ends = random.choice((f"({low}) .. ({high})", f"{{{low}, {high}}}"))
            self.lines.append(f"choose w in {ends}")
        self.next = {state: self.draw_next(state) for state in self.states}
        self.lines += [f"next {state} = {term.text}" for state, term in self.next.items()]

    def small(self):
        return Fraction(self.random.randint(-12, 12), self.random.choice((3, 4, 6, 8, 10, 20)))

    def draw_ends(self):
        low = self.small() * self.scale
        return low, low + self.scale * self.random.choice((0, TINY**2, TINY, Fraction(1, 10), 1, 1))

    def draw_next(self, state):
        kept = self.random.choice((Fraction(1, 2), Fraction(-1, 2), Fraction(1, 10), 0))
        text = f"({kept})*{{}} + {{}}/4"
        return combine(text, lambda s, rest: kept * s + rest / 4, name(state), self.number(2))

    def number(self, depth):
        if depth == 0:
            factor, offset = self.small() / 2, self.small() * self.scale
            read = name(self.random.choice([*self.states, *self.choices]))
            return combine(f"(({factor})*{{}} + ({offset}))", lambda x: factor * x + offset, read)
        a, b = self.number(depth - 1), self.number(self.random.randrange(depth))
        relation = self.random.choice(("==", "<", ">="))
        sides = name("step"), constant(self.random.randint(0, 6))
        if relation != "==" and self.random.random() < 0.5:
            sides = self.number(0), constant(0)
        test = combine(f"{{}} {relation} {{}}", RELATIONS[relation], *sides)
        return self.random.choice(
            (
                combine("({} + {})", operator.add, a, b),
                combine("max({}, {})", larger, a, b),
                combine("min({}, {})", smaller, a, b),
                combine("abs({})", abs, a),
                lazy("(if {} then {} else {})", ite, test, a, b),
                lazy("(if {} then {} else {})", ite, test, a, b),
            )
        )

    def runs(self, steps):
        """The values of s0 along some runs from the corners of the start."""
        for corner, _ in itertools.product(itertools.product(*self.states.values()), range(3)):
            state, run = dict(zip(self.states, corner, strict=True)), []
            for step in range(steps):
                run.append(state["s0"])
                chosen = {w: self.random.choice(ends) for w, ends in self.choices.items()}
                names = {**state, **chosen, "step": Fraction(step)}
                state = {s: term.value(names) for s, term in self.next.items()}
            yield run

    def draw_property(self):
        """It is true of the runs that were tried, with little or no room."""
        last = self.random.choice((1, 3, 6, 12, 25))
        first = self.random.randint(0, last)
        window = slice(first, last + 1)
        pattern, needed = self.random.choice(
            (
                ("always {}", max),
                ("always {}", max),
                (f"at[{last}] {{}}", lambda run: run[last]),
                (f"always[{first}..{last}] {{}}", lambda run: max(run[window])),
                (f"eventually[{first}..{last}] {{}}", lambda run: min(run[window])),
                (f"s0 <= {99 * self.scale} until[{last}] {{}}", lambda run: min(run[: last + 1])),
            )
        )
        room = self.random.choice((0, TINY**2, TINY, Fraction(1, 1000), Fraction(1, 10), 1))
        limit = max(map(needed, self.runs(30))) + room * self.scale
        return pattern.format(f"s0 <= ({limit})")
