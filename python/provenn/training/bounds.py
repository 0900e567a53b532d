"""Differentiable bounds on every neuron at every step, by zonotopes (DeepZ: Singh et al. 2018).

Intervals would not do: they grow by the absolute values of the recurrent weights, so after some
tens of steps they call every neuron unstable, even of a network that contracts.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from provenn.training.layers import layers_of

# A box whose bounds pass this is given up, before they overflow and spoil every gradient.
VAST = 1e8


class Bounds(NamedTuple):
    """The range of each ReLU's argument, indexed by box, step, layer and neuron.

    Both ends are infinite from the step at which a box's bounds diverge.
    """

    lower: Tensor
    upper: Tensor


def bounds_through_time(
    rnn: nn.Module,
    lower: Tensor,
    upper: Tensor,
    initial: Tensor | None = None,
    generators: int = 64,
) -> Bounds:
    """Bounds all runs whose inputs lie between `lower` and `upper`.

    Those two are laid out as the RNN's own input, with or without a batch of boxes; for a cell, as
    (steps, boxes, inputs). `initial` is the first state as the RNN takes it, and zero by default.
    More `generators` give tighter bounds, at a cost in proportion.
    """
    layers = layers_of(rnn)
    lower, upper = boxes_first(rnn, lower, upper)
    boxes, size = len(lower), rnn.hidden_size
    if generators < 0:
        raise ValueError("generators must not be negative")
    start = lower.new_zeros(len(layers), 1, size) if initial is None else initial
    centres = list(start.reshape(len(layers), -1, size).expand(-1, boxes, -1))
    # A state is centre + Σ ε · generator, with each ε in [-1, 1]. All layers share the ε.
    spans = lower.new_zeros(boxes, 0, len(layers) * size)
    diverged = torch.zeros(boxes, dtype=torch.bool, device=lower.device)
    middles, radii, lost = [], [], []

    for centre, radius in zip(
        ((lower + upper) / 2).unbind(1), ((upper - lower) / 2).unbind(1), strict=True
    ):
        span = lengthened(torch.diag_embed(radius), before=spans.shape[1])
        states = list(spans.split(size, dim=2))
        for index, layer in enumerate(layers):
            centre = centre @ layer.input_weights.T + centres[index] @ layer.state_weights.T
            centre = sum(layer.biases, centre)
            carried = lengthened(states[index], after=span.shape[1] - states[index].shape[1])
            span = span @ layer.input_weights.T + carried @ layer.state_weights.T
            radius = span.abs().sum(1)
            diverged = diverged | ((centre.abs() + radius).amax(1) > VAST)
            middles.append(centre)
            radii.append(radius)
            lost.append(diverged)
            centre, span = through_relu(centre, span, radius, alive=~diverged[:, None])
            centres[index], states[index] = centre, span
        spans = torch.cat([lengthened(s, after=span.shape[1] - s.shape[1]) for s in states], 2)
        spans = reduced(spans, generators)

    shape = (boxes, -1, len(layers), size)
    middle = torch.stack(middles, 1).reshape(shape)
    radius = torch.stack(radii, 1).masked_fill(torch.stack(lost, 1)[..., None], torch.inf)
    return Bounds(middle - radius.reshape(shape), middle + radius.reshape(shape))


def boxes_first(rnn: nn.Module, lower: Tensor, upper: Tensor) -> tuple[Tensor, Tensor]:
    if lower.shape != upper.shape or lower.dim() not in (2, 3) or lower.numel() == 0:
        raise ValueError(
            "lower and upper must be sequences of one shape, with two or three axes, but have "
            f"{tuple(lower.shape)} and {tuple(upper.shape)}"
        )
    if lower.shape[-1] != rnn.input_size:
        raise ValueError(f"the RNN has {rnn.input_size} inputs, but the box has {lower.shape[-1]}")
    if not (lower.isfinite() & upper.isfinite() & (lower <= upper)).all():
        raise ValueError("the box must be finite, and lower must not exceed upper")
    if lower.dim() == 2:
        return lower[None], upper[None]
    if getattr(rnn, "batch_first", False):
        return lower, upper
    return lower.transpose(0, 1), upper.transpose(0, 1)


def lengthened(span: Tensor, before: int = 0, after: int = 0) -> Tensor:
    """With further generators that are zero."""
    return nn.functional.pad(span, (0, 0, before, after))


def through_relu(
    centre: Tensor, span: Tensor, radius: Tensor, alive: Tensor
) -> tuple[Tensor, Tensor]:
    """relu(z) lies between slope · z and the chord above it: a new generator spans the gap."""
    above, below = (centre + radius).relu() * alive, (radius - centre).relu()
    slope = above / (above + below).clamp(min=1e-12)
    half_gap = slope * below / 2
    return slope * centre + half_gap, torch.cat(
        [span * slope[:, None], torch.diag_embed(half_gap)], 1
    )


def reduced(span: Tensor, generators: int) -> Tensor:
    """Keeps the generators that a box would cover worst, and boxes the rest (Girard 2005)."""
    if span.shape[1] <= generators + span.shape[2]:
        return span
    sizes = span.detach().abs()
    kept = (sizes.sum(2) - sizes.amax(2)).topk(generators).indices
    is_boxed = span.new_ones(span.shape[:2]).scatter(1, kept, 0)
    box = torch.diag_embed((span.abs() * is_boxed[..., None]).sum(1))
    return torch.cat([span.gather(1, kept[..., None].expand(-1, -1, span.shape[2])), box], 1)
