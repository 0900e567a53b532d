"""The questions about an action policy on a JANI model."""

from __future__ import annotations

import contextlib
import json
import os
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from provenn._call import Call
from provenn._installation import InputError, native
from provenn._network import File, Network, NetworkLike
from provenn._numbers import Constants, as_whole, spell_constants
from provenn._policy_network import (
    Input,
    compare_on_run,
    open_policy,
    spell_actions,
    spell_inputs,
)
from provenn._result import Result

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from provenn._options import Limits, Options

_DEFAULTS = native.PolicyQuestion()


def verify_policy(
    model: File,
    policy: NetworkLike | None = None,
    *,
    inputs: Sequence[Input] | None = None,
    actions: Sequence[str] | None = None,
    example_input: object = None,
    properties: File | None = None,
    property: str | int | None = None,
    const: Constants | None = None,
    applicability_filter: bool | None = None,
    goal_terminal: bool = False,
    stall_is_unsafe: bool = False,
    probability: bool = False,
    disable: str | Sequence[str] = (),
    steps: int = _DEFAULTS.steps,
    nnet_scaling: bool = False,
    **options: Unpack[Options],
) -> Result:
    """Proves that the policy never reaches an unsafe state, or finds a run that does.

    `policy` is a .jani2nnet file; by default, the one that the property names. With `inputs` and
    `actions` it is a network, such as a PyTorch module, that sees those inputs and has an output
    for each action. An input is a name, a formula such as "abs(x - 3) / 10", a `one_hot` group, or
    a JANI expression as a dictionary.
    """
    call = Call("verify_policy", options)
    question = new_question(model, properties, const, inputs, actions)
    question.property = "" if property is None else str(property)
    question.applicability_filter = applicability_filter
    question.goal_terminal = goal_terminal
    question.stall_is_unsafe = stall_is_unsafe
    question.probability = probability
    question.disable = disable if isinstance(disable, str) else ",".join(disable)
    question.steps = as_whole(steps, "steps")
    question.nnet_scaling = nnet_scaling
    network = give_policy(question, policy, call, example_input)
    if isinstance(network, Result):
        return call.deliver(network)

    def draw(json: str) -> str:
        with network_in_file(question, network):
            return call.draw(json, question)

    with network_in_file(question, network):
        result = call.run(native.verify_policy, question)
        if network is not None and result.trace:
            compare_on_run(network, question, call, result)
    return call.deliver(result, draw)


def policy_properties(
    model: File,
    policy: NetworkLike | None = None,
    *,
    properties: File | None = None,
    const: Constants | None = None,
    **options: Unpack[Limits],
) -> list[str]:
    """Names every property of the file, as the command line does when it is given none.

    That includes a property that cannot be answered, for which `verify_policy` raises `InputError`.
    The policy makes no difference.
    """
    call = Call("simulate", {"quiet": True, **options})
    return call.finish(
        native.policy_properties, new_question(model, properties, const)
    ).take_names()


def save_policy(
    file: File,
    model: File,
    policy: NetworkLike,
    *,
    inputs: Sequence[Input],
    actions: Sequence[str],
    example_input: object = None,
    const: Constants | None = None,
    applicability_filter: bool = False,
) -> None:
    """Writes a .jani2nnet file for the command line and the checker.

    A network that is in memory is written beside it, under the same name with the suffix .onnx or
    .nnet. Proofs that `verify_policy` wrote for the same arguments hold for these files.
    """
    file = Path(file)
    if file.suffix != ".jani2nnet":
        raise InputError(f"{file}: the name of a policy's file ends in .jani2nnet")
    question = new_question(model, None, const, inputs, actions)
    network = give_policy(question, policy, Call("simulate", {"quiet": True}), example_input)
    if isinstance(network, Result):
        raise MemoryError(network.reason)
    if network is None:
        raise InputError("a policy needs its inputs and its actions")
    if question.nnet_scaling:
        raise InputError(
            f"{file}: a .jani2nnet file cannot state `nnet_scaling`; write the scaling in `inputs`,"
            " or give the command line the .nnet file with --nnet-scaling, --inputs and --actions"
        )
    stored = network._as_file(file.with_suffix(_suffix_of(network)))
    interface = {
        "file": os.path.relpath(os.path.realpath(stored), os.path.realpath(file.parent)),
        "input": [json.loads(each) if each.startswith("{") else each for each in question.inputs],
        "output": list(question.actions),
        **({"filter": True} if applicability_filter else {}),
    }
    file.write_text(json.dumps(interface, ensure_ascii=False, indent=2) + "\n", encoding="utf-8")


def new_question(
    model: File,
    properties: File | None,
    constants: Constants | None,
    inputs: Sequence[Input] | None = None,
    actions: Sequence[str] | None = None,
) -> native.PolicyQuestion:
    question = native.PolicyQuestion()
    question.model = model
    question.properties = properties or ""
    question.constants = spell_constants(constants)
    question.inputs = spell_inputs(inputs)
    question.actions = spell_actions(actions)
    return question


def give_policy(
    question: native.PolicyQuestion, policy: NetworkLike | None, call: Call, example_input: object
) -> Network | Result | None:
    """Returns the network if the policy is one, or the call's result if a limit is reached."""
    if not (question.inputs or question.actions) and isinstance(policy, str | os.PathLike | None):
        question.policy = policy or ""
        return None
    if policy is None or not (question.inputs and question.actions):
        raise InputError("a policy is a .jani2nnet file, or a network with `inputs` and `actions`")
    question.policy = "policy"  # It names the lists in messages.
    network = open_policy(policy, question, call, example_input)
    if isinstance(network, Network) and network._nnet_scaling is not None:
        question.nnet_scaling = network._nnet_scaling
    return network


@contextlib.contextmanager
def network_in_file(question: native.PolicyQuestion, network: Network | None) -> Iterator[None]:
    """A question names its network by a file, so one that is in memory is written to one."""
    if network is None:
        yield
        return
    with tempfile.TemporaryDirectory() as folder:
        question.policy = network._as_file(Path(folder, "policy" + _suffix_of(network)))
        try:
            yield
        except InputError as error:
            raise InputError(str(error).replace(folder + os.sep, "")) from None


def _suffix_of(network: Network) -> str:
    """An ONNX file begins with the tag of its version."""
    return ".onnx" if (network._content or b"\x08").startswith(b"\x08") else ".nnet"
