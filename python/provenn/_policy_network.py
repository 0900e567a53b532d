"""A policy that is given as a network, with lists of what it sees and chooses."""

from __future__ import annotations

import json
import sys
from collections.abc import Iterable, Mapping, Sequence
from decimal import Decimal
from fractions import Fraction
from typing import Any, TypeAlias

import numpy as np

from provenn._call import Call
from provenn._installation import InputError, native
from provenn._network import Network, NetworkLike, is_module, open_network
from provenn._result import Result

Input: TypeAlias = str | float | Mapping[str, Any]


def one_hot(of: Input, values: Iterable[object] | None = None) -> dict[str, Any]:
    """An input of a policy for each value of a variable or an expression: 1 if it has that value.

    By default the values are those of its range, from the least up.
    """
    return {"one-hot": of} if values is None else {"one-hot": of, "values": list(values)}


def spell_inputs(inputs: Sequence[Input] | None) -> list[str]:
    """A text stays as it is, and any other entry becomes JSON."""
    if isinstance(inputs, str | Mapping):
        raise TypeError("inputs is a list, with an entry for each input or one-hot group")
    return [
        each if isinstance(each, str) else json.dumps(each, default=_as_jani, allow_nan=False)
        for each in (() if inputs is None else inputs)
    ]


def spell_actions(actions: Sequence[str] | None) -> list[str]:
    names = [] if actions is None else list(actions)
    if isinstance(actions, str) or not all(isinstance(name, str) for name in names):
        raise TypeError("actions is a list, with the name of the action of each output")
    return names


def open_policy(
    policy: NetworkLike, question: native.PolicyQuestion, call: Call, example_input: object
) -> Network | Result:
    """A module is exported on what the question's inputs give it, and compared with its export on
    random states. Returns the call's result, if a limit is reached first."""
    is_from_sb3 = any(
        kind.__module__.partition(".")[0] == "stable_baselines3" for kind in type(policy).__mro__
    )
    if not (is_from_sb3 or is_module(policy) or isinstance(policy, Network)):
        return open_network(policy, example_input=example_input)
    found = call.run(native.policy_inputs, question, "")
    if found.reason:
        return found
    rows = np.array([step["input"] for step in found.trace or []], dtype=float)
    if is_from_sb3:
        from provenn._stable_baselines import scores_of

        policy, example_input = scores_of(policy, rows)
    elif is_module(policy) and example_input is None:
        example_input = _find_example(policy, rows, len(question.actions))
    network = open_network(policy, example_input=example_input)
    _compare(network, rows)
    return network


def compare_on_run(
    network: Network, question: native.PolicyQuestion, call: Call, violation: Result
) -> None:
    """The run is one of the export, and must be one of the module too."""
    if network._original is not None:
        found = call.run(native.policy_inputs, question, violation.to_json())
        _compare(network, np.array([step["input"] for step in found.trace or []], dtype=float))


def _compare(network: Network, rows: Any) -> None:
    original = network._original
    # With another count, the reader refuses the lists.
    if original is not None and rows.shape[1:] == (original.inputs,):
        original.compare(network._native.run, rows)


def _find_example(module: Any, rows: Any, actions: int) -> object:
    """A module takes a batch or a single state, in reals or, for an embedding, in integers."""
    from provenn._torch_export import as_examples, evaluating

    torch = sys.modules["torch"]
    forms = [as_examples(module, rows[0].tolist())[0]]
    if np.array_equal(rows, rows.round()):
        forms.append(torch.tensor(rows[0]).long())
    examples = [shaped for form in forms for shaped in (form[None], form)]
    failures, runnable = [], []
    for example in examples:
        try:
            with evaluating(module), torch.no_grad():
                scores = module(example.clone())
        except Exception as error:
            failures.append(error)
            continue
        if torch.is_tensor(scores) and scores.numel() == actions:
            return example
        runnable.append(example)
    if runnable:
        return runnable[0]
    cause = str(failures[0]).strip().partition("\n")[0]
    raise InputError(
        f"{type(module).__name__} does not run on the {rows.shape[1]} numbers that the inputs "
        f"give: {cause}. Write provenn.one_hot(name) for a one-hot group, or give an example_input "
        "if the module takes another shape"
    ) from failures[0]


def _as_jani(value: object) -> object:
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    if isinstance(value, Decimal | Fraction):
        numerator, denominator = value.as_integer_ratio()
        return {"op": "/", "left": numerator, "right": denominator}
    if isinstance(value, Mapping):
        return dict(value)
    raise TypeError(
        f"an input is a text, a number or a JANI expression, not {type(value).__name__}"
    )
