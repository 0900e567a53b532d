"""Finds the cluster to work on."""

import contextlib
import logging
import os
from collections.abc import Iterator

from provenn import InputError

try:
    from distributed import Client, LocalCluster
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


def local_cluster(workers: int | None) -> LocalCluster:
    """Each task starts a process anyway, so threads of this one are workers enough."""
    if workers is not None and workers < 1:
        raise InputError(f"the number of workers must be from 1 up, not {workers}")
    return LocalCluster(
        n_workers=1,
        threads_per_worker=workers or len(os.sched_getaffinity(0)),
        processes=False,
        protocol="tcp://",
        host="127.0.0.1",
        # With no address at all, Dask would still serve its health pages, on a fixed port.
        dashboard_address="127.0.0.1:0",
        scheduler_kwargs={"dashboard": False},
        memory_limit=None,
        silence_logs=logging.CRITICAL,
    )
