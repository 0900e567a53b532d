#!/usr/bin/env python3
"""CLEVEREST's comparison: both loops with two first abstractions, beside `auto`, on one thread.

The exit status is 1 if any answer contradicts the expected.csv beside the table.
"""

import argparse
import json
import random
import sys
from dataclasses import dataclass
from pathlib import Path

import tools
from instances import Instance, read_instances
from measure import measure

CONFIGURATIONS = [
    ["cegar", "--abstraction", "saturation"],
    ["cegar", "--abstraction", "attack"],
    ["cleverest", "--abstraction", "saturation"],
    ["cleverest", "--abstraction", "attack"],
    ["auto"],
]
COUNTS = {
    "verifier_calls": "verifier calls",
    "test_counterexamples": "found by testing",
    "refinements": "refinements",
}
SIZES = {"first_abstraction_neurons": "first size", "last_abstraction_neurons": "last size"}


@dataclass(frozen=True)
class Run:
    solved: bool
    wrong: bool
    cpu_seconds: float
    statistics: dict[str, int]


def run(program: Path, instance: Instance, method: list[str], timeout: float) -> Run:
    files = [instance.network_argument(), str(instance.specification)]
    options = ["--json", "--threads", "1", "--timeout", str(timeout), "--method", *method]
    measured = measure([str(program), "verify", *files, *options], timeout + 1)
    if measured.status != 0:
        sys.exit(f"row {instance.row}: {measured.stderr.strip()}")
    result = json.loads(measured.stdout)
    answer = tools.ANSWERS[result["verdict"]]
    wrong = {answer, instance.expected} == {"sat", "unsat"}
    return Run(answer in ("sat", "unsat"), wrong, measured.cpu_seconds, result["statistics"])


def table_row(method: list[str], runs: list[Run]) -> str:
    def total(name: str) -> int:
        return sum(run.statistics.get(name, 0) for run in runs)

    cells = [
        " ".join(method),
        f"{sum(run.solved for run in runs)} of {len(runs)}",
        str(sum(run.wrong for run in runs)),
        f"{sum(run.cpu_seconds for run in runs):.1f}",
        f"{max(run.cpu_seconds for run in runs):.2f}",
        *(str(total(name) or "") for name in COUNTS),
        *(str(round(total(name) / len(runs)) or "") for name in SIZES),
    ]
    return f"| {' | '.join(cells)} |"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", type=Path, help="an instances.csv, or the folder that holds one")
    parser.add_argument("--timeout", type=float, default=60, help="in seconds (default: 60)")
    parser.add_argument("--sample", type=int, metavar="N", help="only N random rows")
    parser.add_argument("--program", type=Path, default=tools.ROOT / "build" / "provenn")
    arguments = parser.parse_args()
    instances = read_instances(arguments.table)
    if arguments.sample is not None:
        instances = random.Random(0).sample(instances, min(arguments.sample, len(instances)))

    titles = ["method", "solved", "wrong", "CPU s", "slowest", *COUNTS.values(), *SIZES.values()]
    print(f"| {' | '.join(titles)} |\n{'|---' * len(titles)}|")
    wrong = False
    for method in CONFIGURATIONS:
        runs = [run(arguments.program, i, method, arguments.timeout) for i in instances]
        wrong |= any(run.wrong for run in runs)
        print(table_row(method, runs), flush=True)
    return int(wrong)


if __name__ == "__main__":
    sys.exit(main())
