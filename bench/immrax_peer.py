"""Asks immrax about one closed loop of ARCH-COMP, and prints its answer as a JSON object.

It needs `pip install immrax==0.3.8 jax==0.10.2 onnx`. `continuous.py --immrax` runs it.

immrax encloses the runs by the solution of a larger ODE, an embedding. These are offered:

- `adjoint` is its `FastlinAdjointEmbedding`: a parallelotope that turns with the linearised loop.
- `crown` is its `NNCEmbeddingSystem`: a box, with CROWN and mixed Jacobians on every face.
- `held` is composed here from its `fastlin` and its `AdjointEmbedding`.

The first two read the controller at every instant, since immrax has no sampled controller. They
ignore the period, so what they prove is about a different loop. Only `held` asks our question.
The difference matters: without sampling, the pendulum breaks its property.

Nothing here is validated. The embedding is integrated by Tsit5 in doubles, with fixed steps of at
most 0.1, no bound on the truncation error and no outward rounding. The property is checked only at
those steps.

The start set is cut into equal cells, whose number doubles until every cell is proved or time is
up. Each doubling halves the state that most narrows the enclosure of a cell that failed. The times
of compiling and running are those of the last partition alone, as if it had been known beforehand.
"""

import argparse
import json
import math
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

import equinox  # type: ignore[import-not-found]
import immrax  # type: ignore[import-not-found]
import jax  # type: ignore[import-not-found]
import jax.numpy as jnp  # type: ignore[import-not-found]
import numpy as np
import onnx
from onnx.numpy_helper import to_array

Array: TypeAlias = Any
Interval: TypeAlias = Any
# At each step, the states are within `centre + axes @ offsets`.
Tube: TypeAlias = tuple[Array, Array, Interval]

LONGEST_STEP = 0.1
BATCH = 32  # A partition of more cells is vectorised, this many at a time.
MOST_CELLS = 2**20


@dataclass(frozen=True)
class Plant:
    derivative: Callable[[Array, Array], list[Array]]  # Of the state and the network's output.
    start: list[tuple[float, float]]
    period: float
    periods: int
    proved: Callable[[Array, Tube], Array]  # Of the steps' times and their enclosures.
    # The matrix and the offset that make the network's input of the state, if those differ.
    sensor: tuple[list[list[float]], list[float]] | None = None


def project(tube: Tube, rows: Array) -> tuple[Array, Array]:
    """The least and the greatest value of `rows @ state` at each step."""
    centre, axes, offsets = tube
    middle = (centre + jnp.einsum("tij,tj->ti", axes, offsets.center)) @ rows.T
    radius = jnp.einsum("tij,tj->ti", abs(rows @ axes), abs(offsets.pert))
    return middle - radius, middle + radius


def hull(tube: Tube, states: int) -> tuple[Array, Array]:
    """Bounds on the first few states."""
    return project(tube, jnp.eye(states, tube[0].shape[1]))


def inside(tube: Tube, box: list[tuple[float, float]]) -> Array:
    (lower, upper), (least, most) = hull(tube, len(box)), np.array(box).T
    return ((least <= lower) & (upper <= most)).all(axis=1)


def outside(tube: Tube, box: list[tuple[float, float]]) -> Array:
    (lower, upper), (least, most) = hull(tube, len(box)), np.array(box).T
    return ((upper < least) | (most < lower)).any(axis=1)


def keeps_distance(_: Array, tube: Tube) -> Array:
    return (project(tube, jnp.array([[1, 0, 0, -1, -1.4, 0]]))[0] >= 10).all()


def slow_enough(_: Array, tube: Tube) -> Array:
    lower, upper = hull(tube, 4)
    distance = jnp.linalg.norm(jnp.clip(0, lower, upper)[:, :2], axis=1)
    speed = jnp.linalg.norm(jnp.maximum(-lower, upper)[:, 2:], axis=1)
    return (speed <= 0.2 + 0.002054 * distance).all()


def cruise(x: Array, u: Array) -> list[Array]:
    lead = [x[1], x[2], -2 * x[2] - 4 - 0.0001 * x[1] ** 2]
    return [*lead, x[4], x[5], -2 * x[5] + 2 * u[0] - 0.0001 * x[4] ** 2]


def rigid_body(x: Array, u: Array) -> list[Array]:
    q = x[3] ** 2 + x[4] ** 2 + x[5] ** 2
    return [
        0.25 * (u[0] + x[1] * x[2]),
        0.5 * (u[1] - 3 * x[0] * x[2]),
        u[2] + 2 * x[0] * x[1],
        0.5 * (x[1] * (q - x[5]) + x[2] * (q + x[4]) + x[0] * (q + 1)),
        0.5 * (x[0] * (q + x[5]) + x[2] * (q - x[3]) + x[1] * (q + 1)),
        0.5 * (x[0] * (q - x[4]) + x[1] * (q + x[3]) + x[2] * (q + 1)),
    ]


def spacecraft(x: Array, u: Array) -> list[Array]:
    n = 0.001027
    return [x[2], x[3], 2 * n * x[3] + 3 * n**2 * x[0] + u[0] / 12, -2 * n * x[2] + u[1] / 12]


def robot(proved: Callable[[Array, Tube], Array]) -> Plant:
    return Plant(
        lambda x, u: [x[2] * jnp.cos(x[3]), x[2] * jnp.sin(x[3]), u[0], u[1]],
        start=[(2.9, 3.1), (2.9, 3.1), (0, 0), (0, 0)],
        period=0.2,
        periods=30,
        proved=proved,
    )


BAD_ATTITUDES = [(-0.2, 0), (-0.5, -0.4), (0, 0.2), (-0.7, -0.6), (0.7, 0.8), (-0.4, -0.2)]

PLANTS = {
    "acc": Plant(
        cruise,
        start=[(90, 110), (32, 32.2), (0, 0), (10, 11), (30, 30.2), (0, 0)],
        period=0.1,
        periods=50,
        proved=keeps_distance,
        sensor=(
            [[0] * 6, [0] * 6, [0, 0, 0, 0, 1, 0], [1, 0, 0, -1, 0, 0], [0, 1, 0, 0, -1, 0]],
            [30, 1.4, 0, 0, 0],
        ),
    ),
    "tora": Plant(
        lambda x, u: [x[1], -x[0] + 0.1 * jnp.sin(x[2]), x[3], 11 * u[0]],
        start=[(-0.77, -0.75), (-0.45, -0.43), (0.51, 0.54), (-0.3, -0.28)],
        period=0.5,
        periods=10,
        proved=lambda _, tube: inside(tube, [(-0.1, 0.2), (-0.9, -0.6)]).any(),
    ),
    "pendulum": Plant(
        lambda x, u: [x[1], 2 * jnp.sin(x[0]) + 8 * u[0]],
        start=[(1, 1.175), (0, 0.2)],
        period=0.05,
        periods=20,
        proved=lambda times, tube: ((times < 0.5) | inside(tube, [(0, 1)])).all(),
    ),
    "attitude": Plant(
        rigid_body,
        start=[(least, least + 0.01) for least in (-0.45, -0.55, 0.65, -0.75, 0.85, -0.65)],
        period=0.1,
        periods=30,
        proved=lambda _, tube: outside(tube, BAD_ATTITUDES).all(),
    ),
    "docking": Plant(
        spacecraft,
        start=[(70, 106), (70, 106), (-0.14, 0.14), (-0.14, 0.14)],
        period=1,
        periods=40,
        proved=slow_enough,
    ),
    "robot-avoids": robot(lambda _, tube: outside(tube, [(1, 2), (1, 2)]).all()),
    "robot-arrives": robot(lambda _, tube: inside(tube, [(-0.5, 0.5), (-0.5, 0.5)])[-1]),
}


def read_controller(file: Path, plant: Plant) -> Any:
    """Reads a chain of Gemm and activations. Adjacent affine maps merge, for tighter bounds."""
    graph = onnx.load(file).graph
    tensors = {tensor.name: to_array(tensor).astype(float) for tensor in graph.initializer}
    layers = [[np.array(part, float) for part in plant.sensor]] if plant.sensor else []
    words = [str(len(plant.start)), *(str(len(bias)) for _, bias in layers)]
    for node in graph.node:
        if node.op_type in ("Relu", "Sigmoid", "Tanh"):
            words.append(node.op_type)
            continue
        if node.op_type != "Gemm" or [(a.name, a.i) for a in node.attribute] != [("transB", 1)]:
            raise ValueError(f"{file}: cannot convert this {node.op_type} node")
        weight, bias = (tensors[name] for name in node.input[1:])
        if layers and words[-1].isdigit():
            words.pop()
            inner_weight, inner_bias = layers.pop()
            weight, bias = weight @ inner_weight, weight @ inner_bias + bias
        words.append(str(len(bias)))
        layers.append([weight, bias])
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "arch.txt").write_text(" ".join(words))
        network = immrax.NeuralNetwork(folder, load=False)

    def parameters(network: Any) -> list[Array]:
        linear = [layer for layer in network.seq if isinstance(layer, equinox.nn.Linear)]
        return [part for layer in linear for part in (layer.weight, layer.bias)]

    return equinox.tree_at(parameters, network, [jnp.array(p) for layer in layers for p in layer])


class OpenLoop(immrax.OpenLoopSystem):  # type: ignore[misc]
    def __init__(self, plant: Plant) -> None:
        super().__init__("continuous", len(plant.start))
        self.plant = plant

    def f(self, t: Array, x: Array, u: Array, w: Array = None) -> Array:
        return jnp.array(self.plant.derivative(x, u))


class HeldLoop(immrax.System):  # type: ignore[misc]
    """The plant during one period: the network's outputs are further states, which do not move."""

    def __init__(self, plant: Plant, outputs: int) -> None:
        super().__init__("continuous", len(plant.start) + outputs)
        self.plant = plant

    def f(self, t: Array, x: Array) -> Array:
        states = len(self.plant.start)
        moving = self.plant.derivative(x[:states], x[states:])
        return jnp.array(moving + [0.0] * (self.xlen - states))


def steps_per_period(plant: Plant) -> int:
    return math.ceil(plant.period / LONGEST_STEP)


def flow(embedding: Any, plant: Plant, start: Any, periods: int) -> Tube:
    """Integrates an adjoint embedding from a polytope. The tube includes both ends."""
    steps = periods * steps_per_period(plant)
    end = float(periods * plant.period)
    # Its own `jit` would trace `max_steps`, and the default fills a buffer of 4096 steps.
    integrate = embedding.compute_reachset.__wrapped__
    solution = integrate(embedding, 0.0, end, start, (), end / steps, max_steps=steps + 1)
    sets, (axes, _) = jax.tree.map(lambda saved: saved[: steps + 1], solution.ys)
    below, above = jnp.split(sets.y, 2, axis=1)
    return sets.ox, axes, immrax.interval(-below, above)


def adjoint(plant: Plant, network: Any, cell: Interval) -> Tube:
    loop, states = immrax.NNCSystem(OpenLoop(plant), network), len(cell)
    embedding = immrax.FastlinAdjointEmbedding(loop, jnp.eye(states), jnp.zeros((0, states)))
    return flow(embedding, plant, immrax.Polytope.from_interval(cell), plant.periods)


def crown(plant: Plant, network: Any, cell: Interval) -> Tube:
    states, steps = len(cell), plant.periods * steps_per_period(plant)
    embedding = immrax.NNCEmbeddingSystem(immrax.NNCSystem(OpenLoop(plant), network), "crown")
    arguments = states + network.out_len + 2  # The time and a disturbance count too.
    choices = {
        "permutations": immrax.standard_permutation(arguments),
        "corners": immrax.two_corners(arguments),
    }
    end = float(plant.periods * plant.period)
    boxes = embedding.compute_trajectory.__wrapped__(  # As in `flow`.
        embedding,
        0.0,
        end,
        immrax.i2ut(cell),
        (lambda t, x: immrax.interval(jnp.zeros(1)),),
        end / steps,
        f_kwargs=choices,
        max_steps=steps + 1,
    ).ys[: steps + 1]
    axes = jnp.broadcast_to(jnp.eye(states), (steps + 1, states, states))
    return jnp.zeros((steps + 1, states)), axes, immrax.interval(*jnp.split(boxes, 2, axis=1))


def held(plant: Plant, network: Any, cell: Interval) -> Tube:
    """Each period begins with a parallelotope of states, over which fastlin bounds the network by a
    linear map and an error. States and outputs together are then in a parallelotope too, with an
    axis for each error. It flows for a period, and its shadow on the states is enclosed again,
    with orthogonal axes as in Lohner's QR method. Axes that only follow the flow collapse.
    """
    states, outputs = len(cell), network.out_len
    loop = HeldLoop(plant, outputs)

    def period(before: Tube, _: None) -> tuple[Tube, Tube]:
        centre, axes, offsets = before
        bound = immrax.fastlin(lambda z: network(axes @ z + centre))(offsets)
        joint_axes = jnp.block([[axes, jnp.zeros((states, outputs))], [bound.C, jnp.eye(outputs)]])
        radii = jnp.concatenate([offsets.pert, bound.lud.pert])
        middle = jnp.concatenate([centre, bound.lud.center])
        middle += joint_axes[:, :states] @ offsets.center
        start = immrax.Polytope(middle, jnp.linalg.inv(joint_axes), jnp.tile(radii, 2))
        embedding = immrax.AdjointEmbedding(loop, joint_axes, jnp.zeros((0, loop.xlen)))
        centres, shadows, extents = flow(embedding, plant, start, 1)
        tube = centres[1:, :states], shadows[1:, :states], extents[1:]
        shadow = shadows[-1, :states]
        longest_first = jnp.argsort(-jnp.linalg.norm(shadow, axis=0) * extents[-1].pert)
        axes = jnp.linalg.qr(shadow[:, longest_first])[0]
        offsets = immrax.interval(axes.T @ shadow) @ extents[-1]
        return (centres[-1, :states], axes, offsets), tube

    first = cell.center, jnp.eye(states), cell - cell.center
    _, tubes = jax.lax.scan(period, first, length=plant.periods)
    padded = immrax.interval(*(jnp.pad(end, (0, outputs)) for end in immrax.i2lu(first[2])))
    tube: Tube = jax.tree.map(
        lambda start, rest: jnp.concatenate([start[None], *rest]),
        (cell.center, jnp.eye(states, loop.xlen), padded),
        tubes,
    )
    return tube


EMBEDDINGS = {"held": held, "adjoint": adjoint, "crown": crown}


def partition(box: Array, counts: Array) -> Array:
    """A box is its lower and its upper corner. The cells are shuffled, to meet a failure early."""
    order = np.random.default_rng(0).permutation(counts.prod())
    places = np.stack(np.unravel_index(order, tuple(counts)), axis=1)
    return box[0] + np.stack([places, places + 1], axis=1) * (box[1] - box[0]) / counts


class Program:
    """Compiled for a number of cells. It says whether each is proved, and how wide its tube is."""

    def __init__(self, plant: Plant, network: Any, embedding: str, size: int) -> None:
        steps = steps_per_period(plant)
        times = np.arange(plant.periods * steps + 1) * plant.period / steps

        def examine(cell: Array) -> Array:
            tube = EMBEDDINGS[embedding](plant, network, immrax.interval(*cell))
            lower, upper = hull(tube, len(plant.start))
            width = jnp.nan_to_num((upper - lower).sum(), nan=jnp.inf)
            return jnp.array([plant.proved(times, tube), width])

        began = time.perf_counter()
        self.size = size
        self.run = jax.jit(jax.vmap(examine) if size > 1 else lambda one: examine(one[0])[None])
        self.examine(np.array([np.array(plant.start, float).T] * size))
        self.compiling = time.perf_counter() - began

    def examine(self, cells: Array) -> tuple[Array, Array]:
        proved, widths = np.asarray(self.run(cells)).T
        return proved, widths

    def first_unproved(self, cells: Array, deadline: float) -> Array | None:
        for batch in cells.reshape(-1, self.size, *cells.shape[1:]):
            proved, _ = self.examine(batch)
            if not proved.all() or time.perf_counter() > deadline:
                return batch[proved.argmin()]
        return None


def state_to_halve(program: Program, cell: Array, counts: Array) -> int:
    """Where no enclosure is finite, the states take turns."""

    def cost(state: int) -> tuple[float, int]:
        halves = partition(cell, 1 + np.eye(len(counts), dtype=int)[state])
        return max(program.examine(half[None])[1][0] for half in halves), counts[state]

    return min(map(int, np.flatnonzero(cell[0] < cell[1])), key=cost)


def search(plant: Plant, network: Any, embedding: str, timeout: float) -> dict[str, float]:
    """Compiling does not count towards the timeout."""
    single = Program(plant, network, embedding, 1)
    vectorised = None
    counts = np.ones(len(plant.start), int)
    deadline = time.perf_counter() + timeout
    while True:
        cells = partition(np.array(plant.start, float).T, counts)
        program, began = single, time.perf_counter()
        unproved = single.first_unproved(cells[:BATCH], deadline)
        if unproved is None and len(cells) > BATCH:
            if vectorised is None:
                vectorised = Program(plant, network, embedding, BATCH)
                deadline += vectorised.compiling
            program, began = vectorised, time.perf_counter()
            unproved = vectorised.first_unproved(cells, deadline)
        now = time.perf_counter()
        if unproved is None or now > deadline or len(cells) >= MOST_CELLS:
            return {
                "proved": unproved is None,
                "cells": len(cells),
                "compiling": program.compiling,
                "running": now - began,
                "searching": now - deadline + timeout,
            }
        counts[state_to_halve(single, unproved, counts)] *= 2


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("plant", choices=PLANTS)
    parser.add_argument("controller", type=Path, help="an ONNX file")
    parser.add_argument("--embedding", choices=EMBEDDINGS, default="held")
    parser.add_argument("--timeout", type=float, default=120, help="in seconds (default: 120)")
    arguments = parser.parse_args()
    jax.config.update("jax_enable_x64", True)
    plant = PLANTS[arguments.plant]
    network = read_controller(arguments.controller, plant)
    print(json.dumps(search(plant, network, arguments.embedding, arguments.timeout)))


if __name__ == "__main__":
    main()
