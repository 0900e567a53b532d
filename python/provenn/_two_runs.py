"""The questions that compare two runs. The library states and answers them."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import TYPE_CHECKING

from provenn._call import Call
from provenn._domain import (
    ByFeature,
    DomainLike,
    Features,
    as_domain,
    by_feature,
    listed,
    positions,
)
from provenn._installation import InputError, native
from provenn._network import NetworkLike, Ports, is_module, open_network
from provenn._numbers import as_array, as_whole
from provenn._result import Result
from provenn._robustness import Norm, spell_real_norm

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from provenn._options import NetworkOptions

_NORMS = {"inf": native.Norm.inf, "1": native.Norm.one, "2": native.Norm.two}


def monotone(
    network: NetworkLike,
    domain: DomainLike,
    rising: Features = (),
    falling: Features = (),
    *,
    output: int | None = None,
    rival: int | None = None,
    tolerance: float = 0,
    example_input: object = None,
    nnet_scaling: bool | None = None,
    **options: Unpack[NetworkOptions],
) -> Result:
    """Proves that the output never drops as `rising` features go up and `falling` ones go down.

    It may drop by `tolerance`. With a `rival`, the question is about `output` less that one. The
    output of a binary scikit-learn classifier is by default the second class's.
    """
    asking = _Asking(Call("monotone", options), [network], domain, nnet_scaling, example_input)

    def question(ports: Ports) -> object:
        up, down = asking.positions(rising, ports), asking.positions(falling, ports)
        scores = _scores(ports.labels.main_output if output is None else output, rival)
        return native.MonotoneQuestion(asking.domain._state(ports), up, down, scores, tolerance)

    return asking.call.deliver(*asking.run(native.monotone, question))


def fair(
    network: NetworkLike,
    domain: DomainLike,
    protected: Features,
    *,
    threshold: float | None = None,
    tolerance: float | None = None,
    similarity: ByFeature = 0,
    output: int | None = None,
    rival: int | None = None,
    lowest_wins: bool = False,
    example_input: object = None,
    nnet_scaling: bool | None = None,
    **options: Unpack[NetworkOptions],
) -> Result:
    """Proves that any two inputs that differ only in `protected` features get the same class.

    With a `threshold`, the class is whether the output is above it. With a `tolerance`, no output
    may differ by more. The other features may differ by the `similarity`, which can be a
    dictionary by feature. A one-hot group is protected as a whole.
    """
    asking = _Asking(Call("fair", options), [network], domain, nnet_scaling, example_input)

    def question(ports: Ports) -> object:
        near = as_array(by_feature(similarity, asking.domain._names_for(ports), (ports.inputs,)))
        return native.FairQuestion(
            asking.domain._state(ports),
            asking.positions(protected, ports),
            _agreement(ports, output, rival, tolerance, threshold, lowest_wins),
            near.astype(float).ravel().tolist(),
        )

    return asking.call.deliver(*asking.run(native.fair, question))


def equivalent(
    first: NetworkLike,
    second: NetworkLike,
    domain: DomainLike,
    *,
    tolerance: float | None = None,
    threshold: float | None = None,
    output: int | None = None,
    rival: int | None = None,
    lowest_wins: bool = False,
    example_input: object = None,
    nnet_scaling: bool | None = None,
    **options: Unpack[NetworkOptions],
) -> Result:
    """Proves that two networks give each input the same class, or outputs within `tolerance`.

    With a `threshold`, the class is whether the output is above it.
    """
    call = Call("equivalent", options)
    asking = _Asking(call, [first, second], domain, nnet_scaling, example_input)

    def question(ports: Ports) -> object:
        agreement = _agreement(ports, output, rival, tolerance, threshold, lowest_wins)
        return native.EquivalenceQuestion(asking.domain._state(ports), agreement)

    return call.deliver(*asking.run(native.equivalent, question))


def lipschitz(
    network: NetworkLike,
    domain: DomainLike,
    constant: float | None = None,
    *,
    norm: Norm = "inf",
    features: Features | None = None,
    output: int | None = None,
    rival: int | None = None,
    precision: float = 0.01,
    example_input: object = None,
    nnet_scaling: bool | None = None,
    **options: Unpack[NetworkOptions],
) -> Result:
    """Proves that no output changes by more than `constant` times the distance between two inputs.

    Without a constant, the result's `lipschitz` brackets the least one, to the share `precision`.
    If there are `features`, the two inputs differ only in those.
    """
    asking = _Asking(Call("lipschitz", options), [network], domain, nnet_scaling, example_input)
    distance = _NORMS[spell_real_norm(norm)]

    def question(ports: Ports) -> object:
        moving = [] if features is None else asking.positions(features, ports)
        if features is not None and not moving:
            raise InputError("the list of features is empty")
        scores = _scores(ports.labels.main_output if output is None else output, rival)
        stated = asking.domain._state(ports)
        return native.LipschitzQuestion(stated, distance, moving, scores, constant, precision)

    result, draw = asking.run(native.lipschitz, question)
    if constant is None:  # A limit may have come before the search.
        result._fields.setdefault("lipschitz", {"lower": 0.0, "upper": None})
    return asking.call.deliver(result, draw)


class _Asking:
    """What the four questions have in common."""

    def __init__(
        self,
        call: Call,
        networks: list[NetworkLike],
        domain: DomainLike,
        nnet_scaling: bool | None,
        example_input: object,
    ) -> None:
        self.call = call
        self.domain = as_domain(domain)
        # Of two networks, the example is for whichever is a module.
        is_for_all = not any(map(is_module, networks))
        self._networks = [
            open_network(
                each,
                nnet_scaling,
                self.domain._shape,
                example_input if is_for_all or is_module(each) else None,
            )
            for each in networks
        ]

    def positions(self, features: Features, ports: Ports) -> list[int]:
        """The prefix of a one-hot group stands for its members."""
        names = self.domain._names_for(ports)
        found: list[int] = []
        for feature in listed(features):
            is_group = isinstance(feature, str) and feature in self.domain._one_hot
            members = [name for name in names if name.startswith(f"{feature}_")]
            found += positions(members if is_group else feature, names, ports.inputs)
        return found

    def run(
        self, start: Callable[..., native.Job], question_for: Callable[[Ports], object]
    ) -> tuple[Result, Callable[[str], str] | None]:
        if isinstance(ports := self._ports(), Result):
            return ports, None
        question = question_for(ports)
        if (limit := self._compare_in_domain(ports)) is not None:
            return limit, None
        natives = [each._native for each in self._networks]
        result = self.call.run(start, *natives, question)
        result._input_shape = (2, *self.domain._shape) if self.domain._shape else (2, -1)
        result._names = self.domain._names_for(ports)
        if (found := result.counterexample) is not None:
            for network in self._networks:
                network._compare_on(found.inputs, found.inputs)

        named = dict(zip("fg", natives, strict=True)) if len(natives) == 2 else {"": natives[0]}
        unlimited = Call("verify", {"axes": self.call.options.axes or None}).options
        stated = functools.cache(lambda: native.specification_of(unlimited, *natives, question))
        result._vnnlib = lambda: stated().to_vnnlib(unlimited, named)
        return result, lambda json: self.call.draw(json, named, stated())

    def _ports(self) -> Ports | Result:
        """The first network's, with what either says of its features and outputs."""
        found = []
        for network in self._networks:
            if isinstance(ports := network._ports_within(self.call, self.domain._shape), Result):
                return ports
            ports.check_shape(self.domain._shape, "the box")
            found.append(ports)
        return found[0]._replace(labels=found[0].labels.joined(found[-1].labels))

    def _compare_in_domain(self, ports: Ports) -> Result | None:
        """Compares each model with its export. Returns the call's result at a limit."""
        for network in self._networks:
            if network._original is None:
                continue
            region = native.Specification.from_domain(self.domain._state(ports), "")
            box = self.call.finish(native.enclosing_box, {"": network._native}, region).take_box()
            if isinstance(box, str):
                return Result.from_json(box)
            network._compare_on(*box)
        return None


def _scores(output: int | None, rival: int | None) -> native.Scores:
    return native.Scores(
        None if output is None else as_whole(output, "output"),
        None if rival is None else as_whole(rival, "rival"),
    )


def _agreement(
    ports: Ports,
    output: int | None,
    rival: int | None,
    tolerance: float | None,
    threshold: float | None,
    lowest_wins: bool,
) -> native.Agreement:
    if tolerance is None and threshold is None:
        if not ports.labels.has_classes:
            raise InputError(
                "the estimator does not choose one class among its outputs; give a tolerance or a "
                "threshold"
            )
    elif output is None:
        output = ports.labels.main_output
    return native.Agreement(_scores(output, rival), tolerance, threshold, bool(lowest_wins))
