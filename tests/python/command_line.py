"""Runs the built program as a user would."""

import copy
import json
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
EXAMPLES = ROOT / "examples"
EVERYDAY = ROOT / "tests" / "data" / "everyday"

BRAKING = EXAMPLES / "braking.nnet"
HOLDS = EXAMPLES / "brakes_when_near.vnnlib"
FAILS = EXAMPLES / "coasts_when_far.vnnlib"


class Program:
    def __init__(self, build):
        self.path = build / "provenn"

    def __call__(self, *arguments, status=0):
        command = [self.path, *map(str, arguments)]
        run = subprocess.run(command, capture_output=True, text=True, timeout=600, check=False)
        assert run.returncode == status, run.stderr
        return run

    def check(self, *arguments, status=0):
        """Runs provenn-check."""
        checker = copy.copy(self)
        checker.path = self.path.with_name("provenn-check")
        return checker(*arguments, status=status)

    def start(self, *arguments):
        command = [self.path, *map(str, arguments)]
        return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)

    def json(self, *arguments):
        (line,) = self(*arguments, "--json").stdout.splitlines()
        return json.loads(line)

    def refuses(self, *arguments):
        """The one message that bad input gets."""
        run = self(*arguments, status=2)
        assert run.stdout == ""
        (message,) = run.stderr.splitlines()
        return message


def braking_specification(folder, *conditions):
    path = folder / "specification.vnnlib"
    declarations = [f"(declare-const {name} Real)" for name in ("X_0", "X_1", "Y_0", "Y_1")]
    path.write_text("\n".join(declarations + [f"(assert {c})" for c in conditions]))
    return path
