"""Trains the networks of `train_loops.py`. Each function draws from PyTorch's global generator."""

import math
from collections.abc import Callable

import torch
from stable_baselines3 import PPO
from stable_baselines3.common.env_util import make_vec_env
from torch import Tensor, nn

ACTIVATIONS = {"tanh": nn.Tanh, "relu": nn.ReLU}
SEQUENCE_STEPS = 20


class Standardise(nn.Module):  # type: ignore[misc]
    def __init__(self, mean: list[float], deviation: list[float]) -> None:
        super().__init__()
        self.register_buffer("mean", torch.tensor(mean))
        self.register_buffer("deviation", torch.tensor(deviation))

    def forward(self, inputs: Tensor) -> Tensor:
        return (inputs - self.mean) / self.deviation


class Recurrent(nn.Module):  # type: ignore[misc]
    """A gated layer, and a linear head on its last output."""

    def __init__(self, layer: type[nn.RNNBase], inputs: int, units: int, outputs: int) -> None:
        super().__init__()
        self.layer = layer(inputs, units, batch_first=True)
        self.head = nn.Linear(units, outputs)

    def forward(self, sequences: Tensor) -> Tensor:
        return self.head(self.layer(sequences)[0][:, -1])

    def step(self, inputs: Tensor, memory: object) -> tuple[Tensor, object]:
        outputs, memory = self.layer(inputs[:, None], memory)
        return self.head(outputs[:, 0]), memory


def uniform(low: float, high: float, *shape: int) -> Tensor:
    return low + (high - low) * torch.rand(*shape)


def minimise(network: nn.Module, loss: Callable[[], Tensor], batches: int, rate: float) -> None:
    optimiser = torch.optim.Adam(network.parameters(), rate)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, batches, rate / 20)
    for _ in range(batches):
        optimiser.zero_grad()
        loss().backward()
        nn.utils.clip_grad_norm_(network.parameters(), 1)
        optimiser.step()
        schedule.step()


def perceptron(inputs: int, outputs: int, activation: str) -> nn.Sequential:
    unit = ACTIVATIONS[activation]
    return nn.Sequential(
        nn.Linear(inputs, 64), unit(), nn.Linear(64, 64), unit(), nn.Linear(64, outputs)
    )


def cartpole(activation: str, seed: int) -> nn.Module:
    """The actor of PPO, with its default 64 x 64 layers, after 50,000 steps."""
    model = PPO(
        "MlpPolicy",
        make_vec_env("CartPole-v1", n_envs=8, seed=seed),
        n_steps=256,
        policy_kwargs={"activation_fn": ACTIVATIONS[activation]},
        seed=seed,
        device="cpu",
    ).learn(50_000)
    return nn.Sequential(*model.policy.mlp_extractor.policy_net, model.policy.action_net)


def mountaincar(activation: str) -> nn.Module:
    """Imitates a controller that pushes the way that the car moves, and right from rest."""
    network = nn.Sequential(Standardise([-0.3, 0], [0.9, 0.07]), *perceptron(2, 3, activation))

    def loss() -> Tensor:
        position, velocity = uniform(-1.2, 0.6, 256), uniform(-0.07, 0.07, 256)
        actions = torch.where(velocity > -0.001, 2, 0)
        return nn.functional.cross_entropy(network(torch.stack([position, velocity], 1)), actions)

    minimise(network, loss, 2000, 3e-3)
    return network


def pendulum(activation: str) -> nn.Module:
    """Imitates a controller that pumps energy into the swing, and is linear near the top."""
    network = perceptron(3, 1, activation)

    def loss() -> Tensor:
        angle = torch.cat([uniform(-math.pi, math.pi, 192), uniform(-0.5, 0.5, 64)])
        speed = torch.cat([uniform(-8, 8, 192), uniform(-2, 2, 64)])
        energy = speed**2 / 2 + 15 * (angle.cos() - 1)
        swing = (-0.5 * energy * speed).clip(-2, 2)
        balance = (-10 * angle.sin() - 2 * speed).clip(-2.5, 2.5)
        torque = torch.lerp(swing, balance, torch.sigmoid(30 * (angle.cos() - 0.8)))
        observations = torch.stack([angle.cos(), angle.sin(), speed], 1)
        return nn.functional.mse_loss(network(observations)[:, 0], torque)

    minimise(network, loss, 4000, 5e-3)
    return network


def balancer(layer: type[nn.RNNBase], units: int) -> Recurrent:
    """Holds the pendulum up from a noisy angle alone, by backpropagation through the plant."""
    network = Recurrent(layer, 1, units, 1)

    def loss() -> Tensor:
        angle, speed = uniform(-0.2, 0.2, 2, 64, 1)
        memory, costs = None, []
        for _ in range(40):
            torque, memory = network.step(5 * (angle + uniform(-0.01, 0.01, 64, 1)), memory)
            speed = speed + 0.05 * (15 * angle.sin() + 3 * torque.clip(-2, 2))
            angle = angle + 0.05 * speed
            costs.append(torch.log1p(10 * angle**2 + 0.5 * speed**2 + 0.02 * torque**2))
        return torch.stack(costs).mean()

    minimise(network, loss, 500, 1e-2)
    return network


def waves(count: int) -> tuple[Tensor, Tensor]:
    """Noisy sine waves in three channels, and their classes, which are three frequencies."""
    classes = torch.randint(3, (count,))
    time = torch.arange(SEQUENCE_STEPS)[:, None]
    phases = (0.3 + 0.35 * classes)[:, None, None] * time + uniform(0, 2 * math.pi, count, 1, 3)
    return phases.sin() + 0.15 * torch.randn(count, SEQUENCE_STEPS, 3), classes


def classifier() -> Recurrent:
    network = Recurrent(nn.LSTM, 3, 32, 3)

    def loss() -> Tensor:
        sequences, classes = waves(64)
        return nn.functional.cross_entropy(network(sequences), classes)

    minimise(network, loss, 400, 1e-2)
    return network
