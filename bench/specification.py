"""Evaluates VNN-LIB 1 and 2 at a point, exactly. It shares no code with the verifier."""

import gzip
import itertools
import operator
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from functools import reduce
from pathlib import Path
from typing import Any

Expression = str | list["Expression"]

TOKEN = re.compile(r';[^\r\n]*|"[^"]*"|[()]|[^\s();\[]+(?:\s*\[[^\]]*\])?')

COMPARISONS: dict[str, Callable[[Fraction, Fraction], bool]] = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "=": operator.eq,
    "==": operator.eq,
}
ARITHMETIC = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv}


def read_bytes(path: Path) -> bytes:
    stored = path.read_bytes()
    return gzip.decompress(stored) if stored.startswith(b"\x1f\x8b") else stored


def parse(text: str) -> list[Any]:
    stack: list[list[Expression]] = [[]]
    for token in TOKEN.findall(text):
        if token == "(":
            stack.append([])
        elif token == ")":
            closed = stack.pop()
            stack[-1].append(closed)
        elif token.startswith('"'):
            stack[-1].append(token[1:-1])
        elif not token.startswith(";"):
            stack[-1].append("".join(token.split()))
    (commands,) = stack
    return commands


@dataclass
class Tensor:
    role: str  # input, hidden or output
    elements: list[str]
    onnx_name: str = ""


@dataclass
class DeclaredNetwork:
    name: str
    equal_to: str = ""
    tensors: list[Tensor] = field(default_factory=list)

    def elements(self, role: str) -> list[str]:
        return [name for tensor in self.tensors if tensor.role == role for name in tensor.elements]


def declared_network(command: list[Any]) -> DeclaredNetwork:
    network = DeclaredNetwork(command[1])
    for keyword, name, *rest in command[2:]:
        if keyword == "equal-to":
            network.equal_to = name
        elif keyword.startswith("declare-"):
            shape = [int(size) for size in re.findall(r"\d+", rest[0].partition("[")[2])]
            indices = (",".join(map(str, i)) for i in itertools.product(*map(range, shape)))
            elements = [f"{name}[{index}]" if index else name for index in indices]
            network.tensors.append(Tensor(keyword.removeprefix("declare-"), elements, *rest[1:]))
    return network


class Specification:
    def __init__(self, path: Path) -> None:
        commands = parse(read_bytes(path).decode("utf-8-sig"))
        self.assertions = [command[1] for command in commands if command[0] == "assert"]
        self.networks = [declared_network(c) for c in commands if c[0] == "declare-network"]
        self.version = 2 if self.networks else 1
        if self.version == 1:
            names = [c[1] for c in commands if c[0] in ("declare-const", "declare-fun")]
            inputs = sum(name.startswith("X_") for name in names)
            outputs = max((int(name[2:]) + 1 for name in names if name.startswith("Y_")), default=0)
            tensors = [
                Tensor("input", [f"X_{i}" for i in range(inputs)]),
                Tensor("output", [f"Y_{i}" for i in range(outputs)]),
            ]
            self.networks = [DeclaredNetwork("", tensors=tensors)]

    def read_assignment(self, text: str) -> dict[str, Fraction]:
        """The inputs of the counterexample that follows `sat`."""
        if self.version == 1:
            pairs = re.findall(r"\(\s*(X_\d+)\s+([^\s()]+)\s*\)", text)
            return {name: Fraction(value) for name, value in pairs}
        lines = iter(text.strip().splitlines())
        values: dict[str, Fraction] = {}
        for tensor in (tensor for network in self.networks for tensor in network.tensors):
            _header, *numbers = itertools.islice(lines, 1 + len(tensor.elements))
            if tensor.role == "input":
                values.update(zip(tensor.elements, map(Fraction, numbers), strict=True))
        return values

    def is_met_by(self, values: Mapping[str, Fraction]) -> bool:
        return all(evaluate(assertion, values) for assertion in self.assertions)


def evaluate(expression: Any, values: Mapping[str, Fraction]) -> Any:
    if isinstance(expression, str):
        if expression in ("true", "false"):
            return expression == "true"
        return values[expression] if expression[0].isalpha() else Fraction(expression)
    head, *rest = expression
    lazily = (evaluate(argument, values) for argument in rest)
    if head in ("and", "or"):
        return all(lazily) if head == "and" else any(lazily)
    arguments = list(lazily)
    if head in COMPARISONS:
        return all(itertools.starmap(COMPARISONS[head], itertools.pairwise(arguments)))
    if head in ("!=", "distinct"):
        return len(set(arguments)) == len(arguments)
    if head == "not":
        return not arguments[0]
    if head == "=>":
        return arguments[-1] or not all(arguments[:-1])
    if head == "-" and len(arguments) == 1:
        return -arguments[0]
    return reduce(ARITHMETIC[head], arguments)
