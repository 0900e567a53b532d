"""Specifications that are written in Python: a box as numbers, and conditions as VNN-LIB."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable

from provenn._call import Call
from provenn._domain import Domain, Features
from provenn._installation import InputError, native
from provenn._network import NetworkLike, Ports, open_network
from provenn._numbers import Numbers
from provenn._options import Axes
from provenn._result import Result
from provenn._terms import Condition, as_condition, spell_condition


class Specification:
    """For every input from `lower` to `upper` that meets `given`, the condition `must` holds.

    The bounds have the shape of the network's input, or are flat, or are one number for all inputs.
    The conditions compare `provenn.X` and `provenn.Y`. `output_range` needs no `must`. The other
    keywords are those of `Domain`.
    """

    def __init__(
        self,
        lower: Numbers = -math.inf,
        upper: Numbers = math.inf,
        must: Condition | None = None,
        *,
        given: Condition | None = None,
        whole: bool | Features = False,
        one_hot: str | Iterable[Features] = (),
        names: Iterable[str] | None = None,
    ) -> None:
        self._domain = Domain(lower, upper, whole=whole, one_hot=one_hot, names=names)
        self._must = None if must is None else as_condition(must)
        self._given = None if given is None else spell_condition(given)
        self._assertions: dict[Ports, str] = {}

    @staticmethod
    def on(
        domain: Domain, must: Condition | None = None, *, given: Condition | None = None
    ) -> Specification:
        """The same for every input of a domain."""
        specification = Specification(must=must, given=given)
        specification._domain = domain
        return specification

    def to_vnnlib(self, network: NetworkLike, *, axes: Axes | None = None) -> str:
        """The same in VNN-LIB 1, which states the opposite: what must not happen."""
        opened = open_network(network, shape=self._shape)
        stated = self._state(opened._ports(self._shape, axes))
        return stated.to_vnnlib(Call("verify", {"axes": axes}).options, {"": opened._native})

    def __repr__(self) -> str:
        return f"<Specification on inputs of shape {self._shape}>"

    @property
    def _shape(self) -> tuple[int, ...]:
        return self._domain._shape

    def _require_claim(self) -> None:
        if type(self) is Specification and self._must is None:
            raise InputError("the specification does not say what must hold")

    def _region(self) -> Specification:
        """Without `must`, whose part about the inputs alone would narrow a range's region."""
        region = Specification.on(self._domain)
        region._given = self._given
        return region

    def _condition(self, ports: Ports) -> Condition | None:
        return self._must

    def _remarks(self) -> str:
        """Comments for a report to read."""
        return ""

    def _explain(self, result: Result, classes: tuple[str, ...]) -> None:
        """Tells the result what only the specification knows."""
        result._input_shape = self._shape

    def _state(self, ports: Ports) -> native.Specification:
        domain = self._domain._state(ports)
        if ports not in self._assertions:
            must = self._condition(ports)
            conditions = [self._given] if self._given else []
            conditions += [] if must is None else [spell_condition(~must.all())]
            assertions = "".join(f"(assert {condition})\n" for condition in conditions)
            _check_variables(assertions, ports)
            self._assertions[ports] = self._remarks() + assertions
        return native.Specification.from_domain(domain, self._assertions[ports])


def _check_variables(text: str, ports: Ports) -> None:
    for letter, index in re.findall(r"([XY])_(\d+)", text):
        count, kind = (ports.inputs, "inputs") if letter == "X" else (ports.outputs, "outputs")
        if int(index) >= count:
            raise InputError(f"there is no {letter}[{index}]: the network has {count} {kind}")
