#!/usr/bin/env python3
"""Measures `provenn verify-policy` on a folder of JANI benchmarks: one process for each question.

The suites are the known rows of details.csv, the same with terminal goals, its open rows, all
known probabilities, and comparisons of the methods and of the transition test's enhancements. The
exit status is 1 if an answer is wrong or an error. With --proofs, `provenn-check` must also accept
the proof of each `holds` and the run of each `violated`.
"""

import argparse
import csv
import json
import statistics
import sys
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from measure import measure

ROOT = Path(__file__).resolve().parents[1]
VERDICTS = {"safe": "holds", "unsafe": "violated", "true": "holds", "false": "violated"}
ENHANCEMENTS = [
    "necessary-conditions",
    "relaxation",
    "branch-and-bound",
    "activation-fixing",
    "attacks",
    "parallel",
    "incremental",
    "relaxation,activation-fixing",
    "all",
]


@dataclass(frozen=True)
class Question:
    name: str
    arguments: list[str]
    verdict: str | None = None
    probability: str | None = None
    counts: dict[str, int] = field(default_factory=dict)

    def adding(self, *arguments: str) -> "Question":
        name = " ".join([self.name, *arguments])
        return replace(self, name=name, arguments=[*self.arguments, *arguments])


def read_table(path: Path) -> list[dict[str, str]]:
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def safety_question(folder: Path, row: dict[str, str], expected: str) -> Question:
    has_filter = row["applicability_filter"] == "true"
    name = f"{Path(row['model']).stem} {Path(row['property_file']).stem}"
    arguments = [str(folder / row["model"]), "--policy", str(folder / row["interface"])]
    arguments += ["--properties", str(folder / row["property_file"]), "--property", row["property"]]
    arguments.append("--applicability-filter" if has_filter else "--no-applicability-filter")
    return Question(name + " filter" * has_filter, arguments, VERDICTS.get(row[expected]))


def known_rows(folder: Path) -> Iterator[Question]:
    for row in read_table(folder / "details.csv"):
        if row["expected"] != "unknown":
            yield safety_question(folder, row, "expected")


def goal_terminal_rows(folder: Path) -> Iterator[Question]:
    for row in read_table(folder / "details.csv"):
        if row["expected_goal_terminal"] != "unknown":
            yield safety_question(folder, row, "expected_goal_terminal").adding("--goal-terminal")


def open_rows(folder: Path) -> Iterator[Question]:
    for row in read_table(folder / "details.csv"):
        if row["expected"] == "unknown":
            yield safety_question(folder, row, "expected")


def model_properties(folder: Path) -> Iterator[Question]:
    for row in read_table(folder / "qvbs" / "expected.csv"):
        arguments = [str(folder / "qvbs" / row["model"]), "--property", row["property"]]
        for constant in filter(None, row["constants"].split(";")):
            arguments += ["--const", constant]
        name = f"{row['model']} {row['constants']} {row['property']}"
        verdict = VERDICTS.get(row["expected"])
        yield Question(name, arguments, verdict, None if verdict else row["expected"])


def probabilities(folder: Path) -> Iterator[Question]:
    for row in read_table(folder / "details.csv"):
        for suffix, flags in (("", []), ("_goal_terminal", ["--goal-terminal"])):
            if value := row["pmax_unsafe" + suffix]:
                question = safety_question(folder, row, "expected" + suffix)
                yield replace(question.adding(*flags, "--probability"), probability=value)
    yield from model_properties(folder)


def abstractions(folder: Path) -> Iterator[Question]:
    for row in read_table(folder / "abstraction_sizes.csv"):
        arguments = [str(folder / row["model"]), "--properties", str(folder / row["property_file"])]
        yield Question(
            f"{Path(row['model']).stem} {row['predicates']} predicates",
            [*arguments, "--property", row["property_position"]],
            "holds",
            counts={
                "abstract_start_states": int(row["abstract_start_states"]),
                "abstract_states": int(row["abstract_reachable_states"]),
                "abstract_transitions": int(row["abstract_transitions"]),
            },
        )


def methods(folder: Path) -> Iterator[Question]:
    for question in abstractions(folder):
        abstraction = question.adding("--method", "abstraction")
        yield abstraction
        for method in ("boxes", "cegar", "explicit", "bmc"):
            yield replace(question.adding("--method", method), counts={})
        for names in ENHANCEMENTS:
            yield abstraction.adding("--disable", names)


def enhancements(folder: Path) -> Iterator[Question]:
    """In these questions the network sees ranges of values, so its tests are not single runs."""
    for question in open_rows(folder):
        if "beluga" in question.name and "filter" in question.name:
            boxes = question.adding("--method", "boxes")
            yield boxes
            for names in ENHANCEMENTS:
                yield boxes.adding("--disable", names)


SUITES: dict[str, Callable[[Path], Iterator[Question]]] = {
    "known": known_rows,
    "goal-terminal": goal_terminal_rows,
    "open": open_rows,
    "probabilities": probabilities,
    "methods": methods,
    "enhancements": enhancements,
}


def meets(bounds: dict[str, float], printed: str) -> bool:
    """Whether the bounds are close, and have a number that rounds to the printed one.

    A short decimal is taken to be exact to nine places.
    """
    digits, _, exponent = printed.partition("e")
    places = max(len(digits.partition(".")[2]) - int(exponent or 0), 9)
    value = float(printed)
    slack = 0.5 * 10.0**-places + value * 2**-52
    lower, upper = bounds["lower"], bounds["upper"]
    return lower - slack <= value <= upper + slack and upper - lower <= 1e-6 * upper


def is_wrong(question: Question, answer: dict[str, Any]) -> bool:
    if answer["verdict"] in ("unknown", "timed-out"):
        return False
    return (
        question.verdict not in (None, answer["verdict"])
        or any(answer["statistics"][name] != count for name, count in question.counts.items())
        or (
            question.probability is not None
            and not meets(answer["probability"], question.probability)
        )
    )


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("folder", type=Path, help="with details.csv, abstraction_sizes.csv and qvbs/")
    add("suite", choices=SUITES)
    add("--timeout", type=float, default=60, help="in seconds (default: 60)")
    add("--threads", type=int, default=2, help="(default: 2)")
    add("--rows", type=int, nargs="+", metavar="N", help="only these, as they are numbered")
    add("--program", type=Path, default=ROOT / "build" / "provenn", help="ProveNN's path")
    add("--arguments", default="", help="more for ProveNN, as in --arguments='--method cegar'")
    add("--proofs", action="store_true", help="write proofs, and check them and the runs")
    options = parser.parse_args()
    if options.proofs and options.suite == "probabilities":
        parser.error("probabilities have no proofs")
    return options


def check(
    program: Path, question: Question, printed: str, proof: Path, patience: float
) -> tuple[bool, str]:
    """Whether the proof or the run is accepted, and a few words on it. The file is removed."""
    verdict = json.loads(printed)["verdict"]
    if verdict == "violated":
        proof.write_text(printed)
    command = [str(program.with_name("provenn-check")), str(proof), *question.arguments]
    run = measure([*command, "--expect", verdict], patience)
    size = proof.stat().st_size
    proof.unlink()
    outcome = "accepted" if run.status == 0 else f"NOT ACCEPTED {run.stdout}{run.stderr}"
    return run.status == 0, (
        f"{size / 1e3:.1f} kB, checked in {run.cpu_seconds:.2f} CPU s"
        f" and {run.peak_megabytes:.0f} MB: {outcome}"
    )


def run_suite(options: argparse.Namespace, proof: Path) -> int:
    limits = f"--timeout {options.timeout} --threads {options.threads} --memory 7.4".split()
    if options.proofs:
        limits += ["--proof", str(proof)]
    seconds = []
    asked = failures = 0
    for number, question in enumerate(SUITES[options.suite](options.folder), start=1):
        if options.rows and number not in options.rows:
            continue
        command = [str(options.program), "verify-policy", *question.arguments, "--json", *limits]
        run = measure(command + options.arguments.split(), options.timeout + 1)
        answer = json.loads(run.stdout) if run.status == 0 else {"verdict": "error"}
        failed = run.status != 0 or is_wrong(question, answer)
        asked += 1
        failures += failed
        if not failed and answer["verdict"] in VERDICTS.values():
            seconds.append(run.wall_seconds)
        print(
            f"{number:3} {answer['verdict']:9} {answer.get('method', ''):11}"
            f" {run.wall_seconds:7.2f} s {run.peak_megabytes:5.0f} MB  {question.name}"
            + (f"  WRONG {run.stdout[:300]}{run.stderr}" if failed else ""),
            flush=True,
        )
        if options.proofs and not failed and answer["verdict"] in VERDICTS.values():
            accepted, words = check(
                options.program, question, run.stdout, proof, 10 * options.timeout
            )
            failures += not accepted
            print(f"    found in {run.cpu_seconds:.2f} CPU s; {words}", flush=True)
    print(f"{len(seconds)} of {asked} decided, {failures} wrong")
    if seconds:
        print(
            f"{sum(each <= 3 for each in seconds)} within 3 s; median"
            f" {statistics.median(seconds):.2f} s, longest {max(seconds):.2f} s,"
            f" in all {sum(seconds):.1f} s"
        )
    return int(failures > 0)


def main() -> int:
    with tempfile.TemporaryDirectory() as folder:
        return run_suite(parse_arguments(), Path(folder, "answer.proof"))


if __name__ == "__main__":
    sys.exit(main())
