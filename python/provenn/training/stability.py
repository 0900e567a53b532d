"""Losses that keep each ReLU in one phase, so that a verifier need not split it."""

from torch import Tensor

from provenn.training.bounds import Bounds


def unstable(bounds: Bounds) -> Tensor:
    """Whether each ReLU may be both on and off, indexed as the bounds are."""
    return (bounds.lower < 0) & (bounds.upper > 0)


def stability_loss(bounds: Bounds) -> Tensor:
    """The mean share of a ReLU's range that lies on its smaller side of zero, from 0 to 1/2.

    It is zero exactly if every ReLU is stable. Unlike Xiao's tanh(1 + lower · upper), it does not
    change with a neuron's scale, which training could otherwise shrink for nothing.
    """
    above, below = (side.nan_to_num(posinf=1).relu() for side in (bounds.upper, -bounds.lower))
    return (above.minimum(below) / (above + below).clamp(min=1e-6)).mean()


def activity_loss(bounds: Bounds) -> Tensor:
    """Grows with each neuron's greatest output, but ever more slowly.

    So it pays to do the work with few neurons, and let the others never fire.
    """
    peaks = bounds.upper.nan_to_num(posinf=0).amax((0, 1)).relu()
    return (10 * peaks).log1p().sum()
