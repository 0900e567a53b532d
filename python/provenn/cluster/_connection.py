"""Finds the cluster to work on."""

import contextlib
import logging
import os
from collections.abc import Iterator

from provenn import InputError

try:
    from distributed import Client, Scheduler, SpecCluster, Worker
    from distributed.comm.inproc import global_manager
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(
        "a cluster needs Dask; install it with `pip install 'dask[distributed]'`"
    ) from error


@contextlib.contextmanager
def connect(cluster: Client | str | None, workers: int | None) -> Iterator[Client]:
    """The caller's own client, which stays open; one for an address; or one for a local cluster."""
    if cluster is not None and workers is not None:
        raise InputError("the number of workers is for a local cluster; a scheduler has its own")
    if isinstance(cluster, Client):
        yield cluster
    elif cluster is None:
        with local_cluster(workers) as local, Client(local, set_as_default=False) as client:
            yield client
    else:
        try:
            client = Client(cluster, set_as_default=False)
        except (OSError, ValueError) as error:
            raise InputError(f"{cluster}: no Dask scheduler answers there: {error}") from error
        with client:
            yield client


class SchedulerWithoutHttp(Scheduler):
    def start_http_server(self, *arguments: object, **options: object) -> None:
        """Dask would open a port for its health pages and logs even without a dashboard."""


class WorkerWithoutHttp(Worker):
    def start_http_server(self, *arguments: object, **options: object) -> None:
        """Dask would open a port for its health pages and metrics even without a dashboard."""


def local_cluster(workers: int | None) -> SpecCluster:
    """A cluster within this process, which opens no port.

    Whoever reaches a Dask scheduler or worker can run code as its owner, and every user of the
    machine reaches a port on loopback. So the parts talk through queues in memory. Each task starts
    a process anyway, so threads of this one are workers enough.
    """
    if workers is not None and workers < 1:
        raise InputError(f"the number of workers must be from 1 up, not {workers}")
    # An address in memory begins with an IP address, which is only a label. Left to find one, Dask
    # looks up the route to a public server, and warns on a machine that has none.
    global_manager._ip = getattr(global_manager, "_ip", None) or "127.0.0.1"
    in_process = {"protocol": "inproc://", "dashboard": False}
    threads = workers or len(os.sched_getaffinity(0))
    worker_options = {**in_process, "nthreads": threads, "memory_limit": None}
    return SpecCluster(
        scheduler={"cls": SchedulerWithoutHttp, "options": in_process},
        workers={0: {"cls": WorkerWithoutHttp, "options": worker_options}},
        silence_logs=logging.CRITICAL,
    )
