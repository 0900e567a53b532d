"""Has `provenn-check` go through a proof. It is a program of its own, with none of the search."""

import os
import subprocess
import tempfile
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np

from provenn._call import spell_axes
from provenn._installation import InputError, program
from provenn._network import File, Network, NetworkLike, open_network
from provenn._numbers import as_array, as_whole, spell_constants
from provenn._policies import save_policy
from provenn._questions import (
    SpecificationLike,
    flat_domain,
    radius_condition,
    spell_norm,
    vnnlib_content,
)
from provenn._result import Result
from provenn._specification import Specification
from provenn._systems import network_files

Question = Literal["verify", "radius", "output_range", "verify_system", "verify_policy"]


@dataclass(frozen=True)
class Check:
    """It is true if the evidence is accepted. `message` says what was checked, or what fails."""

    accepted: bool
    message: str

    def __bool__(self) -> bool:
        return self.accepted


def check(
    evidence: File | Result,
    subject: NetworkLike | Mapping[str, NetworkLike],
    specification: SpecificationLike | None = None,
    *,
    question: Question | None = None,
    **options: Any,
) -> Check:
    """Checks the file that `proof=` wrote, or a result's counterexample.

    The other arguments are those of the function that answered, which `question` names. If it is
    left out, it is `verify` with a specification, `radius` with a point, and else `verify_policy`
    for a .jani file and `verify_system` for any other. A file must show `holds`, unless `expect`
    says otherwise.
    """
    given = {name: value for name, value in options.items() if value is not None}
    for name in ("cancel", "progress", "report"):
        given.pop(name, None)
    question = question or _guess_question(subject, specification, given)
    if question != "output_range":
        given.setdefault("expect", "violated" if isinstance(evidence, Result) else "holds")

    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        if isinstance(evidence, Result):
            (folder / "result.json").write_text(evidence.to_json(), encoding="utf-8")
            evidence = folder / "result.json"
        if question in ("verify_system", "verify_policy"):
            operands = _state_model(subject, specification, given, folder)
        elif question == "radius":
            operands = _state_radius(subject, given, folder)
        else:
            operands = _state_network(question, subject, specification, given, folder)
        command = question.removeprefix("output_").replace("_", "-")
        words = [_operand(evidence), command, *map(_operand, operands), *_flags(given)]
        run = subprocess.run(
            [program("provenn-check"), *words],
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            check=False,
        )
    if run.returncode == 2:
        raise InputError(run.stderr.removeprefix("error: ").strip())
    if run.returncode not in (0, 1):
        raise RuntimeError(f"provenn-check ended with status {run.returncode}: {run.stderr}")
    return Check(run.returncode == 0, run.stdout.partition("\n")[2].strip())


def _guess_question(subject: object, specification: object, given: dict[str, Any]) -> Question:
    if isinstance(subject, str | os.PathLike) and ".jani" in Path(subject).suffixes:
        return "verify_policy"
    if "point" in given:
        return "radius"
    if isinstance(subject, str | os.PathLike) and ".system" in Path(subject).suffixes:
        return "verify_system"
    return "verify_system" if specification is None else "verify"


def _state_network(
    question: str, subject: Any, specification: Any, given: dict[str, Any], folder: Path
) -> list[File]:
    if isinstance(subject, Mapping):
        networks = {name: open_network(network) for name, network in subject.items()}
        if len({network._nnet_scaling for network in networks.values()}) > 1:
            raise InputError("the checker applies the headers of all .nnet files, or of none")
        given["network"] = {
            name: _network_file(network, given, folder / f"network-{i}")
            for i, (name, network) in enumerate(networks.items())
        }
        return [_vnnlib_file(specification, folder)]
    is_written = isinstance(specification, Specification)
    network = _open(subject, given, specification._shape if is_written else ())
    if is_written:
        if question != "output_range":
            specification._require_claim()
        stated = specification._region() if question == "output_range" else specification
        specification = stated.to_vnnlib(network, axes=given.get("axes"))
    return [_network_file(network, given, folder / "network"), _vnnlib_file(specification, folder)]


def _state_radius(subject: Any, given: dict[str, Any], folder: Path) -> list[File]:
    if "point" not in given:
        raise TypeError("check() needs the radius's `point`")
    point = as_array(given["point"]).astype(float)
    network = _open(subject, given, point.shape)
    given["point"] = folder / "point.npy"
    np.save(given["point"], point.ravel())
    if "domain" in given:
        ranges = zip(*flat_domain(given["domain"], point.shape), strict=True)
        given["domain"] = ",".join(
            ":".join("" if np.isinf(end) else repr(end) for end in ends) for ends in ranges
        )
    if "norm" in given:
        given["norm"] = spell_norm(given["norm"])
    for name in {"label", "rival"} & given.keys():
        given[name] = as_whole(given[name], name)
    ports = network._ports(point.shape, given.get("axes"))
    condition = radius_condition(given.pop("must", None), given.get("condition"), ports)
    if isinstance(condition, Specification):
        condition = condition.to_vnnlib(network, axes=given.get("axes"))
    if condition is not None:
        given["condition"] = _vnnlib_file(condition, folder)
    return [_network_file(network, given, folder / "network")]


def _state_model(
    subject: Any, specification: Any, given: dict[str, Any], folder: Path
) -> list[File]:
    if specification is not None:
        raise TypeError("check() takes a system's property and a model's policy as keywords")
    given["const"] = spell_constants(given.get("const"))
    given["network"] = network_files(given.get("network", {}), folder)
    if given.get("applicability_filter") is False:
        given["no_applicability_filter"] = True
    if {"inputs", "actions"} & given.keys():
        policy = given.pop("policy", None)
        if isinstance(policy, Network) and policy._nnet_scaling is not None:
            given["nnet_scaling"] = policy._nnet_scaling
        lists = {name: given.pop(name, None) for name in ("inputs", "actions", "example_input")}
        given["policy"] = folder / "policy.jani2nnet"
        save_policy(given["policy"], subject, policy, const=given["const"], **lists)
    given.pop("disable", None)
    given.pop("write_milp", None)
    return [subject]


def _open(subject: Any, given: dict[str, Any], shape: tuple[int, ...]) -> Network:
    return open_network(subject, None, shape, given.pop("example_input", None))


def _network_file(network: Network, given: dict[str, Any], spare: Path) -> str:
    if network._nnet_scaling is not None:
        given["nnet_scaling"] = network._nnet_scaling
    return network._as_file(spare)


def _vnnlib_file(specification: Any, folder: Path) -> File:
    content = vnnlib_content(specification)
    if content is None:
        return os.fsdecode(specification)
    (folder / "specification.vnnlib").write_bytes(content)
    return folder / "specification.vnnlib"


def _operand(file: File) -> str:
    name = os.fspath(file)
    return f"./{name}" if name.startswith("-") else name


def _flags(given: dict[str, Any]) -> Iterator[str]:
    for name, value in given.items():
        flag = "--" + name.replace("_", "-")
        if name == "axes":
            yield f"{flag}={spell_axes(value)}"
        elif name == "nnet_scaling" and value is False:
            yield "--no-nnet-scaling"
        elif isinstance(value, Mapping):
            yield from (f"{flag}={key}={each}" for key, each in value.items())
        elif value is True:
            yield flag
        elif value is not False:
            yield f"{flag}={os.fspath(value) if isinstance(value, os.PathLike) else value}"
