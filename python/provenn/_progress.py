"""How far a question has come, and the line that shows it."""

import math
import sys
import threading
from typing import NamedTuple


class Progress(NamedTuple):
    """`proved` is the share of the search space that is proved safe, from 0 to 1."""

    proved: float
    nodes: int
    seconds: float


class ProgressLine:
    """One line on stderr that is drawn over, on a terminal or in a notebook, and nowhere else.

    If the question is about so many `points`, a progress's `nodes` counts those that are done.
    """

    def __init__(self, points: int | None = None) -> None:
        self._points = points
        self._width = 0

    def show(self, progress: Progress) -> None:
        if progress.seconds < 0.25 or not _is_watched():
            return
        bar = "#" * int(20 * progress.proved)
        percent = math.floor(1000 * progress.proved) / 10  # An unfinished proof is never at 100%.
        done = f"{percent:.1f}% proved, {progress.nodes} nodes"
        if self._points is not None:
            done = f"{progress.nodes}/{self._points} points"
        line = f"[{bar:20}] {done}, {progress.seconds:.1f} s"
        self._width = max(self._width, len(line))
        print(f"\r{line:{self._width}}", end="", file=sys.stderr, flush=True)

    def clear(self) -> None:
        if self._width:
            print(f"\r{'':{self._width}}\r", end="", file=sys.stderr, flush=True)
        self._width = 0


def _is_watched() -> bool:
    # Several threads would draw over each other.
    if sys.stderr is None or threading.current_thread() is not threading.main_thread():
        return False
    return sys.stderr.isatty() or type(sys.stderr).__module__.startswith("ipykernel")
