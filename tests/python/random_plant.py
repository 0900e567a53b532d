"""Draws plants in continuous time and their properties, and integrates them with SciPy.

Each expression is a text that both the `.system` language and Python can read.
"""

import math
from fractions import Fraction

import numpy as np
from network_reader import floats, model, node, variable
from scipy.integrate import solve_ivp

FUNCTIONS = {
    **{name: getattr(np, name) for name in ("sin", "cos", "tan", "tanh", "exp", "log", "sqrt")},
    **{name: getattr(np, name) for name in ("abs", "sign", "floor", "mod", "clip", "pi")},
    "atan": np.arctan,
    "atan2": np.arctan2,
    "max": np.maximum,
    "min": np.minimum,
    "sigmoid": lambda x: 1 / (1 + np.exp(-x)),
    "pick": lambda test, one, other: np.where(test > 0, one, other),
}

# None leaves its domain or grows faster than its operands, so no solution blows up.
SMOOTH = [
    "A",
    "A*tanh(B)",
    "sin(2*A + B)",
    "cos(A*B)",
    "A*B/(1 + A^2)",
    "A^3/(2 + A^2 + B^2)",
    "sqrt(0.5 + A^2)",
    "exp(-A^2)",
    "log(1.5 + sin(A))",
    "atan(3*A)",
    "atan2(A, 1.2 + cos(B))",
    "atan2(1.2 + sin(A), B)",
    "tan(sin(A))",
    "sigmoid(4*A)",
]
KINKS = ["abs(A - 0.13)", "clip(2*A, -0.3, 0.4)", "max(A, B/2 + 0.07)", "min(A, 0.21)"]
JUMPS = [
    "sign(A - 0.1371)",
    "floor(3*A + 0.0137)/3",
    "pick(A - 0.2137, cos(B), -0.5)",
    "mod(A + 0.0137, 0.7)",
    "atan2(A - 0.1371, -1.2 + cos(B))/3",
]


def compiled(text):
    return compile(text.replace("^", "**"), "plant", "eval")


class RandomPlant:
    """The vector `x` and the number `y` have a `der`, and `m` has a `next`.

    Only the rate of `y` jumps within a step, and only with `x`, which does not read `y`. So no
    solution slides along a jump, where an ordinary integrator could not follow it.
    """

    steps = 6

    def __init__(self, random, kind, is_single_run):
        self.random = random
        self.period_text = random.choice(("0.1", "0.25", "0.3", "0.5", "1/3", "pi/10"))
        self.period = eval(self.period_text, dict(FUNCTIONS))
        width = 0 if is_single_run else random.choice((0.001, 0.02, 0.05))
        self.gust = 0 if is_single_run else random.choice((0, 0.01, 0.03))
        self.lowest = np.array([round(random.uniform(-1, 1), 2) for _ in range(4)])
        self.highest = np.round(self.lowest + width * np.array([1, 1, 1, 0]), 3)
        numbers = np.random.default_rng(random.getrandbits(32))
        self.layers = [floats(numbers.normal(size=size) / 2) for size in ((2, 4), (4,), (4, 1))]
        self.activation = random.choice(("Relu", "Tanh"))

        forms = SMOOTH + (3 * KINKS if kind != "smooth" else [])
        vector = ["x[0]", "x[1]"]
        self.held = self.term(SMOOTH if kind == "smooth" else JUMPS + KINKS, [*vector, "y"])
        self.update = f"m/2 + {self.term(forms, [*vector, 'y', 'u'])}"
        sources = [*vector, *vector, "m", "h", "time"]
        last = self.term(JUMPS if kind == "jumps" else forms, [*vector, "time"])
        self.rates = [
            f"2*x[1] + {self.term(forms, sources)}",
            f"-2*x[0] - 0.3*x[1]^3 + u + w + {self.term(forms, sources)}",
            f"-y + {last} + {self.term(forms, [*sources, 'y'])}",
        ]
        other = self.term(forms, [*vector, "y", "m", "u"])
        self.output = f"{random.choice(vector)} + y + {other}"

    def term(self, forms, names):
        one, other = self.random.choice(names), self.random.choice(names)
        form = self.random.choice(forms).replace("A", one).replace("B", other)
        return f"{self.random.choice((-1, 1)) * self.random.randint(3, 12) / 10}*({form})"

    def save(self, folder, **properties):
        nodes = [node("MatMul", "x a", "s"), node("Add", "s b", "t")]
        nodes += [node(self.activation, "t", "r"), node("MatMul", "r c", "y")]
        built = model(nodes, x=variable(1, 2), **dict(zip("abc", self.layers, strict=True)))
        (folder / "controller.onnx").write_bytes(built.SerializeToString())
        low, high = self.lowest, self.highest
        lines = [
            "version 2",
            'network controller = "controller.onnx"',
            f"const E = {self.period_text}",
            "period E",
            f"state x in [{low[0]}, {low[1]}] .. [{high[0]}, {high[1]}]",
            f"state y in {low[2]} .. {high[2]}",
            f"state m = {low[3]}",
            f"choose w in -{self.gust} .. {self.gust}",
            "define pick(test, one, other) = if test > 0 then one else other",
            "let u = controller(x)[0]",
            f"let h = {self.held}",
            f"next m = {self.update}",
            f"der x = [{self.rates[0]}, {self.rates[1]}]",
            f"der y = {self.rates[2]}",
            f"define output = {self.output}",
            *(f"property {name}: {text}" for name, text in properties.items()),
        ]
        file = folder / "plant.system"
        file.write_text("\n".join(lines) + "\n")
        return file

    def control(self, x):
        first, bias, second = self.layers
        sums = x @ first + bias
        return ((np.maximum(sums, 0) if self.activation == "Relu" else np.tanh(sums)) @ second)[0]

    def sample(self):
        """A run from a corner of the start, with extreme disturbances."""
        start = [self.random.choice(ends) for ends in zip(self.lowest, self.highest, strict=True)]
        gusts = [self.random.choice((-1, 1)) * self.gust for _ in range(self.steps)]
        return Run(self, start, gusts)

    def replay(self, trace):
        start = np.array([*trace[0]["x"], trace[0]["y"], trace[0]["m"]])
        gusts = list({row["step"]: row["w"] for row in trace}.values())
        assert np.all((self.lowest <= start) & (start <= self.highest))
        assert max(map(abs, gusts)) <= self.gust
        return Run(self, start, gusts)


class Run:
    """A solution by DOP853. A moment is a step and a share of the period."""

    def __init__(self, plant, start, gusts):
        self.plant = plant
        self.steps = []
        self.output = compiled(plant.output)
        rates = compiled(", ".join(plant.rates))
        moving, memory = np.array(start[:3]), start[3]
        for step, gust in enumerate(gusts):
            begin = step * plant.period
            held = {**FUNCTIONS, "m": memory, "w": gust, "u": plant.control(moving[:2])}
            held["h"] = eval(compiled(plant.held), held, self.names(begin, moving))
            memory = eval(compiled(plant.update), held, self.names(begin, moving))
            solution = solve_ivp(
                lambda time, moving, held=held: eval(rates, held, self.names(time, moving)),
                (begin, begin + plant.period),
                moving,
                "DOP853",
                dense_output=True,
                max_step=plant.period / 4,
                rtol=1e-11,
                atol=1e-12,
            )
            assert solution.success
            self.steps.append((held, solution.sol))
            moving = solution.y[:, -1]

    @staticmethod
    def names(time, moving):
        return {"time": time, "x": moving[:2], "y": moving[2]}

    def row(self, step, time):
        held, solution = self.steps[step]
        row = {name: held[name] for name in "mwuh"} | self.names(time, solution(time))
        return row | {"output": eval(self.output, held, row)}

    def extreme(self, best, step, first, last):
        """The `min` or `max` of the output between two shares. Past the run's end, all is well."""
        if step >= len(self.steps):
            return math.inf
        for _ in range(3):
            shares = np.linspace(float(first), float(last), 101)
            outputs = self.row(step, (step + shares) * self.plant.period)["output"]
            index = np.argmin(outputs) if best is min else np.argmax(outputs)
            first, last = shares[max(index - 1, 0)], shares[min(index + 1, 100)]
        return outputs[index]


class RandomProperty:
    """Temporal operators around `output >= LEVEL`.

    A run has the property for exactly the levels up to its robustness (Fainekos and Pappas 2009).
    """

    FORMS = (
        "always during",
        "eventually during",
        "always during",
        "always, eventually during",
        "eventually, always during",
        "always during, eventually during",
        "eventually during, always",
        "always",
        "eventually",
    )

    def __init__(self, random, form):
        self.operators = []
        names = form.split(", ")
        reach = (RandomPlant.steps - 1) // len(names)
        for name in names:
            grain = random.choice((1, 2, 20, 20)) if "during" in name else 1
            ends = sorted(Fraction(random.randint(0, reach * grain), grain) for _ in range(2))
            self.operators.append((name, ends[random.random() < 0.15], ends[1]))

    def text(self, level):
        text = f"output >= {level:.12f}"
        for name, first, last in reversed(self.operators):
            unit = "*E" if "during" in name else ""
            text = f"{name}[{first}{unit} .. {last}{unit}] ({text})"
        return text

    def robustness(self, run, depth=0, step=0):
        name, first, last = self.operators[depth]
        best = min if "always" in name else max
        values = []
        for offset in range(math.floor(first), math.floor(last) + 1):
            shares = max(first - offset, 0), (min(last - offset, 1) if "during" in name else 0)
            if depth + 1 < len(self.operators):
                values.append(self.robustness(run, depth + 1, step + offset))
            else:
                values.append(run.extreme(best, step + offset, *shares))
        return best(values)
