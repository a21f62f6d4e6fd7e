"""What bikegen keeps between runs. Any of it may be deleted, and processes may share it."""

import hashlib
import logging
import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from .locks import locked
from .output import replace_file

log = logging.getLogger("bikegen")

_SEAL_BYTES = hashlib.sha256().digest_size


def cache_directory(kind: str) -> Path:
    """A relative XDG_CACHE_HOME does not count, says its specification."""
    home = Path(os.environ.get("XDG_CACHE_HOME", ""))
    return Path(home if home.is_absolute() else "~/.cache", "bikegen", kind).expanduser()


def cached(kind: str, name: str, key: bytes, make: Callable[[], bytes]) -> bytes:
    """What `make` returns for `key`. Of several callers, one makes it while the others wait.

    An entry begins with a hash of its key and its contents, so a damaged one is made again.
    """
    entry = cache_directory(kind) / f"{name}-{hashlib.sha256(key).hexdigest()[:32]}" / "entry"
    if (contents := _read(entry, key)) is not None:
        return contents
    with suppress(OSError):  # writing will say why
        entry.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with locked(entry.parent):
        if (contents := _read(entry, key)) is None:
            contents = make()
            try:
                replace_file(entry, _seal(key, contents) + contents)
            except OSError as error:
                log.warning(
                    "cannot keep %s in %s (%s): set XDG_CACHE_HOME to a writable directory",
                    name,
                    entry.parent,
                    error.strerror,
                )
    return contents


def _read(entry: Path, key: bytes) -> bytes | None:
    try:
        data = entry.read_bytes()
    except OSError:
        return None
    contents = data[_SEAL_BYTES:]
    return contents if data[:_SEAL_BYTES] == _seal(key, contents) else None


def _seal(key: bytes, contents: bytes) -> bytes:
    return hashlib.sha256(hashlib.sha256(key).digest() + contents).digest()
