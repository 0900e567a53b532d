"""The smooth functions of today's networks, whole and as exporters spell them out."""

from typing import Any

import numpy as np
import pytest
from network_reader import Reader, floats, model, node, single, variable

X = variable(2, 3, 4)
NUMBERS = {
    "half": floats(0.5),
    "one": floats(1),
    "three": floats(3),
    "root": floats(np.sqrt(2)),
    "minus_inverse_root": floats(-np.sqrt(0.5)),
    "k": floats(np.sqrt(2 / np.pi)),
    "c": floats(0.044715),
    "quick": floats([[[[1.702]]]]),
    "each": floats([1, 2, 3, 4]),
}


def spelled(text: str) -> Any:
    """Each step is an operator, its inputs and its output."""
    steps = [step.split() for step in text.split(";")]
    nodes = [node(name, " ".join(inputs), output) for name, *inputs, output in steps]
    used = {name: number for name, number in NUMBERS.items() if any(name in s for s in steps)}
    return model(nodes, x=X, **used)


@pytest.mark.parametrize(
    "operator", ["Asinh", "Atan", "Cosh", "Erf", "Gelu", "Mish", "Sinh", "Tan"]
)
def test_functions_on_the_whole_line(reader: Reader, operator: str) -> None:
    reader.compare(single(operator, X, opset=20))


@pytest.mark.parametrize(
    "text",
    [
        *(f"Tanh x t; {operator} t y" for operator in ("Acos", "Asin", "Atanh")),
        "Cosh x t; Add t half u; Acosh u y",
    ],
)
def test_functions_with_a_domain(reader: Reader, text: str) -> None:
    reader.compare(spelled(text))


def test_the_forms_of_gelu(reader: Reader) -> None:
    reader.compare(single("Gelu", X, opset=20, approximate="tanh"), tolerance=1e-6)
    assert "`fast`" in reader.refusal(single("Gelu", X, opset=20, approximate="fast"))


def test_softplus_does_not_overflow(reader: Reader) -> None:
    assert reader.run(single("Softplus", variable(2)), [[1e4, -1e4]]) == [[1e4, 0]]


@pytest.mark.parametrize(
    ("text", "unit"),
    [
        ("Div x root a; Erf a b; Add b one d; Mul x d e; Mul e half y", "Gelu"),
        ("Mul half x h; Div x root a; Erf a b; Add one b d; Mul h d y", "Gelu"),
        ("Mul x minus_inverse_root a; Erf a b; Sub one b d; Mul half d e; Mul e x y", "Gelu"),
        ("Erf x b; Mul x b d; Add d x y", "Gelu"),
        (
            "Pow x three p; Mul c p q; Add x q r; Mul k r a; Tanh a b; Add b one d; Mul x d y",
            "Gelu",
        ),
        ("Sigmoid x a; Mul x a y", "Swish"),
        ("Mul quick x a; Sigmoid a b; Mul b x y", "Swish"),
        ("Add x one z; Neg z n; Sigmoid n a; Mul z a y", "Swish"),
        ("Softplus x a; Tanh a b; Mul x b y", "Mish"),
        # These only look alike.
        ("Div x root a; Erf a b; Add b half d; Mul x d y", None),
        (
            "Pow x three p; Mul half p q; Add x q r; Mul k r a; Tanh a b; Add b one d; Mul x d y",
            None,
        ),
        ("Add x one a; Sigmoid a b; Mul x b y", None),
        ("Mul x each a; Sigmoid a b; Mul x b y", None),
        ("Sigmoid x a; Div x a y", None),
        ("Softplus x a; Mul a half h; Tanh h b; Mul x b y", None),
    ],
)
def test_spelled_out_activations(reader: Reader, text: str, unit: str | None) -> None:
    reader.compare(spelled(text), tolerance=2e-6)
    neurons = reader.describe(spelled(text))["neurons"]
    if unit is None:
        assert not {"Gelu", "Mish", "Swish"} & set(neurons)
    else:
        assert neurons == {unit: 24}


@pytest.mark.parametrize(
    ("operator", "box", "violation", "verdict"),
    [
        ("Gelu", (-1e6, 1e6), "(<= Y_0 -0.16998)", "unsat"),
        ("Gelu", (-10, 10), "(<= Y_0 -0.16997)", "sat"),
        ("Mish", (-5, 5), "(>= Y_0 (+ X_0 4.97))", "unsat"),
        ("Softplus", (0, 1000), "(>= Y_0 900)", "sat"),
        ("Softplus", (-1e5, 1e5), "(>= Y_0 (+ X_0 100001))", "unsat"),
        ("Tan", (-1.5, 1.5), "(>= Y_0 14.2)", "unsat"),
        ("Tan", (1, 2), "(>= Y_0 1000)", "sat"),
        ("Asin", (-1, 1), "(>= Y_0 1.571)", "unsat"),
        ("Asin", (-1, 1.5), "(>= Y_0 1.571)", "unknown"),
        ("Acosh", (0.5, 2), "(>= Y_0 2)", "unknown"),
        ("Atanh", (-1, 0), "(>= Y_0 1)", "unknown"),
    ],
)
def test_verdicts(
    reader: Reader,
    provenn: Any,
    operator: str,
    box: tuple[float, float],
    violation: str,
    verdict: str,
) -> None:
    question = reader.folder / "question.vnnlib"
    question.write_text(
        "(declare-const X_0 Real) (declare-const Y_0 Real)"
        f"(assert (>= X_0 {box[0]})) (assert (<= X_0 {box[1]})) (assert {violation})"
    )
    network = reader.save(single(operator, variable(1), opset=20))
    assert provenn("verify", network, question, "--timeout", 10).stdout.split()[0] == verdict
