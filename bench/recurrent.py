#!/usr/bin/env python3
"""Prints Tables 1 and 2 of Zhang et al. (ECAI 2020) for ProveNN's methods, on the paper's network.

Each query is one process on one thread, and times are its CPU seconds. The exit status is 1 if an
answer is wrong or a run fails.
"""

import argparse
import csv
import json
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import Any

import tools
from measure import measure

METHODS = ["polytope", "polytope-cegar", "polytope-invariant", "template", "auto"]
CATEGORIES = {"I": "simple", "II": "positive", "III": "negative"}
CONSTANTS = ["lower", "upper", "decision", "pulse_position", "pulse_lower", "pulse_upper"]
VERDICTS = {"safe": "holds", "unsafe": "violated"}


@dataclass(frozen=True)
class Outcome:
    solved: bool
    wrong: bool
    seconds: float
    statistics: dict[str, int]


Query = dict[str, str]
Outcomes = dict[str, Outcome]  # Of one query, by method.


def ask(query: Query, method: str, arguments: argparse.Namespace) -> Outcome:
    system = arguments.data / "systems" / "dot-motion.system"
    run = measure(
        [
            *(str(arguments.program), "verify-system", str(system), "--property=decides"),
            *(f"--const={name}={query[name]}" for name in CONSTANTS if query[name]),
            *(f"--method={method}", f"--timeout={arguments.timeout}", "--threads=1", "--json"),
        ],
        arguments.timeout + 5,
    )
    result: dict[str, Any] = json.loads(run.stdout) if run.status == 0 else {"verdict": "error"}
    verdict = result["verdict"]
    solved = verdict == VERDICTS[query["expected"]]
    wrong = not solved and verdict not in ("unknown", "timed-out")
    note = f"  WRONG: expected {query['expected']}. {run.stderr.strip()}" if wrong else ""
    print(f"{query['id']} {method}: {verdict} in {run.cpu_seconds:.2f} s{note}", file=sys.stderr)
    return Outcome(solved, wrong, run.cpu_seconds, result.get("statistics", {}))


def solved(rows: list[Outcomes], method: str) -> str:
    return str(sum(row[method].solved for row in rows))


def mean_seconds(rows: list[Outcomes], method: str) -> str:
    times = [row[method].seconds for row in rows if row[method].solved]
    return f"{fmean(times):.2f}" if times else "-"


def best_seconds(row: Outcomes) -> float:
    return min(outcome.seconds for outcome in row.values() if outcome.solved)


def relative_time(rows: list[Outcomes], method: str) -> str:
    ratios = [row[method].seconds / best_seconds(row) for row in rows if row[method].solved]
    return f"{fmean(ratios):.2f}" if ratios else "-"


def fastest(rows: list[Outcomes], method: str) -> str:
    return str(sum(row[method].solved and row[method].seconds == best_seconds(row) for row in rows))


def uniquely_solved(rows: list[Outcomes], method: str) -> str:
    return str(sum([name for name in row if row[name].solved] == [method] for row in rows))


Line = tuple[str, list[Outcomes], Callable[[list[Outcomes], str], str]]


def counts(rows: list[Outcomes]) -> list[Line]:
    def count(name: str) -> Line:
        total = max if name.startswith("most") else sum
        return name, rows, lambda rows, m: f"{total(r[m].statistics.get(name, 0) for r in rows):,}"

    return list(map(count, ["polytopes", "facets", "most facets", "refinements", "invariants"]))


def table_1(queries: list[Query], rows: list[Outcomes]) -> list[Line]:
    groups = {
        name: [
            row for query, row in zip(queries, rows, strict=True) if query["paper_category"] == key
        ]
        for key, name in CATEGORIES.items()
    }
    lines: list[Line] = []
    for name, group in (groups | {"all": rows}).items():
        lines.append((f"{name} ({len(group)}): solved", group, solved))
        lines.append((f"{name}: mean time relative to the fastest", group, relative_time))
    return [*lines, ("fastest", rows, fastest), ("mean seconds", rows, mean_seconds), *counts(rows)]


def table_2(_: list[Query], rows: list[Outcomes]) -> list[Line]:
    return [
        (f"all ({len(rows)}): solved", rows, solved),
        ("mean seconds", rows, mean_seconds),
        ("uniquely solved", rows, uniquely_solved),
        *counts(rows),
    ]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("data", type=Path, help="the folder that holds recurrent/ and systems/")
    add("--table", choices=["1", "2"], help="only this one")
    add("--methods", nargs="+", choices=METHODS, default=METHODS)
    add("--timeout", type=float, default=60, help="for each query, in seconds (default: 60)")
    add("--program", type=Path, default=tools.ROOT / "build" / "provenn", help="ProveNN's path")
    arguments = parser.parse_args()
    source = arguments.data / "recurrent" / "dot-motion" / "queries.csv"
    for needed in (source, arguments.program):
        if not needed.is_file():
            parser.error(f"{needed} does not exist")
    with source.open(newline="") as file:
        all_queries = list(csv.DictReader(file))

    wrong = False
    for number, table in (("1", table_1), ("2", table_2)):
        if arguments.table not in (None, number):
            continue
        queries = [query for query in all_queries if query["property"] == number]
        rows = [{m: ask(query, m, arguments) for m in arguments.methods} for query in queries]
        wrong |= any(outcome.wrong for row in rows for outcome in row.values())
        print(f"\n| Property {number} |", *(f"`{method}` |" for method in arguments.methods))
        print("|---" * (len(arguments.methods) + 1) + "|")
        for name, group, cell in table(queries, rows):
            print(f"| {name} |", *(f"{cell(group, method)} |" for method in arguments.methods))
    return int(wrong)


if __name__ == "__main__":
    sys.exit(main())
