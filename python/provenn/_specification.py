"""Specifications that are written in Python, and their translation to VNN-LIB."""

from __future__ import annotations

import functools
import math
import re
from decimal import Decimal
from typing import Any

import numpy as np
from numpy.typing import NDArray

from provenn._installation import InputError
from provenn._network import NetworkLike, Ports, open_network
from provenn._numbers import Numbers, as_decimals
from provenn._options import Axes
from provenn._terms import Condition, as_condition, spell_condition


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
        ends = as_decimals(lower, "a lower bound"), as_decimals(upper, "an upper bound")
        if ends[0].ndim and ends[1].ndim and ends[0].shape != ends[1].shape:
            raise InputError(f"the bounds have two shapes, {ends[0].shape} and {ends[1].shape}")
        low, high = np.broadcast_arrays(*ends)
        self._shape: tuple[int, ...] = low.shape
        self._bounds = _spell_bounds(low, high)
        self._must = None if must is None else as_condition(must)
        self._given = None if given is None else spell_condition(given)
        self._written: dict[Ports, str] = {}

    def to_vnnlib(self, network: NetworkLike, *, axes: Axes | None = None) -> str:
        """The same in VNN-LIB 1, which states the opposite: what must not happen."""
        return self._write(open_network(network, shape=self._shape)._ports(self._shape, axes))

    def _require_claim(self) -> None:
        if type(self) is Specification and self._must is None:
            raise InputError("the specification does not say what must hold")

    def _region(self) -> Specification:
        """Without `must`, whose part about the inputs alone would narrow a range's region."""
        region = Specification(0, 0)
        region._shape, region._bounds, region._given = self._shape, self._bounds, self._given
        return region

    def _condition(self, ports: Ports) -> Condition | None:
        return self._must

    def _write(self, ports: Ports) -> str:
        if ports not in self._written:
            ports.check_shape(self._shape, "the box")
            must = self._condition(ports)
            conditions = [self._given] if self._given else []
            conditions += [] if must is None else [spell_condition(~must.all())]
            assertions = "".join(f"(assert {condition})\n" for condition in conditions)
            _check_variables(assertions, ports)
            bounds = self._bounds
            if not self._shape:
                bounds = "".join(bounds.replace("X_0", f"X_{i}") for i in range(ports.inputs))
            self._written[ports] = f"{_declare(ports)}\n{bounds}\n{assertions}"
        return self._written[ports]


def _spell_bounds(lower: NDArray[Any], upper: NDArray[Any]) -> str:
    lines = []
    infinity = Decimal.from_float(math.inf)
    minus_infinity = infinity.copy_negate()
    for i, (low, high) in enumerate(zip(lower.flat, upper.flat, strict=True)):
        # An empty box would hold, whatever the network does.
        if low > high or low == infinity or high == minus_infinity:
            raise InputError(f"the box is empty: input {i} goes from {low:.9g} to {high:.9g}")
        if low != minus_infinity:
            lines.append(f"(assert (>= X_{i} {low:f}))\n")
        if high != infinity:
            lines.append(f"(assert (<= X_{i} {high:f}))\n")
    return "".join(lines)


@functools.lru_cache(maxsize=8)
def _declare(ports: Ports) -> str:
    names = [f"X_{i}" for i in range(ports.inputs)] + [f"Y_{i}" for i in range(ports.outputs)]
    return "".join(f"(declare-const {name} Real)\n" for name in names)


def _check_variables(text: str, ports: Ports) -> None:
    for letter, index in re.findall(r"([XY])_(\d+)", text):
        count, kind = (ports.inputs, "inputs") if letter == "X" else (ports.outputs, "outputs")
        if int(index) >= count:
            raise InputError(f"there is no {letter}[{index}]: the network has {count} {kind}")
