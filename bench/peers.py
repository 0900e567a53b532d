"""Other verifiers. Each known one is installed on first use, in an environment of its own."""

import shlex
import subprocess
import sys
from dataclasses import dataclass

from tools import ROOT, Tool


@dataclass(frozen=True)
class Package:
    requirements: str
    # As a tool's template. {bin} has the environment's programs, and {site} its modules.
    command: str
    start_up: float


PACKAGES = {
    "marabou": Package(
        "maraboupy==2.0.0",
        "{bin}/Marabou {network} {specification} --verbosity 0 --num-workers {threads}",
        start_up=1,
    ),
    "neuralsat": Package(
        "neuralsat==0.2.17 torch==2.9.1",  # Later versions lack `torch.jit.script`.
        "{bin}/python {site}/src/main.py --net {network} --spec {specification} --device cpu "
        "--timeout {timeout} --verbosity 0 --result_file {results}",
        start_up=15,
    ),
    "vibecheck": Package(
        "vibecheck-nn==1.1.0",
        "{bin}/vibecheck --net {network} --spec {specification} --device cpu "
        "--timeout {timeout} --results-file {results}",
        start_up=15,
    ),
}


def installed(name: str) -> Tool:
    package = PACKAGES[name]
    environment = ROOT / f"build-{name}"
    # This is written last, so an installation that was cut short is done again.
    done = environment / package.requirements
    if not done.exists():
        print(f"Installing {package.requirements} into {environment}", file=sys.stderr)
        subprocess.run([sys.executable, "-m", "venv", environment], check=True)
        pip = environment / "bin" / "pip"
        subprocess.run([pip, "install", "--quiet", *package.requirements.split()], check=True)
        done.touch()
    programs, modules = environment / "bin", next(environment.glob("lib/*/site-packages"))
    template = [
        word.replace("{bin}", str(programs)).replace("{site}", str(modules))
        for word in package.command.split()
    ]
    return Tool(name, template, grace=package.start_up)


def peer(description: str) -> Tool:
    """A name in `PACKAGES`, or `NAME=COMMAND`."""
    if description in PACKAGES:
        return installed(description)
    name, _, command = description.partition("=")
    if not command or name == "provenn":
        known = ", ".join(PACKAGES)
        sys.exit(f"--peer takes {known}, or NAME=COMMAND with a new name, not {description!r}")
    return Tool(name, shlex.split(command), grace=3)
