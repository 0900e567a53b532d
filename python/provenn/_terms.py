"""Arithmetic and comparisons on a network's inputs `X` and outputs `Y`, as in NumPy.

Nothing is computed here. An expression is put together as VNN-LIB, which the engine reads exactly.
"""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Any, NoReturn, TypeAlias

import numpy as np
from numpy.typing import NDArray

from provenn._installation import InputError
from provenn._numbers import Numbers, as_decimals, spell

_MOST_CASES = 10_000


def _list(head: str, parts: Sequence[str]) -> str:
    return parts[0] if len(parts) == 1 else f"({head} {' '.join(parts)})"


@dataclass(frozen=True)
class _Sum:
    parts: tuple[str, ...]
    cases = 1


@dataclass(frozen=True)
class _Extreme:
    """VNN-LIB has no maximum or minimum, so they stay outermost until a comparison unfolds them."""

    greatest: bool
    terms: tuple[_Term, ...]
    cases: int


_Term: TypeAlias = _Sum | _Extreme


@dataclass(frozen=True)
class _Claim:
    holds: str
    fails: str


def _extreme(greatest: bool, terms: Iterable[_Term]) -> _Extreme:
    listed = tuple(terms)
    cases = sum(term.cases for term in listed)
    if cases > _MOST_CASES:
        raise InputError(
            f"the expression has over {_MOST_CASES} cases, since each `abs`, `max` or `min` in a "
            "sum multiplies them; compare the parts one by one, or compute it in the network"
        )
    return _Extreme(greatest, listed, cases)


def _summands(term: _Sum | Decimal) -> tuple[str, ...]:
    return (spell(term),) if isinstance(term, Decimal) else term.parts


def _text(term: _Sum | Decimal) -> str:
    return _list("+", _summands(term))


def _add(left: _Term, right: _Term | Decimal) -> _Term:
    if isinstance(left, _Extreme):
        return _extreme(left.greatest, (_add(term, right) for term in left.terms))
    if isinstance(right, _Extreme):
        return _add(right, left)
    return _Sum(left.parts + _summands(right))


def _negate(term: _Term) -> _Term:
    if isinstance(term, _Extreme):
        return _extreme(not term.greatest, map(_negate, term.terms))
    return _Sum((f"(- {_text(term)})",))


def _subtract(left: _Term, right: _Term | Decimal) -> _Term:
    return _add(left, right.copy_negate() if isinstance(right, Decimal) else _negate(right))


def _scale(sign: str, left: _Term, right: _Term | Decimal) -> _Term:
    """`sign` is `*` or `/`."""
    if sign == "/" and not (isinstance(right, Decimal) and right):
        raise InputError("a divisor must be a constant other than zero")
    if isinstance(left, _Extreme) and isinstance(right, Decimal):
        scaled = (_scale(sign, term, right) for term in left.terms)
        return _extreme(left.greatest != (right < 0), scaled)
    if isinstance(left, _Extreme) or isinstance(right, _Extreme):
        raise InputError("an `abs`, a `max` or a `min` may be multiplied by constants only")
    return _Sum((f"({sign} {_text(left)} {_text(right)})",))


def _join(every: bool, claims: Iterable[_Claim]) -> _Claim:
    listed = list(claims)
    if not listed:
        raise InputError("the condition compares nothing; is a slice empty?")
    head, dual = ("and", "or") if every else ("or", "and")
    return _Claim(
        _list(head, [claim.holds for claim in listed]),
        _list(dual, [claim.fails for claim in listed]),
    )


def _below(strict: bool, left: _Term | Decimal, right: _Term | Decimal) -> _Claim:
    if isinstance(left, _Extreme):
        return _join(left.greatest, (_below(strict, term, right) for term in left.terms))
    if isinstance(right, _Extreme):
        return _join(not right.greatest, (_below(strict, left, term) for term in right.terms))
    relation, opposite = ("<", ">=") if strict else ("<=", ">")
    sides = f"{_text(left)} {_text(right)}"
    return _Claim(f"({relation} {sides})", f"({opposite} {sides})")


def _each(function: Callable[..., object], *arrays: NDArray[Any]) -> NDArray[Any]:
    return np.asarray(np.frompyfunc(function, len(arrays), 1)(*arrays), dtype=object)


class _NoArray:
    """NumPy would take it for a single object, so that `np.mean` of it would give it back whole."""

    __array_ufunc__ = None  # NumPy then leaves `array + expression` to the subclass.

    def __array_function__(self, function: Callable[..., object], *_: object) -> NoReturn:
        raise TypeError(
            f"numpy.{function.__name__} does not apply to provenn.X and provenn.Y; use operators, "
            "or the methods sum, mean, max, min, reshape, all and any"
        )


class Condition(_NoArray):
    """An array of comparisons, which holds if all of them do. `&`, `|` and `~` go by element."""

    def __init__(self, claims: NDArray[Any]) -> None:
        self._claims = claims

    def all(self) -> Condition:
        """One condition: every element holds."""
        return Condition(np.asarray(self._as_one(every=True)))

    def any(self) -> Condition:
        """One condition: some element holds."""
        return Condition(np.asarray(self._as_one(every=False)))

    def implies(self, other: Condition) -> Condition:
        """One condition: if every element of this holds, every element of the other does."""
        return ~self.all() | as_condition(other).all()

    def __and__(self, other: Condition) -> Condition:
        return self._combine(other, every=True)

    def __or__(self, other: Condition) -> Condition:
        return self._combine(other, every=False)

    def __invert__(self) -> Condition:
        return Condition(_each(lambda claim: _Claim(claim.fails, claim.holds), self._claims))

    def __bool__(self) -> NoReturn:
        raise TypeError(
            "a condition has no truth value until it is verified; write (a <= b) & (b <= c) for "
            "a <= b <= c, & | ~ for `and` `or` `not`, and Y[:n].max() for max(...)"
        )

    def __repr__(self) -> str:
        return f"<Condition {' '.join(claim.holds for claim in self._claims.flat)}>"

    def _combine(self, other: Condition, every: bool) -> Condition:
        claims = self._claims, as_condition(other)._claims
        return Condition(_each(lambda *pair: _join(every, pair), *claims))

    def _as_one(self, every: bool) -> _Claim:
        return _join(every, self._claims.flat)


def as_condition(value: object) -> Condition:
    if not isinstance(value, Condition):
        raise TypeError(
            f"expected a comparison of provenn.X or provenn.Y, not {type(value).__name__}; "
            "put each comparison in parentheses, as in (Y[0] > 0) & (Y[1] > 0)"
        )
    return value


def spell_condition(condition: Condition) -> str:
    return as_condition(condition)._as_one(every=True).holds


class Expression(_NoArray):
    """An array of terms in `X` and `Y`. It broadcasts with numbers and arrays."""

    def __init__(self, terms: NDArray[Any]) -> None:
        self._terms = terms

    @property
    def shape(self) -> tuple[int, ...]:
        return self._terms.shape

    def reshape(self, *shape: int) -> Expression:
        return Expression(self._terms.reshape(*shape))

    def sum(self) -> Expression:
        return Expression(np.asarray(functools.reduce(_add, self._flat())))

    def mean(self) -> Expression:
        return self.sum() / self._terms.size

    def max(self) -> Expression:
        return Expression(np.asarray(_extreme(True, self._flat())))

    def min(self) -> Expression:
        return Expression(np.asarray(_extreme(False, self._flat())))

    def __getitem__(self, index: Any) -> Expression:
        return Expression(np.asarray(self._terms[index], dtype=object))

    def __iter__(self) -> Iterator[Expression]:
        return (self[index] for index in range(len(self._terms)))

    def __neg__(self) -> Expression:
        return Expression(_each(_negate, self._terms))

    def __abs__(self) -> Expression:
        return Expression(_each(lambda term: _extreme(True, (term, _negate(term))), self._terms))

    def __add__(self, other: Operand) -> Expression:
        return Expression(self._with(_add, other))

    def __sub__(self, other: Operand) -> Expression:
        return Expression(self._with(_subtract, other))

    def __rsub__(self, other: Numbers) -> Expression:
        return -self + other

    def __mul__(self, other: Operand) -> Expression:
        return Expression(self._with(functools.partial(_scale, "*"), other))

    def __truediv__(self, other: Numbers) -> Expression:
        return Expression(self._with(functools.partial(_scale, "/"), other))

    __radd__ = __add__
    __rmul__ = __mul__

    def __matmul__(self, weights: Numbers) -> Expression:
        return self.__rmatmul__(_operand(weights).T)

    def __rmatmul__(self, weights: Numbers) -> Expression:
        rows = _operand(weights)
        if self._terms.ndim != 1 or rows.ndim > 2 or rows.shape[-1:] != self.shape:
            raise InputError("`@` takes a vector of terms, and weights with as many in each row")
        if rows.ndim == 1:
            return (self * rows).sum()
        return Expression(np.array([(self * row).sum()._terms[()] for row in rows], dtype=object))

    def __lt__(self, other: Operand) -> Condition:
        return Condition(self._with(functools.partial(_below, True), other))

    def __le__(self, other: Operand) -> Condition:
        return Condition(self._with(functools.partial(_below, False), other))

    def __gt__(self, other: Operand) -> Condition:
        return ~(self <= other)

    def __ge__(self, other: Operand) -> Condition:
        return ~(self < other)

    def __eq__(self, other: Operand) -> Condition:  # type: ignore[override]
        return (self <= other) & (self >= other)

    def __ne__(self, other: Operand) -> Condition:  # type: ignore[override]
        return ~(self == other)

    def __bool__(self) -> NoReturn:
        raise TypeError("an expression has no truth value; compare it, as in Y[0] > 0")

    def _with(self, function: Callable[..., object], other: Operand) -> NDArray[Any]:
        return _each(function, self._terms, _operand(other))

    def _flat(self) -> list[_Term]:
        if self._terms.size == 0:
            raise InputError("the expression has no terms; is a slice empty?")
        return list(self._terms.flat)


Operand: TypeAlias = Expression | Numbers


def _operand(value: Operand) -> NDArray[Any]:
    return value._terms if isinstance(value, Expression) else as_decimals(value, "a constant")


class _Variables(_NoArray):
    """A network's inputs or outputs, flattened row-major. Their number is not known yet."""

    def __init__(self, letter: str) -> None:
        self._letter = letter

    def __getitem__(self, index: Any) -> Expression:
        if isinstance(index, tuple):
            self._refuse()
        if isinstance(index, slice):
            if index.stop is None or index.stop < 0:
                self._refuse()
            index = range(index.start or 0, index.stop, index.step or 1)
        if np.asarray(index).dtype == bool:
            self._refuse()
        return Expression(_each(self._variable, np.asarray(index).astype(object)))

    def __repr__(self) -> str:
        return self._letter

    def _variable(self, index: int) -> _Sum:
        if operator.index(index) < 0:
            self._refuse()
        return _Sum((f"{self._letter}_{index}",))

    def _refuse(self, *_: object) -> NoReturn:
        x = self._letter
        raise TypeError(f"{x} is flat and has no known end; write {x}[3], {x}[:5] or {x}[[0, 2]]")

    # Iterating would never end, and the rest would give a message that does not help.
    __iter__ = __abs__ = __add__ = __sub__ = __mul__ = __rmul__ = __rmatmul__ = _refuse
    __lt__ = __le__ = __gt__ = __ge__ = _refuse


X = _Variables("X")
Y = _Variables("Y")
