"""The questions about a network."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from fractions import Fraction
from typing import TYPE_CHECKING, Literal, TypeAlias

import numpy as np

from provenn._call import Call
from provenn._installation import InputError, native
from provenn._network import File, Network, NetworkLike, Ports, open_network, unpack
from provenn._numbers import Numbers, as_array, as_whole
from provenn._result import Result
from provenn._specification import Specification
from provenn._summary import KeptClass
from provenn._terms import Condition

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from provenn._options import NetworkOptions

VnnLib: TypeAlias = File | bytes
SpecificationLike: TypeAlias = Specification | VnnLib
Distance: TypeAlias = float | Fraction | str

_NORMS = {
    "inf": native.Norm.inf,
    "2": native.Norm.two,
    "1": native.Norm.one,
    "0": native.Norm.zero,
}
_DEFAULTS = native.RadiusQuestion()


def verify(
    network: NetworkLike | Mapping[str, NetworkLike],
    specification: SpecificationLike,
    *,
    example_input: object = None,
    nnet_scaling: bool | None = None,
    must_survive_rounding: bool = False,
    **options: Unpack[NetworkOptions],
) -> Result:
    """Proves that the network meets the specification, or finds an input for which it does not.

    The specification is a `Specification`, or VNN-LIB as a file or as text. For VNN-LIB 2, the
    network may be a dictionary of networks by their declared names.
    """
    call = Call("verify", options)
    networks = _open_for(specification, network, nnet_scaling, example_input)
    stated = _state(specification, networks, call)
    if isinstance(stated, Result):
        return call.deliver(stated)

    natives = {name: networks[name]._native for name in networks}
    result = call.run(native.verify, natives, stated, bool(must_survive_rounding))
    if isinstance(specification, Specification):
        specification._explain(result, next(iter(networks.values()))._labels.classes)
    _compare_at_counterexample(result, networks.values())
    return call.deliver(result, lambda json: call.draw(json, natives, stated))


def output_range(
    network: NetworkLike,
    specification: SpecificationLike,
    *,
    precision: float = _DEFAULTS.precision,
    example_input: object = None,
    nnet_scaling: bool | None = None,
    **options: Unpack[NetworkOptions],
) -> Result:
    """Brackets each output's least and greatest value on the specification's input region."""
    call = Call("output_range", options)
    opened = open_network(network, nnet_scaling, _shape_of(specification), example_input)
    if isinstance(specification, Specification):
        specification = specification._region()
    stated = _state(specification, {"": opened}, call)
    if isinstance(stated, Result):
        return call.deliver(Result({**stated._fields, "ranges": []}))
    result = call.run(native.output_range, opened._native, stated, float(precision))
    return call.deliver(result, lambda json: call.draw(json, {"": opened._native}, stated))


def radius(
    network: NetworkLike,
    point: Numbers,
    *,
    norm: float | Literal["inf", "2", "1", "0"] = "inf",
    label: int | None = None,
    rival: int | None = None,
    lowest_wins: bool = False,
    must: Condition | None = None,
    condition: VnnLib | None = None,
    domain: tuple[Numbers, Numbers] | None = None,
    at: Distance | None = None,
    precision: float = _DEFAULTS.precision,
    max_radius: float = _DEFAULTS.max_radius,
    example_input: object = None,
    nnet_scaling: bool | None = None,
    **options: Unpack[NetworkOptions],
) -> Result:
    """Brackets the largest distance from `point` within which its class stays the same.

    In place of a class, `must` says what is to hold, or `condition` in VNN-LIB what is not to.
    """
    call = Call("radius", options)
    centre = as_array(point).astype(float)
    question = native.RadiusQuestion()
    question.point = centre.ravel().tolist()
    question.norm = native_norm(norm)
    question.label = None if label is None else as_whole(label, "label")
    question.rival = None if rival is None else as_whole(rival, "rival")
    question.lowest_wins = lowest_wins
    question.radii = [] if at is None else exact_radii(at)
    question.precision = float(precision)
    question.max_radius = float(max_radius)
    if domain is not None:
        question.lower, question.upper = flat_domain(domain, centre.shape)

    opened = open_network(network, nnet_scaling, centre.shape, example_input)
    if isinstance(ports := opened._ports_within(call, centre.shape), Result):
        unknown = {"robust_at": None, "violated_at": None}
        return call.deliver(Result({**ports._fields, "radius": unknown}))
    ports.check_shape(centre.shape, "the point")
    if isinstance(loss := radius_condition(must, condition, ports), Specification):
        question.condition = loss._state(ports)
    elif loss is not None:
        question.condition = _read_vnnlib(loss)

    result = call.run(native.radius, opened._native, question)
    result._input_shape = centre.shape
    if result.label is not None:
        result._kept_class = KeptClass(
            result.label, question.rival, question.lowest_wins, opened._labels.classes
        )
    if opened._original is not None:
        reach = (result.radius.robust_at if result.radius else None) or 0.0
        least, most = (
            np.array(ends or [end])
            for ends, end in ((question.lower, -np.inf), (question.upper, np.inf))
        )
        flat = centre.ravel()
        opened._compare_on(np.maximum(flat - reach, least), np.minimum(flat + reach, most))
        _compare_at_counterexample(result, [opened])
    return call.deliver(result, lambda json: call.draw(json, opened._native, question))


def spell_norm(norm: float | str) -> str:
    name = norm if isinstance(norm, str) else f"{norm:g}"
    if name not in _NORMS:
        raise InputError(f"the norm must be one of {', '.join(_NORMS)}, not '{norm}'")
    return name


def native_norm(norm: float | str) -> native.Norm:
    return _NORMS[spell_norm(norm)]


def exact_radii(radius: Distance) -> list[native.Fraction]:
    """A Fraction is exact, and a text is read as `--at` reads it."""
    is_text = isinstance(radius, str | Fraction)
    return native.read_radii(str(radius if is_text else float(radius)))


def flat_domain(domain: tuple[Numbers, Numbers], shape: tuple[int, ...]) -> list[list[float]]:
    """Each end as one number for each input, or as one for all."""
    ends = [as_array(end).astype(float) for end in domain]
    if len(ends) != 2 or any(np.isnan(end).any() for end in ends):
        raise InputError("the domain must be a lower and an upper bound, with no NaN")
    if all(end.size == 1 for end in ends):
        return [[end.item()] for end in ends]
    return [np.broadcast_to(end, shape).ravel().tolist() for end in ends]


def radius_condition(
    must: Condition | None, condition: VnnLib | None, ports: Ports
) -> SpecificationLike | None:
    if must is None:
        return condition
    if condition is not None:
        raise InputError("give `must` or `condition`, not both")
    return Specification(np.full(ports.inputs, -np.inf), np.inf, must)


def vnnlib_content(specification: VnnLib) -> bytes | None:
    """None if it is the name of a file."""
    if isinstance(specification, bytes):
        return unpack(specification, "<specification>")
    if isinstance(specification, str) and ("\n" in specification or "(declare-" in specification):
        return specification.encode()
    if isinstance(specification, str | os.PathLike):
        return None
    raise TypeError(
        "a specification is a provenn.Specification, or VNN-LIB as a path or as text, not "
        f"{type(specification).__name__}"
    )


def _read_vnnlib(specification: VnnLib) -> native.Specification:
    content = vnnlib_content(specification)
    if content is None:
        return native.Specification.from_file(os.fsdecode(specification))
    return native.Specification.from_bytes(content)


def _open_for(
    specification: SpecificationLike,
    network: NetworkLike | Mapping[str, NetworkLike],
    nnet_scaling: bool | None,
    example_input: object,
) -> dict[str, Network]:
    """The networks of a `verify` by their names. One that is given alone has the empty name."""
    if isinstance(network, Mapping):
        networks = {name: open_network(each, nnet_scaling) for name, each in network.items()}
    else:
        networks = {
            "": open_network(network, nnet_scaling, _shape_of(specification), example_input)
        }
    if isinstance(specification, Specification):
        if len(networks) != 1:
            raise InputError("a Specification is about one network; for several, use VNN-LIB 2")
        specification._require_claim()
    return networks


def _state(
    specification: SpecificationLike, networks: dict[str, Network], call: Call
) -> native.Specification | Result:
    """The question as the engine takes it, once each module has been compared with its export on
    the input region. It is the call's result if a limit is reached first."""
    if isinstance(specification, Specification):
        (network,) = networks.values()
        if isinstance(ports := network._ports_within(call, specification._shape), Result):
            return ports
        stated = specification._state(ports)
    else:
        stated = _read_vnnlib(specification)
    if all(network._original is None for network in networks.values()):
        return stated
    natives = {name: networks[name]._native for name in networks}
    box = call.finish(native.enclosing_box, natives, stated).take_box()
    if isinstance(box, str):
        return Result.from_json(box)
    for network in networks.values():
        network._compare_on(*box)
    return stated


def _compare_at_counterexample(result: Result, networks: Iterable[Network]) -> None:
    for network in networks:
        if network._original is not None and result.counterexample is not None:
            network._compare_on(result.counterexample.inputs, result.counterexample.inputs)


def _shape_of(specification: SpecificationLike) -> tuple[int, ...]:
    return specification._shape if isinstance(specification, Specification) else ()
