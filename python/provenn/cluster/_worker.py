"""What runs on a Dask worker: one task of the program, among copies of the files that it needs."""

import os
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

from dask.typing import Key
from distributed import Worker, get_worker

from provenn._installation import program


@dataclass(frozen=True)
class Task:
    text: str
    """For `provenn work` alone to understand."""
    folder: str
    """The sender's working folder."""
    names: tuple[str, ...]
    """The paths by which the task opens its files."""


class TaskFailedError(Exception):
    """The program ended without an answer."""


def work(task: Task, *contents: bytes) -> str:
    """The program's output. A process of its own lets a task be stopped, or crash, alone."""
    worker = get_worker()
    key = worker.get_current_task()
    with tempfile.TemporaryDirectory(prefix="provenn-", dir=worker.local_directory) as root:
        for name, content in zip(task.names, contents, strict=True):
            mirror(root, Path(task.folder, name).parent)
            below(root, Path(task.folder, name)).write_bytes(content)
        with tempfile.TemporaryFile(dir=root) as stdin:
            stdin.write(task.text.encode())
            stdin.seek(0)
            process = subprocess.Popen(
                [program("provenn"), "work", root],
                cwd=mirror(root, Path(task.folder)),
                stdin=stdin,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                encoding="utf-8",
                errors="replace",
                start_new_session=True,  # Ctrl-C is for the sender, who then cancels.
            )
        while True:
            try:
                # Without the root, messages name files as the sender does.
                output, errors = (
                    text.replace(root, "") for text in process.communicate(None, 0.05)
                )
                break
            except subprocess.TimeoutExpired:
                if is_unwanted(worker, key):
                    process.kill()
    if process.returncode != 0:
        cause = errors.strip().removeprefix("error: ")
        raise TaskFailedError(cause or f"a worker's process ended with status {process.returncode}")
    return output


def is_unwanted(worker: Worker, key: Key) -> bool:
    """Dask cannot stop a thread. It marks the task as cancelled, also if its sender has died."""
    task = worker.state.tasks.get(key)
    return task is None or task.state == "cancelled" or worker.status.name in ("closing", "closed")


def below(root: str, path: Path) -> Path:
    """Where the copy of an absolute path goes. No `..` leads out of the root."""
    return Path(root, os.path.normpath(path).lstrip("/"))


def mirror(root: str, folder: Path) -> Path:
    """Makes a folder, and each that its path passes through: `a/../b` needs `a` too."""
    for step in (folder, *folder.parents):
        below(root, step).mkdir(parents=True, exist_ok=True)
    return below(root, folder)
