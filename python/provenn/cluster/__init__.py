"""A table of questions, or one hard query, on a Dask cluster. It needs `provenn[cluster]`."""

from provenn.cluster._questions import Row, batch, verify

__all__ = ["Row", "batch", "verify"]
