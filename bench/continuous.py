#!/usr/bin/env python3
"""Runs a table of continuous-time systems, a process for each row, and prints answers and times.

A row is open if its `expected` is `unknown`. The exit status is 1 if an answer is wrong.

With --immrax, a second table sets immrax beside us on the rows that `immrax_peer.py` describes,
which also says what its embeddings are. A ratio is immrax's time over ours. Ours is the wall time
of the whole process; immrax's leaves out its imports, and the partitions that were too coarse.
"""

import argparse
import csv
import json
import re
import statistics
import sys
from dataclasses import dataclass
from pathlib import Path

from measure import Measurement, measure
from system_proofs import question
from tools import ROOT

DECIDED = ("holds", "violated")
EMBEDDINGS = ("held", "adjoint", "crown")
COMPILING_PATIENCE = 300

# From a row's label to the plant's name in `immrax_peer.py`.
IMMRAX_PLANTS = {
    "acc keeps_distance": "acc",
    "tora-reach reaches": "tora",
    "single-pendulum rises": "pendulum",
    "attitude avoids": "attitude",
    "docking slow_enough speed=0.14": "docking",
    "navigation avoids nn-nav-set": "robot-avoids",
    "navigation arrives nn-nav-set": "robot-arrives",
}


@dataclass(frozen=True)
class Answer:
    row: dict[str, str]
    verdict: str
    method: str  # Or the reason why there is no verdict.
    seconds: float

    @property
    def is_wrong(self) -> bool:
        return {self.verdict, self.row["expected"]} == set(DECIDED)


def label(row: dict[str, str]) -> str:
    networks = [Path(each.partition("=")[2]).stem for each in row["networks"].split(";")]
    words = [Path(row["system"]).stem, row["property"], *row["constants"].split(";"), *networks]
    return " ".join(filter(None, words))


def print_line(*cells: str) -> None:
    print("|", " | ".join(cell.replace("|", r"\|") for cell in cells), "|", flush=True)


def print_heading(*cells: str) -> None:
    print_line(*cells)
    print("|---" * len(cells) + "|")


def failure(run: Measurement) -> str:
    lines = [line for line in run.stderr.splitlines() if "error" in line.lower()]
    return "killed" if run.killed else lines[-1].strip() if lines else f"status {run.status}"


def ask(row: dict[str, str], arguments: argparse.Namespace) -> Answer:
    timeout = arguments.timeout if row["expected"] in DECIDED else arguments.open_timeout
    command = [str(arguments.program.resolve()), *question(row, arguments.table.parent), "--json"]
    command += ["--timeout", str(timeout), "--threads", str(arguments.threads)]
    run = measure(command, patience=timeout + 5)
    result = json.loads(run.stdout) if run.stdout and not run.killed else {}
    method = result.get("reason") or result.get("method") or failure(run)
    return Answer(row, result.get("verdict", "no answer"), method, run.wall_seconds)


def summarise(answers: list[Answer]) -> None:
    known = [answer for answer in answers if answer.row["expected"] in DECIDED]
    opened = [answer for answer in answers if answer.row["expected"] not in DECIDED]
    print()
    if known:
        right = sum(answer.verdict == answer.row["expected"] for answer in known)
        wrong = sum(answer.is_wrong for answer in known)
        seconds = [answer.seconds for answer in known]
        print(f"Known rows: {right} of {len(known)} answered as expected, and {wrong} wrongly.")
        print(f"They take {sum(seconds):.2f} s; the median is {statistics.median(seconds):.3f} s.")
    if opened:
        decided = sum(answer.verdict in DECIDED for answer in opened)
        print(f"Open rows: {decided} of {len(opened)} decided.")


def controller(row: dict[str, str], folder: Path) -> Path:
    """The file of the row's only network."""
    if row["networks"]:
        return folder / row["networks"].partition("=")[2]
    system = folder / row["system"]
    return system.parent / str(re.findall(r'(?m)^network \w+ = "(.*?)"', system.read_text())[0])


def compare(ours: Answer, embedding: str, arguments: argparse.Namespace) -> None:
    name = label(ours.row)
    command = [arguments.immrax, str(Path(__file__).with_name("immrax_peer.py"))]
    command += [IMMRAX_PLANTS[name], str(controller(ours.row, arguments.table.parent))]
    command += ["--embedding", embedding, "--timeout", str(arguments.immrax_timeout)]
    run = measure(command, patience=arguments.immrax_timeout + COMPILING_PATIENCE)
    our_time = f"{ours.seconds:.3f}" if ours.verdict == "holds" else ours.verdict
    if run.status != 0:
        print_line(name, embedding, failure(run), "", "", "", our_time, "", "")
        return
    theirs = json.loads(run.stdout)
    compiling, running = theirs["compiling"], theirs["running"]
    cells = ["yes" if theirs["proved"] else "no", str(theirs["cells"]), f"{compiling:.1f}"]
    cells += [f"{running:.3f}" if theirs["proved"] else f"gave up at {theirs['searching']:.0f}"]
    ratios = ["", ""]
    if theirs["proved"] and ours.verdict == "holds":
        ratios = [f"{seconds / ours.seconds:.2f}" for seconds in (running, compiling + running)]
    print_line(name, embedding, *cells, our_time, *ratios)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", type=Path)
    parser.add_argument("--program", type=Path, default=ROOT / "build" / "provenn")
    parser.add_argument("--rows", type=int, nargs="+", help="only these, counted from 1")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--timeout", type=float, default=60, help="of a known row (default: 60)")
    parser.add_argument("--open-timeout", type=float, default=300, help="(default: 300)")
    parser.add_argument("--skip-open", action="store_true", help="run only the known rows")
    parser.add_argument("--immrax", metavar="PYTHON", help="an interpreter with immrax and onnx")
    parser.add_argument("--immrax-timeout", type=float, default=120, help="(default: 120)")
    parser.add_argument("--embeddings", nargs="+", choices=EMBEDDINGS, default=EMBEDDINGS[:2])
    arguments = parser.parse_args()
    rows = csv.DictReader(arguments.table.read_text(encoding="utf-8-sig").splitlines())

    print_heading("question", "expected", "answer", "method, or reason", "seconds")
    answers = []
    for number, row in enumerate(rows, 1):
        skipped = arguments.skip_open and row["expected"] not in DECIDED
        if skipped or number not in (arguments.rows or [number]):
            continue
        answer = ask(row, arguments)
        verdict = f"**{answer.verdict}: WRONG**" if answer.is_wrong else answer.verdict
        print_line(label(row), row["expected"], verdict, answer.method, f"{answer.seconds:.3f}")
        answers.append(answer)
    summarise(answers)

    if arguments.immrax:
        print("\nOnly `held` samples the controller. The others read it at every instant.\n")
        theirs = "embedding", "immrax proves it", "cells", "compiling s", "running s"
        print_heading("question", *theirs, "ProveNN s", "ratio, running", "ratio, with compiling")
        for answer in answers:
            if label(answer.row) in IMMRAX_PLANTS:
                for embedding in arguments.embeddings:
                    compare(answer, embedding, arguments)
    return int(any(answer.is_wrong for answer in answers))


if __name__ == "__main__":
    sys.exit(main())
