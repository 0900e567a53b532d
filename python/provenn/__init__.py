"""ProveNN, a verifier for neural networks and the systems they control.

result = provenn.verify("model.onnx", provenn.keeps_class(image, 0.01, label=7))
if result.verdict == "violated":
    print(result.counterexample.inputs)
"""

from provenn._accuracy import CertifiedAccuracy, Plot, certified_accuracy
from provenn._bounds import Bounds, bounds
from provenn._checking import Check, check
from provenn._domain import Domain
from provenn._installation import InputError, __version__
from provenn._network import Network
from provenn._policies import policy_properties, save_policy, verify_policy
from provenn._policy_network import one_hot
from provenn._progress import Progress
from provenn._questions import output_range, radius, verify
from provenn._result import (
    Counterexample,
    Expectation,
    LastChance,
    LipschitzBracket,
    OutputRange,
    Probability,
    ProvedStarts,
    Radius,
    Result,
    Run,
    StartRegion,
)
from provenn._robustness import in_ball, keeps_class, keeps_outputs
from provenn._simulation import Simulation, simulate
from provenn._specification import Specification
from provenn._systems import list_properties, verify_system
from provenn._terms import Condition, Expression, X, Y, derivative
from provenn._two_runs import equivalent, fair, lipschitz, monotone

__all__ = [
    "Bounds",
    "CertifiedAccuracy",
    "Check",
    "Condition",
    "Counterexample",
    "Domain",
    "Expectation",
    "Expression",
    "InputError",
    "LastChance",
    "LipschitzBracket",
    "Network",
    "OutputRange",
    "Plot",
    "Probability",
    "Progress",
    "ProvedStarts",
    "Radius",
    "Result",
    "Run",
    "Simulation",
    "Specification",
    "StartRegion",
    "X",
    "Y",
    "__version__",
    "bounds",
    "certified_accuracy",
    "check",
    "derivative",
    "equivalent",
    "fair",
    "in_ball",
    "keeps_class",
    "keeps_outputs",
    "lipschitz",
    "list_properties",
    "monotone",
    "one_hot",
    "output_range",
    "policy_properties",
    "radius",
    "save_policy",
    "simulate",
    "verify",
    "verify_policy",
    "verify_system",
]
