"""Python's numbers and arrays, with their exact values.

The files' decimals are exact, so a float's shortest spelling would be another number: 0.1 is
written with all its 55 digits.
"""

import decimal
import operator
from collections.abc import Mapping
from decimal import Decimal
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from provenn._installation import InputError

Number: TypeAlias = float | Decimal
Numbers: TypeAlias = ArrayLike | Decimal
Constants: TypeAlias = Mapping[str, bool | Number | str]

# Sums and differences are not rounded in it.
EXACTLY = decimal.Context(prec=decimal.MAX_PREC, Emin=decimal.MIN_EMIN, Emax=decimal.MAX_EMAX)


def as_array(numbers: Any) -> NDArray[Any]:
    """Also of a PyTorch tensor that has a gradient, or is on another device."""
    if hasattr(numbers, "detach"):
        numbers = numbers.detach().cpu()
        numbers = numbers.double() if numbers.is_floating_point() else numbers
    return np.asarray(numbers)


def as_decimal(number: object, what: str) -> Decimal:
    if isinstance(number, np.generic):
        number = number.item()
    if isinstance(number, float | int):
        number = Decimal.from_float(number)
    if not isinstance(number, Decimal):
        raise TypeError(f"{what} must be a float, an int or a Decimal, not {type(number).__name__}")
    if number.is_nan():
        raise InputError(f"{what} is NaN")
    return number


def as_decimals(numbers: object, what: str) -> NDArray[Any]:
    array = as_array(numbers)
    flat = array.ravel().tolist()
    if array.dtype in (np.float32, np.float64) and not np.isnan(array).any():
        exact = map(Decimal.from_float, flat)
    else:
        exact = map(lambda number: as_decimal(number, what), flat)  # noqa: C417
    return np.fromiter(exact, dtype=object, count=array.size).reshape(array.shape)


def as_exact(numbers: object, what: str) -> NDArray[Any]:
    """A copy in doubles if those hold the numbers exactly, which is fast, and else in Decimals."""
    array = as_array(numbers)
    is_small_whole = array.dtype.kind in "iu" and np.all((array >= -(2**53)) & (array <= 2**53))
    if is_small_whole or (array.dtype in (np.float32, np.float64) and not np.isnan(array).any()):
        return array.astype(float)
    return as_decimals(array, what)


def exceeds(left: NDArray[Any], right: NDArray[Any]) -> NDArray[np.bool_]:
    """`left > right`, exactly, for arrays from `as_exact`."""
    if left.dtype != right.dtype:
        left, right = as_decimals(left, "a number"), as_decimals(right, "a number")
    return np.asarray(left > right, dtype=bool)


def as_whole(number: Any, what: str, least: int = 0, most: int = 2**63) -> int:
    whole = operator.index(number)
    if not least <= whole <= most:
        span = f"from {least} up" if most == 2**63 else f"from {least} to {most}"
        raise InputError(f"the {what} must be a whole number {span}, not '{whole}'")
    return whole


def spell(number: Decimal) -> str:
    if not number.is_finite():
        raise InputError(f"{number} is not a finite number")
    return format(number, "f")


def spell_constants(constants: Constants | None) -> dict[str, str]:
    """What `--const` would be given."""

    def spell_constant(name: str, value: object) -> str:
        if isinstance(value, bool | np.bool_):
            return str(value).lower()
        return value if isinstance(value, str) else spell(as_decimal(value, f"the constant {name}"))

    return {name: spell_constant(name, value) for name, value in (constants or {}).items()}
