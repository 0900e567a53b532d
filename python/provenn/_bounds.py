"""Proved bounds on linear expressions of a network's outputs."""

from __future__ import annotations

import math
import weakref
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

import numpy as np

from provenn._batches import Array, compare_on_new_ground, is_batch, open_for_one
from provenn._call import Call
from provenn._domain import Domain
from provenn._installation import InputError, native
from provenn._linear import linear_rows
from provenn._network import Network, NetworkLike, Ports, open_network
from provenn._numbers import Numbers, as_array, as_exact
from provenn._questions import SpecificationLike, _shape_of, _state, native_norm
from provenn._result import Result
from provenn._specification import Specification
from provenn._terms import Expression, Y

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from provenn._options import NetworkOptions

Expressions: TypeAlias = Expression | Sequence[Expression] | Numbers

# The seconds that it took, and its numbers of regions and of expressions.
_last_pass: weakref.WeakKeyDictionary[Network, tuple[float, int, int]] = weakref.WeakKeyDictionary()


@dataclass(frozen=True, eq=False)
class Bounds:
    """Each expression is proved to lie from `lower` to `upper`. It unpacks as those two arrays.

    With a precision, it is also seen to reach `lowest_seen` and `highest_seen`, or to go beyond
    them. What is not known is infinite. The verdict is `holds` unless a limit was reached first.
    """

    lower: Array
    upper: Array
    lowest_seen: Array
    highest_seen: Array
    verdict: str
    reason: str
    seconds: float

    def __iter__(self) -> Iterator[Array]:
        return iter((self.lower, self.upper))

    def __repr__(self) -> str:
        wide = "" if self.verdict == "holds" else f", {self.verdict}: {self.reason}"
        return f"Bounds(lower={self.lower}, upper={self.upper}{wide})"


def bounds(
    network: NetworkLike,
    region: tuple[Numbers, Numbers] | Numbers | Domain | SpecificationLike,
    of: Expressions | None = None,
    *,
    epsilon: float | None = None,
    norm: float | Literal["inf", "2", "1"] = "inf",
    domain: tuple[Numbers, Numbers] | None = None,
    precision: float | None = None,
    example_input: object = None,
    nnet_scaling: bool | None = None,
    **options: Unpack[NetworkOptions],
) -> Bounds:
    """Bounds each output, or each expression `of` them, in one pass or to a `precision`.

    The region is a box `(lower, upper)`, or with `epsilon` the centre of a ball, or a
    specification. A first axis that the network does not take is a batch. `of` is a matrix with a
    row for each expression, or terms such as `Y[0] - Y[1]`.
    """
    for name in ("report", "expect"):
        if options.get(name) is not None:
            raise TypeError(f"bounds() got an unexpected keyword argument '{name}'")
    call = Call("bounds", options)
    if epsilon is None and (domain is not None or native_norm(norm) != native.Norm.inf):
        raise InputError("`norm` and `domain` are for a ball, which needs `epsilon`")
    try:
        if epsilon is None and not isinstance(region, tuple):
            asked = _in_specification(call, network, region, nnet_scaling, example_input)
        else:
            ends = _box_ends(region if epsilon is None else domain)
            centre = None if epsilon is None else _doubles(region, "a coordinate of the centre")
            asked = _in_boxes(call, network, ends, centre, nnet_scaling, example_input)
            if centre is not None and epsilon is not None:
                asked.set_balls(centre, _rounded_up(epsilon), native_norm(norm))
            asked.compare_with_module()
    except _Unread as unread:
        return _deliver(call, (), b"", unread.result.verdict, unread.result.reason or "", 0.0, [])

    shape = asked.batch + asked.add_expressions(of)
    for question in asked.questions:
        question.precision = math.inf if precision is None else float(precision)
    is_pass = precision is None and asked.is_plain
    size = len(asked.questions), math.prod(shape)
    if is_pass and options.get("cancel") is None and _is_brief(asked.network, *size):
        answer = native.bounds_at_once(call.options, asked.network._native, asked.questions)
    else:
        job = call.finish(native.bounds, asked.network._native, asked.questions)
        answer = native.take_bounds(job)
    found = _deliver(call, shape, *answer)
    if is_pass and found.verdict == "holds":
        _last_pass[asked.network] = found.seconds, *size
    return found


def _is_brief(network: Network, regions: int, expressions: int) -> bool:
    """Whether Ctrl-C can wait for a pass, which then needs no thread of its own."""
    seconds, last_regions, last_expressions = _last_pass.get(network, (math.inf, 1, 1))
    return seconds * max(1, regions / last_regions, expressions / last_expressions) < 0.02


class _Unread(Exception):
    """A limit was reached before the network was read."""

    def __init__(self, result: Result) -> None:
        self.result = result


class _Asked:
    """A question for each entry of a batch, whose shape is empty if there is only one region."""

    def __init__(self, network: Network, ports: Ports, batch: tuple[int, ...] = ()) -> None:
        self.network, self.ports, self.batch = network, ports, batch
        self.questions = [native.BoundsQuestion() for _ in range(math.prod(batch))]
        self._ends: list[Array] = []
        self._balls: tuple[Array, float] | None = None

    @property
    def is_plain(self) -> bool:
        """Whether the regions are boxes or balls, and no specification."""
        return bool(self._ends)

    def set_boxes(self, lower: Array, upper: Array) -> None:
        """Each is flat, with a row for each question or one for all."""
        self._ends = [lower, upper]
        for i, question in enumerate(self.questions):
            question.set_box(lower[i % len(lower)], upper[i % len(upper)])

    def set_balls(self, centres: Array, radius: float, norm: native.Norm) -> None:
        self._balls = centres.reshape(len(self.questions), -1), radius
        for question, centre in zip(self.questions, self._balls[0], strict=True):
            question.set_ball(centre, radius, norm)

    def compare_with_module(self) -> None:
        if self.network._original is None:
            return
        lower, upper = self._ends
        if self._balls is not None:
            centres, radius = self._balls
            lower, upper = np.maximum(lower, centres - radius), np.minimum(upper, centres + radius)
        shape = len(self.questions), self.ports.inputs
        lower, upper = (
            e if e.shape == shape else np.broadcast_to(e, shape) for e in (lower, upper)
        )
        compare_on_new_ground(self.network, lower, upper)

    def add_expressions(self, of: Any) -> tuple[int, ...]:
        """Returns their shape."""
        if of is None or of is Y:
            return (self.ports.outputs,)
        if isinstance(of, list | tuple) and of and all(isinstance(e, Expression) for e in of):
            return (sum(math.prod(self.add_expressions(each)) for each in of),)
        if isinstance(of, Expression):
            for row in linear_rows(of, self.ports):
                for question in self.questions:
                    question.add_expression(*row)
            return of.shape
        rows = _doubles(of, "a weight")
        if rows.shape[-1:] != (self.ports.outputs,) or rows.size == 0:
            raise InputError(
                f"`of` has the shape {rows.shape}, but needs rows with a weight for each of the "
                f"{self.ports.outputs} outputs"
            )
        is_each = rows.ndim == 3 and rows.shape[:1] == self.batch
        for i, question in enumerate(self.questions):
            question.add_rows(rows[i] if is_each else rows.reshape(-1, self.ports.outputs))
        return rows.shape[1:-1] if is_each else rows.shape[:-1]


def _in_specification(
    call: Call, network: NetworkLike, region: Any, nnet_scaling: bool | None, example_input: object
) -> _Asked:
    if isinstance(region, list) or hasattr(region, "shape"):
        raise TypeError("a box is a tuple (lower, upper), and a point needs `epsilon`")
    if isinstance(region, Domain):
        region = Specification.on(region)
    opened = open_network(network, nnet_scaling, _shape_of(region), example_input)
    asked = _Asked(opened, _ports(call, opened, _shape_of(region)))
    stated = _state(
        region._region() if isinstance(region, Specification) else region, {"": opened}, call
    )
    if isinstance(stated, Result):
        raise _Unread(stated)
    asked.questions[0].region = stated
    return asked


def _in_boxes(
    call: Call,
    network: NetworkLike,
    ends: list[Array],
    centre: Array | None,
    nnet_scaling: bool | None,
    example_input: object,
) -> _Asked:
    shape = max(ends, key=lambda end: end.size).shape if centre is None else centre.shape
    opened = open_for_one(network, shape, nnet_scaling, example_input)
    try:
        has_batch = is_batch(shape, ports := _ports(call, opened, ()))
    except InputError:  # It may have symbolic axes, to which the region gives sizes.
        has_batch, ports = False, _ports(call, opened, shape)
    single = shape[1:] if has_batch else shape
    if 0 in shape:
        raise InputError(f"the region has the shape {shape}, and so no numbers")
    if single and math.prod(single) != ports.inputs:
        ports = _ports(call, opened, single)
    ports.check_shape(single, "the box" if centre is None else "the centre")

    def as_rows(end: Array) -> Array:
        if end.size == 1:
            return end.reshape(1, 1)
        if end.shape != shape:
            try:
                end = np.ascontiguousarray(np.broadcast_to(end, shape))
            except ValueError:
                raise InputError(f"the region has two shapes, {shape} and {end.shape}") from None
        return end.reshape(-1, ports.inputs)

    asked = _Asked(opened, ports, shape[:1] if has_batch else ())
    asked.set_boxes(*map(as_rows, ends))
    return asked


def _ports(call: Call, network: Network, shape: tuple[int, ...]) -> Ports:
    if isinstance(ports := network._ports_within(call, shape), Result):
        raise _Unread(ports)
    return ports


_EVERYWHERE = [np.array(-np.inf), np.array(np.inf)]


def _box_ends(box: Any) -> list[Array]:
    if box is None:
        return _EVERYWHERE
    if len(box) != 2:
        raise InputError("a box is a lower and an upper bound")
    return [_doubles(end, "a bound") for end in box]


def _doubles(numbers: object, what: str) -> Array:
    """The engine refuses a NaN."""
    array = as_array(numbers)
    if array.dtype.kind != "f" or array.dtype.itemsize > 8:
        exact = as_exact(array, what)
        array = exact.astype(float)
        if (array != exact).any():
            raise InputError(f"{what} is no float; state it in a Specification or with provenn.Y")
    return np.asarray(array, dtype=float, order="C")


def _rounded_up(number: float) -> float:
    nearest = float(number)
    return math.nextafter(nearest, math.inf) if nearest < number else nearest


def _deliver(
    call: Call,
    shape: tuple[int, ...],
    ranges: bytes,
    verdict: str,
    reason: str,
    seconds: float,
    warnings: list[bytes],
) -> Bounds:
    messages = [each.decode(errors="replace") for each in warnings]
    if verdict != "holds":  # Whoever unpacks the bounds never sees the verdict.
        messages.append(f"the bounds are wider than was asked: {reason}")
    call.warn(messages, stacklevel=4)
    if ranges:
        table = np.frombuffer(ranges).reshape(-1, 4)
    else:
        table = np.tile([-np.inf, np.inf, -np.inf, np.inf], (math.prod(shape), 1))
    ends = table.T.copy().reshape(4, *shape)
    return Bounds(ends[0], ends[3], ends[1], ends[2], verdict, reason, seconds)
