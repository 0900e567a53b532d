"""Specifications of robustness around a point."""

import decimal
from typing import Literal, TypeAlias

from provenn._domain import Domain
from provenn._installation import InputError
from provenn._network import Ports
from provenn._numbers import EXACTLY, Number, Numbers, as_decimal, as_decimals, as_whole
from provenn._result import Result
from provenn._specification import Specification
from provenn._summary import KeptClass
from provenn._terms import Condition, X, Y, spell_condition

Norm: TypeAlias = float | Literal["inf", "1", "2"]


def keeps_class(
    point: Numbers,
    epsilon: Numbers,
    label: int,
    *,
    domain: tuple[Numbers, Numbers] | None = None,
    norm: Norm = "inf",
    lowest_wins: bool = False,
    rival: int | None = None,
) -> Specification:
    """Output `label` beats all others, or `rival`, within a distance of `epsilon` from `point`.

    A tie is a violation. `domain` is a lower and an upper bound that the inputs stay within.
    """
    return _KeepsClass(label, rival, lowest_wins).around(point, epsilon, domain, norm)


def keeps_outputs(
    point: Numbers,
    epsilon: Numbers,
    target: Numbers,
    tolerance: Numbers,
    *,
    domain: tuple[Numbers, Numbers] | None = None,
    norm: Norm = "inf",
) -> Specification:
    """No output is over `tolerance` from `target` within a distance of `epsilon` from `point`."""
    return _KeepsOutputs(target, tolerance).around(point, epsilon, domain, norm)


def in_ball(centre: Numbers, radius: Number, norm: Norm = 2) -> Condition:
    """The condition that the input is at most `radius` from `centre`, for a `given`."""
    point = as_decimals(centre, "a coordinate of the centre").ravel()
    reach = as_decimal(radius, "the radius")
    if reach < 0:
        raise InputError("the radius must not be negative")
    offsets = X[: point.size] - point
    name = spell_real_norm(norm)
    if name == "2":
        return (offsets**2).sum() <= EXACTLY.multiply(reach, reach)
    return abs(offsets).sum() <= reach if name == "1" else (abs(offsets) <= reach).all()


def spell_real_norm(norm: Norm) -> str:
    if (name := norm if isinstance(norm, str) else f"{norm:g}") not in ("inf", "1", "2"):
        raise InputError(f"the norm must be one of inf, 1, 2, not '{norm}'")
    return name


class _Local(Specification):
    def around(
        self, point: Numbers, epsilon: Numbers, domain: tuple[Numbers, Numbers] | None, norm: Norm
    ) -> Specification:
        self._domain = Domain.around(point, epsilon, *(() if domain is None else domain))
        if spell_real_norm(norm) != "inf":
            if (radius := as_decimals(epsilon, "epsilon")).size != 1:
                raise InputError("the epsilon of an L1 or L2 ball must be one number")
            self._given = spell_condition(in_ball(point, radius.item(), norm))
        return self


class _KeepsClass(_Local):
    def __init__(self, label: int, rival: int | None, lowest_wins: bool) -> None:
        super().__init__()
        self._label = as_whole(label, "label")
        self._rival = None if rival is None else as_whole(rival, "rival")
        self._lowest_wins = lowest_wins
        if self._rival == self._label:
            raise InputError("the rival must be another class than the label")

    def _remarks(self) -> str:
        return "; The winning score: lowest\n" if self._lowest_wins else ""

    def _explain(self, result: Result, classes: tuple[str, ...]) -> None:
        super()._explain(result, classes)
        result._kept_class = KeptClass(self._label, self._rival, self._lowest_wins, classes)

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


class _KeepsOutputs(_Local):
    def __init__(self, target: Numbers, tolerance: Numbers) -> None:
        super().__init__()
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
