"""Results: the command line's JSON, as attributes."""

from __future__ import annotations

import builtins
import copy
import functools
import html
import json
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Generic, Literal, NamedTuple, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

from provenn._installation import InputError, native
from provenn._summary import KeptClass, brief, two_runs

Verdict: TypeAlias = Literal["holds", "violated", "unknown", "timed-out"]
Trace: TypeAlias = list[dict[str, Any]]

_Value = TypeVar("_Value")
_SHOWN = (
    "verdict",
    "vacuous",
    "property",
    "reason",
    "radius",
    "ranges",
    "lipschitz",
    "probability",
    "expectation",
    "counterexample",
    "last_chance",
)


class Run(NamedTuple):
    inputs: NDArray[np.float64]
    outputs: NDArray[np.float64]


@dataclass(frozen=True, eq=False, repr=False)
class Counterexample:
    """`inputs` has the shape of a box or a point that was given in Python. The rest are flat.

    Of a question on two runs, `runs` has each one's inputs and outputs.
    """

    inputs: NDArray[np.float64]
    outputs: NDArray[np.float64]
    hidden: NDArray[np.float64]
    tensors: list[dict[str, Any]]
    float32: bool
    survives_rounding: bool
    runs: tuple[Run, ...] = ()
    summary: str = ""

    def __repr__(self) -> str:
        if self.runs:
            return f"Counterexample({self.summary})"
        shown = f"inputs={brief(self.inputs)}, outputs={brief(self.outputs)}"
        return f"Counterexample({self.summary}{': ' if self.summary else ''}{shown})"


class LipschitzBracket(NamedTuple):
    """The counterexample's two runs reach `lower`. `upper` is proved, or else infinite."""

    lower: float
    upper: float


class Probability(NamedTuple):
    lower: float
    upper: float


class Expectation(NamedTuple):
    lower: float
    upper: float


class LastChance(NamedTuple):
    """The last step of an unsafe run at which other actions would have kept it safe."""

    step: int
    actions: list[str]


class Radius(NamedTuple):
    robust_at: float | None
    violated_at: float | None


class OutputRange(NamedTuple):
    """What is not known is infinite."""

    lower: float
    lowest_seen: float
    highest_seen: float
    upper: float


class StartRegion(NamedTuple):
    """A box of starts. Unless it `holds`, no run from it fails before step `safe_steps`."""

    lower: tuple[float, ...]
    upper: tuple[float, ...]
    holds: bool
    safe_steps: int


class ProvedStarts(NamedTuple):
    """The regions tile the box of the start ranges, and have a range for each of the names."""

    names: list[str]
    regions: list[StartRegion]


_UNKNOWN_RANGE = OutputRange(-math.inf, math.inf, -math.inf, math.inf)


def _has_two_runs(tensors: list[dict[str, Any]]) -> bool:
    """Whether the second half of the inputs, and of the outputs, is laid out as the first."""
    for role in ("input", "output"):
        sizes = [math.prod(each["shape"]) for each in tensors if each["role"] == role]
        if not sizes or sizes[: len(sizes) // 2] != sizes[len(sizes) // 2 :]:
            return False
    # One network with two inputs and two outputs declares both inputs first.
    roles = [each["role"] for each in tensors if each["role"] != "hidden"]
    return roles[: len(roles) // 2] == roles[len(roles) // 2 :]


class _Field(Generic[_Value]):
    """A read-only attribute: the JSON's key of the same name, or a default where it has none."""

    def __init__(self, default: _Value) -> None:
        self._default = default

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, result: Result | None, owner: type) -> _Value:
        fields = {} if result is None else result._fields
        return fields[self._name] if self._name in fields else copy.copy(self._default)

    def __set__(self, result: Result, value: object) -> None:
        raise AttributeError(f"a result's {self._name} cannot be changed")


class Result:
    """The answer to a question. It is true only if the verdict is `holds`, and not vacuously."""

    verdict = _Field[Verdict]("unknown")
    vacuous = _Field(False)
    rigorous = _Field(True)
    arithmetic = _Field("real")
    method = _Field("")
    seconds = _Field(0.0)
    warnings = _Field[list[str]]([])
    statistics = _Field[dict[str, int]]({})
    reason = _Field[str | None](None)
    proved = _Field[float | None](None)
    property = _Field[str | None](None)
    argument = _Field[str | None](None)
    remembers = _Field[dict[str, bool] | None](None)
    trace = _Field[Trace | None](None)
    label = _Field[int | None](None)
    exact = _Field[dict[str, Any] | None](None)

    # What the question knew, and the JSON does not say.
    _names: tuple[str, ...] = ()
    _kept_class: KeptClass | None = None
    _vnnlib: Callable[[], str] | None = None

    def __init__(self, fields: dict[str, Any]) -> None:
        self._fields = fields
        self._input_shape: tuple[int, ...] = ()
        self._draw: Callable[[str], str] | None = None

    @classmethod
    def from_json(cls, text: str | bytes) -> Result:
        """From one line that `--json` printed."""
        try:
            fields = json.loads(text)
        except ValueError as error:
            raise InputError(f"this is not a result in JSON: {error}") from None
        if not isinstance(fields, dict) or fields.get("format") != 1 or "verdict" not in fields:
            raise InputError("this is not a result in JSON of format 1")
        return cls(fields)

    def to_json(self) -> str:
        """The line that `--json` prints."""
        return json.dumps(self._fields, separators=(",", ":")) + "\n"

    def to_text(self) -> str:
        """What the command line prints."""
        return native.to_text(self.to_json())

    def to_html(self) -> str:
        """The page that `--report` writes. Pickling drops the question and its picture."""
        return (self._draw or native.to_html)(self.to_json())

    def to_vnnlib(self) -> str:
        """What `monotone`, `fair`, `equivalent` or `lipschitz` asked, in VNN-LIB 2."""
        if self._vnnlib is None:
            raise InputError("only a result on two runs keeps its question, until it is pickled")
        return self._vnnlib()

    def _repr_html_(self) -> str:
        """A frame keeps the page's style and the notebook's apart."""
        return (
            f'<iframe title="ProveNN report" sandbox srcdoc="{html.escape(self.to_html())}" '
            'style="width: 100%; height: 64em; border: 0; resize: vertical"></iframe>'
        )

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_draw": None, "_vnnlib": None}

    @functools.cached_property
    def counterexample(self) -> Counterexample | None:
        if (found := self._fields.get("counterexample")) is None:
            return None
        inputs = np.array(found["inputs"], dtype=float).reshape(self._input_shape or -1)
        outputs = np.array(found["outputs"], dtype=float)
        runs: tuple[Run, ...] = ()
        summary = ""
        if _has_two_runs(found.get("tensors", [])):
            halves = inputs if inputs.ndim > 1 else inputs.reshape(2, -1)
            runs = tuple(map(Run, halves, outputs.reshape(2, -1)))
            summary = two_runs(halves, outputs.reshape(2, -1), self._names)
        elif self._kept_class is not None:
            summary = self._kept_class.lost_at(outputs)
        return Counterexample(
            inputs=inputs,
            outputs=outputs,
            hidden=np.array(found.get("hidden", []), dtype=float),
            tensors=found.get("tensors", []),
            float32=found["float32"],
            survives_rounding=found["survives_rounding"],
            runs=runs,
            summary=summary,
        )

    @builtins.property
    def holds(self) -> bool:
        """The verdict is `holds`, and not vacuously."""
        return self.verdict == "holds" and not self.vacuous

    @builtins.property
    def lipschitz(self) -> LipschitzBracket | None:
        if (ends := self._fields.get("lipschitz")) is None:
            return None
        return LipschitzBracket(ends["lower"], math.inf if ends["upper"] is None else ends["upper"])

    @builtins.property
    def probability(self) -> Probability | None:
        bounds = self._fields.get("probability")
        return None if bounds is None else Probability(bounds["lower"], bounds["upper"])

    @builtins.property
    def expectation(self) -> Expectation | None:
        ends = self._fields.get("expectation")
        return None if ends is None else Expectation(float(ends["lower"]), float(ends["upper"]))

    @builtins.property
    def last_chance(self) -> LastChance | None:
        chance = self._fields.get("last_chance")
        return None if chance is None else LastChance(chance["step"], list(chance["actions"]))

    @builtins.property
    def radius(self) -> Radius | None:
        ends = self._fields.get("radius")
        return None if ends is None else Radius(ends["robust_at"], ends["violated_at"])

    @builtins.property
    def ranges(self) -> list[OutputRange] | None:
        if "ranges" not in self._fields:
            return None
        return [
            _UNKNOWN_RANGE._replace(**{end: at for end, at in ends.items() if at is not None})
            for ends in self._fields["ranges"]
        ]

    @functools.cached_property
    def starts(self) -> ProvedStarts | None:
        if (starts := self._fields.get("starts")) is None:
            return None
        regions = [
            StartRegion(
                lower=tuple(-math.inf if end is None else end for end in region["lower"]),
                upper=tuple(math.inf if end is None else end for end in region["upper"]),
                holds=region["holds"],
                safe_steps=region["safe_steps"],
            )
            for region in starts["regions"]
        ]
        return ProvedStarts(list(starts["names"]), regions)

    def __bool__(self) -> bool:
        return self.holds

    def __repr__(self) -> str:
        values = {name: repr(value) for name in _SHOWN if (value := getattr(self, name))}
        if self.ranges and len(self.ranges) > 4:
            values["ranges"] = f"<{len(self.ranges)} ranges>"
        shown = [f"{name}={value}" for name, value in values.items()]
        shown += [f"trace=<{len(self.trace)} steps>"] if self.trace else []
        shown += [f"starts=<{len(self.starts.regions)} regions>"] if self.starts else []
        return f"Result({', '.join(shown)}, seconds={self.seconds:.3g})"

    if not TYPE_CHECKING:

        def __getattr__(self, name):
            """The keys that only some results have, such as a batch's `network`."""
            try:
                return self.__dict__["_fields"][name]
            except KeyError:
                raise AttributeError(f"a result has no attribute {name!r}") from None
