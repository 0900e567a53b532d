#!/usr/bin/env python3
"""Measures `radius` on Reluplex's five ACAS Xu points, on one thread.

Each rival's bracket is compared with radii.csv, and so is the one against all rivals. The exit
status is 1 if a bracket is wider than 1e-4, or does not overlap the known one.
"""

import argparse
import csv
import json
import sys
from pathlib import Path

import tools
from measure import measure

PRECISION = 1e-4
TIMEOUT = 60
# The limits in the networks' headers, in normalised units.
DOMAIN = "-0.3284228772:0.6798577687,-0.5:0.5,-0.5:0.5,-0.5:0.5,-0.5:0.5"

Row = dict[str, str]


def read_rows(table: Path) -> list[Row]:
    with table.open(newline="") as file:
        return list(csv.DictReader(file))


def check(question: list[str], label: str, known: list[Row]) -> bool:
    """The nearest of the known rivals decides the radius."""
    measured = measure(question, TIMEOUT + 1)
    if measured.status != 0:
        sys.exit(measured.stderr.strip())
    radius = json.loads(measured.stdout)["radius"]
    robust, violated = radius["robust_at"] or 0, radius["violated_at"] or float("inf")
    right: bool = (
        violated - robust <= PRECISION
        and robust < min(float(row["violated_at"]) for row in known)
        and violated > min(float(row["robust_at"]) for row in known)
    )
    seconds = f"{measured.cpu_seconds:.2f} s"
    print(f"{label}: {robust:.5f} to {violated:.5f} in {seconds}{'' if right else '  WRONG'}")
    return right


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="with points.csv and radii.csv")
    parser.add_argument("--program", type=Path, default=tools.ROOT / "build" / "provenn")
    arguments = parser.parse_args()
    radii = read_rows(arguments.folder / "radii.csv")

    checks = []
    for point in read_rows(arguments.folder / "points.csv"):
        question = [str(arguments.program), "radius", str(arguments.folder / point["network"])]
        question += ["--point", ",".join(point[f"x{i}"] for i in range(5)), "--lowest-wins"]
        question += ["--json", "--threads", "1", "--timeout", str(TIMEOUT)]
        name = f"point {point['point']}"
        rows = [row for row in radii if row["point"] == point["point"]]
        unclipped = [row for row in rows if row["clipped"] == "0"]
        checks.append(check(question, f"{name}, all rivals", unclipped))
        for row in rows:
            options = ["--rival", row["rival"], *([] if row in unclipped else ["--domain", DOMAIN])]
            label = f"{name}, rival {row['rival']}{'' if row in unclipped else ', clipped'}"
            checks.append(check(question + options, label, [row]))
    print(f"{sum(checks)} of {len(checks)} brackets are narrow and overlap the known ones")
    return int(not all(checks))


if __name__ == "__main__":
    sys.exit(main())
