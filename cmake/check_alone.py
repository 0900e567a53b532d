"""Checks the syntax of each file in a build's compile_commands.json: check_alone.py BUILD JOBS.

Most of that time goes into the same few headers, so those are precompiled. A file is given only a
header that it includes anyway, so that no missing include is hidden.
"""

import functools
import json
import re
import shlex
import subprocess
import sys
import tempfile
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
FOLDERS = [ROOT / "src", ROOT / "include", ROOT / "checker"]
FEWEST_USERS = 6  # A precompiled header costs as much as it saves on about three files.
MOST_USERS = 40  # Larger groups would leave a processor idle at the end.


@functools.cache
def includes(file: Path) -> list[Path]:
    """Those of the project are absolute paths, and those of the system are not."""
    names = re.findall(r'^#include ["<](.+?)[">]', file.read_text(encoding="utf-8"), re.MULTILINE)
    return [
        next((each / name for each in FOLDERS if (each / name).is_file()), Path(name))
        for name in names
    ]


@functools.cache
def closure(file: Path) -> frozenset[Path]:
    return frozenset([file]).union(*map(closure, includes(file) if file.is_absolute() else []))


def form_groups(commands: dict[Path, list[str]]) -> list[tuple[Path | None, list[Path]]]:
    """Each group has files with the same flags, and the heaviest header that they can share."""
    users = defaultdict(list)
    for file, command in commands.items():
        flags = tuple(word for word in command if not word.startswith("-I"))
        # A file's own header comes first, and must not lean on the later ones.
        own = [each for each in includes(file)[:1] if each.stem == file.stem and each.is_absolute()]
        for header in closure(own[0] if own else file) - {file}:
            if header.is_absolute():
                users[header, flags].append(file)

    def weight(header: Path) -> int:
        return sum(1 if each.is_absolute() else 10 for each in closure(header))

    groups: list[tuple[Path | None, list[Path]]] = []
    left = set(commands)
    for header, flags in sorted(users, key=lambda key: (-weight(key[0]), key)):
        files = [file for file in users[header, flags] if file in left][:MOST_USERS]
        if len(files) >= FEWEST_USERS:
            groups.append((header, files))
            left -= set(files)
    return [*groups, *((None, [file]) for file in sorted(left))]


def main(build: str, jobs: str) -> int:
    commands = {}
    for unit in json.loads(Path(build, "compile_commands.json").read_text(encoding="utf-8")):
        words = shlex.split(unit["command"])
        if "/generated/" not in unit["file"]:
            commands[Path(unit["file"])] = words[: words.index("-o")]

    def count_failures(group: tuple[Path | None, list[Path]]) -> int:
        header, files = group
        with tempfile.TemporaryDirectory() as folder:
            stub = Path(folder, "shared.hpp")
            stub.write_text(f'#include "{header}"\n' if header else "", encoding="utf-8")
            runs = [[*commands[files[0]], "-x", "c++-header", str(stub)]] if header else []
            for file in files:
                runs.append([*commands[file], "-include", str(stub), "-fsyntax-only", str(file)])
            return sum(subprocess.call([*run, "-Werror"], cwd=build) != 0 for run in runs)

    with ThreadPoolExecutor(int(jobs)) as pool:
        return int(sum(pool.map(count_failures, form_groups(commands))) > 0)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
