"""How much memory Dask holds while it computes."""

from contextlib import contextmanager

import dask
from dask.callbacks import Callback


@contextmanager
def bytes_held():
    """Yield a list that gets the size of the cached results after each task, on one thread."""
    held = []

    def weigh(key, result, graph, state, worker):
        held.append(sum(getattr(value, "nbytes", 0) for value in state["cache"].values()))

    with dask.config.set(scheduler="synchronous"), Callback(posttask=weigh):
        yield held
