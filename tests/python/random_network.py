"""Draws piecewise-linear networks and input regions that are hard on rounding, as whole files."""

from decimal import Decimal

import numpy as np
from network_reader import floats, ints, model, node, variable


class RandomNetwork:
    """Every tensor between two layers has the shape (1, width)."""

    def __init__(self, random):
        self.random = random
        self.numbers = np.random.default_rng(random.getrandbits(32))
        self.nodes = []
        self.tensors = {}
        self.widths = {}
        self.style = random.choice(("normal", "normal", "whole", "sparse", "positive", "spread"))
        self.bias = random.choice((0, 0.1, 0.1, 1, 10, 1e4))
        self.inputs = random.choice((1, 2, 2, 3, 5, 12))
        self.outputs = random.randint(1, 3)
        shapes = (self.deep, self.wide, self.recurrent, self.convolutional, self.tangled)
        shape = random.choice((*shapes, self.fanned, self.rescaled))
        self.shape = shape.__name__
        self.nodes.append(node("Identity", self.dense(shape(), self.outputs), "y"))

    def save(self, file):
        built = model(self.nodes, x=variable(1, self.inputs), **self.tensors)
        file.write_bytes(built.SerializeToString())

    def width(self, tensor):
        return self.inputs if tensor == "x" else self.widths[tensor]

    def constant(self, array):
        name = f"c{len(self.tensors)}"
        self.tensors[name] = array
        return name

    def apply(self, operator, *operands, width=None, **attributes):
        name = f"t{len(self.nodes)}"
        self.nodes.append(node(operator, " ".join(operands), name, **attributes))
        self.widths[name] = width or self.width(operands[0])
        return name

    def weights(self, *shape, terms, gain=1):
        drawn = self.numbers.normal(size=shape) / np.sqrt(terms)
        if self.style == "whole":
            drawn = np.round(2 * drawn) / 2
        elif self.style == "sparse":
            drawn *= 1.5 * (self.numbers.random(shape) < 0.4)
        elif self.style == "positive":
            drawn = np.abs(drawn) / np.sqrt(terms)
        elif self.style == "spread":
            drawn *= 10.0 ** self.numbers.integers(-8, 1, shape)
        return self.constant(floats(gain * drawn))

    def layer(self, inputs, width, gain=1):
        """A dense layer that can be applied many times with the same weights."""
        matrix = self.weights(inputs, width, terms=inputs, gain=gain)
        bias = self.weights(width, terms=1, gain=self.bias)
        return lambda x: self.apply("Add", self.apply("MatMul", x, matrix, width=width), bias)

    def dense(self, x, width, gain=1):
        return self.layer(self.width(x), width, gain)(x)

    def activation(self):
        kind = self.random.choice(("Relu", "Relu", "Relu", "LeakyRelu", "Abs", "Clip"))
        ends = [self.constant(floats(end)) for end in (-0.3, 1)] if kind == "Clip" else []
        return lambda x: self.apply(kind, x, *ends)

    def deep(self):
        x, width, activate = "x", self.random.randint(2, 10), self.activation()
        has_skips, gain = self.random.random() < 0.3, self.random.choice((0.7, 1.4, 2))
        for depth in range(self.random.choice((2, 4, 8, 25, 60))):
            step = activate(self.dense(x, width, gain))
            x = self.apply("Add", x, step) if has_skips and depth > 0 else step
        return x

    def wide(self):
        x = "x"
        for width in self.random.choice(((400,), (40, 40), (2, 300, 2), (20, 20, 20))):
            x = self.activation()(self.dense(x, width))
        return x

    def recurrent(self):
        width, steps = self.random.choice((1, 2, 4, 8)), self.random.choice((5, 30, 100, 200))
        is_streamed = steps <= 100 and self.random.random() < 0.5
        self.inputs = steps if is_streamed else self.inputs
        read = self.layer(1 if is_streamed else self.inputs, width)
        recall = self.layer(width, width, self.random.choice((0.3, 0.6, 1)))
        activate, state = self.activation(), None
        for step in range(steps):
            x = "x"
            if is_streamed:
                x = self.apply("Gather", x, self.constant(ints([step])), axis=1, width=1)
            total = read(x) if state is None else self.apply("Add", read(x), recall(state))
            state = activate(total)
        return state

    def convolutional(self):
        side, channels = self.random.choice((4, 6, 8)), 1
        if self.random.random() < 0.5:
            self.inputs, x = side * side, "x"
        else:
            x = self.dense("x", side * side)
        x = self.apply("Reshape", x, self.constant(ints([1, 1, side, side])))
        for _ in range(self.random.randint(1, 2)):
            before, channels = channels, self.random.randint(1, 3)
            kernel = self.weights(channels, before, 3, 3, terms=9 * before)
            bias = self.weights(channels, terms=1, gain=self.bias)
            x = self.apply("Conv", x, kernel, bias, pads=[1] * 4)
            if self.random.random() < 0.3:
                moments = (floats(self.numbers.uniform(0.5, 2, channels)) for _ in range(4))
                x = self.apply("BatchNormalization", x, *map(self.constant, moments))
            x = self.activation()(x)
            if pool := self.random.choice(("MaxPool", "AveragePool", "")):
                x, side = self.apply(pool, x, kernel_shape=[2, 2], strides=[2, 2]), side // 2
        return self.apply("Flatten", x, width=channels * side * side)

    def tangled(self):
        """Any tensor may meet any other, or itself, so that values cancel and tie."""
        width = self.random.randint(1, 4)
        known = [self.dense("x", width)]
        for _ in range(self.random.choice((3, 8, 20))):
            a, b = known[-1], self.random.choice(known)
            kind = self.random.choice(("Add", "Sub", "Max", "Min", "Neg", "Mul", "Div", "", ""))
            if kind in ("Mul", "Div"):
                b = self.constant(floats(self.random.choice((3, -0.1, 1, -1, 7e3))))
            if kind:
                known.append(self.apply(kind, a) if kind == "Neg" else self.apply(kind, a, b))
            else:
                known.append(self.activation()(self.random.choice((a, self.dense(b, width)))))
        return known[-1]

    def fanned(self):
        """One value has thousands of uses."""
        narrow = self.random.choice(("x", self.activation()(self.dense("x", 1))))
        wide = self.dense(narrow, self.random.choice((300, 3000)))
        return self.activation()(self.dense(wide, 2))

    def rescaled(self):
        x = "x"
        for _ in range(self.random.randint(1, 4)):
            gain = 10.0 ** self.random.choice((-30, -12, -4, 0, 4, 12, 30))
            x = self.activation()(self.dense(x, self.random.randint(1, 5), gain))
        return x


def number(value):
    """A double's shortest decimal, which mostly is no double itself."""
    return format(Decimal(repr(float(value))), "f")


class RandomRegion:
    """A simplex, or a box with some sides that are points, perhaps cut or joined by another."""

    def __init__(self, random, inputs):
        scale = random.choice((1, 1, 1, 1, 1e-9, 1e6))
        self.centre = [scale * round(random.uniform(-1, 1), 2) for _ in range(inputs)]
        radius = scale * random.choice((0, 1e-16, 1e-13, 1e-9, 1e-5, 0.01, 0.01, 0.1, 0.1, 1))
        free = random.choice((1, 1, 0.5, 2 / inputs))
        radii = [radius * (random.random() < free) for _ in range(inputs)]
        self.conditions = [self.box(radii, 0)]
        kind = random.choice(("box", "box", "box", "polytope", "union", "simplex"))
        if kind == "union":
            self.conditions = [f"(or {self.box(radii, 0)} {self.box(radii, 3)})"]
        if kind == "simplex" and 1 < inputs < 6:
            total = " ".join(f"X_{i}" for i in range(inputs))
            self.conditions = [f"(>= X_{i} {number(c)})" for i, c in enumerate(self.centre)]
            self.conditions.append(f"(<= (+ {total}) {number(sum(self.centre) + radius)})")
        for _ in range(random.randint(1, 3) if kind == "polytope" else 0):
            i, j, slope = random.randrange(inputs), random.randrange(inputs), random.uniform(-2, 2)
            limit = self.centre[i] + slope * self.centre[j] + radius / 3
            self.conditions.append(f"(<= (+ X_{i} (* {number(slope)} X_{j})) {number(limit)})")

    def box(self, radii, shift):
        ends = (
            f"(>= X_{i} {number(c + (shift - 1) * r)}) (<= X_{i} {number(c + (shift + 1) * r)})"
            for i, (c, r) in enumerate(zip(self.centre, radii, strict=True))
        )
        return f"(and {' '.join(ends)})"

    def save(self, file, outputs, *violation):
        names = [f"X_{i}" for i in range(len(self.centre))] + [f"Y_{i}" for i in range(outputs)]
        lines = [f"(declare-const {name} Real)" for name in names]
        file.write_text(
            "\n".join(lines + [f"(assert {c})" for c in (*self.conditions, *violation)])
        )
