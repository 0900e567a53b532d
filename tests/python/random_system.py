"""Draws small systems, each as text and as Python that follows the language's description.

The Python runs on fractions, to replay and to enumerate, and on Z3's terms.
"""

import itertools
import operator
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction

import z3

RELATIONS = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
}


def ite(condition, first, second):
    if isinstance(condition, bool):
        return first if condition else second
    return z3.If(
        condition, *(z3.RealVal(x) if isinstance(x, Fraction) else x for x in (first, second))
    )


def every(*parts):
    return all(parts) if all(isinstance(part, bool) for part in parts) else z3.And(*parts)


def negation(part):
    return not part if isinstance(part, bool) else z3.Not(part)


def some(*parts):
    return negation(every(*map(negation, parts)))


def larger(a, b):
    return ite(a > b, a, b)


def smaller(a, b):
    return ite(a < b, a, b)


@dataclass
class Term:
    """`value` and `fault` take the values of the names."""

    text: str
    value: Callable
    fault: Callable = lambda _: False


def combine(pattern, function, *parts):
    return Term(
        pattern.format(*(part.text for part in parts)),
        lambda names: function(*(part.value(names) for part in parts)),
        lambda names: some(*(part.fault(names) for part in parts)),
    )


def constant(number):
    return Term(f"({number})", lambda _: Fraction(number))


def name(text):
    return Term(text, lambda names: names[text])


def lazy(pattern, function, test, if_true, if_false):
    """Only one of the branches is evaluated."""
    term = combine(pattern, function, test, if_true, if_false)
    term.fault = lambda names: some(
        test.fault(names), ite(test.value(names), if_true.fault(names), if_false.fault(names))
    )
    return term


TRUE = Term("true", lambda _: True)


@dataclass
class Range:
    text: str
    contains: Callable  # Of the names and a value.
    fault: Callable = lambda _: False
    members: tuple = ()  # Of a constant range: all, or its ends.


class RandomSystem:
    """With `finite`, every number is whole and the states are clipped, so that they are few.

    With `settling`, ranges are constant and the states tend to shrink.
    """

    def __init__(self, random, folder, *, finite=False, faults=False, settling=False):
        self.random, self.finite, self.faults = random, finite, faults
        self.settling = settling
        self.names = []
        self.lines = []
        self.network = self.draw_network(folder)
        self.states = {f"x{i}": self.draw_range() for i in range(random.randint(1, 2))}
        self.lines += [f"state {x} in {range_.text}" for x, range_ in self.states.items()]
        self.names += self.states
        self.start = TRUE
        if random.random() < 0.2:
            self.start = self.comparison(0)
            self.lines.append(f"start {self.start.text}")
        if random.random() < 0.25 and not finite and not settling:
            self.names.append("step")
        self.body = [self.draw_line(i) for i in range(random.randint(1, 4))]
        self.next = {x: self.draw_next(x) for x in self.states}
        self.lines += [f"next {x} = {term.text}" for x, term in self.next.items()]

    def small(self):
        return Fraction(
            self.random.randint(-3, 3), 1 if self.finite else self.random.choice((1, 2, 3, 10))
        )

    def draw_network(self, folder):
        def weights(count):
            scale = 1 if self.finite else 2
            return [Fraction(self.random.randint(-2, 2), scale) for _ in range(count)]

        hidden, biases, outputs, offsets = (
            [weights(2) for _ in range(3)],
            weights(3),
            [weights(3) for _ in range(2)],
            weights(2),
        )
        rows = [*hidden, *([b] for b in biases), *outputs, *([b] for b in offsets)]
        text = "2,2,2,3,\n2,3,2,\n0,\n-9,-9,\n9,9,\n0,0,0,\n1,1,1,\n"
        (folder / "net.nnet").write_text(
            text + "".join(",".join(str(float(w)) for w in row) + ",\n" for row in rows)
        )
        self.lines.append('network net = "net.nnet"')

        def layer(matrix, bias, inputs):
            return [
                sum(map(operator.mul, inputs, row)) + b for row, b in zip(matrix, bias, strict=True)
            ]

        return lambda *x: layer(
            outputs, offsets, [larger(h, Fraction(0)) for h in layer(hidden, biases, x)]
        )

    def draw_range(self):
        low = self.small()
        kind = self.random.randrange(2 if self.finite else 4 if self.settling else 5)
        if kind < 2:
            members = (
                [low, self.small()]
                if kind == 0
                else [Fraction(k) for k in range(int(low), int(low) + 3)]
            )
            text = (
                f"{{{low}, {members[1]}}}"
                if kind == 0
                else f"integers {members[0]} .. {members[2]}"
            )
            return Range(
                text, lambda _, x: some(*(x == m for m in members)), members=tuple(members)
            )
        high = low + abs(self.small())
        lower, upper = constant(low), constant(high)
        if kind == 4 and self.names:
            lower = self.number(1)
            room = combine("abs({})", lambda a: larger(a, -a), self.number(0))
            upper = self.number(0) if self.faults else combine("{} + {}", operator.add, lower, room)
        return Range(
            f"{lower.text} .. {upper.text}",
            lambda names, x: every(lower.value(names) <= x, x <= upper.value(names)),
            lambda names: some(
                lower.fault(names), upper.fault(names), lower.value(names) > upper.value(names)
            ),
            (low, high),
        )

    def draw_line(self, number):
        kind = self.random.choice(("choose", "choose", "let", "let", "assume"))
        if kind == "assume":
            part = self.condition(1)
            self.lines.append(f"assume {part.text}")
            return kind, None, part
        part = self.draw_range() if kind == "choose" else self.number(2)
        self.names.append(f"y{number}")
        self.lines.append(f"{kind} y{number} {'in' if kind == 'choose' else '='} {part.text}")
        return kind, f"y{number}", part

    def draw_next(self, state):
        term = self.number(2)
        if self.random.random() < 0.7:
            term = combine("{} + {}", operator.add, name(state), term)
        if self.settling:
            return combine("({})/3", lambda x: x / 3, term)
        if not self.finite:
            return term
        return combine(
            "clip({}, -6, 6)", lambda x: smaller(larger(x, Fraction(-6)), Fraction(6)), term
        )

    def lookup(self, depth):
        a, b = self.number(depth), self.number(depth)
        index = combine(
            "argmax(net({}, {}))",
            lambda *x: ite(operator.ge(*self.network(*x)), Fraction(0), Fraction(1)),
            a,
            b,
        )
        if self.faults and self.random.random() < 0.5:
            index = self.number(0)
        term = combine(
            "[{1}, {2}][{0}]",
            lambda i, a, b: ite(i == 0, a, b),
            index,
            self.number(0),
            self.number(depth),
        )
        inner = term.fault
        term.fault = lambda names: some(
            inner(names), every(index.value(names) != 0, index.value(names) != 1)
        )
        return term

    def number(self, depth):
        if depth == 0:
            return (
                name(self.random.choice(self.names))
                if self.random.random() < 0.8
                else constant(self.small())
            )
        a, b = self.number(depth - 1), self.number(self.random.randrange(depth))
        factor = self.small()
        return self.random.choice(
            (
                lambda: combine("({} + {})", operator.add, a, b),
                lambda: combine(f"({{}} - {factor}*{{}})", lambda a, b: a - b * factor, a, b),
                lambda: combine("max({}, {})", larger, a, b),
                lambda: combine("min([{}, {}])", smaller, a, b),
                lambda: combine("abs({})", lambda a: larger(a, -a), a),
                lambda: combine("net({}, {})[1]", lambda *x: self.network(*x)[1], a, b),
                lambda: lazy("(if {} then {} else {})", ite, self.condition(depth - 1), a, b),
                lambda: self.lookup(depth - 1),
            )
        )()

    def comparison(self, depth):
        relation = self.random.choice([*RELATIONS, "<", "<=", ">", ">="])
        return combine(
            f"{{}} {relation} {{}}", RELATIONS[relation], self.number(depth), self.number(0)
        )

    def condition(self, depth):
        if depth == 0 or self.random.random() < 0.4:
            return self.comparison(depth)
        a, b = self.condition(depth - 1), self.condition(depth - 1)
        return self.random.choice(
            (
                lazy("({0} and {1})", lambda a, b, _: every(a, b), a, b, TRUE),
                lazy("({0} or {2})", lambda a, _, b: some(a, b), a, TRUE, b),
                lazy("({0} implies {1})", lambda a, b, _: some(negation(a), b), a, b, TRUE),
                combine("(not {})", negation, a),
            )
        )

    def starts(self, state):
        ranges = (range_.contains({}, state[x]) for x, range_ in self.states.items())
        return every(*ranges, self.start.value(state))

    def step(self, state, number, choices):
        """The names' values, whether this is a step of a run, and whether it has a fault."""
        names = {**state, "step": Fraction(number)}
        going, fault = True, False
        for kind, variable, part in self.body:
            fault = some(fault, every(going, part.fault(names)))
            going = every(going, negation(part.fault(names)))
            if kind == "assume":
                going = every(going, part.value(names))
            elif kind == "let":
                names[variable] = part.value(names)
            else:
                names[variable] = choices(variable)
                going = every(going, part.contains(names, names[variable]))
        return names, going, fault

    def successor(self, names):
        """The next state, and whether it has a fault."""
        fault = some(*(term.fault(names) for term in self.next.values()))
        return {x: term.value(names) for x, term in self.next.items()}, fault

    def all_steps(self):
        """The names' values at every step that a run of a finite system has."""
        boxes = itertools.product(*(range_.members for range_ in self.states.values()))
        unseen = [dict(zip(self.states, values, strict=True)) for values in boxes]
        unseen = [state for state in unseen if self.starts(state)]
        choices = {y: part.members for kind, y, part in self.body if kind == "choose"}
        seen = set()
        while unseen:
            state = unseen.pop()
            if tuple(state.values()) in seen:
                continue
            seen.add(tuple(state.values()))
            for values in itertools.product(*choices.values()):
                names, going, _ = self.step(state, 0, dict(zip(choices, values, strict=True)).get)
                if going:
                    yield names
                    unseen.append(self.successor(names)[0])


@dataclass
class Property:
    text: str
    first: int
    last: int
    keep: Term = None
    goal: Term = None

    def follow(self, system, state, choices, steps):
        """For each step of a run: whether it breaks the property there, and has a fault there."""
        alive = system.starts(state)
        for number in range(steps):
            names, going, fault = system.step(state, number, lambda y, k=number: choices(k, y))
            fault, alive, broken = every(alive, fault), every(alive, going), False
            for part in (self.goal, self.keep) if number >= self.first else ():
                if part is None:
                    continue
                fault = some(fault, every(alive, part.fault(names)))
                alive = every(alive, negation(part.fault(names)))
                missed = every(alive, negation(part.value(names)))
                if part is self.keep or number == self.last:
                    broken = some(broken, missed)
                alive = (
                    every(alive, part.value(names))
                    if part is self.keep
                    else every(missed, number != self.last)
                )
            state, late_fault = system.successor(names)
            yield broken, some(fault, every(alive, late_fault, number != self.last))
            alive = every(alive, negation(late_fault))


def bounded_property(system):
    random = system.random
    last = random.randint(0, 3)
    first = random.randint(0, last)

    def loose():
        """Often true, and sometimes only just."""
        limit = random.randint(0, 8)
        bound = combine(f"abs({{}}) <= {limit}", lambda a: larger(a, -a) <= limit, system.number(1))
        return bound if random.random() < 0.7 else system.condition(1)

    one, two = loose(), loose()
    return random.choice(
        (
            Property(f"at[{last}] {one.text}", last, last, keep=one),
            Property(f"always[{first}..{last}] {one.text}", first, last, keep=one),
            Property(f"eventually[{first}..{last}] {one.text}", first, last, goal=one),
            Property(f"{one.text} until[{last}] {two.text}", 0, last, keep=one, goal=two),
        )
    )


def always(condition):
    return Property(f"always {condition.text}", 0, None, keep=condition)
