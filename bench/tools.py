"""The verifiers that can be measured: ProveNN, Marabou, and any command."""

import re
import shlex
import subprocess
import sys
from dataclasses import dataclass, replace
from pathlib import Path

from instances import Instance
from measure import Measurement
from specification import read_bytes

ROOT = Path(__file__).resolve().parents[1]
MARABOU_REQUIREMENT = "maraboupy==2.0.0"

ANSWERS = {
    "sat": "sat",
    "violated": "sat",
    "unsat": "unsat",
    "holds": "unsat",
    "unknown": "unknown",
    "timeout": "timed-out",
    "timed-out": "timed-out",
}


@dataclass(frozen=True)
class Tool:
    name: str
    # In each word, {network}, {specification}, {timeout}, {threads} and {results} are filled in.
    template: list[str]
    is_peer: bool = True

    def command(self, instance: Instance, threads: int, scratch: Path) -> list[str]:
        if self.is_peer:
            instance = unpacked(instance, scratch)
        fields = {
            "network": instance.network_argument(),
            "specification": str(instance.specification),
            "timeout": f"{instance.timeout:g}",
            "threads": str(threads),
            "results": str(scratch / "results"),
        }
        pattern = re.compile(r"\{(" + "|".join(fields) + r")\}")
        return [pattern.sub(lambda match: fields[match[1]], word) for word in self.template]


def read_answer(run: Measurement, scratch: Path) -> tuple[str, str]:
    """The first line that is an answer, in the results file or else on stdout, and what follows."""
    if run.killed:
        return "timed-out", ""
    results = scratch / "results"
    lines = (results.read_text() if results.exists() else run.stdout).splitlines()
    for number, line in enumerate(lines):
        if answer := ANSWERS.get(line.strip().lower()):
            return answer, "\n".join(lines[number + 1 :])
    return "error", ""


def unpacked(instance: Instance, scratch: Path) -> Instance:
    """Peers get plain files, as in the competition, and unpacking is not counted against them."""

    def unpack(path: Path, label: str) -> Path:
        if path.suffix != ".gz":
            return path
        plain = scratch / f"{label}-{path.stem}"
        plain.write_bytes(read_bytes(path))
        return plain

    return replace(
        instance,
        networks={name: unpack(path, f"network{name}") for name, path in instance.networks.items()},
        specification=unpack(instance.specification, "specification"),
    )


def provenn(program: Path, arguments: str) -> Tool:
    question = "verify {network} {specification} --timeout {timeout} --threads {threads}"
    return Tool("provenn", [str(program), *question.split(), *shlex.split(arguments)], False)


def marabou() -> Tool:
    """Installed on first use, in an environment of its own."""
    environment = ROOT / "build-marabou"
    program = environment / "bin" / "Marabou"
    if not program.exists():
        print(f"Installing {MARABOU_REQUIREMENT} into {environment}", file=sys.stderr)
        subprocess.run([sys.executable, "-m", "venv", environment], check=True)
        pip = environment / "bin" / "pip"
        subprocess.run([pip, "install", "--quiet", MARABOU_REQUIREMENT], check=True)
    question = "{network} {specification} --verbosity 0 --num-workers {threads}"
    return Tool("marabou", [str(program), *question.split()])


def peer(description: str) -> Tool:
    """`marabou`, or `NAME=COMMAND`."""
    if description == "marabou":
        return marabou()
    name, _, command = description.partition("=")
    if not command or name == "provenn":
        sys.exit(f"--peer takes marabou, or NAME=COMMAND with a new name, not {description!r}")
    return Tool(name, shlex.split(command))
