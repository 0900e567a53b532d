"""Many points or boxes for one network, which is exported and checked once for them all."""

from __future__ import annotations

import math
import weakref
from typing import Any

import numpy as np
from numpy.typing import NDArray

from provenn._network import Network, NetworkLike, Ports, is_module, open_network

Array = NDArray[np.float64]

_MOST_BOXES_COMPARED = 3
# For each network from a module, a box around all those on which the two were compared.
_compared: weakref.WeakKeyDictionary[Network, tuple[Array, Array]] = weakref.WeakKeyDictionary()


def open_for_one(
    network: NetworkLike, shape: tuple[int, ...], nnet_scaling: bool | None, example_input: object
) -> Network:
    """The network for one point, given the shape of one or of a batch.

    A module takes the first axis as a batch if it can run on one entry of that axis.
    """
    if example_input is None and len(shape) > 1 and is_module(network):
        shapes = ((1, *shape[1:]), (1, *shape), shape[1:])
        shape = next((each for each in shapes if _runs_on(network, each)), shape)
    return open_network(network, nnet_scaling, shape, example_input)


def is_batch(shape: tuple[int, ...], ports: Ports) -> bool:
    """One entry is a batch too if it has an axis for that, as the network's own input has."""
    if len(shape) < 2 or math.prod(shape[1:]) != ports.inputs:
        return False
    return shape[0] != 1 or len(shape) >= len(ports.input_shapes[0])


def compare_on_new_ground(network: Network, lower: Array, upper: Array) -> None:
    """Compares a module with its export on some of the boxes, which are the rows.

    That takes many times as long as a pass of bounds. So it is left out where the boxes lie amid
    those of earlier comparisons, as most of a data set soon does.
    """
    least, most = lower.min(axis=0), upper.max(axis=0)
    if (known := _compared.get(network)) is not None and known[0].shape == least.shape:
        if (known[0] <= least).all() and (most <= known[1]).all():
            return
        least, most = np.minimum(least, known[0]), np.maximum(most, known[1])
    for row in np.unique(np.linspace(0, len(lower) - 1, _MOST_BOXES_COMPARED).astype(int)):
        network._compare_on(lower[row], upper[row])
    margin = np.nan_to_num(most - least, posinf=0) / 2
    _compared[network] = least - margin, most + margin


def _runs_on(module: Any, shape: tuple[int, ...]) -> bool:
    import torch

    from provenn._torch_export import evaluating, example_of_shape

    try:
        with evaluating(module), torch.no_grad():
            module(example_of_shape(module, shape))
    except (AssertionError, IndexError, RuntimeError, ValueError):
        return False
    return True
