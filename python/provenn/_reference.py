"""The model that a network was exported from, with which the export is compared."""

import abc
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Vector: TypeAlias = NDArray[np.float64]


class Reference(abc.ABC):
    @property
    @abc.abstractmethod
    def inputs(self) -> int: ...

    @abc.abstractmethod
    def points_anywhere(self) -> Iterator[Vector]:
        """For when no region is known."""

    @staticmethod
    def points_in(lower: Vector, upper: Vector) -> Iterator[Vector]:
        """Of a box, whose infinite ends are taken to be near."""
        lower = np.where(np.isfinite(lower), lower, np.minimum(upper, 0) - 1)
        upper = np.where(np.isfinite(upper), upper, np.maximum(lower, 0) + 1)
        random = np.random.default_rng(0)
        corner = random.integers(0, 2, lower.size)
        for share in (random.random(lower.size), corner, 0.5, 0, 1, 1 - corner):
            yield lower * (1 - share) + upper * share

    @abc.abstractmethod
    def points_of_calls(self, calls: list[Any]) -> Iterator[Vector]:
        """Of a system's calls."""

    @abc.abstractmethod
    def compare(self, run: Callable[[Vector], list[float]], points: Iterable[Vector]) -> None:
        """Raises `InputError` if `run`, the export, is off by more than the model's rounding."""

    @abc.abstractmethod
    def place_of_refusal(self, message: str) -> str:
        """What to add to a message of the reader about a node of the export."""

    def why_not_stepped(self, export: bytes) -> str | None:
        """Why a system, which feeds a recurrent model sequences of any length, cannot call it."""
        return None
