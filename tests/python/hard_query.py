"""A seeded network on which a question can be made as hard as a test needs."""

import itertools
import random


def write_network(path, sizes, seed=0):
    """A .nnet file with these numbers of inputs, neurons in each layer, and outputs."""
    generator = random.Random(seed)

    def numbers(count, scale):
        return [round(scale * (2 * generator.random() - 1), 4) for _ in range(count)]

    rows = [[len(sizes) - 1], sizes, *[[0]] * 5]
    for before, after in itertools.pairwise(sizes):
        rows += [numbers(before, (6 / before) ** 0.5) for _ in range(after)]
        rows += [numbers(1, 0.2) for _ in range(after)]
    path.write_text("".join(",".join(map(str, row)) + "\n" for row in rows))
    return path


def write_specification(path, inputs, outputs, *conditions):
    """Every input is from -1 to 1."""
    lines = [f"(declare-const X_{i} Real) (assert (<= -1 X_{i} 1))" for i in range(inputs)]
    lines += [f"(declare-const Y_{i} Real)" for i in range(outputs)]
    path.write_text("\n".join([*lines, *(f"(assert {c})" for c in conditions), "(check-sat)"]))
    return path
