#!/usr/bin/env python3
"""Measures writing and checking the proofs of a table of systems, on one thread.

It takes the rows that are not expected to be violated. The exit status is 1 if a proof is rejected.
"""

import argparse
import csv
import sys
import tempfile
from pathlib import Path

import tools
from measure import measure

CHECK_SECONDS = 3600


def question(row: dict[str, str], folder: Path) -> list[str]:
    words = ["verify-system", str(folder / row["system"]), "--property", row["property"]]
    for constant in filter(None, row["constants"].split(";")):
        words += ["--const", constant]
    for network in filter(None, row["networks"].split(";")):
        name, file = network.split("=")
        words += ["--network", f"{name}={folder / file}"]
    return words


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", type=Path)
    parser.add_argument("--rows", type=int, nargs="+", help="only these, counted from 1")
    parser.add_argument("--timeout", type=float, default=60, help="in seconds (default: 60)")
    parser.add_argument("--program", type=Path, default=tools.ROOT / "build" / "provenn")
    arguments = parser.parse_args()
    checker = str(arguments.program.with_name("provenn-check"))
    rows = csv.DictReader(arguments.table.read_text(encoding="utf-8-sig").splitlines())

    asked = proved = accepted = size = 0
    writing_seconds = checking_seconds = 0.0
    with tempfile.TemporaryDirectory() as folder:
        proof = Path(folder, "system.proof")
        for number, row in enumerate(rows, 1):
            if row["expected"] == "violated" or number not in (arguments.rows or [number]):
                continue
            words = question(row, arguments.table.parent)
            options = ["--threads", "1", "--timeout", str(arguments.timeout), "--proof", str(proof)]
            writing = measure([str(arguments.program), *words, *options], arguments.timeout + 1)
            if "not piecewise linear" in writing.stderr:
                continue
            asked += 1
            print(f"row {number}: {writing.cpu_seconds:.2f} s, ", end="")
            if not proof.exists():
                print(" ".join(writing.stderr.split()), flush=True)
                continue
            checking = measure([checker, str(proof), *words], CHECK_SECONDS)
            print(f"{proof.stat().st_size / 1e6:.2f} MB, {checking.cpu_seconds:.2f} s, ", end="")
            print(" ".join((checking.stdout + checking.stderr).split()), flush=True)
            proved += 1
            accepted += checking.status == 0
            size += proof.stat().st_size
            writing_seconds += writing.cpu_seconds
            checking_seconds += checking.cpu_seconds
            proof.unlink()
    print(f"{asked} rows are piecewise linear, {proved} have a proof, and {accepted} are accepted")
    print(f"{size / 1e6:.1f} MB; CPU s: {writing_seconds:.1f} with proofs, ", end="")
    print(f"{checking_seconds:.1f} to check")
    return int(accepted < proved)


if __name__ == "__main__":
    sys.exit(main())
