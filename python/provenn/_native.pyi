"""What python/native/module.cpp defines."""

import enum
import os
from collections.abc import Iterable, Mapping, Sequence

_Path = str | os.PathLike[str]
_Numbers = float | str | list[float] | list[str]

version: str

class InputError(ValueError): ...

class Options:
    timeout: float
    proof: str
    axes: str
    def __init__(self, function: str, keywords: dict[str, bytes | None], /) -> None: ...

class Job:
    def fileno(self) -> int: ...
    def interrupt(self) -> None: ...
    def progress(self) -> tuple[float, int]: ...
    def take_page(self) -> str: ...
    def take_names(self) -> list[str]: ...
    def take_box(self) -> tuple[list[float], list[float]] | str: ...
    def take_json(self) -> str: ...

class Network:
    @staticmethod
    def from_file(file: _Path, scaled: bool | None, /) -> Network: ...
    @staticmethod
    def from_bytes(content: bytes, name: _Path, scaled: bool | None, /) -> Network: ...
    def ports(self, options: Options, count: int, /) -> tuple[list[list[int]], int, int]: ...
    def run(self, inputs: Iterable[float], /) -> list[float]: ...

class Domain:
    whole: Sequence[int]
    one_hot: Sequence[Sequence[int]]
    names: Sequence[str]
    output_names: Sequence[str]
    def __init__(
        self, lower: _Numbers, upper: _Numbers, centre: _Numbers, epsilon: _Numbers, /
    ) -> None: ...

class Specification:
    @staticmethod
    def from_file(file: _Path, /) -> Specification: ...
    @staticmethod
    def from_bytes(text: bytes, /) -> Specification: ...
    @staticmethod
    def from_domain(domain: Domain, assertions: str, /) -> Specification: ...
    def to_vnnlib(self, options: Options, networks: Mapping[str, Network], /) -> str: ...

class Norm(enum.Enum):
    inf = 0
    two = 1
    zero = 2
    one = 3

class RadiusQuestion:
    point: Sequence[float]
    norm: Norm
    lowest_wins: bool
    label: int | None
    rival: int | None
    condition: Specification | None
    lower: Sequence[float]
    upper: Sequence[float]
    precision: float
    max_radius: float
    at: float | None

class Scores:
    def __init__(self, output: int | None, rival: int | None, /) -> None: ...

class Agreement:
    def __init__(
        self, scores: Scores, tolerance: float | None, threshold: float | None, lowest_wins: bool, /
    ) -> None: ...

class MonotoneQuestion:
    def __init__(
        self,
        domain: Domain,
        rising: list[int],
        falling: list[int],
        scores: Scores,
        tolerance: float,
        /,
    ) -> None: ...

class FairQuestion:
    def __init__(
        self, domain: Domain, protected: list[int], agreement: Agreement, similarity: list[float], /
    ) -> None: ...

class EquivalenceQuestion:
    def __init__(self, domain: Domain, agreement: Agreement, /) -> None: ...

class LipschitzQuestion:
    def __init__(
        self,
        domain: Domain,
        norm: Norm,
        features: list[int],
        scores: Scores,
        constant: float | None,
        precision: float,
        /,
    ) -> None: ...

class SteppedNetwork:
    def __init__(self, file: _Path, /) -> None: ...
    @property
    def remembers(self) -> bool: ...
    def run(self, steps: Sequence[Sequence[float]], /) -> list[float]: ...

class SystemFile:
    file: _Path
    constants: Mapping[str, str]
    networks: Mapping[str, str]
    def set_scaling(self, scaled: bool | None, /) -> None: ...

class PolicyQuestion:
    model: _Path
    policy: _Path
    nnet_scaling: bool
    properties: _Path
    property: str
    constants: Mapping[str, str]
    applicability_filter: bool | None
    goal_terminal: bool
    stall_is_unsafe: bool
    probability: bool
    disable: str
    steps: int

def to_text(json: str, /) -> str: ...
def load(options: Options, network: Network, count: int, may_be_open: bool, /) -> Job: ...
def verify(
    options: Options,
    networks: Mapping[str, Network],
    specification: Specification,
    must_survive_rounding: bool,
    /,
) -> Job: ...
def enclosing_box(
    options: Options, networks: Mapping[str, Network], specification: Specification, /
) -> Job: ...
def output_range(
    options: Options, network: Network, region: Specification, precision: float, /
) -> Job: ...
def radius(options: Options, network: Network, question: RadiusQuestion, /) -> Job: ...
def monotone(options: Options, network: Network, question: MonotoneQuestion, /) -> Job: ...
def fair(options: Options, network: Network, question: FairQuestion, /) -> Job: ...
def equivalent(
    options: Options, first: Network, second: Network, question: EquivalenceQuestion, /
) -> Job: ...
def lipschitz(options: Options, network: Network, question: LipschitzQuestion, /) -> Job: ...
def specification_of(options: Options, /, *networks_and_question: object) -> Specification: ...
def list_properties(options: Options, system: SystemFile, /) -> Job: ...
def verify_system(options: Options, system: SystemFile, property: str, /) -> Job: ...
def write_milp(options: Options, system: SystemFile, property: str, file: _Path, /) -> Job: ...
def network_calls(options: Options, system: SystemFile, property: str, json: str, /) -> Job: ...
def simulate(options: Options, system: SystemFile, steps: int, runs: int, /) -> Job: ...
def replay(options: Options, system: SystemFile, runs: _Path, /) -> Job: ...
def policy_properties(options: Options, question: PolicyQuestion, /) -> Job: ...
def verify_policy(options: Options, question: PolicyQuestion, /) -> Job: ...
def draw(options: Options, json: str, /, *question: object) -> Job: ...
def to_html(json: str, /) -> str: ...
def prepare_outputs(report: _Path, milp: _Path, proof: _Path, /) -> None: ...
def write_report(file: _Path, page: str, /) -> None: ...
