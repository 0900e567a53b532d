"""What python/native/module.cpp defines."""

import enum
import os
from collections.abc import Mapping, Sequence

_Path = str | os.PathLike[str]

version: str

class InputError(ValueError): ...

class Options:
    timeout: float
    def __init__(self, function: str, keywords: dict[str, bytes | None], /) -> None: ...

class Job:
    def fileno(self) -> int: ...
    def interrupt(self) -> None: ...
    def progress(self) -> tuple[float, int]: ...
    def take_json(self) -> str: ...

class Network:
    @staticmethod
    def from_file(file: _Path, scaled: bool, /) -> Network: ...
    @staticmethod
    def from_bytes(content: bytes, name: _Path, scaled: bool, /) -> Network: ...
    def ports(self) -> tuple[list[list[int]], int]: ...

class Specification:
    @staticmethod
    def from_file(file: _Path, /) -> Specification: ...
    @staticmethod
    def from_bytes(text: bytes, /) -> Specification: ...

class Norm(enum.Enum):
    inf = 0
    two = 1
    zero = 2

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

class SystemFile:
    file: _Path
    constants: Mapping[str, str]
    networks: Mapping[str, str]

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
def load(options: Options, network: Network, /) -> Job: ...
def verify(
    options: Options, networks: Mapping[str, Network], specification: Specification, /
) -> Job: ...
def output_range(
    options: Options, network: Network, region: Specification, precision: float, /
) -> Job: ...
def radius(options: Options, network: Network, question: RadiusQuestion, /) -> Job: ...
def list_properties(system: SystemFile, /) -> list[str]: ...
def verify_system(options: Options, system: SystemFile, property: str, /) -> Job: ...
def write_milp(options: Options, system: SystemFile, property: str, file: _Path, /) -> Job: ...
def simulate(options: Options, system: SystemFile, steps: int, runs: int, /) -> Job: ...
def replay(options: Options, system: SystemFile, runs: _Path, /) -> Job: ...
def policy_properties(question: PolicyQuestion, /) -> list[str]: ...
def verify_policy(options: Options, question: PolicyQuestion, /) -> Job: ...
