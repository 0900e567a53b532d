"""Trains a network on the random-dot motion task, shrinks it, exports it and verifies it.

The task and its loss are those of Zhang et al. (ECAI 2020): 10 steps of fixation, 50 of a noisy
stimulus, and 50 in which the output must go to the sign of the stimulus's mean.
"""

import argparse
import copy
import json
import shutil
import subprocess
import sys
import warnings
from pathlib import Path

import torch
from torch import Tensor, nn

from provenn import training

STEPS, STIMULUS, RESPONSE, DECISION = 110, slice(10, 60), slice(60, 110), slice(99, 110)
NOISE = 0.3
MEANS = torch.tensor([sign * 2**h / 1000 for h in (0, *range(4, 11)) for sign in (-1, 1)])
# The ranges of the stimulus on which the network is to be verified.
RANGES = [
    sorted((sign * mean * 2**-0.7, sign * mean * 2**0.7))
    for mean in (0.032, 0.128, 0.512, 1.024)
    for sign in (-1, 1)
]


class Network(nn.Module):  # type: ignore[misc]
    def __init__(self, neurons: int) -> None:
        super().__init__()
        self.rnn = nn.RNN(2, neurons, nonlinearity="relu")
        self.head = nn.Linear(neurons, 1)
        with torch.no_grad():  # Near the identity, memory and gradients last for many steps.
            self.rnn.weight_hh_l0.mul_(0.2).add_(0.8 * torch.eye(neurons))
            self.rnn.bias_ih_l0.mul_(0.1)
            self.rnn.bias_hh_l0.zero_()

    def forward(self, inputs: Tensor) -> Tensor:
        return self.head(self.rnn(inputs)[0])


def sequences(stimuli: Tensor) -> Tensor:
    """The stimulus, and the cue to respond: (steps, trials, 2)."""
    inputs = torch.zeros(STEPS, stimuli.shape[-1], 2)
    inputs[STIMULUS, :, 0] = stimuli
    inputs[RESPONSE, :, 1] = 1
    return inputs


def trials(count: int, generator: torch.Generator | None = None) -> tuple[Tensor, Tensor]:
    means = MEANS.repeat(count // len(MEANS))
    return sequences(means + NOISE * torch.randn(50, count, generator=generator)), means.sign()


def task_loss(outputs: Tensor, answers: Tensor, reward_guesses: bool) -> Tensor:
    """With the paper's square root, a guess costs less than no answer."""
    agreement = outputs[RESPONSE] * answers
    response = (agreement - 1) ** 2
    if reward_guesses:
        response = torch.where(agreement < -1, 1 + (agreement + 1) ** 2, response)
        root = ((agreement - 1).abs() / 2 + 1e-3).sqrt()
        response = torch.where(agreement.abs() <= 1, root, response)
    return torch.cat([outputs[: RESPONSE.start] ** 2, response]).mean()


def accuracy(network: Network) -> float:
    inputs, answers = trials(16_000, torch.Generator().manual_seed(1234))
    with torch.no_grad():
        return float((network(inputs)[DECISION, :, 0] * answers >= 0.5).all(0).float().mean())


def bounds(network: Network, generators: int = 64) -> training.Bounds:
    lower, upper = torch.tensor(RANGES).T
    return training.bounds_through_time(
        network.rnn, sequences(lower), sequences(upper), generators=generators
    )


def train(
    network: Network,
    batches: int,
    rate: float,
    stability: float = 0,
    sparsity: float = 0,
    reward_guesses: bool = True,
) -> None:
    optimiser = torch.optim.Adam(network.parameters(), rate)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, batches, rate / 20)
    for _ in range(batches):
        inputs, answers = trials(128)
        loss = task_loss(network(inputs)[..., 0], answers, reward_guesses)
        if stability > 0 or sparsity > 0:
            found = bounds(network, generators=16)
            loss = loss + stability * training.stability_loss(found)
            loss = loss + sparsity * (training.activity_loss(found) + training.l1_loss(network))
        optimiser.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(network.parameters(), 1)
        optimiser.step()
        schedule.step()


def shrink(network: Network, neurons: int) -> None:
    """Retrains and drops the silent neurons, under growing pressure, until few enough are left."""
    sparsity = 1e-3
    while network.rnn.hidden_size > neurons:
        train(network, 100, 4e-3, sparsity=sparsity, reward_guesses=False)
        with torch.no_grad():
            silent = training.never_firing(bounds(network))[0]
        silent &= silent.cumsum(0) <= network.rnn.hidden_size - neurons
        network.rnn, network.head = training.shrink(network.rnn, network.head, silent)
        print(f"{network.rnn.hidden_size} neurons left", file=sys.stderr)
        sparsity *= 1.3


def export(network: Network, file: Path) -> None:
    with warnings.catch_warnings():  # Only the older exporter keeps the RNN as one operator.
        warnings.simplefilter("ignore")
        torch.onnx.export(
            network, torch.zeros(1, 1, 2), file, input_names=["x"], output_names=["o"], dynamo=False
        )


def verify(program: str, file: Path, timeout: float) -> str:
    """How many of the ranges are proved to get the right decision, and in what time."""
    results = []
    for lower, upper in RANGES:
        command = [
            *(program, "verify-system", str(Path(__file__).with_name("dot_motion.system"))),
            *("--property=decides", f"--network=net={file}"),
            *(f"--const=lower={lower:.6f}", f"--const=upper={upper:.6f}"),
            *("--json", "--quiet", "--threads=1", f"--timeout={timeout}"),
        ]
        results.append(json.loads(subprocess.check_output(command)))
    verdicts = [result["verdict"] for result in results]
    counts = ", ".join(f"{verdicts.count(verdict)} {verdict}" for verdict in sorted(set(verdicts)))
    return f"{counts} in {sum(result['seconds'] for result in results):.2f} s"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where the networks go")
    parser.add_argument("--neurons", type=int, choices=range(1, 51), default=7, metavar="1..50")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--provenn", default="provenn", help="the verifier")
    parser.add_argument("--timeout", type=float, default=10, help="for each range, in seconds")
    arguments = parser.parse_args()
    program = shutil.which(arguments.provenn) or sys.exit(
        f"There is no program {arguments.provenn}: say where it is with --provenn."
    )
    arguments.folder.mkdir(parents=True, exist_ok=True)
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    torch.manual_seed(arguments.seed)

    def report(name: str, network: Network) -> None:
        file = arguments.folder / f"{name}.onnx"
        export(network, file)
        with torch.no_grad():
            unstable = int(training.unstable(bounds(network)).sum()) / len(RANGES)
        print(
            f"{file}: {network.rnn.hidden_size} neurons, accuracy {accuracy(network):.1%},",
            f"{unstable:.0f} unstable ReLUs a range; {verify(program, file, arguments.timeout)}",
            flush=True,
        )

    large = Network(50)
    train(large, 400, 2e-3, reward_guesses=False)
    small = copy.deepcopy(large)
    train(large, 800, 1e-3)
    report("large", large)

    shrink(small, arguments.neurons)
    train(small, 800, 5e-3)
    for name, stability in (("plain", 0), ("stable", 1)):
        network = copy.deepcopy(small)
        train(network, 400, 3e-3, stability=stability)
        training.sparsify(network, 1e-3)
        report(name, network)


if __name__ == "__main__":
    main()
