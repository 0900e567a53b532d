"""The exact weights of an expression in `X` and `Y` that is linear."""

import re
from collections.abc import Iterator
from fractions import Fraction

from provenn._installation import InputError
from provenn._network import Ports
from provenn._terms import Expression, _Sum

# A weight for each variable, such as `Y_3`. The constant has the empty name.
Weights = dict[str, Fraction]

_NOT_LINEAR = (
    "`bounds` takes linear expressions, with no abs, max, min, derivative or product of "
    "variables; bound the parts, or state a claim for `verify`"
)


def linear_rows(expression: Expression, ports: Ports) -> Iterator[tuple[list[str], list[str], str]]:
    """For each term, the weights of the outputs and of the inputs, and the constant."""
    for term in expression._flat():
        if not isinstance(term, _Sum):
            raise InputError(_NOT_LINEAR)
        tokens = iter(re.findall(r"[()]|[^\s()]+", f"(+ {' '.join(term.parts)})"))
        weights = _read(next(tokens), tokens)
        constant = str(weights.pop("", 0))
        rows: dict[str, list[str]] = {"X": [], "Y": []}
        for name, weight in weights.items():
            letter, index = name[0], int(name[2:])
            count, kind = (ports.inputs, "inputs") if letter == "X" else (ports.outputs, "outputs")
            if index >= count:
                raise InputError(f"there is no {letter}[{index}]: the network has {count} {kind}")
            rows[letter] = rows[letter] or ["0"] * count
            rows[letter][index] = str(weight)
        yield rows["Y"], rows["X"], constant


def _read(token: str, rest: Iterator[str]) -> Weights:
    """Of the term of VNN-LIB that starts with the token."""
    if token != "(":
        return {token: Fraction(1)} if token[0] in "XY" else {"": Fraction(token)}
    head = next(rest)
    parts = [_read(each, rest) for each in iter(lambda: next(rest), ")")]
    if head == "+":
        total: Weights = {}
        for name, weight in (item for part in parts for item in part.items()):
            total[name] = total.get(name, 0) + weight
        return total
    if head == "-" and len(parts) == 1:
        factor = Fraction(-1)
    elif head in "*/" and len(parts) == 2 and parts[1].keys() == {""}:
        factor = parts[1][""] if head == "*" else 1 / parts[1][""]
    else:
        raise InputError(_NOT_LINEAR)
    return {name: factor * weight for name, weight in parts[0].items()}
