"""Write a tree into a directory without harming anything that bikegen did not put there."""

import json
import logging
import os
import shutil
import tempfile
from collections.abc import Collection, Mapping
from pathlib import Path, PurePosixPath

from .design import name_in
from .errors import InputError
from .tree import MANIFEST, MANIFEST_FORMAT, Tree, digest

log = logging.getLogger("bikegen")

_MARKED_BYTES = 4096


def write_files(directory: Path, files: Mapping[str, str]) -> None:
    """For a directory that bikegen has just made."""
    for name, text in files.items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_bytes(text.encode())


def require_writable(path: Path, option: str) -> None:
    """To be asked before the work, whose result would be lost."""
    if path.exists() and not (path.is_file() and os.access(path, os.W_OK)):
        flaw = "read-only" if path.is_file() else "not a regular file"
        raise InputError(
            f"{path} is {flaw}, so it will not be overwritten: choose another {option}"
        )
    folder = next(parent for parent in path.absolute().parents if parent.exists())
    if not folder.is_dir() or not os.access(folder, os.W_OK):
        raise InputError(f"cannot write to {path}: choose another {option}")


def require_ours(path: Path, mark: str, option: str) -> None:
    """bikegen puts `mark` near the start of each file of this kind."""
    require_writable(path, option)
    if path.exists():
        with path.open("rb") as file:
            beginning = file.read(_MARKED_BYTES)
        if beginning and mark.encode() not in beginning:
            raise InputError(
                f"{path} was not written by bikegen for {option}, so it will not be overwritten: "
                f"move it away, or choose another {option}"
            )


def replace_file(path: Path, contents: bytes) -> None:
    """Whatever happens, the file has either its old contents or all of the new."""
    path = Path(os.path.realpath(path))  # a link stays a link
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".bikegen-", dir=path.parent) as aside:
        staged = Path(aside, path.name)
        staged.write_bytes(contents)
        if path.exists():
            shutil.copymode(path, staged)
        staged.replace(path)


class Destination:
    """A directory that has been checked to be safe for a tree and the libraries built from it."""

    def __init__(self, directory: Path, tree: Tree, libraries: tuple[str, ...] = ()) -> None:
        self.directory, self.name = directory, tree.name
        self.contents = {name: text.encode() for name, text in tree.files.items()}
        try:
            earlier_name, self.earlier = self._read_manifest()
            for name in self.contents:
                self._require_ours(name)
        except OSError as error:
            raise self._unusable(error) from error
        for name in libraries:
            if (directory / name).exists() and earlier_name != tree.name:
                raise self._in_the_way(name, "was not written by bikegen")

    def publish(self, libraries: Mapping[str, bytes] | None = None) -> None:
        """Everything is written aside first, then renamed into place, the manifest last."""
        contents = {**self.contents, **(libraries or {})}
        changed = [name for name in self.contents if self._digest(name) != digest(contents[name])]
        if self.earlier and changed:
            self._warn_of_stale_libraries(libraries or ())
        changed += libraries or ()  # written after the sources, so that make finds them newer
        try:
            self.directory.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(prefix=".bikegen-", dir=self.directory) as aside:
                staged = {name: Path(aside, str(i)) for i, name in enumerate(changed)}
                for name, path in staged.items():
                    path.write_bytes(contents[name])
                    (self.directory / name).parent.mkdir(parents=True, exist_ok=True)
                for name in self.earlier.keys() - contents.keys():
                    if self._digest(name) == self.earlier[name]:
                        (self.directory / name).unlink()
                for name in sorted(staged, key=lambda name: name == MANIFEST):
                    staged[name].replace(self.directory / name)
        except OSError as error:
            raise self._unusable(error) from error

    def _warn_of_stale_libraries(self, replaced: Collection[str]) -> None:
        """One that was built for other sizes would overrun the buffers of the new header."""
        for path in (self.directory / f"lib{self.name}.{suffix}" for suffix in ("a", "so")):
            if path.name not in replaced and path.exists():
                log.warning("%s was built from other sources: run make there, or delete it", path)

    def _read_manifest(self) -> tuple[str | None, dict[str, str]]:
        """The name of the set that was written here before, and the hashes of its files."""
        path = self.directory / MANIFEST
        if not os.path.lexists(path):
            if self.directory.exists() and not self.directory.is_dir():
                raise InputError(f"{self.directory} is not a directory: choose another --out")
            return None, {}
        try:
            manifest = json.loads(path.read_bytes())
            version, name = manifest["format"], name_in(manifest)
            files = {PurePosixPath(file): value for file, value in manifest["files"].items()}
        except (ValueError, LookupError, TypeError, AttributeError):
            raise self._in_the_way(MANIFEST, "is not a manifest of bikegen's") from None
        if version != MANIFEST_FORMAT:
            raise self._in_the_way(MANIFEST, f"has format {version}, which this bikegen predates")
        inside = (file for file in files if not file.is_absolute() and ".." not in file.parts)
        return name, {str(file): files[file] for file in inside}

    def _digest(self, name: str) -> str | None:
        path = self.directory / name
        return digest(path.read_bytes()) if path.is_file() else None

    def _require_ours(self, name: str) -> None:
        if name == MANIFEST or not os.path.lexists(self.directory / name):
            return
        found = self._digest(name)
        if found is None or found not in (self.earlier.get(name), digest(self.contents[name])):
            edited = name in self.earlier
            raise self._in_the_way(
                name, "has been edited" if edited else "was not written by bikegen"
            )

    def _in_the_way(self, name: str, why: str) -> InputError:
        return InputError(
            f"{self.directory / name} {why}, so it will not be overwritten: "
            "move it away, or choose another --out"
        )

    def _unusable(self, error: OSError) -> InputError:
        return InputError(
            f"cannot write to {self.directory}: {error.strerror}: choose another --out"
        )
