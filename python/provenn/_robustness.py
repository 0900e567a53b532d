"""Specifications of robustness around a point."""

import decimal
import math

import numpy as np

from provenn._installation import InputError
from provenn._network import Ports
from provenn._numbers import EXACTLY, Numbers, as_decimals, as_exact, as_whole, exceeds
from provenn._specification import Box, Specification
from provenn._terms import Condition, Y


def keeps_class(
    point: Numbers,
    epsilon: Numbers,
    label: int,
    *,
    domain: tuple[Numbers, Numbers] | None = None,
    lowest_wins: bool = False,
    rival: int | None = None,
) -> Specification:
    """Output `label` beats all others, or `rival`, where no input is over `epsilon` from `point`.

    A tie is a violation. `domain` is a lower and an upper bound that the inputs stay within.
    """
    return _KeepsClass(_box(point, epsilon, domain), label, rival, lowest_wins)


def keeps_outputs(
    point: Numbers,
    epsilon: Numbers,
    target: Numbers,
    tolerance: Numbers,
    *,
    domain: tuple[Numbers, Numbers] | None = None,
) -> Specification:
    """No output is over `tolerance` from `target` where no input is over `epsilon` from `point`."""
    return _KeepsOutputs(_box(point, epsilon, domain), target, tolerance)


def _box(point: Numbers, epsilon: Numbers, domain: tuple[Numbers, Numbers] | None) -> Box:
    centre = as_exact(point, "a coordinate of the point")
    margin = as_exact(epsilon, "epsilon")
    if centre.ndim == 0 or np.isinf(centre.astype(float)).any():
        raise InputError("the point must be an array of finite numbers")
    if np.any(margin < 0):
        raise InputError("epsilon must not be negative")
    ends = (-math.inf, math.inf) if domain is None else domain
    least, most = (as_exact(end, "an end of the domain") for end in ends)
    if np.any(exceeds(least, centre) | exceeds(centre, most)):
        raise InputError("the point lies outside the domain")
    np.broadcast_shapes(centre.shape, margin.shape)  # It raises if epsilon does not suit the point.
    return Box(least, most, centre, margin)


class _KeepsClass(Specification):
    def __init__(self, box: Box, label: int, rival: int | None, lowest_wins: bool) -> None:
        super().__init__(0, 0)
        self._box = box
        self._label = as_whole(label, "label")
        self._rival = None if rival is None else as_whole(rival, "rival")
        self._lowest_wins = lowest_wins
        if self._rival == self._label:
            raise InputError("the rival must be another class than the label")

    def _condition(self, ports: Ports) -> Condition:
        outputs = ports.outputs
        if ports.batch > 1:
            raise InputError(
                f"the point is a batch of {ports.batch} points, each with a class of its own; ask "
                "about one at a time, as in point[:1]"
            )
        if outputs == 1:
            raise InputError(
                "the network has one output, and so no classes; state a threshold, as in "
                "Specification(lower, upper, Y[0] > 0)"
            )
        others = [i for i in range(outputs) if i != self._label]
        own, rivals = Y[self._label], Y[others if self._rival is None else self._rival]
        return own < rivals if self._lowest_wins else own > rivals


class _KeepsOutputs(Specification):
    def __init__(self, box: Box, target: Numbers, tolerance: Numbers) -> None:
        super().__init__(0, 0)
        self._box = box
        self._target = as_decimals(target, "a target").ravel()
        self._tolerance = as_decimals(tolerance, "a tolerance").ravel()

    def _condition(self, ports: Ports) -> Condition:
        outputs = ports.outputs
        if not {self._target.size, self._tolerance.size} <= {1, outputs}:
            raise InputError(
                f"the target and the tolerance must each be one number or {outputs}, one for "
                "each output"
            )
        with decimal.localcontext(EXACTLY):
            least, most = self._target - self._tolerance, self._target + self._tolerance
        above: Condition = Y[:outputs] >= least
        below: Condition = Y[:outputs] <= most
        return above & below
