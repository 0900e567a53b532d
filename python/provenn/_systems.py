"""The questions about a `.system` file."""

from __future__ import annotations

import contextlib
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from provenn._call import Call
from provenn._installation import InputError, native
from provenn._network import File, Network, NetworkLike, open_network
from provenn._numbers import Constants, spell_constants
from provenn._result import Result

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from provenn._options import Limits, Options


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
        with system_file(system, constants, networks, nnet_scaling) as file:
            return call.draw(json, file)

    with system_file(system, constants, networks, nnet_scaling) as file:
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
    with system_file(system, None, None, None) as file:
        call = Call("simulate", {"quiet": True, **options})
        return call.finish(native.list_properties, file).take_names()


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


@contextlib.contextmanager
def system_file(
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
