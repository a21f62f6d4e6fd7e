"""Make processes and threads take turns at a directory."""

import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path


@contextmanager
def locked(directory: Path) -> Iterator[None]:
    """The lock leaves no file and ends with its process. Where there are no locks, go on."""
    with ExitStack() as stack:
        if sys.platform != "win32":
            import fcntl

            with suppress(OSError):
                descriptor = os.open(directory, os.O_RDONLY)
                stack.callback(os.close, descriptor)
                fcntl.flock(descriptor, fcntl.LOCK_EX)
                # Closing is not enough if the process has forked meanwhile.
                stack.callback(fcntl.flock, descriptor, fcntl.LOCK_UN)
        yield
