"""Trains a policy for Gymnasium's CartPole-v1 with stable-baselines3, and exports it as ONNX."""

import argparse
from pathlib import Path

import torch
from stable_baselines3 import PPO
from stable_baselines3.common.env_util import make_vec_env
from torch import Tensor, nn


class Deterministic(nn.Module):  # type: ignore[misc]
    """Gives the most likely action, the state's value, and the action's log-probability."""

    def __init__(self, policy: nn.Module) -> None:
        super().__init__()
        self.policy = policy

    def forward(self, observation: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        action, value, log_prob = self.policy(observation, deterministic=True)
        return action, value, log_prob


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path, help="where the policy goes")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    torch.set_num_threads(1)

    environments = make_vec_env("CartPole-v1", n_envs=8, seed=arguments.seed)
    model = PPO("MlpPolicy", environments, n_steps=256, seed=arguments.seed, device="cpu")
    model.learn(50_000)

    torch.onnx.export(
        Deterministic(model.policy).eval(),
        torch.zeros(1, 4),
        arguments.file,
        input_names=["observation"],
        output_names=["action", "value", "log_prob"],
        dynamo=False,
    )


if __name__ == "__main__":
    main()
