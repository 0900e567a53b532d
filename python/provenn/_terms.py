"""Arithmetic and comparisons on a network's inputs `X` and outputs `Y`, as in NumPy.

Nothing is computed here. An expression is put together as VNN-LIB, which the engine reads exactly.
"""

from __future__ import annotations

import functools
import operator
import re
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
    has_abs: bool = False
    cases = 1


@dataclass(frozen=True)
class _Extreme:
    """VNN-LIB has no maximum or minimum, so they stay outermost until a comparison unfolds them.

    An absolute value is one too, since its cases are linear. Those multiply in a sum, so there it
    takes its `closed` form, with `abs`.
    """

    greatest: bool
    terms: tuple[_Term, ...]
    cases: int
    closed: _Sum | None = None


_Term: TypeAlias = _Sum | _Extreme


@dataclass(frozen=True)
class _Claim:
    holds: str
    fails: str


def _extreme(greatest: bool, terms: Iterable[_Term], closed: _Sum | None = None) -> _Extreme:
    listed = tuple(terms)
    cases = sum(term.cases for term in listed)
    if cases > _MOST_CASES:
        raise InputError(
            f"the expression has over {_MOST_CASES} cases, since each `max` or `min` in a sum "
            "multiplies them; compare the parts one by one, or compute it in the network"
        )
    return _Extreme(greatest, listed, cases, closed)


def _closed(term: _Term | Decimal) -> _Sum | None:
    if isinstance(term, Decimal):
        return _Sum((spell(term),))
    return term.closed if isinstance(term, _Extreme) else term


def _applied(head: str, *terms: _Term | Decimal) -> _Sum | None:
    """The closed form of an operation, if its operands have one."""
    sums = [each for term in terms if (each := _closed(term)) is not None]
    if len(sums) < len(terms):
        return None
    has_abs = head == "abs" or any(each.has_abs for each in sums)
    if head == "+":
        return _Sum(sums[0].parts + sums[1].parts, has_abs)
    return _Sum((f"({head} {' '.join(map(_text, sums))})",), has_abs)


def _summands(term: _Sum | Decimal) -> tuple[str, ...]:
    return (spell(term),) if isinstance(term, Decimal) else term.parts


def _text(term: _Sum | Decimal) -> str:
    return _list("+", _summands(term))


def _add(left: _Term, right: _Term | Decimal) -> _Term:
    closed = _applied("+", left, right)
    has_two_abs = all((each := _closed(term)) and each.has_abs for term in (left, right))
    if isinstance(left, _Extreme) and not has_two_abs:
        return _extreme(left.greatest, (_add(term, right) for term in left.terms), closed)
    if isinstance(right, _Extreme) and not has_two_abs:
        return _add(right, left)
    assert closed is not None
    return closed


def _negate(term: _Term) -> _Term:
    if isinstance(term, _Extreme):
        return _extreme(not term.greatest, map(_negate, term.terms), _applied("-", term))
    return _Sum((f"(- {_text(term)})",), term.has_abs)


def _absolute(term: _Term) -> _Term:
    return _extreme(True, (term, _negate(term)), _applied("abs", term))


def _subtract(left: _Term, right: _Term | Decimal) -> _Term:
    return _add(left, right.copy_negate() if isinstance(right, Decimal) else _negate(right))


def _scale(sign: str, left: _Term, right: _Term | Decimal) -> _Term:
    """`sign` is `*` or `/`."""
    if sign == "/" and not (isinstance(right, Decimal) and right):
        raise InputError("a divisor must be a constant other than zero")
    if isinstance(left, _Extreme) and isinstance(right, Decimal):
        scaled = (_scale(sign, term, right) for term in left.terms)
        return _extreme(left.greatest != (right < 0), scaled, _applied(sign, left, right))
    if (product := _applied(sign, left, right)) is None:
        raise InputError("a `max` or a `min` may be multiplied by constants only")
    return product


def _derivative(term: _Term, by: _Term) -> _Term:
    if not (isinstance(by, _Sum) and re.fullmatch(r"X_\d+", _text(by))):
        raise InputError("a derivative is by inputs, as in derivative(Y[0], X[:2])")
    if (slope := _applied("derivative", term, by)) is None:
        raise InputError("a `max` or a `min` has no derivative here; compute it in the network")
    return slope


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
        return Expression(_each(_absolute, self._terms))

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

    def __pow__(self, exponent: int) -> Expression:
        if not isinstance(exponent, int) or not 1 <= exponent <= 16:
            raise InputError("an exponent must be a whole number from 1 to 16")
        return functools.reduce(Expression.__mul__, [self] * exponent)

    __radd__ = __add__
    __rmul__ = __mul__

    def __matmul__(self, weights: Operand) -> Expression:
        return self._times(_operand(weights).T)

    def __rmatmul__(self, weights: Numbers) -> Expression:
        return self._times(_operand(weights))

    def _times(self, rows: NDArray[Any]) -> Expression:
        if self._terms.ndim != 1 or rows.ndim > 2 or rows.shape[-1:] != self.shape:
            raise InputError("`@` takes a vector of terms, and weights with as many in each row")
        products = Expression(_each(functools.partial(_scale, "*"), self._terms, rows))
        if rows.ndim == 1:
            return products.sum()
        return Expression(np.array([row.sum()._terms[()] for row in products], dtype=object))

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

    def __repr__(self) -> str:
        return f"<Expression of shape {self.shape}>"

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


def derivative(of: Expression, by: Expression) -> Expression:
    """The derivative of each term by each input, as in `derivative(Y[0], X[:2])`.

    Its shape is the terms' and then the inputs'. At a kink, it is the slope of one of the pieces.
    """
    if not (isinstance(of, Expression) and isinstance(by, Expression)):
        raise TypeError("a derivative is of indexed terms, as in derivative(Y[0], X[:2])")
    terms = of._terms.reshape(of.shape + (1,) * len(by.shape))
    return Expression(_each(_derivative, terms, by._terms))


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
    __pow__ = _refuse
    __lt__ = __le__ = __gt__ = __ge__ = _refuse


X = _Variables("X")
Y = _Variables("Y")
