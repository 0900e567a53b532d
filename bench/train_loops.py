#!/usr/bin/env python3
"""Trains policies for Gymnasium's tasks, and writes a system for each and a table of questions.

It needs `gymnasium` and `stable-baselines3`. The answers in `cases.csv` come from simulation in
float64, so a `holds` there is evidence and no proof.
"""

import argparse
import csv
import itertools
import sys
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import loop_plants as plants
import loop_policies as policies
import numpy as np
import torch
from loop_plants import Array, Policy
from torch import nn

RUNS = 1000
# A property without a bound is simulated for this many steps.
FOREVER = 3000


@dataclass(frozen=True)
class Case:
    property: str
    constants: dict[str, float]
    holds: bool
    how_known: str


def in_float64(network: nn.Module) -> Policy:
    network.double().requires_grad_(False)
    return lambda inputs: np.asarray(network(torch.from_numpy(inputs)))


def with_memory(network: policies.Recurrent) -> Policy:
    network.double().requires_grad_(False)
    memory: object = None

    def agent(inputs: Array) -> Array:
        nonlocal memory
        outputs, memory = network.step(torch.from_numpy(inputs), memory)
        return np.asarray(outputs)

    return agent


def starts_in(*ranges: tuple[float, float]) -> Array:
    """The box's corners, and random points."""
    corners = np.array(list(itertools.product(*ranges)), dtype=np.float64)
    inner = np.random.default_rng(0).uniform(
        corners[0], corners[-1], (RUNS - len(corners), len(ranges))
    )
    return np.concatenate([corners, inner])


def cartpole_cases(policy: Policy) -> Iterator[Case]:
    questions: list[dict[str, float]] = [
        {"T": 50},
        {"T": 20},
        {"T": 50, "r": 0.001},
        {"T": 500, "r": 0},
        {},
    ]
    for constants in questions:
        r, steps = constants.get("r", 0.05), int(constants.get("T", FOREVER))
        positions, angles = plants.cartpole(policy, starts_in(*[(-r, r)] * 4), steps)
        failed = (abs(positions) > plants.CARTPOLE_TRACK) | (abs(angles) > plants.CARTPOLE_ANGLE)
        runs = f"{RUNS} runs" if r else "one run"
        if failed.any():
            found = f"{failed.any(0).mean():.1%} fail, the first at step {failed.any(1).argmax()}"
        else:
            found = (
                f"angle margin {plants.CARTPOLE_ANGLE - abs(angles).max():.3f} of 0.209, "
                f"track margin {plants.CARTPOLE_TRACK - abs(positions).max():.2f} of 2.4"
            )
        name = "bounded" if constants else "forever"
        yield Case(
            name, constants, not failed.any(), f"simulated: {found}, {runs} of {steps} steps"
        )


def mountaincar_cases(policy: Policy) -> Iterator[Case]:
    for constants in ({}, {"lo": -0.6, "hi": -0.41}):
        grid = np.linspace(constants.get("lo", -0.6), constants.get("hi", -0.4), 2001)
        arrived = plants.mountaincar(policy, np.stack([grid, 0 * grid], 1), 200) >= 0.5
        steps, late = arrived.argmax(0), int((~arrived.any(0)).sum())
        found = f"{late} miss the goal" if late else f"goal in {steps.min()}..{steps.max()} steps"
        yield Case("goal", constants, not late, f"simulated: {found} on a grid of 2001 starts")


def swing_up_case(policy: Policy, constants: dict[str, float]) -> Case:
    """Between two starts that end a whole turn apart, continuity puts one that ends hanging down.

    Such starts may be too few to be sampled, so bisection looks for one.
    """
    steps, speed = int(constants["T"]), constants.get("speed", 1)
    starts = starts_in((constants.get("lo", -np.pi), constants.get("hi", np.pi)), (-speed, speed))
    ends = plants.pendulum(policy, starts, steps)[-1]
    if np.ptp(ends) < np.pi:
        least = np.cos(ends).min()
        return Case("up", constants, least >= 0.95, f"simulated: cos >= {least:.4f}, {RUNS} runs")

    low, high = starts[ends.argmin()], starts[ends.argmax()]
    for _ in range(64):
        middle = (low + high) / 2
        end = plants.pendulum(policy, middle[None], steps)[-1, 0]
        if np.cos(end) < 0.95:
            found = f"th={float(middle[0])}, om={float(middle[1])} ends at cos {np.cos(end):.2f}"
            return Case("up", constants, False, f"bisection in float64: {found}")
        low, high = (middle, high) if end < ends.min() + np.pi else (low, middle)
    found = f"runs from either side of th={float(low[0])}, om={float(low[1])} end a turn apart"
    return Case("up", constants, False, f"continuity: {found}, within float64's spacing")


def pendulum_cases(policy: Policy) -> Iterator[Case]:
    yield swing_up_case(policy, {"T": 200, "lo": 1.9, "hi": 2.1, "speed": 0.1})
    yield swing_up_case(policy, {"T": 100})
    near = {"lo": -0.2, "hi": 0.2, "speed": 0.5}
    nearer = {"lo": -0.02, "hi": 0.02, "speed": 0.05}
    for constants in ({"T": 50} | near, {"T": 500} | near, near, nearer):
        steps, speed = int(constants.get("T", FOREVER)), constants["speed"]
        starts = starts_in((constants["lo"], constants["hi"]), (-speed, speed))
        least = np.cos(plants.pendulum(policy, starts, steps)).min()
        found = f"simulated: cos >= {least:.3f} against 0.9, {RUNS} runs of {steps} steps"
        yield Case("stays" if "T" in constants else "forever", constants, least >= 0.9, found)


def balancer_cases(network: policies.Recurrent) -> Iterator[Case]:
    questions: list[tuple[str, dict[str, float]]] = [
        ("bounded", {}),
        ("forever", {}),
        ("bounded", {"r": 0.05, "noise": 0.001}),
        ("bounded", {"r": 0.01, "noise": 0.01}),
        ("forever", {"r": 0.01, "noise": 0.001}),
    ]
    random = np.random.default_rng(0)
    for name, constants in questions:
        r, steps = constants.get("r", 0.15), 50 if name == "bounded" else FOREVER
        # The noise is at an end of its range, and each run changes ends at a rate of its own.
        changes = random.random((steps, RUNS)) < random.random(RUNS)
        noise = constants.get("noise", 0.01) * (-1.0) ** changes.cumsum(0)
        most = abs(plants.balancer(with_memory(network), starts_in((-r, r), (-r, r)), noise)).max()
        found = f"simulated: |th| <= {most:.3f} against 0.4, {RUNS} runs of {steps} steps"
        yield Case(name, constants, most <= 0.4, found)


def classifier_cases(network: nn.Module, sequence: Array, label: int) -> Iterator[Case]:
    network.double()
    rivals = [other for other in range(3) if other != label]
    for eps in (0.02, 0.05):
        shifts = policies.uniform(-eps, eps, 64, *sequence.shape).double().requires_grad_()
        least = np.inf
        for _ in range(100):
            scores = network(torch.from_numpy(sequence) + shifts)
            margins = scores[:, label] - scores[:, rivals].amax(1)
            least = min(least, margins.min().item())
            (slope,) = torch.autograd.grad(margins.sum(), shifts)
            shifts.data = (shifts.data - eps / 10 * slope.sign()).clip(-eps, eps)
        found = f"PGD margin {least:.2f}, from 64 starts"
        yield Case("robust", {"label": label, "eps": eps}, least > 0, found)


def export(network: nn.Module, shape: tuple[int, ...], system: str, stem: Path) -> None:
    with warnings.catch_warnings():  # Only the older exporter keeps a gated layer as one operator.
        warnings.simplefilter("ignore")
        torch.onnx.export(network, torch.zeros(shape), stem.with_suffix(".onnx"), dynamo=False)
    stem.with_suffix(".system").write_text(system.format(name=stem.name))


def train_all(folder: Path, first_seed: int) -> Iterator[tuple[str, Iterator[Case]]]:
    """Trains and exports one network after another, each from a seed of its own."""
    seeds = itertools.count(first_seed)

    for name, layer, units in (("pendulum_gru16", nn.GRU, 16), ("pendulum_lstm32", nn.LSTM, 32)):
        torch.manual_seed(next(seeds))
        agent = policies.balancer(layer, units)
        export(agent, (1, 2, 1), plants.BALANCER, folder / name)
        yield name, balancer_cases(agent)

    name = "lstm_cls"
    torch.manual_seed(next(seeds))
    network = policies.classifier()
    sequences, labels = policies.waves(1)
    sequence = sequences[0].double().numpy().round(4)
    np.savetxt(folder / f"{name}.csv", sequence, fmt="%.4f", delimiter=",")
    export(network, sequences.shape, plants.CLASSIFIER, folder / name)
    yield name, classifier_cases(network, sequence, int(labels[0]))

    for task, train, inputs, system, cases in (
        ("mountaincar", policies.mountaincar, 2, plants.MOUNTAINCAR, mountaincar_cases),
        ("pendulum", policies.pendulum, 3, plants.PENDULUM, pendulum_cases),
    ):
        for activation in policies.ACTIVATIONS:
            name = f"{task}_{activation}"
            torch.manual_seed(next(seeds))
            network = train(activation)
            export(network, (1, inputs), system, folder / name)
            yield name, cases(in_float64(network))

    for number, activation in itertools.product((1, 2), policies.ACTIVATIONS):
        name = f"cartpole_{activation}{number}"
        network = policies.cartpole(activation, next(seeds))
        export(network, (1, 4), plants.CARTPOLE, folder / name)
        yield name, cartpole_cases(in_float64(network))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where the networks, systems and table go")
    parser.add_argument("--seed", type=int, default=100, help="of the first network")
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    torch.set_num_threads(1)

    with (options.folder / "cases.csv").open("w", newline="", buffering=1) as file:
        table = csv.writer(file, lineterminator="\n")
        table.writerow(["arguments", "expected", "must_mention", "how_known"])
        for name, cases in train_all(options.folder, options.seed):
            for case in cases:
                arguments = f"verify-system {name}.system --property {case.property}"
                arguments += "".join(f" --const {k}={v}" for k, v in case.constants.items())
                table.writerow(
                    [arguments, "holds" if case.holds else "violated", "", case.how_known]
                )
            print(f"{name} is done", file=sys.stderr)


if __name__ == "__main__":
    main()
