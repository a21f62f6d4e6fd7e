"""Render the audit's templates, and write the results without harming anyone else's files."""

import os
from collections.abc import Mapping
from functools import cache
from pathlib import Path

import jinja2

from ..errors import InputError
from ..output import replace_file
from ..rendering import data_directory

MARK = "Written by bikegen audit"
"""Near the start of each file, which a later audit may therefore replace."""


def render(template: str, **values: object) -> str:
    return _templates().get_template(f"{template}.j2").render(values, mark=MARK)


@cache
def _templates() -> jinja2.Environment:
    return jinja2.Environment(
        loader=jinja2.FileSystemLoader(data_directory("templates") / "audit"),
        autoescape=jinja2.select_autoescape(["html.j2", "svg.j2"]),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )


def require_writable(path: Path, is_directory: bool = False) -> None:
    """Called before the audit starts, too, so that no work is wasted."""
    nearest = next(place for place in (path, *path.absolute().parents) if os.path.lexists(place))
    if nearest == path and not is_directory:
        if not path.is_file() or not os.access(path, os.R_OK) or not _is_ours(path):
            raise InputError(
                f"{path} was not written by an audit, so it will not be overwritten: "
                "move it away, or choose another name"
            )
        nearest = path.parent
    if not nearest.is_dir() or not os.access(nearest, os.W_OK | os.X_OK):
        raise InputError(f"cannot write {path}: {nearest} is not a writable directory")


def write(files: Mapping[Path, str]) -> None:
    for path in files:
        require_writable(path)
    for path, text in files.items():
        replace_file(path, text.encode(errors="backslashreplace"))


def _is_ours(path: Path) -> bool:
    with path.open("rb") as file:
        return MARK.encode() in file.read(256)
