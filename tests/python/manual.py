"""Reads the manual's code blocks, and follows them as a reader would.

| block | what is done |
|---|---|
| `sh` | Each command must succeed, or end as its comment says: `# exit status 2`. |
| `console` | The same for the commands after `$`, with their output; `...` is any text. |
| `python` | The statements run in one interpreter for each page. |
| `cpp` | It is built with the page's `cmake` block, against what the page installed, and run. |
| any, with `file=NAME` | It quotes lines of that file, or else the reader saves it there. |

A comment that begins with a verdict, such as `# unsat: it holds`, names the answer of its line.
"""

import ast
import importlib.util
import itertools
import json
import os
import re
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from command_line import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
RUNNABLE = ("sh", "console", "python", "cpp")
FENCE = re.compile(r"^```(\w*)(?: file=(\S+))?\n(.*?)^```$", re.MULTILINE | re.DOTALL)
VERDICT = re.compile(r"#\s+\W?(unsat|sat|holds|violated|unknown|timed-out|accepted|rejected)\b")
SECONDS = re.compile(r"\d+\.\d+ s\b")
SET_UP = re.compile(
    r"(scripts/(build|demo|test|test-installs|mutants)|\.ci/run)\s|.*\b(pip|apt|apt-get) install"
)
NEEDS_TORCH = re.compile(r"\bimport torch|\bfrom torch|\bimport training|/train\.py")

# It answers each statement with what that printed, and the verdict of what it gave or assigned.
INTERPRETER = """
import ast, contextlib, io, json, os, sys
replies = os.fdopen(os.dup(1), "w")
os.dup2(2, 1)
names = {"__name__": "__main__"}
for line in sys.stdin:
    folder, source = json.loads(line)
    os.chdir(folder)
    (statement,) = ast.parse(source).body
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        value = eval(source, names) if isinstance(statement, ast.Expr) else exec(source, names)
    if isinstance(statement, ast.Assign):
        value = eval(ast.unparse(statement.targets[0]), names)
    answer = printed.getvalue() or str(getattr(value, "verdict", value))
    print(json.dumps(answer), file=replies, flush=True)
"""


@dataclass(frozen=True)
class Block:
    page: Path
    line: int
    language: str
    file: str | None
    text: str

    def __str__(self):
        return f"{self.page.name}:{self.line}"


def blocks_of(page):
    text = page.read_text()
    return [
        Block(page, text.count("\n", 0, fence.start()) + 1, *fence.groups())
        for fence in FENCE.finditer(text)
    ]


def is_whole_command(text):
    parse = subprocess.run(["bash", "-n"], input=text, text=True, capture_output=True, check=False)
    return not text.endswith("\\\n") and not parse.stderr


def commands_of(block):
    """Each command, with the output that the block shows for it."""
    commands = []
    for line in block.text.splitlines(keepends=True):
        if commands and not is_whole_command(commands[-1][0]):
            commands[-1][0] += line
        elif block.language == "sh" or line.startswith("$ "):
            commands.append([line.removeprefix("$ "), ""])
        else:
            commands[-1][1] += line
    return commands


def check_output(shown, output):
    def tidy(text):
        return "\n".join(line.rstrip() for line in SECONDS.sub("0 s", text).strip().splitlines())

    pattern = ".*".join(map(re.escape, tidy(shown).split("...")))
    assert re.fullmatch(pattern, tidy(output), re.DOTALL), f"shown:\n{shown}\ngot:\n{output}"


def check_verdict(source, output):
    if named := VERDICT.search(source):
        first = re.findall(r"[\w-]+", output)[:1]
        assert first == [named[1]], f"{source}\ngot:\n{output}"


class Reader:
    """Goes through one page, in a copy of the repository's root that has `build/`."""

    def __init__(self, page, scratch, build, data):
        self.scratch, self.data = scratch, data
        self.unread = blocks_of(page)
        self.cmake = "".join(block.text for block in self.unread if block.language == "cmake")
        self.outcomes = {}
        self.python = None
        self.without_torch = False

        self.folder = scratch / "provenn"
        for name in ("bench", "examples", "scripts"):
            shutil.copytree(ROOT / name, self.folder / name)
        (self.folder / "build").symlink_to(build)
        (self.folder / ".venv").symlink_to(sys.prefix)
        # What an installation puts on the path.
        (scratch / "bin").mkdir()
        script = scratch / "bin" / "provenn-cluster"
        script.write_text(f'#!/bin/sh\nexec "{sys.executable}" -m provenn.cluster "$@"\n')
        script.chmod(0o755)
        path = [build, scratch / "bin", Path(sys.executable).parent, os.environ["PATH"]]
        self.environment = os.environ | {"HOME": str(scratch), "PATH": ":".join(map(str, path))}

    def close(self):
        if self.python is not None:
            self.python.communicate()

    def follow(self, wanted):
        """Does all blocks up to this one. Gives the reasons for what it left out of that."""
        while wanted not in self.outcomes:
            block = self.unread.pop(0)
            try:
                self.outcomes[block] = list(filter(None, self.do(block)))
            except AssertionError as failure:  # Later blocks still get their turn.
                self.outcomes[block] = failure
        if isinstance(self.outcomes[wanted], AssertionError):
            raise self.outcomes[wanted]
        return self.outcomes[wanted]

    def do(self, block):
        if block.file:
            return [self.quote_or_save(block)]
        if block.language in ("sh", "console"):
            return [self.do_command(command, shown) for command, shown in commands_of(block)]
        if block.language == "python":
            return [self.do_python(block.text)]
        return [self.do_cpp(block.text)] if block.language == "cpp" else []

    def quote_or_save(self, block):
        file = self.folder / block.file
        if not block.file.startswith("examples/"):
            file.write_text(block.text)
            return
        rest = iter(line.split() for line in file.read_text().splitlines())
        for line in block.text.splitlines():
            assert not line or line.split() in rest, f"{block.file} does not go on with: {line}"

    def lacks_torch(self, source):
        return NEEDS_TORCH.search(source) and importlib.util.find_spec("torch") is None

    def do_command(self, command, shown):
        if set_up := SET_UP.match(command):
            assert not set_up[1] or os.access(ROOT / set_up[1], os.X_OK)
            return f"`{set_up[0].strip()}` installs or rebuilds, and is tested apart"
        if self.lacks_torch(command):
            return "PyTorch is not installed"
        if "DATA" in command:
            if not self.data.is_dir():
                return f"the third-party data is not in {self.data}"
            try:
                command = re.sub(r"DATA/?(\S*)", lambda path: self.sample(path[1]), command)
            except LookupError:
                return "it is a whole benchmark, with no table to take a sample of"

        status = re.search(r"#.*exit status (\d+)", command)
        output = self.shell(command, int(status[1]) if status else 0)
        check_verdict(command, re.sub(r"(?m)^warning: .*", "", output))
        if shown:
            check_output(shown, output)
        return None

    def shell(self, command, status=0):
        """The working folder and exported variables last, as in a terminal."""
        state = self.scratch / "environment"
        run = subprocess.run(
            ["bash", "-e", "-o", "pipefail", "-c", f"trap 'env -0 >{state}' EXIT\n{command}"],
            cwd=self.folder,
            env=self.environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=600,
            check=False,
        )
        assert run.returncode == status, f"{command}\n{run.stdout}"
        self.environment = dict(pair.split("=", 1) for pair in state.read_text().split("\0")[:-1])
        self.folder = Path(self.environment["PWD"])
        return run.stdout

    def sample(self, pattern):
        """The first match of a table or its folder, with the table cut off after two lines."""
        matches = self.data.glob(pattern.rstrip("/")) if pattern else [self.data]
        match = min(each for each in matches if each.is_dir() or not pattern.endswith("/"))
        table = match / "instances.csv" if match.is_dir() else match
        if not table.is_file():
            raise LookupError(pattern)
        copy, original = self.scratch / "data", self.data
        for step in table.relative_to(self.data).parts:
            if copy.is_symlink() or not copy.exists():
                copy.unlink(missing_ok=True)
                copy.mkdir()
                for entry in original.iterdir():
                    (copy / entry.name).symlink_to(entry)
            copy, original = copy / step, original / step
        copy.unlink()
        with table.open() as lines:
            copy.write_text("".join(itertools.islice(lines, 2)))
        return str(self.scratch / "data" / match.relative_to(self.data))

    def do_python(self, source):
        statements = ast.parse(source).body
        # A block that imports nothing goes on from the one before.
        if "import " in source:
            self.without_torch = self.lacks_torch(source)
        if self.without_torch:
            return "PyTorch is not installed"
        if self.python is None or self.python.poll() is not None:
            self.python = subprocess.Popen(
                [sys.executable, "-c", INTERPRETER],
                env=self.environment,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                text=True,
            )
        for statement in statements:
            lines = "\n".join(source.splitlines()[statement.lineno - 1 : statement.end_lineno])
            request = json.dumps([str(self.folder), ast.unparse(statement)])
            print(request, file=self.python.stdin, flush=True)
            reply = self.python.stdout.readline()
            if not reply:
                self.python.communicate()
            assert reply, f"this raised the exception on stderr:\n{lines}"
            check_verdict(lines, json.loads(reply))
        return None

    def do_cpp(self, source):
        project = self.scratch / "project"
        project.mkdir(exist_ok=True)
        (project / "main.cpp").write_text(source)
        (project / "CMakeLists.txt").write_text(
            "cmake_minimum_required(VERSION 3.22)\nproject(my_program CXX)\n"
            f"add_executable(my_program main.cpp)\n{self.cmake}"
        )
        self.shell(f"cmake -S {project} -B {project}/build -G Ninja -DCMAKE_PREFIX_PATH=~/.local")
        self.shell(f"cmake --build {project}/build && {project}/build/my_program")
