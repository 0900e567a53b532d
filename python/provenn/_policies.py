"""The questions about an action policy on a JANI model."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from provenn._call import Call
from provenn._installation import native
from provenn._network import File
from provenn._numbers import Constants, as_whole, spell_constants
from provenn._result import Result

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from provenn._options import Limits, Options

_DEFAULTS = native.PolicyQuestion()


def verify_policy(
    model: File,
    policy: File | None = None,
    *,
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

    `policy` is a .jani2nnet file; by default, the one that the property names.
    """
    call = Call("verify_policy", options)
    question = _question(model, policy, properties, const)
    question.property = "" if property is None else str(property)
    question.applicability_filter = applicability_filter
    question.goal_terminal = goal_terminal
    question.stall_is_unsafe = stall_is_unsafe
    question.probability = probability
    question.disable = disable if isinstance(disable, str) else ",".join(disable)
    question.steps = as_whole(steps, "steps")
    question.nnet_scaling = nnet_scaling
    result = call.run(native.verify_policy, question)
    return call.deliver(result, lambda json: call.draw(json, question))


def policy_properties(
    model: File,
    policy: File | None = None,
    *,
    properties: File | None = None,
    const: Constants | None = None,
    **options: Unpack[Limits],
) -> list[str]:
    """Names every property of the file, as the command line does when it is given none.

    That includes a property that cannot be answered, for which `verify_policy` raises `InputError`.
    """
    call = Call("simulate", {"quiet": True, **options})
    question = _question(model, policy, properties, const)
    return call.finish(native.policy_properties, question).take_names()


def _question(
    model: File, policy: File | None, properties: File | None, constants: Constants | None
) -> native.PolicyQuestion:
    question = native.PolicyQuestion()
    question.model = model
    question.policy = policy or ""
    question.properties = properties or ""
    question.constants = spell_constants(constants)
    return question
