"""`batch` and `verify` as functions."""

from __future__ import annotations

import json
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from provenn._call import Call
from provenn._checking import _flags, _operand, _state_network
from provenn._installation import InputError
from provenn._network import File, NetworkLike
from provenn._questions import (
    SpecificationLike,
    _compare_at_counterexample,
    _open_for,
    _shape_of,
    _state,
)
from provenn._result import Result

if TYPE_CHECKING:
    from distributed import Client


@dataclass(frozen=True)
class Row:
    """A row of a table, with its `result`, or else the `error` that it had."""

    network: str
    specification: str
    result: Result | None
    error: str | None


def verify(
    network: NetworkLike | Mapping[str, NetworkLike],
    specification: SpecificationLike,
    *,
    scheduler: Client | str | None = None,
    workers: int | None = None,
    **options: Any,
) -> Result:
    """As `provenn.verify`, but a query that stalls is cut into parts for the cluster's workers.

    Without a `scheduler`, a local cluster runs `workers` parts at once. The other options are those
    of `provenn-cluster verify`.
    """
    call = Call("verify", {name: options.pop(name, None) for name in ("expect", "quiet")})
    networks = _open_for(specification, network, None, options.pop("example_input", None))
    # The workers see only a module's export, so the two are compared here.
    if any(each._original is not None for each in networks.values()):
        reading = Call("verify", {"quiet": True, "axes": options.get("axes")})
        if isinstance(stated := _state(specification, networks, reading), Result):
            return call.deliver(stated)
    subject = networks if isinstance(network, Mapping) else networks[""]
    with tempfile.TemporaryDirectory() as folder:
        operands = _state_network("verify", subject, specification, options, Path(folder))
        (line,) = _run("verify", operands, options, scheduler, workers)
    result = Result.from_json(line)
    result._input_shape = _shape_of(specification)
    _compare_at_counterexample(result, networks.values())
    return call.deliver(result)


def batch(
    table: File,
    *,
    scheduler: Client | str | None = None,
    workers: int | None = None,
    **options: Any,
) -> list[Row]:
    """Answers every row of a table. The options are those of `provenn-cluster batch`."""
    rows = []
    for line in _run("batch", [table], options, scheduler, workers):
        fields = json.loads(line)
        result = None if "error" in fields else Result.from_json(line)
        rows.append(Row(fields["network"], fields["specification"], result, fields.get("error")))
    return rows


def _run(
    command: str,
    operands: list[File],
    options: dict[str, Any],
    scheduler: Client | str | None,
    workers: int | None,
) -> list[bytes]:
    """The program's lines of JSON."""
    from provenn.cluster._connection import connect
    from provenn.cluster._dispatcher import Dispatcher

    given = {name: value for name, value in options.items() if value is not None}
    arguments = [command, *map(_operand, operands), *_flags(given | {"json": True, "quiet": True})]
    with tempfile.TemporaryFile() as stdout, tempfile.TemporaryFile() as stderr:
        with connect(scheduler, workers) as client:
            status = Dispatcher(client, arguments, stdout, stderr).run()
        stdout.seek(0)
        stderr.seek(0)
        lines, messages = stdout.readlines(), stderr.read().decode(errors="replace")

    # A row's own error sets the exit status too, but its message begins with the row's number.
    if status == 130:
        raise KeyboardInterrupt
    if status < 0 or "\ninternal error: " in f"\n{messages}":
        raise RuntimeError(f"provenn ended with status {status}: {messages.strip()}")
    if cause := f"\n{messages}".partition("\nerror: ")[2]:
        raise InputError(cause.strip())
    return lines
