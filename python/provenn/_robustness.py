"""Specifications of robustness around a point."""

import decimal
import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from provenn._installation import InputError
from provenn._network import Ports
from provenn._numbers import EXACTLY, Numbers, as_decimals, as_whole
from provenn._specification import Specification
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
    return _KeepsClass(*_box(point, epsilon, domain), label, rival, lowest_wins)


def keeps_outputs(
    point: Numbers,
    epsilon: Numbers,
    target: Numbers,
    tolerance: Numbers,
    *,
    domain: tuple[Numbers, Numbers] | None = None,
) -> Specification:
    """No output is over `tolerance` from `target` where no input is over `epsilon` from `point`."""
    return _KeepsOutputs(*_box(point, epsilon, domain), target, tolerance)


def _box(
    point: Numbers, epsilon: Numbers, domain: tuple[Numbers, Numbers] | None
) -> tuple[NDArray[Any], NDArray[Any]]:
    centre = as_decimals(point, "a coordinate of the point")
    margin = as_decimals(epsilon, "epsilon")
    if centre.ndim == 0 or np.any(abs(centre.astype(float)) == math.inf):
        raise InputError("the point must be an array of finite numbers")
    if np.any(margin < 0):
        raise InputError("epsilon must not be negative")
    with decimal.localcontext(EXACTLY):
        lower, upper = centre - margin, centre + margin
    if domain is None:
        return lower, upper
    least, most = (as_decimals(end, "an end of the domain") for end in domain)
    if np.any(centre < least) or np.any(centre > most):
        raise InputError("the point lies outside the domain")
    return np.maximum(lower, least), np.minimum(upper, most)


class _KeepsClass(Specification):
    def __init__(
        self, lower: Numbers, upper: Numbers, label: int, rival: int | None, lowest_wins: bool
    ) -> None:
        super().__init__(lower, upper)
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
    def __init__(self, lower: Numbers, upper: Numbers, target: Numbers, tolerance: Numbers) -> None:
        super().__init__(lower, upper)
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
