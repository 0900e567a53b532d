#!/usr/bin/env python3
"""Measures ProveNN, and any peers, on tables of instances: one process for each instance.

Answers are compared with the expected.csv beside each table, and each of ProveNN's counterexamples
is replayed in onnxruntime. The exit status is 1 if ProveNN gives a wrong answer or an error.
"""

import argparse
import contextlib
import csv
import os
import random
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import astuple, fields, replace
from pathlib import Path

import peers
import summary
import tools
from instances import Instance, read_instances
from measure import measure
from replay import replays
from summary import Record


def row_numbers(text: str) -> set[int]:
    ranges = [[int(end) for end in part.split("-")] for part in text.split(",")]
    return {row for ends in ranges for row in range(ends[0], ends[-1] + 1)}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("tables", nargs="+", type=Path, help="an instances.csv, or the folder that holds one")
    add("--threads", type=int, default=1, help="for every tool (default: 1)")
    add("--timeout", type=float, help="in seconds, in place of the table's")
    add("--rows", type=row_numbers, help="only these rows of each table, as in 1,5,10-20")
    add("--known", action="store_true", help="only rows with a known answer")
    add("--sample", type=int, metavar="N", help="only N random rows of each table")
    add("--seed", type=int, default=0, help="of the sample (default: 0)")
    add("--speed-up", action="store_true", help="run slow instances again on two threads")
    add("--results", type=Path, metavar="FILE", help="a new CSV file, written row by row")
    add("--program", type=Path, default=tools.ROOT / "build" / "provenn", help="ProveNN's path")
    add("--arguments", default="", help="more for ProveNN, as in --arguments='--memory 4'")
    add(
        "--peer",
        action="append",
        default=[],
        help="marabou, neuralsat, vibecheck, or NAME=COMMAND, in which {network}, {specification}, "
        "{timeout}, {threads} and {results} are filled in; it must print sat or unsat, or write "
        "that to {results}",
    )
    arguments = parser.parse_args()
    if arguments.speed_up and arguments.threads != 1:
        parser.error("--speed-up compares with --threads 1")
    if not arguments.program.is_file():
        parser.error(f"{arguments.program} does not exist; run scripts/build")
    return arguments


def chosen_instances(table: Path, arguments: argparse.Namespace) -> list[Instance]:
    instances = [i for i in read_instances(table) if not arguments.rows or i.row in arguments.rows]
    instances = [i for i in instances if not arguments.known or i.expected != "unknown"]
    if arguments.sample is not None and arguments.sample < len(instances):
        instances = random.Random(arguments.seed).sample(instances, arguments.sample)
    return [
        replace(instance, timeout=arguments.timeout or instance.timeout)
        for instance in sorted(instances, key=lambda instance: instance.row)
    ]


@contextlib.contextmanager
def on_cores(count: int) -> Iterator[None]:
    """What is started inside gets the same cores, however many threads it makes."""
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, sorted(cores)[-count:])
    try:
        yield
    finally:
        os.sched_setaffinity(0, cores)


def run_once(tool: tools.Tool, instance: Instance, threads: int) -> Record:
    with tempfile.TemporaryDirectory() as folder:
        command = tool.command(instance, threads, Path(folder))
        with on_cores(threads):
            run = measure(command, instance.timeout + tool.grace, tool.variables(threads))
        answer, counterexample = tools.read_answer(run, Path(folder))
        working = tools.working_seconds(run, Path(folder)) if tool.is_peer else run.wall_seconds
    if tool.is_peer and working > instance.timeout:
        answer = "timed-out"
    if answer == "error":
        said = [line for line in run.stderr.splitlines() if not line.startswith("import time:")]
        print(f"{tool.name}: status {run.status}: {' '.join(said)[-300:]}", file=sys.stderr)
    replayed = ""
    if answer == "sat" and not tool.is_peer:
        confirmed = replays(instance.networks, instance.specification, counterexample)
        replayed = "yes" if confirmed else "no"
    return Record(
        benchmark=instance.benchmark,
        row=instance.row,
        tool=tool.name,
        threads=threads,
        answer=answer,
        expected=instance.expected,
        replays=replayed,
        wall_seconds=round(run.wall_seconds, 5),
        working_seconds=round(working, 5),
        cpu_seconds=round(run.cpu_seconds, 5),
        peak_megabytes=round(run.peak_megabytes, 1),
    )


def run_all(
    instances: list[Instance], others: list[tools.Tool], arguments: argparse.Namespace
) -> Iterator[Record]:
    """Tools take turns on each instance, so that a change in the machine's load hits them alike."""
    ours = tools.provenn(arguments.program, arguments.arguments)
    for instance in instances:
        record = run_once(ours, instance, arguments.threads)
        yield record
        if arguments.speed_up and record.solved and record.wall_seconds > summary.SLOW_SECONDS:
            yield run_once(ours, instance, 2)
        for peer in others:
            yield run_once(peer, instance, arguments.threads)


def describe(record: Record) -> str:
    line = f"{record.benchmark} {record.row}: {record.tool} {record.answer}"
    line += f" in {record.wall_seconds:.3f} s"
    if record.wrong:
        line += f"  WRONG: expected {record.expected}, replays: {record.replays or 'not tried'}"
    return line


def main() -> int:
    arguments = parse_arguments()
    records = []
    with contextlib.ExitStack() as stack:
        try:
            instances = [
                i for table in arguments.tables for i in chosen_instances(table, arguments)
            ]
            others = [peers.peer(description) for description in arguments.peer]
            writer = None
            if arguments.results:
                file = stack.enter_context(arguments.results.open("x", newline="", buffering=1))
                writer = csv.writer(file)
                writer.writerow(field.name for field in fields(Record))
        except OSError as error:
            sys.exit(f"{error.filename}: {error.strerror}")
        with contextlib.suppress(KeyboardInterrupt):
            for record in run_all(instances, others, arguments):
                records.append(record)
                print(describe(record), file=sys.stderr)
                if writer:
                    writer.writerow(astuple(record))

    print(*summary.table([r for r in records if r.threads == arguments.threads]), sep="\n")
    for peer in others:
        print(*summary.peer_ratio(records, peer.name, arguments.threads), sep="\n")
    if others:
        print(*summary.leads(records, [peer.name for peer in others], arguments.threads), sep="\n")
    if arguments.speed_up:
        print(summary.speed_up(records))
    return int(any(r.wrong or r.answer == "error" for r in records if r.tool == "provenn"))


if __name__ == "__main__":
    sys.exit(main())
