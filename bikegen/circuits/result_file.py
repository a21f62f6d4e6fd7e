"""Add results to a file, without harming anything that is there."""

from pathlib import Path

from ..errors import InputError
from ..writing.output import replace_file, require_writable
from .ranking import best_of
from .records import Record, dump, parse


class ResultFile:
    """A place that has been checked, before a long search, to be able to take its results."""

    def __init__(self, path: Path) -> None:
        self.path = path
        require_writable(path, "--out")
        self._read()

    def add(self, record: Record) -> Record:
        """Other matrices stay, and so do better circuits. Returns what the file now has."""
        records = {old.matrix: old for old in self._read()}
        kept = records[record.matrix] = best_of(records.get(record.matrix, record), record)
        replace_file(self.path, dump(records.values()).encode())
        return kept

    def _read(self) -> list[Record]:
        if not self.path.exists():
            return []
        try:
            return parse(text, str(self.path)) if (text := self.path.read_bytes()) else []
        except InputError as error:
            raise InputError(
                f"{error}. It will not be overwritten: move it away, or choose another --out"
            ) from None
