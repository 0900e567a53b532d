"""Runs one command and measures its time and memory."""

import contextlib
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Measurement:
    stdout: str
    stderr: str
    status: int
    killed: bool
    wall_seconds: float
    cpu_seconds: float
    peak_megabytes: float
    began: float  # By the clock that stamps files.
    printed: float  # When stdout was last written.


def measure(
    command: list[str], patience: float, variables: dict[str, str] | None = None
) -> Measurement:
    """Kills the command, and all that it started, after `patience` seconds.

    A process inherits the peak memory of the one that forked it, so Python's own would hide a small
    program's. GNU time goes in between: it is tiny, and reports its child alone. Its clock is too
    coarse, so times are taken here, and include about a millisecond of its start-up.
    """
    gnu_time = shutil.which("time") or sys.exit("GNU time is missing: apt-get install time")
    with tempfile.TemporaryDirectory() as folder:
        stdout, stderr, memory = (Path(folder, name) for name in ("stdout", "stderr", "memory"))
        with stdout.open("wb") as out, stderr.open("wb") as err:
            began, start = time.time(), time.perf_counter()
            process = subprocess.Popen(
                [gnu_time, "--quiet", "--format=%M", f"--output={memory}", *command],
                stdin=subprocess.DEVNULL,
                stdout=out,
                stderr=err,
                start_new_session=True,
                env=os.environ | (variables or {}),
            )
        timer = threading.Timer(patience, kill_children, [process.pid])
        timer.start()
        try:
            _, status, usage = os.wait4(process.pid, 0)
            wall_seconds = time.perf_counter() - start
            process.returncode = os.waitstatus_to_exitcode(status)
        finally:
            timer.cancel()
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
        return Measurement(
            stdout=stdout.read_text(errors="replace"),
            stderr=stderr.read_text(errors="replace"),
            status=process.returncode,
            killed=wall_seconds >= patience,
            wall_seconds=wall_seconds,
            cpu_seconds=usage.ru_utime + usage.ru_stime,
            peak_megabytes=int(memory.read_text().strip() or 0) * 1024 / 1e6,
            began=began,
            printed=stdout.stat().st_mtime,
        )


def kill_children(parent: int) -> None:
    """Spares GNU time itself, which must live to collect what the command used."""
    for status in Path("/proc").glob("[0-9]*/stat"):
        with contextlib.suppress(OSError, IndexError):
            if int(status.read_text().rpartition(")")[2].split()[1]) == parent:
                os.kill(int(status.parent.name), signal.SIGKILL)
