"""Read the JSON files that users keep. Each says what kind it is, and in which format."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from .errors import InputError

Contents = TypeVar("Contents")
_LARGEST_FILE = 1 << 28


def read_stored(
    path: Path, kind: str, version: int, parse: Callable[[dict[str, Any]], Contents]
) -> Contents:
    try:
        with path.open("rb") as file:
            data = json.loads(file.read(_LARGEST_FILE))
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not JSON, so not a {kind}: {error}") from None
    if not isinstance(data, dict) or data.get("kind") != kind:
        raise InputError(f"{path} is not a {kind}")
    if data.get("format") != version:
        raise InputError(
            f"{path} has format {data.get('format')!r}, and this bikegen reads {version}"
        )
    try:
        return parse(data)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        flaw = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise InputError(f"{path} is damaged ({flaw})") from None
