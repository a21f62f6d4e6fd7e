"""Who runs the batches: threads of this process, or the workers of a Dask cluster."""

import logging
import os
import time
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Executor, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from importlib import import_module

from ..errors import BikegenError, ToolError

log = logging.getLogger("bikegen")

_CONNECT_SECONDS = 10
_RECOUNT_SECONDS = 2


@dataclass(frozen=True)
class Pool:
    executor: Executor
    workers: Callable[[], int]
    batch_seconds: float
    """Long beside the cost of handing a batch out, and short enough to lose."""


@contextmanager
def local(workers: int | None) -> Iterator[Pool]:
    """Native calls release the interpreter's lock."""
    count = workers or _cores()
    executor = ThreadPoolExecutor(count)
    try:
        yield Pool(executor, lambda: count, batch_seconds=0.1)
    finally:
        executor.shutdown(cancel_futures=True)


@contextmanager
def cluster(address: str) -> Iterator[Pool]:
    """The scheduler hands a lost worker's batches to the others."""
    try:
        distributed = import_module("distributed")
    except ImportError:
        raise ToolError('--scheduler needs Dask: run `pip install ".[all]"`') from None
    try:
        client = distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise ToolError(f"no Dask scheduler answers at {address}: {error}") from None
    count, counted = 0, 0.0

    def workers() -> int:
        nonlocal count, counted
        if time.monotonic() > counted + _RECOUNT_SECONDS:
            count, counted = sum(client.nthreads().values()), time.monotonic()
            if not count:
                log.warning("the cluster has no workers: waiting for one")
        return max(1, count)

    with client:
        try:
            yield Pool(client.get_executor(pure=False), workers, batch_seconds=0.5)
        except BikegenError:
            raise
        except (Exception, CancelledError) as error:
            raise ToolError(
                f"the cluster failed ({type(error).__name__}: {error}). Every worker needs this "
                "version of bikegen and a C compiler. Run the same command to resume"
            ) from error


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
