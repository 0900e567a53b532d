"""What every question does around the engine's work: keywords, waiting, progress and warnings."""

import os
import select
import time
import warnings
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from provenn._installation import InputError, native
from provenn._progress import Progress, ProgressLine
from provenn._result import Result

_MILLISECONDS_BETWEEN_LOOKS = 50


class Call:
    """One call of the function of this name. Its jobs share its time limit."""

    def __init__(
        self, function: str, keywords: Mapping[str, Any], milp: str | os.PathLike[str] | None = None
    ) -> None:
        given = dict(keywords)
        self._cancel = given.pop("cancel", None)
        self._progress = given.pop("progress", None)
        self._quiet = given.pop("quiet", False)
        self._expect = None if function == "simulate" else given.pop("expect", None)
        if self._expect not in (None, "holds", "violated"):
            raise InputError(f"the expect must be one of holds, violated, not '{self._expect}'")
        self._report = None if function == "simulate" else given.pop("report", None)
        self._given = given
        self.options = native.Options(function, {name: _spell(given[name]) for name in given})
        native.prepare_outputs(self._report or "", milp or "", given.get("proof") or "")
        self._timeout = self.options.timeout
        self._seconds = 0.0

    def run(self, start: Callable[..., native.Job], *arguments: object) -> Result:
        return Result.from_json(self.finish(start, *arguments).take_json())

    def finish(self, start: Callable[..., native.Job], *arguments: object) -> native.Job:
        """Starts a job with the time that is left, and waits until it has its outcome."""
        self.options.timeout = max(0.0, self._timeout - self._seconds)
        began = time.monotonic()
        job = start(self.options, *arguments)
        self._wait(job, began)
        self._seconds += time.monotonic() - began
        return job

    def draw(self, json: str, *question: object) -> str:
        """The page of a result. It may be drawn long after the call, so it has its own time."""
        kept = {name: self._given.get(name) for name in ("axes", "memory", "seed")}
        drawing = Call("verify", {**kept, "quiet": True})
        drawing.options.proof = os.fspath(self._given.get("proof") or "")  # The page names it.
        return drawing.finish(native.draw, json, *question).take_page()

    def deliver(self, result: Result, draw: Callable[[str], str] | None = None) -> Result:
        """The last step of a public function. `draw` makes a page of the result's JSON."""
        result._draw = draw
        if self._report is not None:
            native.write_report(self._report, result.to_html())
        self.warn(result.warnings, stacklevel=4)
        if self._expect is not None and (self._expect != result.verdict or result.vacuous):
            verdict = result.verdict + (", and vacuous" if result.vacuous else "")
            raise AssertionError(
                f"expected {self._expect}, but the verdict is {verdict}\n{result!r}"
            )
        return result

    def warn(self, messages: Iterable[str], stacklevel: int = 3) -> None:
        for message in () if self._quiet else messages:
            warnings.warn(message, stacklevel=stacklevel)

    def _wait(self, job: native.Job, began: float) -> None:
        finished = select.poll()
        finished.register(job, select.POLLIN)
        line = ProgressLine()
        try:
            while True:
                if self._cancel is not None and self._cancel.is_set():
                    job.interrupt()
                if finished.poll(_MILLISECONDS_BETWEEN_LOOKS):
                    return
                progress = Progress(*job.progress(), self._seconds + time.monotonic() - began)
                if self._progress is not None:
                    self._progress(progress)
                elif not self._quiet:
                    line.show(progress)
        except BaseException:  # Ctrl-C, or an error in a callback.
            job.interrupt()
            finished.poll()
            raise
        finally:
            line.clear()


def spell_axes(axes: object) -> object:
    """A dictionary of sizes as the command line has them. Anything else stays as it is."""
    if not isinstance(axes, Mapping):
        return axes
    return ",".join(f"{name}={size}" for name, size in axes.items())


def _spell(value: object) -> bytes | None:
    if value is None:
        return None
    value = spell_axes(value)
    if isinstance(value, bool):
        return b"true" if value else b"false"
    return os.fsencode(value if isinstance(value, bytes | os.PathLike) else str(value))
