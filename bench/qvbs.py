#!/usr/bin/env python3
"""Checks `provenn verify-policy` against the references of the Quantitative Verification Benchmark
Set, and races it against Storm in its sound mode.

FOLDER is the set's `benchmarks` folder. Of each family of dtmc and mdp models, this takes the
smallest instances that have reference values, by the number of states in `index.json`. A question
is one property of one instance, as in the set's own competition. ProveNN's time is that of its
whole process. Storm's is that of parsing, building and checking, in a process that has already
answered a small question. The exit status is 1 if ProveNN misses a reference.
"""

import argparse
import json
import math
import multiprocessing
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import Any

import stormpy

ROOT = Path(__file__).resolve().parents[1]
WIDEST = 1e-6  # Storm's precision. Bounds that are relatively wider do not count as an answer.


@dataclass(frozen=True)
class Instance:
    path: Path
    constants: dict[str, str]
    states: int
    references: dict[str, Any]

    def __str__(self) -> str:
        return " ".join([self.path.stem, *self.constants.values()])


def instances_of(index: Path) -> Iterator[Instance]:
    for file in json.loads(index.read_text(encoding="utf-8-sig"))["files"]:
        for each in file.get("open-parameter-values", []):
            sizes = [count["number"] for count in each.get("states", [])]
            references = {result["property"]: result["value"] for result in each.get("results", [])}
            constants = {one["name"]: json.dumps(one["value"]) for one in each.get("values", [])}
            path = index.parent / file["file"]
            if sizes and references and path.exists():
                yield Instance(path, constants, max(sizes), references)


def select(folder: Path, options: argparse.Namespace) -> Iterator[Instance]:
    for kind in ("dtmc", "mdp"):
        for index in sorted(folder.glob(f"{kind}/{options.family}/index.json")):
            small = [each for each in instances_of(index) if each.states <= options.states]
            yield from sorted(small, key=lambda each: each.states)[: options.each]


def reference_range(value: Any) -> tuple[Any, Any]:
    """A fraction and an interval are exact. A plain number has been rounded."""
    if value == "∞":
        return math.inf, math.inf
    if isinstance(value, dict) and "num" in value:
        return (Fraction(int(value["num"]), int(value["den"])),) * 2
    if isinstance(value, dict) and "lower" in value:
        return value["lower"], value["upper"]
    number = value["approx"] if isinstance(value, dict) else value
    error = 0 if isinstance(number, int) else 1e-9 * abs(number)
    return number - error, number + error


def meets(answer: dict[str, Any], reference: Any) -> bool:
    if isinstance(reference, bool):
        return bool(answer.get("verdict") == ("holds" if reference else "violated"))
    if answer.get("verdict") != "holds":
        return False
    lower, upper = map(float, (answer.get("probability") or answer["expectation"]).values())
    least, greatest = reference_range(reference)
    is_narrow = lower == upper or upper - lower <= WIDEST * lower
    return bool(is_narrow and lower <= greatest and least <= upper)


def is_near(value: float, reference: Any) -> bool:
    least, greatest = reference_range(reference)
    return bool(least * (1 - 10 * WIDEST) <= value <= greatest * (1 + 10 * WIDEST))


def ask_provenn(
    instance: Instance, names: list[str], options: argparse.Namespace
) -> tuple[float, bool]:
    """The seconds, and whether every answer meets its reference."""
    command = [options.program, "verify-policy", instance.path, "--json"]
    command += [f"--timeout={options.timeout}", f"--threads={options.threads}"]
    command += [f"--const={name}={value}" for name, value in instance.constants.items()]
    command += [] if options.whole_files else ["--property", *names]
    start = time.perf_counter()
    run = subprocess.run(command, capture_output=True, text=True, check=False)
    seconds = time.perf_counter() - start
    answers = {each.get("property"): each for each in map(json.loads, run.stdout.splitlines())}
    misses = [name for name in names if not meets(answers.get(name, {}), instance.references[name])]
    for name in misses:
        print(f"{instance} {name}: {answers.get(name, run.stderr)}", file=sys.stderr)
    return seconds, not misses


def run_storm(instance: Instance, names: list[str], is_whole: bool) -> tuple[float, bool]:
    start = time.perf_counter()
    asked = None if is_whole else set(names)
    model, properties = stormpy.parse_jani_model(instance.path, property_filter=asked)
    constants = ",".join(f"{name}={value}" for name, value in instance.constants.items())
    model, properties = stormpy.instantiate_constants(model, constants, properties)
    built = stormpy.build_model(model, properties)
    sound = stormpy.environments.sound()
    values = {}
    for each in properties:
        result = stormpy.model_checking(built, each, only_initial_states=True, environment=sound)
        value_at = result.get_value if hasattr(result, "get_value") else result.__getitem__
        # Of the families with several initial states, each asks for the greatest value.
        values[each.get_name()] = max(map(value_at, built.initial_states))
    seconds = time.perf_counter() - start
    return seconds, all(is_near(values[name], instance.references[name]) for name in names)


def ask_storm(
    instance: Instance, names: list[str], smallest: Instance, options: argparse.Namespace
) -> tuple[float, bool] | None:
    """The same, or nothing if Storm fails or runs out of time."""

    def work() -> None:
        # What Storm sets up at its first use is not charged to the question.
        run_storm(smallest, list(smallest.references), is_whole=True)
        theirs.send(run_storm(instance, names, options.whole_files))

    ours, theirs = multiprocessing.Pipe(duplex=False)
    process = multiprocessing.get_context("fork").Process(target=work)
    process.start()
    theirs.close()
    try:
        return ours.recv() if ours.poll(options.timeout) else None
    except EOFError:
        return None
    finally:
        process.kill()
        process.join()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, metavar="FOLDER")
    parser.add_argument("--program", default=ROOT / "build" / "provenn")
    parser.add_argument("--states", type=int, default=200_000, help="the most of an instance")
    parser.add_argument("--each", type=int, default=2, help="the most instances of a family")
    parser.add_argument("--family", default="*", help="a pattern for the families' names")
    parser.add_argument("--timeout", type=float, default=10, help="seconds for each question")
    parser.add_argument("--threads", type=int, default=1, help="ProveNN's; Storm has one")
    parser.add_argument("--whole-files", action="store_true", help="ask all properties at once")
    parser.add_argument("--alone", action="store_true", help="leave Storm out")
    options = parser.parse_args()
    sys.set_int_max_str_digits(0)  # Some references have thousands of digits.
    instances = list(select(options.folder, options))
    if not instances:
        parser.error(f"{options.folder} has no such instance in dtmc/ or mdp/")
    smallest = min(instances, key=lambda each: each.states)

    ours, races = [], []
    print(f"{'instance':42}{'states':>9} {'property':22}{'ProveNN':>9}{'Storm':>9}")
    for instance in instances:
        every = list(instance.references)
        for names in [every] if options.whole_files else [[name] for name in every]:
            seconds, is_right = ask_provenn(instance, names, options)
            peer = None if options.alone else ask_storm(instance, names, smallest, options)
            ours.append((seconds, is_right))
            if peer:
                races.append((seconds, *peer))
            asked = "all" if options.whole_files else names[0]
            line = f"{instance!s:42.41}{instance.states:9} {asked:22.21}{seconds:9.3f}"
            line += f"{peer[0]:9.3f}" if peer else f"{'-':>9}"
            line += "" if is_right else "  ProveNN misses the reference"
            print(
                line + ("  Storm misses the reference" if peer and not peer[1] else ""), flush=True
            )

    families = {instance.path.parent for instance in instances}
    print(f"{len(ours)} questions on {len(instances)} instances of {len(families)} families")
    met, total = sum(is_right for _, is_right in ours), sum(seconds for seconds, _ in ours)
    print(f"ProveNN meets {met} references, in {total:.1f} s")
    if races:
        mine, storms, rights = zip(*races, strict=True)
        print(f"Storm answers {len(races)} and meets {sum(rights)}, in {sum(storms):.1f} s")
        left, right = statistics.geometric_mean(mine), statistics.geometric_mean(storms)
        print(f"geometric means on those: ProveNN {left:.4f} s, Storm {right:.4f} s")
        wins = sum(map(float.__lt__, mine, storms))
        print(f"ProveNN is {right / left:.2f} times as fast, and the faster on {wins}")
    return 0 if met == len(ours) else 1


if __name__ == "__main__":
    sys.exit(main())
