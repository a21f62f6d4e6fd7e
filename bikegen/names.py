"""The name of a library, which becomes part of its symbols, its macros and its file names."""

import re

from .errors import InputError

MAX_NAME_LENGTH = 64


def checked_name(name: object) -> str:
    if not isinstance(name, str) or not re.fullmatch(r"[a-z][a-z0-9_]*", name):
        raise InputError(
            f"the name {name!r} cannot prefix C symbols: it must match [a-z][a-z0-9_]*"
        )
    if len(name) > MAX_NAME_LENGTH:
        raise InputError(f"the name has {len(name)} characters: use at most {MAX_NAME_LENGTH}")
    if name == "api":
        raise InputError("the name 'api' is taken by the NIST header api.h: choose another")
    return name
