"""The inputs that a model is meant for: a box, with whole numbers, one-hot groups and names."""

from __future__ import annotations

import math
import operator
from collections.abc import Iterable, Mapping, Sequence
from decimal import Decimal
from typing import Any, NamedTuple, Protocol, SupportsIndex, TypeAlias

import numpy as np
from numpy.typing import NDArray

from provenn._installation import InputError, native
from provenn._network import Ports
from provenn._numbers import Numbers, as_array, as_exact, exceeds, spell

Feature: TypeAlias = str | SupportsIndex
Features: TypeAlias = Feature | Iterable[Feature]
ByFeature: TypeAlias = Numbers | Mapping[Any, float]


class Box(NamedTuple):
    """The inputs from `lower` to `upper` that are at most `epsilon` from `centre`.

    The engine adds and subtracts, since it does so exactly. The arrays are from `as_exact`.
    """

    lower: NDArray[Any]
    upper: NDArray[Any]
    centre: NDArray[Any] | None = None
    epsilon: NDArray[Any] | None = None


class Domain:
    """The inputs from `lower` to `upper`. A bound that is left out, or infinite, is none.

    A feature is a position among the flattened inputs, or one of the `names`. Those come from a
    pandas Series among the bounds, or else from an estimator. `whole` lists the features that take
    only whole numbers, or is `True` for all. `one_hot` lists groups in which one feature is 1 and
    the rest are 0; a group is a list, or the prefix of its names, as "job" is of "job_clerk".
    """

    def __init__(
        self,
        lower: Numbers = -math.inf,
        upper: Numbers = math.inf,
        *,
        whole: bool | Features = False,
        one_hot: str | Iterable[Features] = (),
        names: Iterable[str] | None = None,
    ) -> None:
        self._names = _agreed(names, _labels_of(lower), _labels_of(upper))
        self._box = _box_between(lower, upper)
        self._whole = bool(whole) if isinstance(whole, bool | np.bool_) else listed(whole)
        groups = [one_hot] if isinstance(one_hot, str) else list(one_hot)
        if any(not isinstance(group, Iterable) for group in groups):
            raise InputError("one_hot is a list of groups, as in one_hot=[[3, 4, 5]]")
        self._one_hot = [group if isinstance(group, str) else listed(group) for group in groups]

    @classmethod
    def around(
        cls,
        centre: Numbers,
        epsilon: ByFeature,
        lower: Numbers = -math.inf,
        upper: Numbers = math.inf,
        *,
        whole: bool | Features = False,
        one_hot: str | Iterable[Features] = (),
        names: Iterable[str] | None = None,
    ) -> Domain:
        """Those of the inputs that are at most `epsilon` from `centre` in each feature.

        `epsilon` may be a dictionary by feature, in which those that are left out have 0.
        """
        known = _agreed(names, _labels_of(centre))
        domain = cls(lower, upper, whole=whole, one_hot=one_hot, names=known or None)
        point = as_exact(centre, "a coordinate of the point")
        if point.ndim == 0 or np.isinf(point.astype(float)).any():
            raise InputError("the point must be an array of finite numbers")
        margin = as_exact(by_feature(epsilon, domain._names, point.shape), "epsilon")
        if np.any(margin < 0):
            raise InputError("epsilon must not be negative")
        if np.any(exceeds(domain._box.lower, point) | exceeds(point, domain._box.upper)):
            raise InputError("the point lies outside the domain")
        np.broadcast_shapes(point.shape, margin.shape)  # It raises if epsilon does not suit.
        domain._box = domain._box._replace(centre=point, epsilon=margin)
        return domain

    @classmethod
    def of(
        cls,
        data: Any,
        *,
        whole: bool | Features | None = None,
        one_hot: str | Iterable[Features] = (),
        names: Iterable[str] | None = None,
    ) -> Domain:
        """The least box around the rows of a DataFrame or an array.

        By default, the whole features are the columns whose type is an integer or a truth value.
        """
        try:
            rows = as_array(data).astype(float)
        except (TypeError, ValueError) as error:
            raise InputError(f"the data must be numbers, as the model takes: {error}") from None
        if rows.ndim < 2 or rows.size == 0 or not np.isfinite(rows).all():
            raise InputError("the data must have a row for each point, and no missing value")
        if whole is None and hasattr(data, "dtypes"):
            whole = [i for i, dtype in enumerate(data.dtypes) if dtype.kind in "iub"]
        elif whole is None:
            whole = as_array(data).dtype.kind in "iub"
        known = _agreed(names, _labels_of(data)) or None
        domain = cls(rows.min(axis=0), rows.max(axis=0), whole=whole, one_hot=one_hot, names=known)
        domain._check_rows(rows.reshape(len(rows), -1))
        return domain

    def __repr__(self) -> str:
        return f"<Domain of shape {self._shape}>"

    @property
    def _shape(self) -> tuple[int, ...]:
        return np.broadcast_shapes(*(each.shape for each in self._box if each is not None))

    def _check_rows(self, rows: NDArray[np.float64]) -> None:
        """A domain that leaves out the very data would make a property hold too easily."""
        for feature in self._whole_among(self._names, rows.shape[1]):
            if np.any(rows[:, feature] % 1 != 0):
                name = self._names[feature] if self._names else feature
                raise InputError(f"the data has values of feature {name} that are not whole")
        for given in self._one_hot:
            part = rows[:, _group(given, self._names, rows.shape[1])]
            if not (np.isin(part, (0, 1)).all() and np.all(part.sum(axis=1) == 1)):
                raise InputError(
                    f"the group {given!r} is not one-hot in every row of the data; if a category's "
                    "column was dropped, list the others as whole features"
                )

    def _whole_among(self, names: Sequence[str], inputs: int) -> list[int]:
        if isinstance(self._whole, bool):
            return list(range(inputs)) if self._whole else []
        return positions(self._whole, names, inputs)

    def _names_for(self, ports: Ports) -> tuple[str, ...]:
        if self._names and len(self._names) != ports.inputs:
            raise InputError(
                f"the domain has {len(self._names)} names, but there are {ports.inputs} inputs"
            )
        return _agreed(self._names or None, ports.labels.features)

    def _state(self, ports: Ports) -> native.Domain:
        ports.check_shape(self._shape, "the box")
        stated = native.Domain(*(_for_engine(each, self._shape) for each in self._box))
        stated.names = names = self._names_for(ports)
        stated.output_names = ports.labels.outputs
        stated.whole = self._whole_among(names, ports.inputs)
        stated.one_hot = [_group(each, names, ports.inputs) for each in self._one_hot]
        return stated


class _DataFrame(Protocol):
    @property
    def columns(self) -> Any: ...


DomainLike: TypeAlias = Domain | tuple[Numbers, Numbers] | _DataFrame


def as_domain(domain: DomainLike) -> Domain:
    if isinstance(domain, Domain):
        return domain
    if hasattr(domain, "columns"):
        return Domain.of(domain)
    if isinstance(domain, tuple) and len(domain) == 2:
        return Domain(*domain)
    raise TypeError(
        "a domain is a provenn.Domain, a tuple (lower, upper) or a DataFrame, not "
        f"{type(domain).__name__}"
    )


def listed(features: Features) -> list[Feature]:
    if isinstance(features, str) or not isinstance(features, Iterable):
        return [features]
    return list(features)


def positions(features: Features, names: Sequence[str], inputs: int) -> list[int]:
    return [_position(feature, names, inputs) for feature in listed(features)]


def by_feature(numbers: ByFeature, names: Sequence[str], shape: tuple[int, ...]) -> Any:
    """A dictionary by feature as an array, with 0 for those that it leaves out."""
    if not isinstance(numbers, Mapping):
        _agreed(names or None, _labels_of(numbers))
        return numbers
    array = np.zeros(math.prod(shape))
    array[positions(list(numbers), names, array.size)] = list(numbers.values())
    return array.reshape(shape)


def _position(feature: Feature, names: Sequence[str], inputs: int) -> int:
    if isinstance(feature, bool | np.bool_):
        raise InputError("a feature is a position or a name, and not a truth value")
    if not isinstance(feature, str):
        if not 0 <= (position := operator.index(feature)) < inputs:
            raise InputError(f"there is no feature {position}: there are {inputs}")
        return position
    if not names:
        raise InputError(f"the features have no names, so '{feature}' is none; give names=")
    if names.count(feature) != 1:
        some = ", ".join(names[:20]) + (", ..." if len(names) > 20 else "")
        raise InputError(f"no one feature is named '{feature}'; the names are {some}")
    return names.index(feature)


def _group(group: str | list[Feature], names: Sequence[str], inputs: int) -> list[int]:
    if not isinstance(group, str):
        return positions(group, names, inputs)
    members = [i for i, name in enumerate(names) if name.startswith(f"{group}_")]
    if not members:
        raise InputError(
            f"no feature's name starts with '{group}_'; a one-hot group is such a prefix, or a list"
        )
    return members


def _labels_of(numbers: object) -> tuple[str, ...]:
    """Of a DataFrame's columns or a Series' entries, unless they are only numbered."""
    labels = getattr(numbers, "columns", getattr(numbers, "index", ()))
    if not isinstance(labels, Iterable) or not all(isinstance(each, str) for each in labels):
        return ()
    return tuple(labels)


def _agreed(*lists: Iterable[str] | None) -> tuple[str, ...]:
    """Columns in another order would give a verdict about another domain."""
    given = [names for each in lists if each is not None and (names := tuple(map(str, each)))]
    for other in given[1:]:
        if other != given[0]:
            raise InputError(
                f"the features are named in two ways, {list(given[0])} and {list(other)}; give "
                "them in the model's order"
            )
    return given[0] if given else ()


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
