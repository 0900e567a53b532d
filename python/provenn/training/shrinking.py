"""Finds the neurons that never fire, and builds the smaller network without them."""

import torch
from torch import Tensor, nn

from provenn.training.bounds import Bounds
from provenn.training.layers import layers_of


def never_firing(bounds: Bounds) -> Tensor:
    """Whether each neuron is off at every step in every box, indexed by layer and neuron."""
    return bounds.upper.amax((0, 1)) <= 0


def shrink(rnn: nn.Module, head: nn.Linear, remove: Tensor) -> tuple[nn.Module, nn.Linear]:
    """New copies of an RNN and the layer that reads it, without the neurons marked in `remove`.

    Where those neurons are zero, at the start and ever after, the outputs stay the same. PyTorch
    gives all layers one size, so a layer that keeps fewer is filled up with neurons that stay off.
    Make a new optimiser before training on.
    """
    layers = layers_of(rnn)
    if remove.dtype != torch.bool or remove.numel() != len(layers) * rnn.hidden_size:
        raise ValueError(
            f"remove must have {len(layers)} by {rnn.hidden_size} truth values, one for each neuron"
        )
    if head.in_features != rnn.hidden_size:
        raise ValueError(f"the head reads {head.in_features} values, not {rnn.hidden_size}")
    kept = [(~row).nonzero()[:, 0] for row in remove.reshape(len(layers), -1)]
    size = max(1, *(len(neurons) for neurons in kept))

    like = {"device": head.weight.device, "dtype": head.weight.dtype}
    stacking = ("num_layers", "batch_first", "dropout") if isinstance(rnn, nn.RNN) else ()
    settings = {name: getattr(rnn, name) for name in ("nonlinearity", "bias", *stacking)}
    small = (nn.RNN if stacking else nn.RNNCell)(rnn.input_size, size, **settings, **like)
    small_head = nn.Linear(size, head.out_features, bias=head.bias is not None, **like)

    with torch.no_grad():
        inputs = slice(None)
        for old, new, neurons in zip(layers, layers_of(small), kept, strict=True):
            fill(new.input_weights, old.input_weights[neurons][:, inputs])
            fill(new.state_weights, old.state_weights[neurons][:, neurons])
            for old_bias, new_bias in zip(old.biases, new.biases, strict=True):
                fill(new_bias, old_bias[neurons])
            inputs = neurons
        fill(small_head.weight, head.weight[:, inputs])
        if head.bias is not None:
            fill(small_head.bias, head.bias)
    return small.train(rnn.training), small_head.train(head.training)


def fill(target: Tensor, corner: Tensor) -> None:
    target.zero_()[tuple(slice(length) for length in corner.shape)] = corner
