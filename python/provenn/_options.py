"""The common keywords, for type checkers and editors.

At run time, the engine's own table says which there are, and what their ranges and defaults are.
"""

import os
from collections.abc import Callable, Mapping
from typing import Literal, Protocol, TypeAlias, TypedDict

from provenn._progress import Progress

Axes: TypeAlias = Mapping[str, int] | str


class Flag(Protocol):
    """Such as a `threading.Event`."""

    def is_set(self) -> bool: ...


class Limits(TypedDict, total=False):
    timeout: float | None
    memory: float | None
    seed: int
    axes: Axes | None
    cancel: Flag | None
    progress: Callable[[Progress], object] | None
    quiet: bool


class Options(Limits, total=False):
    threads: int | None
    device: str
    method: str
    proof: str | os.PathLike[str] | None
    report: str | os.PathLike[str] | None
    expect: Literal["holds", "violated"] | None


class NetworkOptions(Options, total=False):
    arithmetic: str
    abstraction: str
    pgd_restarts: int
    pgd_steps: int
    pgd_step_size: float
