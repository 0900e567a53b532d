"""The questions about a `.system` file."""

from __future__ import annotations

import contextlib
import json
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from provenn._call import Call
from provenn._installation import InputError, native
from provenn._network import File, Network, NetworkLike, open_network
from provenn._numbers import Constants, as_whole, spell_constants
from provenn._result import Result, Trace

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from provenn._options import Limits, Options


class Simulation:
    """`runs` has a list of steps for each run, and a step has its values by name."""

    def __init__(self, lines: list[str], warnings: list[str]) -> None:
        self._lines = lines
        self.runs: list[Trace] = [json.loads(line)["trace"] for line in lines]
        self.warnings = warnings

    def to_json(self) -> str:
        """The lines that `--json` prints."""
        return "".join(line + "\n" for line in self._lines)

    def __repr__(self) -> str:
        return f"Simulation(runs=<{len(self.runs)} runs>, warnings={self.warnings})"


def verify_system(
    system: File,
    property: str | None = None,
    *,
    const: Constants | None = None,
    network: Mapping[str, NetworkLike] | None = None,
    write_milp: File | None = None,
    nnet_scaling: bool | None = None,
    **options: Unpack[Options],
) -> Result:
    """Proves that every run has the property, or finds one that breaks it.

    The property may be left out if there is only one. `const` and `network` replace the file's.
    """
    call = Call("verify_system", options, write_milp)
    constants = dict(const or {})
    networks = {name: open_network(each) for name, each in (network or {}).items()}

    def draw(json: str) -> str:
        with _system_file(system, constants, networks, nnet_scaling) as file:
            return call.draw(json, file)

    with _system_file(system, constants, networks, nnet_scaling) as file:
        if (stopped := _compare_modules(call, file, property, networks)) is not None:
            return call.deliver(stopped)
        if write_milp is not None:
            call.warn(call.run(native.write_milp, file, property or "", write_milp).warnings)
        result = call.run(native.verify_system, file, property or "")
        if result.trace:
            stopped = _compare_modules(call, file, property, networks, result.to_json())
            result = result if stopped is None else stopped
    return call.deliver(result, draw)


def list_properties(system: File, **options: Unpack[Limits]) -> list[str]:
    """The names of a system's properties, in the file's order."""
    with _system_file(system, None, None, None) as file:
        call = Call("simulate", {"quiet": True, **options})
        return call.finish(native.list_properties, file).take_names()


def simulate(
    system: File,
    *,
    steps: int | None = None,
    runs: int | None = None,
    replay: File | Result | Simulation | None = None,
    const: Constants | None = None,
    network: Mapping[str, NetworkLike] | None = None,
    nnet_scaling: bool | None = None,
    **options: Unpack[Limits],
) -> Simulation:
    """Random runs from step 0 to `steps`; by default, one run to step 20.

    With `replay`, the runs have the start and the choices of the stored ones.
    """
    call = Call("simulate", options)
    if replay is not None and (steps, runs) != (None, None):
        raise InputError("a replay takes its runs and their steps from what is replayed")
    with (
        _system_file(system, const, network, nnet_scaling) as file,
        tempfile.TemporaryDirectory() as folder,
    ):
        if replay is None:
            steps = as_whole(20 if steps is None else steps, "steps", 0, 1_000_000)
            runs = as_whole(1 if runs is None else runs, "runs", 1, 1_000_000)
            job = call.finish(native.simulate, file, steps, runs)
        else:
            job = call.finish(native.replay, file, _stored(replay, Path(folder)))
    head, *lines = job.take_json().rstrip("\n").split("\n")
    simulation = Simulation(lines, json.loads(head)["warnings"])
    call.warn(simulation.warnings)
    return simulation


def _compare_modules(
    call: Call,
    file: native.SystemFile,
    property: str | None,
    networks: Mapping[str, Network],
    violation: str = "",
) -> Result | None:
    """Compares each module with its export on what the system gives it in the property's window,
    or in the run of `violation`, a JSON result. Returns the call's result at a limit."""
    if all(network._original is None for network in networks.values()):
        return None
    found = call.run(native.network_calls, file, property or "", violation)
    if found.reason:
        return found
    for name, network in networks.items():
        network._compare_at_calls([step[name] for step in found.trace or [] if name in step])
    return None


def _stored(runs: File | Result | Simulation, folder: Path) -> File:
    if isinstance(runs, Result) and runs.trace is None:
        raise InputError(f"there is no run to replay, since the verdict is {runs.verdict}")
    if not isinstance(runs, Result | Simulation):
        return runs
    file = folder / "runs.json"
    file.write_text(runs.to_json(), encoding="utf-8")
    return file


@contextlib.contextmanager
def _system_file(
    system: File,
    constants: Constants | None,
    networks: Mapping[str, NetworkLike] | None,
    nnet_scaling: bool | None,
) -> Iterator[native.SystemFile]:
    file = native.SystemFile()
    file.file = system
    file.constants = spell_constants(constants)
    file.set_scaling(nnet_scaling)
    if not networks:
        yield file
        return
    with tempfile.TemporaryDirectory() as folder:
        file.networks = network_files(networks, Path(folder))
        yield file


def network_files(networks: Mapping[str, NetworkLike], folder: Path) -> dict[str, str]:
    """A system names its networks by their files, so those in memory are written to the folder."""
    opened = {name: open_network(network) for name, network in networks.items()}
    if any(network._nnet_scaling is not None for network in opened.values()):
        raise InputError("give nnet_scaling to the question on the system, and not to its Network")
    for name, network in opened.items():
        if network._why_not_stepped is not None:
            raise InputError(f"the network `{name}`: {network._why_not_stepped}")
    return {name: opened[name]._as_file(folder / f"network-{i}") for i, name in enumerate(opened)}
