#!/usr/bin/env python3
"""Draws a cactus plot, as SVG, of the file that `run.py --results` wrote. It needs Matplotlib."""

import argparse
import csv
from pathlib import Path

import matplotlib.pyplot as plt


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path)
    parser.add_argument("picture", type=Path)
    arguments = parser.parse_args()
    rows = list(csv.DictReader(arguments.results.read_text().splitlines()))

    plt.rcParams["svg.fonttype"] = "none"
    figure, axes = plt.subplots(figsize=(7, 4), layout="constrained")
    for tool in dict.fromkeys(row["tool"] for row in rows):
        seconds = sorted(
            float(row["working_seconds"])
            for row in rows
            if row["tool"] == tool
            and {row["answer"], row["expected"]} != {"sat", "unsat"}
            and row["answer"] in ("sat", "unsat")
        )
        axes.plot(range(1, len(seconds) + 1), seconds, marker=".", label=f"{tool}: {len(seconds)}")
    asked = len({(row["benchmark"], row["row"]) for row in rows})
    axes.set(yscale="log", xlabel=f"instances solved, of {asked}", xlim=(0, asked + 1))
    axes.set_ylabel("seconds for each, without a peer's start-up")
    axes.grid(alpha=0.3)
    axes.legend()
    figure.savefig(arguments.picture, metadata={"Date": None, "Creator": None})


if __name__ == "__main__":
    main()
