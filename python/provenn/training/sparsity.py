"""Weight sparsification: an L1 loss while training, and a threshold afterwards."""

import torch
from torch import Tensor, nn


def matrices(model: nn.Module) -> list[Tensor]:
    found = [weights for weights in model.parameters() if weights.dim() > 1]
    if not found:
        raise ValueError(f"the {type(model).__name__} has no weight matrix")
    return found


def l1_loss(model: nn.Module) -> Tensor:
    """The sum of the absolute weights of any module, without its biases."""
    return torch.stack([weights.abs().sum() for weights in matrices(model)]).sum()


def sparsify(model: nn.Module, threshold: float) -> float:
    """Zeroes the weights smaller than `threshold`, in place. Returns the share that is now zero."""
    found = matrices(model)
    with torch.no_grad():
        for weights in found:
            weights[weights.abs() < threshold] = 0
    return float(sum(int((w == 0).sum()) for w in found) / sum(w.numel() for w in found))
