"""Turn what a user names (a preset, a .py file, a .toml file, flags) into a Scheme."""

import difflib
import os
import re
import runpy
import sys
import tomllib
import traceback
from collections.abc import Mapping, Sequence
from contextlib import redirect_stdout
from decimal import Decimal
from pathlib import Path
from typing import Any

from . import decoders, presets
from .errors import InputError
from .scheme import Scheme
from .threshold import Threshold
from .tower import CantorBasis, Tower

Spec = Scheme | str | os.PathLike[str]

FORMAT_VERSION = 1
"""Of .toml parameter files. A file without a `format` key has version 1."""
FIELDS = ("name", "r", "w", "t", "threshold", "decoder", "iterations", "profile", "keygen")
"""The fields that have a flag."""
_KEYS = (*FIELDS, "basis")
_BASIS_KEYS = ("tower", "top", "elements")
_SIZES = ("r", "w", "t")


def load_scheme(spec: Spec | None = None, **overrides: object) -> Scheme:
    """The set that `spec` names, with `overrides` (Scheme's fields) applied.

    When r, w or t changes, the name and the threshold are derived afresh unless given.
    """
    given = _parse_fields({key: value for key, value in overrides.items() if value is not None})
    fields = {} if spec is None else _fields_of(spec)
    if any(size in fields and fields[size] != given.get(size, fields[size]) for size in _SIZES):
        fields.pop("name", None)
        fields.pop("threshold", None)
    fields |= given
    if (iterations := fields.pop("iterations", None)) is not None:
        decoder = fields.get("decoder", decoders.bgf())
        fields["decoder"] = decoders.with_iterations(decoder, iterations)
    # A preset's published line is for the decoders that recheck. BIKE-Flip's is the derived one.
    if "decoder" in given and given["decoder"].name == "bike-flip" and "threshold" not in given:
        published = [preset.threshold for preset in presets.PRESETS.values()]
        if fields.get("threshold") in published:
            del fields["threshold"]
    if missing := [size for size in _SIZES if size not in fields]:
        raise InputError(
            f"{'the parameter set' if spec is None else spec} lacks {', '.join(missing)}: name a "
            f"preset ({', '.join(presets.PRESETS)}), a .py or .toml file, or give r, w and t"
        )
    return Scheme(**fields)


def describe(scheme: Scheme) -> dict[str, Any]:
    """A scheme as JSON, for manifests, checkpoints and reports."""
    return {
        "name": scheme.name,
        "r": scheme.r,
        "w": scheme.w,
        "t": scheme.t,
        "threshold": scheme.threshold.to_json(),
        "decoder": decoders.to_json(scheme.decoder),
        "profile": scheme.profile.value,
        "basis": {"tower": list(scheme.basis.tower.constants), "top": scheme.basis.top},
        "keygen": scheme.keygen,
        "preset": presets.is_preset(scheme),
    }


def described(data: Mapping[str, Any]) -> Scheme:
    """The inverse of `describe`."""
    fields = {key: data[key] for key in _KEYS if key not in ("decoder", "iterations")}
    return load_scheme(None, decoder=decoders.from_json(data["decoder"]), **fields)


def _fields_of(spec: Spec) -> dict[str, Any]:
    if isinstance(spec, Scheme):
        return {field: getattr(spec, field) for field in _KEYS if field != "iterations"}
    if preset := presets.find(os.fspath(spec)):
        return _fields_of(preset)
    path = Path(spec)
    reader = {".py": _read_python, ".toml": _read_toml}.get(path.suffix.lower())
    if reader is None:
        raise InputError(
            f"{os.fspath(spec)!r} is neither a preset ({', '.join(presets.PRESETS)}) "
            "nor a .py or .toml file"
        )
    if not path.is_file():
        raise InputError(f"{path}: no such file")
    return reader(path)


def _read_python(path: Path) -> dict[str, Any]:
    try:
        with redirect_stdout(sys.stderr):  # standard output belongs to the command
            scheme = runpy.run_path(str(path)).get("scheme")
    except (Exception, SystemExit) as error:
        frames = traceback.extract_tb(error.__traceback__)
        lines = [frame.lineno for frame in frames if frame.filename == str(path)]
        where = f"{path}, line {lines[-1]}" if lines else str(path)
        kind = "" if isinstance(error, InputError) else f"{type(error).__name__}: "
        raise InputError(f"{where}: {kind}{error}") from error
    if not isinstance(scheme, Scheme):
        raise InputError(f"{path} must define `scheme = Scheme(r=..., w=..., t=...)`")
    return _fields_of(scheme)


def _read_toml(path: Path) -> dict[str, Any]:
    try:
        table = tomllib.loads(_decode(path.read_bytes()), parse_float=Decimal)
        fields = {key.strip().lower(): value for key, value in table.items()}
        if len(fields) < len(table):
            raise InputError("a key is given twice, in different letter case")
        version = fields.pop("format", FORMAT_VERSION)
        if _parse_integer("format", version) != FORMAT_VERSION:
            raise InputError(
                f"format = {version} is not known to this bikegen, which reads format "
                f"{FORMAT_VERSION}: upgrade bikegen"
            )
        return _parse_fields(fields)
    except (OSError, ValueError) as error:
        raise InputError(f"{path}: {error}") from error


def _decode(data: bytes) -> str:
    """Windows tools save UTF-16, or UTF-8 with a byte-order mark."""
    return data.decode("utf-16" if data[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig")


def _parse_fields(raw: Mapping[str, object]) -> dict[str, Any]:
    """Convert text to the types that Scheme takes. Scheme judges the values."""
    fields: dict[str, Any] = {}
    for key, value in raw.items():
        _require_known(key, _KEYS)
        if key in (*_SIZES, "iterations"):
            value = _parse_integer(key, value)
        elif key == "threshold":
            value = _parse_threshold(value)
        elif key == "decoder" and not isinstance(value, decoders.Decoder):
            value = decoders.by_name(str(value))
        elif key == "keygen" and isinstance(value, str):
            value = {"true": True, "false": False}.get(value.strip().lower(), value)
        elif key == "basis":
            value = _parse_basis(value)
        fields[key] = value
    return fields


def _require_known(key: str, keys: Sequence[str], where: str = "") -> None:
    if key not in keys:
        close = difflib.get_close_matches(key, keys, n=1)
        hint = f"did you mean {close[0]!r}?" if close else f"the keys are {', '.join(keys)}"
        raise InputError(f"unknown key {key!r}{where}: {hint}")


def _parse_basis(value: object) -> CantorBasis:
    if isinstance(value, CantorBasis):
        return value
    if not isinstance(value, Mapping):
        raise InputError(
            f"a basis is a CantorBasis, or a table such as {{ top = 0x92F9C989 }}; got {value!r}"
        )
    for key in value:
        _require_known(key, _BASIS_KEYS, " in the basis")
    tower = Tower(constants=value.get("tower"))
    return CantorBasis(tower, value.get("top"), elements=value.get("elements"))


def _parse_integer(name: str, value: object) -> int:
    if isinstance(value, int) and not isinstance(value, bool):
        return value
    if isinstance(value, str) and re.fullmatch(r"[-+]?[0-9]{1,100}", value.strip()):
        return int(value)
    raise InputError(f"{name} must be an integer, not {str(value)!r}")


def _parse_threshold(value: object) -> Threshold:
    if isinstance(value, Threshold):
        return value
    parts = value.split(",") if isinstance(value, str) else value
    if not isinstance(parts, list | tuple) or len(parts) != 3:
        shown = ", ".join(map(str, value)) if isinstance(value, list | tuple) else str(value)
        raise InputError(
            "a threshold is three numbers a, b, minimum, with decimal points, "
            f"such as 0.0069722,13.530,36; got {shown!r}"
        )
    return Threshold(parts[0], parts[1], _parse_integer("the threshold's minimum", parts[2]))
