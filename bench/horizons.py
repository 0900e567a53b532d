"""Prints the time and memory of `verify-system` against the horizon, for `auto` and `milp`."""

import argparse
import json
from pathlib import Path

from measure import measure

ROOT = Path(__file__).resolve().parents[1]


def cell(program: Path, horizon: int, tolerance: str, method: str, timeout: float) -> str:
    command = [str(program), "verify-system", str(ROOT / "examples" / "parking.system"), "--json"]
    command += ["--property", "parks", "--method", method, "--threads", "1"]
    command += ["--const", f"horizon={horizon}", "--const", f"tolerance={tolerance}"]
    run = measure([*command, "--timeout", str(timeout)], patience=timeout + 5)
    verdict = json.loads(run.stdout)["verdict"] if run.stdout else "no answer"
    return f"{verdict} | {run.wall_seconds:.3f} | {run.peak_megabytes:.0f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--program", type=Path, default=ROOT / "build" / "provenn")
    parser.add_argument("--horizons", type=int, nargs="+", default=[10, 100, 1000])
    parser.add_argument("--tolerances", nargs="+", default=["0.1", "0.09"])
    parser.add_argument("--timeout", type=float, default=60)
    arguments = parser.parse_args()
    print("| tolerance | steps | `auto` | seconds | MB | `milp` | seconds | MB |")
    print("|---|---|---|---|---|---|---|---|")
    for tolerance in arguments.tolerances:
        for horizon in arguments.horizons:
            cells = [
                cell(arguments.program, horizon, tolerance, method, arguments.timeout)
                for method in ("auto", "milp")
            ]
            print(f"| {tolerance} | {horizon} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
