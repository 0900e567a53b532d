#!/usr/bin/env python3
"""Measures how many of a table's instances `--arithmetic float32` decides, on one thread.

The exit status is 1 if an instance that is known to be `sat` is proved.
"""

import argparse
import json
import sys
from collections import Counter
from pathlib import Path

import tools
from instances import read_instances
from measure import measure


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", type=Path, help="an instances.csv, or the folder that holds one")
    parser.add_argument("--timeout", type=float, default=116, help="in seconds (default: 116)")
    parser.add_argument("--program", type=Path, default=tools.ROOT / "build" / "provenn")
    arguments = parser.parse_args()

    counts: Counter[tuple[str, str]] = Counter()
    seconds: dict[tuple[str, str], float] = {}
    for instance in read_instances(arguments.table):
        files = [instance.network_argument(), str(instance.specification)]
        verify = [str(arguments.program), "verify", *files, "--arithmetic", "float32", "--json"]
        verify += ["--threads", "1", "--timeout", str(arguments.timeout)]
        run = measure(verify, arguments.timeout + 1)
        verdict = json.loads(run.stdout)["verdict"] if run.status == 0 else "error"
        outcome = (instance.expected, verdict)
        if outcome not in (("unsat", "holds"), ("sat", "violated")) or run.cpu_seconds > 1:
            print(f"row {instance.row}: {verdict} in {run.cpu_seconds:.2f} s", file=sys.stderr)
        counts[outcome] += 1
        seconds[outcome] = seconds.get(outcome, 0) + run.cpu_seconds
    for outcome, count in sorted(counts.items()):
        print(f"expected {outcome[0]}, {outcome[1]}: {count}, in {seconds[outcome]:.1f} CPU s")
    return int(counts["sat", "holds"] > 0)


if __name__ == "__main__":
    sys.exit(main())
