"""Specifications that are written in Python: a box as numbers, and conditions as VNN-LIB."""

from __future__ import annotations

import math
import re
from decimal import Decimal
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from provenn._call import Call
from provenn._installation import InputError, native
from provenn._network import NetworkLike, Ports, open_network
from provenn._numbers import Numbers, as_exact, exceeds, spell
from provenn._options import Axes
from provenn._terms import Condition, as_condition, spell_condition


class Box(NamedTuple):
    """The inputs from `lower` to `upper` that are at most `epsilon` from `centre`.

    The engine adds and subtracts, since it does so exactly. The arrays are from `as_exact`.
    """

    lower: NDArray[Any]
    upper: NDArray[Any]
    centre: NDArray[Any] | None = None
    epsilon: NDArray[Any] | None = None


class Specification:
    """For every input from `lower` to `upper` that meets `given`, the condition `must` holds.

    The bounds have the shape of the network's input, or are flat, or are one number for all inputs.
    The conditions compare `provenn.X` and `provenn.Y`. `output_range` needs no `must`.
    """

    def __init__(
        self,
        lower: Numbers,
        upper: Numbers,
        must: Condition | None = None,
        *,
        given: Condition | None = None,
    ) -> None:
        self._box = _box_between(lower, upper)
        self._must = None if must is None else as_condition(must)
        self._given = None if given is None else spell_condition(given)
        self._assertions: dict[Ports, str] = {}

    def to_vnnlib(self, network: NetworkLike, *, axes: Axes | None = None) -> str:
        """The same in VNN-LIB 1, which states the opposite: what must not happen."""
        opened = open_network(network, shape=self._shape)
        stated = self._state(opened._ports(self._shape, axes))
        return stated.to_vnnlib(Call("verify", {"axes": axes}).options, opened._native)

    @property
    def _shape(self) -> tuple[int, ...]:
        return np.broadcast_shapes(*(each.shape for each in self._box if each is not None))

    def _require_claim(self) -> None:
        if type(self) is Specification and self._must is None:
            raise InputError("the specification does not say what must hold")

    def _region(self) -> Specification:
        """Without `must`, whose part about the inputs alone would narrow a range's region."""
        region = Specification(0, 0)
        region._box, region._given = self._box, self._given
        return region

    def _condition(self, ports: Ports) -> Condition | None:
        return self._must

    def _state(self, ports: Ports) -> native.Specification:
        if ports not in self._assertions:
            ports.check_shape(self._shape, "the box")
            must = self._condition(ports)
            conditions = [self._given] if self._given else []
            conditions += [] if must is None else [spell_condition(~must.all())]
            assertions = "".join(f"(assert {condition})\n" for condition in conditions)
            _check_variables(assertions, ports)
            self._assertions[ports] = assertions
        numbers = (_for_engine(each, self._shape) for each in self._box)
        return native.Specification.from_box(self._assertions[ports], *numbers)


def _box_between(lower: Numbers, upper: Numbers) -> Box:
    low, high = as_exact(lower, "a lower bound"), as_exact(upper, "an upper bound")
    if low.ndim and high.ndim and low.shape != high.shape:
        raise InputError(f"the bounds have two shapes, {low.shape} and {high.shape}")
    # An empty box would hold, whatever the network does.
    infinity = np.array(math.inf)
    is_empty = exceeds(low, high) | ~exceeds(infinity, low) | ~exceeds(high, np.array(-math.inf))
    if is_empty.any():
        i = int(is_empty.argmax())
        first, last = (np.broadcast_to(end, is_empty.shape).flat[i] for end in (low, high))
        raise InputError(f"the box is empty: input {i} goes from {first:.9g} to {last:.9g}")
    return Box(low, high)


def _for_engine(numbers: NDArray[Any] | None, shape: tuple[int, ...]) -> Any:
    """A number for all inputs, or a flat list. Decimals go as text."""

    def as_text(number: Decimal) -> str:
        return spell(number) if number.is_finite() else str(float(number))

    if numbers is None:
        return []
    if numbers.ndim == 0:
        return as_text(numbers.item()) if numbers.dtype == object else numbers.item()
    flat = np.broadcast_to(numbers, shape).ravel().tolist()
    return list(map(as_text, flat)) if numbers.dtype == object else flat


def _check_variables(text: str, ports: Ports) -> None:
    for letter, index in re.findall(r"([XY])_(\d+)", text):
        count, kind = (ports.inputs, "inputs") if letter == "X" else (ports.outputs, "outputs")
        if int(index) >= count:
            raise InputError(f"there is no {letter}[{index}]: the network has {count} {kind}")
