#!/usr/bin/env python3
"""Measures writing and checking the proofs of a table's `unsat` instances, on one thread.

The exit status is 1 if a proof is rejected.
"""

import argparse
import sys
import tempfile
from pathlib import Path

import tools
from instances import read_instances
from measure import measure

CHECK_SECONDS = 600


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", type=Path, help="an instances.csv, or the folder that holds one")
    parser.add_argument("--timeout", type=float, default=20, help="in seconds (default: 20)")
    parser.add_argument("--program", type=Path, default=tools.ROOT / "build" / "provenn")
    parser.add_argument("--open", action="store_true", help="take the rows with no known answer")
    arguments = parser.parse_args()
    checker = str(arguments.program.with_name("provenn-check"))

    proved = accepted = size = 0
    plain_seconds = writing_seconds = checking_seconds = 0.0
    with tempfile.TemporaryDirectory() as folder:
        proof = Path(folder, "instance.proof")
        for instance in read_instances(arguments.table):
            if instance.expected != ("unknown" if arguments.open else "unsat"):
                continue
            files = [instance.network_argument(), str(instance.specification)]
            verify = [str(arguments.program), "verify", *files, "--threads", "1"]
            verify += ["--timeout", str(arguments.timeout)]
            writing = measure([*verify, "--proof", str(proof)], arguments.timeout + 1)
            if not proof.exists():
                continue
            checking = measure([checker, str(proof), "verify", *files], CHECK_SECONDS)
            if checking.status != 0:
                print(f"row {instance.row}: {checking.stdout}{checking.stderr}", file=sys.stderr)
            proved += 1
            accepted += checking.status == 0
            size += proof.stat().st_size
            plain_seconds += measure(verify, arguments.timeout + 1).cpu_seconds
            writing_seconds += writing.cpu_seconds
            checking_seconds += checking.cpu_seconds
            proof.unlink()
    print(f"{accepted} of {proved} proofs are accepted; they take {size / 1e6:.0f} MB")
    print(f"CPU s: {plain_seconds:.2f} to solve, {writing_seconds:.2f} with proofs, ", end="")
    print(f"{checking_seconds:.1f} to check")
    return int(accepted < proved)


if __name__ == "__main__":
    sys.exit(main())
