"""Runs a table of closed loops, a process for each row, and prints the answers, times and memory.

The table has a command line in `arguments`, which is run in its folder, and a verdict in
`expected`. `train_loops.py` writes one.
"""

import argparse
import contextlib
import csv
import json
import shlex
from pathlib import Path

from measure import measure

ROOT = Path(__file__).resolve().parents[1]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", type=Path)
    parser.add_argument("--program", type=Path, default=ROOT / "build" / "provenn")
    parser.add_argument("--timeout", type=float, default=60)
    parser.add_argument("--threads", type=int, default=2)
    arguments = parser.parse_args()
    with arguments.table.open(newline="") as file:
        rows = list(csv.DictReader(file))
    program = str(arguments.program.resolve())
    limits = ["--json", "--timeout", str(arguments.timeout), "--threads", str(arguments.threads)]

    print("| question | answer | method, or reason | seconds | MB |")
    print("|---|---|---|---|---|")
    right = 0
    for row in rows:
        with contextlib.chdir(arguments.table.parent):
            command = [program, *shlex.split(row["arguments"]), *limits]
            run = measure(command, patience=arguments.timeout + 5)
        result = json.loads(run.stdout) if run.stdout else {"verdict": "no answer", "method": ""}
        right += result["verdict"] == row["expected"]
        cells = [row["arguments"], result["verdict"], result.get("reason", result["method"])]
        cells += [f"{run.wall_seconds:.1f}", f"{run.peak_megabytes:.0f}"]
        print(f"| {' | '.join(cells)} |", flush=True)
    print(f"\n{right} of {len(rows)} rows are answered as expected.")


if __name__ == "__main__":
    main()
