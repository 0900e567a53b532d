"""Trains recurrent networks that are easier to verify (Xiao et al. 2019; Zhang et al. 2020).

Every function takes a `torch.nn.RNN` or `torch.nn.RNNCell` with ReLUs. The bounds here are plain
floating point: they guide training, and prove nothing.
"""

import importlib.util

if importlib.util.find_spec("torch") is None:
    raise ModuleNotFoundError(
        "provenn.training needs PyTorch: pip install 'provenn[training]'", name="torch"
    )

from provenn.training.bounds import Bounds, bounds_through_time
from provenn.training.shrinking import never_firing, shrink
from provenn.training.sparsity import l1_loss, sparsify
from provenn.training.stability import activity_loss, stability_loss, unstable

__all__ = [
    "Bounds",
    "activity_loss",
    "bounds_through_time",
    "l1_loss",
    "never_firing",
    "shrink",
    "sparsify",
    "stability_loss",
    "unstable",
]
