"""How a verifier is asked, and how its answer is read."""

import re
import shlex
from dataclasses import dataclass, replace
from pathlib import Path

from instances import Instance
from measure import Measurement
from specification import read_bytes

ROOT = Path(__file__).resolve().parents[1]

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
    # Seconds beyond the limit before it is killed. A peer is told the sum, since its own clock may
    # count its start-up; an answer that took more working time than the limit does not count.
    grace: float = 1

    def command(self, instance: Instance, threads: int, scratch: Path) -> list[str]:
        instance = unpacked(instance, scratch)
        fields = {
            "network": instance.network_argument(),
            "specification": str(instance.specification),
            "timeout": f"{instance.timeout + (self.grace if self.is_peer else 0):g}",
            "threads": str(threads),
            "results": str(scratch / "results"),
        }
        pattern = re.compile(r"\{(" + "|".join(fields) + r")\}")
        return [pattern.sub(lambda match: fields[match[1]], word) for word in self.template]

    def variables(self, threads: int) -> dict[str, str]:
        """A peer in Python then says how long its imports took, and holds no answer back."""
        if not self.is_peer:
            return {}
        return {
            "PYTHONPROFILEIMPORTTIME": "1",
            "PYTHONUNBUFFERED": "1",
            "OMP_NUM_THREADS": str(threads),
        }


def working_seconds(run: Measurement, scratch: Path) -> float:
    """The time until the answer was written, less all imports. Files' clocks tick every 4 ms."""
    results = scratch / "results"
    answered = results.stat().st_mtime if results.exists() else run.printed
    imports = sum(map(int, re.findall(r"(?m)^import time: +(\d+) ", run.stderr))) / 1e6
    return max(answered - run.began - imports, 0.004)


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
    """Every tool gets plain files, as in the competition, and unpacking is not counted."""
    # A model that is listed under two names must stay one file.
    paths = [*instance.networks.values(), instance.specification]

    def unpack(path: Path) -> Path:
        if path.suffix != ".gz":
            return path
        plain = scratch / f"{paths.index(path)}-{path.stem}"
        plain.write_bytes(read_bytes(path))
        return plain

    return replace(
        instance,
        networks={name: unpack(path) for name, path in instance.networks.items()},
        specification=unpack(instance.specification),
    )


def provenn(program: Path, arguments: str) -> Tool:
    question = "verify {network} {specification} --timeout {timeout} --threads {threads}"
    return Tool("provenn", [str(program), *question.split(), *shlex.split(arguments)], False)
