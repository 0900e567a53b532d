"""The scores by which a policy of stable-baselines3 chooses among discrete actions."""

import importlib
import math
from typing import Any

import numpy as np
import torch

from provenn._installation import InputError
from provenn._torch_export import as_examples, evaluating


class Scores(torch.nn.Module):  # type: ignore[misc]
    """The Q-values or the actor's logits, of an observation as the environment gives it."""

    def __init__(self, policy: Any) -> None:
        super().__init__()
        self.policy = policy

    def forward(self, observation: Any) -> Any:
        policy = self.policy
        if hasattr(policy, "q_net"):
            return policy.q_net(observation)
        preprocessing = importlib.import_module("stable_baselines3.common.preprocessing")
        seen = preprocessing.preprocess_obs(
            observation, policy.observation_space, policy.normalize_images
        )
        features = policy.pi_features_extractor(seen)
        return policy.action_net(policy.mlp_extractor.forward_actor(features))


def scores_of(agent: Any, observations: Any) -> tuple[Scores, Any]:
    """Of an algorithm or its policy, with an example input. On each of the flat observations, the
    best score must be that of the action that `predict` gives."""
    policy = getattr(agent, "policy", agent)
    name = type(policy).__name__
    is_actor = hasattr(policy, "mlp_extractor") and not hasattr(policy, "lstm_actor")
    if type(policy.action_space).__name__ != "Discrete" or not (
        is_actor or hasattr(policy, "q_net")
    ):
        raise InputError(
            f"this {name} is no policy of DQN, PPO or A2C with Discrete actions; give a module "
            "that returns a score for each action"
        )
    if hasattr(agent, "get_vec_normalize_env") and getattr(
        agent.get_vec_normalize_env(), "norm_obs", False
    ):
        raise InputError(
            "VecNormalize changes the observations before the policy sees them; write its scaling "
            "in the inputs, and give the algorithm's `policy`"
        )
    shape = policy.observation_space.shape
    if shape is None or math.prod(shape) != observations.shape[1]:
        raise InputError(
            f"the inputs give {observations.shape[1]} numbers, but {name} observes "
            f"{policy.observation_space}; it makes the one-hot codes of a discrete space itself"
        )
    scores = Scores(policy)
    batch = observations.reshape(-1, *shape)
    (given,) = as_examples(scores, batch.tolist())
    try:
        with evaluating(scores), torch.no_grad():
            rows = scores(given).cpu().numpy()
            chosen, _ = policy.predict(batch.astype(np.float32), deterministic=True)
    except (RuntimeError, IndexError) as error:
        raise InputError(f"{name} does not run on what the inputs give: {error}") from error
    if not np.allclose(rows[np.arange(len(rows)), chosen], rows.max(axis=1), atol=1e-6):
        raise InputError(
            f"{name} does not take the action of its best score; give a module that does"
        )
    return scores, given[:1]
