"""Runs the program with a link to a Dask cluster, on which it has its rows or parts done.

The program decides everything: what the tasks are, and what their outputs prove. Its end of the
link is `src/cli/socket_dispatcher.hpp`.
"""

import contextlib
import json
import queue
import socket
import subprocess
import threading
import time
from collections.abc import Sequence
from pathlib import Path
from typing import IO, Any
from weakref import WeakValueDictionary

from distributed import Client, Future, KilledWorker

from provenn._installation import program
from provenn.cluster._worker import Task, TaskFailedError, work

Message = dict[str, Any]
_LOST = "the connection to the Dask scheduler was lost"


class Dispatcher:
    def __init__(
        self,
        client: Client,
        arguments: Sequence[str],
        stdout: IO[bytes] | None = None,
        stderr: IO[bytes] | None = None,
    ) -> None:
        """Starts the program. `arguments` begin with `batch` or `verify`."""
        self._client = client
        self._folder = Path.cwd()
        self._link, theirs = socket.socketpair()
        with theirs:
            # Dask gives each task one thread. A later --threads replaces this one.
            given = any(word.partition("=")[0] == "--threads" for word in arguments)
            ours = [f"--dispatcher={theirs.fileno()}", *([] if given else ["--threads=1"])]
            self.program = subprocess.Popen(
                [program("provenn"), arguments[0], *ours, *arguments[1:]],
                pass_fds=[theirs.fileno()],
                stdout=stdout,
                stderr=stderr,
            )
        # Messages of the program, the numbers of tasks that have ended, and None at its end.
        self._events: queue.SimpleQueue[Message | int | None] = queue.SimpleQueue()
        self._waiting: dict[int, Message] = {}
        self._running: dict[int, tuple[Future[str], list[Future[bytes]]]] = {}
        self._files: WeakValueDictionary[Path, Future[bytes]] = WeakValueDictionary()
        self._last_files: list[Future[bytes]] = []
        self._room = 0
        self._room_asked_at = -float("inf")

    def run(self) -> int:
        """Serves the program until it ends, and gives its exit status.

        However this ends, the tasks are cancelled, and the program has saved what it knows.
        """
        listener = threading.Thread(target=self._listen, daemon=True)
        listener.start()
        try:
            while self._handle_event():
                self._submit_waiting()
        except Exception as error:
            # Whichever call was under way meets the loss first, each with an error of its own.
            if isinstance(error, OSError) or self._client.status != "running":
                raise ConnectionError(_LOST) from error
            raise
        finally:
            with contextlib.suppress(OSError):
                self._link.shutdown(socket.SHUT_WR)
            self.program.wait()
            listener.join()
            self._link.close()
            for number in list(self._running):
                self._cancel(number)
        return self.program.returncode

    def _listen(self) -> None:
        # The link is reset if the program ends with replies unread, and a kill may cut a line off.
        with self._link.makefile("rb") as lines, contextlib.suppress(OSError, ValueError):
            for line in lines:
                self._events.put(json.loads(line))
        self._events.put(None)

    def _handle_event(self) -> bool:
        try:
            event = self._events.get(timeout=0.5)
        except queue.Empty:
            self._check_connection()
            return True
        if event is None:
            return False
        if isinstance(event, int):
            self._collect(event)
        elif "cancel" in event:
            self._cancel(event["cancel"])
        else:
            self._waiting[event["start"]] = event
        return True

    def _check_connection(self) -> None:
        if self._client.status != "running":
            raise ConnectionError(_LOST)

    def _has_room(self) -> bool:
        """The scheduler holds the files of every task that it knows, so it gets few at a time."""
        if time.monotonic() > self._room_asked_at + 1:
            self._check_connection()
            self._room = 2 * sum(self._client.nthreads().values()) + 8
            self._room_asked_at = time.monotonic()
        return len(self._running) < self._room

    def _submit_waiting(self) -> None:
        while self._waiting and self._has_room():
            number = next(iter(self._waiting))
            self._submit(number, self._waiting.pop(number))

    def _submit(self, number: int, message: Message) -> None:
        try:
            files = [self._upload(self._folder / source) for source in message["files"].values()]
        except OSError as error:
            self._reply(id=number, failure=f"{error.filename}: {error.strerror}")
            return
        task = Task(message["task"], str(self._folder), tuple(message["files"]))
        future = self._client.submit(work, task, *files, pure=False, priority=-number)
        self._running[number] = future, files
        self._last_files = files  # The next task is likely to need them too.
        future.add_done_callback(lambda _: self._events.put(number))

    def _upload(self, file: Path) -> Future[bytes]:
        """As the result of a task, and not scattered, so that Dask can replace a lost copy."""
        future = self._files.get(file)
        if future is None:
            future = self._files[file] = self._client.submit(bytes, file.read_bytes(), pure=False)
        return future

    def _cancel(self, number: int) -> None:
        self._waiting.pop(number, None)
        if number in self._running:
            self._running.pop(number)[0].release()

    def _collect(self, number: int) -> None:
        future = self._running[number][0] if number in self._running else None
        if future is None:
            return
        try:
            # The output may be lost with its worker just now. Dask then does the task again.
            self._reply(id=number, output=future.result(timeout=1))
        except TimeoutError:
            future.add_done_callback(lambda _: self._events.put(number))
            return
        except TaskFailedError as error:
            self._reply(id=number, failure=str(error))
        except KilledWorker:
            self._reply(id=number, failure="every worker that tried it was lost")
        except Exception as error:
            self._check_connection()
            self._reply(id=number, failure=f"it failed on the cluster: {error!r}")
        self._cancel(number)

    def _reply(self, **message: int | str) -> None:
        with contextlib.suppress(OSError):  # The program has its answer already.
            self._link.sendall(json.dumps(message).encode() + b"\n")
