"""Random and stored runs of a system, or of a JANI model."""

from __future__ import annotations

import contextlib
import json
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from provenn._call import Call
from provenn._installation import InputError, native
from provenn._network import File, NetworkLike
from provenn._numbers import Constants, as_whole, spell_constants
from provenn._policies import give_policy, network_in_file, new_question
from provenn._policy_network import Input
from provenn._result import Result, Trace
from provenn._systems import system_file

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from provenn._options import Limits


class Simulation:
    """`runs` has a list of steps for each run, and a step has its values by name.

    Of a JANI model, `endings` says how each run ended: "unsafe", "target", "goal", "stall",
    "deadlock" or "step limit".
    """

    def __init__(self, lines: list[str], warnings: list[str]) -> None:
        self._lines = lines
        stored = [json.loads(line) for line in lines]
        self.runs: list[Trace] = [run["trace"] for run in stored]
        self.endings: list[str] = [run["ending"] for run in stored if "ending" in run]
        self.warnings = warnings

    def to_json(self) -> str:
        """The lines that `--json` prints."""
        return "".join(line + "\n" for line in self._lines)

    def __repr__(self) -> str:
        return f"Simulation(runs=<{len(self.runs)} runs>, warnings={self.warnings})"


def simulate(
    system: File,
    policy: NetworkLike | None = None,
    *,
    steps: int | None = None,
    runs: int | None = None,
    replay: File | Result | Simulation | None = None,
    const: Constants | None = None,
    network: Mapping[str, NetworkLike] | None = None,
    nnet_scaling: bool | None = None,
    inputs: Sequence[Input] | None = None,
    actions: Sequence[str] | None = None,
    example_input: object = None,
    properties: File | None = None,
    property: str | int | None = None,
    start: Constants | None = None,
    applicability_filter: bool | None = None,
    goal_terminal: bool = False,
    **options: Unpack[Limits],
) -> Simulation:
    """Random runs from step 0 to `steps`; by default, one run to step 20.

    With `replay`, the runs have the start and the choices of the stored ones. `system` may be a
    JANI model, which takes a policy and a property as `verify_policy` does, and needs neither.
    `start` then fixes variables of the first state.
    """
    call = Call("simulate", options)
    if replay is not None and (steps, runs, start) != (None, None, None):
        raise InputError("a replay takes its runs and their steps from what is replayed")
    steps = as_whole(20 if steps is None else steps, "steps", 0, 1_000_000)
    runs = as_whole(1 if runs is None else runs, "runs", 1, 1_000_000)
    subject: native.SystemFile | native.PolicyQuestion
    with contextlib.ExitStack() as files:
        if native.is_jani_model(system):
            if network is not None:
                raise InputError("`network` is for a system; a JANI model takes a `policy`")
            subject = new_question(system, properties, const, inputs, actions)
            subject.property = "" if property is None else str(property)
            subject.applicability_filter = applicability_filter
            subject.goal_terminal = goal_terminal
            subject.nnet_scaling = bool(nnet_scaling)
            opened = give_policy(subject, policy, call, example_input)
            if isinstance(opened, Result):
                call.warn(missing := [f"some runs are missing: {opened.reason}"])
                return Simulation([], missing)
            files.enter_context(network_in_file(subject, opened))
        else:
            for_jani = (policy, inputs, actions, properties, property, start, applicability_filter)
            if goal_terminal or any(each is not None for each in for_jani):
                raise InputError("a policy, a property and a start are for a JANI model")
            subject = files.enter_context(system_file(system, const, network, nnet_scaling))

        if replay is not None:
            folder = Path(files.enter_context(tempfile.TemporaryDirectory()))
            job = call.finish(native.replay, subject, _stored(replay, folder))
        elif isinstance(subject, native.PolicyQuestion):
            job = call.finish(native.simulate_policy, subject, steps, runs, spell_constants(start))
        else:
            job = call.finish(native.simulate, subject, steps, runs)
        head, *lines = job.take_json().rstrip("\n").split("\n")
    simulation = Simulation(lines, json.loads(head)["warnings"])
    call.warn(simulation.warnings)
    return simulation


def _stored(runs: File | Result | Simulation, folder: Path) -> File:
    if isinstance(runs, Result) and runs.trace is None:
        raise InputError(f"there is no run to replay, since the verdict is {runs.verdict}")
    if not isinstance(runs, Result | Simulation):
        return runs
    file = folder / "runs.json"
    file.write_text(runs.to_json(), encoding="utf-8")
    return file
