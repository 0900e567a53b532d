"""A counterexample in a line, as a failed assertion shows it."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

_MOST_NUMBERS = 10
_MOST_CHANGES = 3


class KeptClass(NamedTuple):
    """What a question on robustness asks."""

    label: int
    rival: int | None
    lowest_wins: bool
    names: Sequence[str] = ()

    def lost_at(self, outputs: NDArray[np.float64]) -> str:
        scores = -outputs if self.lowest_wins else outputs
        others = [i for i in range(scores.size) if i != self.label and self.rival in (None, i)]
        winner = max(others, key=lambda i: scores[i])
        own, other = (self.names[i] if self.names else i for i in (self.label, winner))
        if scores[winner] <= scores[self.label]:
            return f"class {other} drew level with {own}"
        if scores[winner] < scores.max():
            return f"class {other} overtook {own}"
        return f"class {own} became {other}"


def brief(numbers: NDArray[np.float64]) -> str:
    if numbers.size <= _MOST_NUMBERS:
        digits = 6 if numbers.size <= _MOST_NUMBERS / 2 else 3
        return f"[{', '.join(f'{number:.{digits}g}' for number in numbers.flat)}]"
    return f"<{numbers.size} numbers from {numbers.min():.3g} to {numbers.max():.3g}>"


def two_runs(
    inputs: NDArray[np.float64], outputs: NDArray[np.float64], names: Sequence[str]
) -> str:
    """What differs from the first run to the second."""
    moved = _changes(inputs.reshape(2, -1), lambda i: names[i] if names else f"X[{i}]")
    return f"{moved or 'the same input'}: {_changes(outputs, 'Y[{}]'.format) or 'the same outputs'}"


def _changes(runs: NDArray[np.float64], name_of: Callable[[int], str]) -> str:
    """The largest few."""
    sizes = np.abs(runs[1] - runs[0])
    count = np.count_nonzero(sizes)
    largest = sorted(np.argsort(-sizes, kind="stable")[: min(count, _MOST_CHANGES)].tolist())
    shown = ", ".join(f"{name_of(i)} {_change(*runs[:, i])}" for i in largest)
    return shown + (f" and {count - len(largest)} more" if count > len(largest) else "")


def _change(before: float, after: float) -> str:
    """With as many digits as it takes to show."""
    digits = next((n for n in range(6, 17) if f"{before:.{n}g}" != f"{after:.{n}g}"), 17)
    return f"{before:.{digits}g} -> {after:.{digits}g}"
