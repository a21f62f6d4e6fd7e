"""Run make and the C compiler. CC and CFLAGS come from the environment, as for any Makefile."""

import logging
import os
import shlex
import shutil
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from .errors import ToolError
from .output import write_files
from .tree import Tree

log = logging.getLogger("bikegen")

_HOW_TO_INSTALL = "on Debian or Ubuntu, run `sudo apt install make gcc libc6-dev`"


def compiler() -> list[str]:
    command = shlex.split(os.environ.get("CC", "")) or ["cc"]
    if shutil.which(command[0]) is None:
        raise ToolError(f"no C compiler {command[0]!r} was found: set CC, or {_HOW_TO_INSTALL}")
    return command


def require_tools() -> None:
    compiler()
    if shutil.which("make") is None:
        raise ToolError(f"make was not found: {_HOW_TO_INSTALL}")


def run(command: Sequence[str | Path], directory: Path) -> None:
    # A calling make's options and job server are not meant for this one.
    environment = {k: v for k, v in os.environ.items() if k not in ("MAKEFLAGS", "MFLAGS")}
    result = subprocess.run(
        command, cwd=directory, env=environment, capture_output=True, text=True, errors="replace"
    )
    if result.returncode:
        tail = "\n".join(result.stderr.splitlines()[-20:])
        raise ToolError(f"`{command[0]}` failed; check CC and CFLAGS. It said:\n{tail}")


@contextmanager
def compiled(tree: Tree, expose_internals: bool = False) -> Iterator[Path]:
    """A temporary directory with the tree and its libraries."""
    with TemporaryDirectory(prefix="bikegen-") as name:
        directory = Path(name)
        log.info("compiling")
        write_files(directory, tree.files)
        flags = ["CPPFLAGS=-DBIKEGEN_EXPOSE_INTERNALS"] if expose_internals else []
        run(["make", f"-j{os.cpu_count() or 1}", *flags], directory)
        yield directory
