"""Add results to a file, without harming anything that is there."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from ..errors import InputError
from .ranking import best_of
from .records import Record, dump, parse


class ResultFile:
    """A place that has been checked, before a long search, to be able to take its results."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._target = Path(os.path.realpath(path))  # a link stays a link
        with self._aside():
            self._read()

    def add(self, record: Record) -> Record:
        """Other matrices stay, and so do better circuits. Returns what the file now has."""
        with self._aside() as staged:
            records = {old.matrix: old for old in self._read()}
            kept = records[record.matrix] = best_of(records.get(record.matrix, record), record)
            staged.write_bytes(dump(records.values()).encode())
            if self._target.exists():
                shutil.copymode(self._target, staged)
            staged.replace(self._target)
        return kept

    def _read(self) -> list[Record]:
        if not os.path.lexists(self._target):
            return []
        if not os.access(self._target, os.W_OK):
            raise InputError(f"{self.path} is read-only: choose another --out")
        try:
            return parse(content) if (content := self._target.read_bytes()) else []
        except InputError as error:
            raise InputError(
                f"{self.path} {error}, so it will not be overwritten: "
                "move it away, or choose another --out"
            ) from None

    @contextmanager
    def _aside(self) -> Iterator[Path]:
        try:
            if self.path.exists() and not self.path.is_file():
                raise InputError(f"{self.path} is not a regular file: give --out a file's name")
            self._target.parent.mkdir(parents=True, exist_ok=True)
            with TemporaryDirectory(prefix=".bikegen-", dir=self._target.parent) as directory:
                yield Path(directory, self._target.name)
        except OSError as error:
            raise InputError(
                f"cannot write to {self.path}: {error.strerror}: choose another --out"
            ) from error
