"""Reads a benchmark's instances.csv, and the expected.csv beside it."""

import ast
import csv
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Instance:
    benchmark: str
    row: int  # From 1.
    networks: dict[str, Path]  # A lone network has the empty name.
    specification: Path
    timeout: float
    expected: str

    def network_argument(self) -> str:
        """One path, or the competition's list of names and paths."""
        if "" in self.networks:
            return str(self.networks[""])
        return str([(name, str(path)) for name, path in self.networks.items()])


def locate(folder: Path, written: str) -> Path:
    """The competition's own tables leave out the .gz of the stored files."""
    packed = folder / f"{written}.gz"
    return packed if packed.exists() and not (folder / written).exists() else folder / written


def rows_of(table: Path) -> list[list[str]]:
    with table.open(newline="", encoding="utf-8-sig") as file:
        return [[cell.strip() for cell in row] for row in csv.reader(file) if any(row)]


def read_instances(table: Path) -> list[Instance]:
    """`table` may also be the folder that holds instances.csv."""
    table = (table / "instances.csv" if table.is_dir() else table).resolve()
    folder = table.parent
    answers = folder / "expected.csv"
    expected = {(row[0], row[1]): row[2] for row in rows_of(answers)} if answers.exists() else {}

    instances = []
    rows = [row for row in rows_of(table) if row[2] != "timeout"]
    for number, (network, specification, timeout, *_) in enumerate(rows, 1):
        pairs = ast.literal_eval(network) if network.startswith("[") else [("", network)]
        instances.append(
            Instance(
                benchmark=folder.name,
                row=number,
                networks={name: locate(folder, path) for name, path in pairs},
                specification=locate(folder, specification),
                timeout=float(timeout),
                expected=expected.get((network, specification), "unknown"),
            )
        )
    return instances
