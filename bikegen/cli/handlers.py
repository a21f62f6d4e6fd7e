"""From parsed options to a Python call, and from its result to text."""

import json
from argparse import Namespace
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from .. import commands
from ..audit import tree_directory
from ..audit.summary import summary
from ..circuits import command as xor
from ..design import Design
from ..dfr.command import dfr, replay
from ..errors import InputError, require_integer
from ..ring import MAX_R, MIN_R, Ring, next_valid, parse_range
from ..scheme import Scheme
from ..spec import FIELDS, load_scheme, parse_integer
from ..trees.manifest import manifest_path
from ..trees.recipe import read_recipe
from . import dfr_options, dfr_reports, reports

_REPLACED_IN_DFR = (("compare", "decoder"), ("compare", "iterations"), ("rederive", "threshold"))


class Output(NamedTuple):
    text: str = ""
    status: int = 0


def _write(arguments: Namespace) -> Output:
    spec = _spec(arguments)
    out = arguments.out or f"build/{_name(spec)}"
    if arguments.command == "generate":
        commands.generate(spec, out, **_options(arguments, "layout"))
    else:
        commands.build(spec, out, **_options(arguments))
    return Output()


def _kat(arguments: Namespace) -> Output:
    spec = _manifest(arguments) or _scheme(arguments)
    return Output(commands.kat(spec, **_options(arguments, "count")))


def _bench(arguments: Namespace) -> Output:
    options = _options(arguments, "against", "rounds", "plot")
    return _shown(arguments, commands.bench(_spec(arguments), **options), reports.bench_text)


def _audit(arguments: Namespace) -> Output:
    directory = tree_directory(arguments.spec)
    if directory and (flags := _design_flags(arguments)):
        raise InputError(f"{directory} is audited as it lies: leave out {flags[0]}")
    options = _options(arguments, "strict", "timing", "html", "export")
    report = commands.audit(directory or _design(arguments), **options)
    return _shown(arguments, report, summary)._replace(status=0 if report["passed"] else 1)


def _tune(arguments: Namespace) -> Output:
    spec = _spec(arguments)
    out = arguments.out or f"{_name(spec)}.tuning.json"
    report = commands.tune(spec, out, seconds=arguments.seconds, target=arguments.target)
    return _shown(arguments, report, reports.tune_text)


def _params(arguments: Namespace) -> Output:
    search = None if arguments.search is None else parse_range(arguments.search, "--search")
    report = commands.params(_spec(arguments, search), search=search, **_options(arguments))
    return _shown(arguments, report, reports.params_text)


def _dfr(arguments: Namespace) -> Output:
    for option, field in _REPLACED_IN_DFR:
        if getattr(arguments, option) and field in _fields(arguments):
            raise InputError(f"--{option} takes the place of --{field}: leave out one of them")
    keywords = dfr_options.keywords(arguments)
    report = dfr(_scheme(arguments, keywords["sweep"]), **keywords)
    return _shown(arguments, report, dfr_reports.dfr_text)


def _replay(arguments: Namespace) -> Output:
    return _shown(arguments, replay(arguments.file), dfr_reports.replay_text)


def _xor(arguments: Namespace) -> Output:
    return _shown(arguments, xor.run(arguments), reports.xor_text)


HANDLERS: dict[str, Callable[[Namespace], Output]] = {
    "generate": _write,
    "build": _write,
    "kat": _kat,
    "bench": _bench,
    "audit": _audit,
    "tune": _tune,
    "params": _params,
    "dfr": _dfr,
    "replay": _replay,
    "xor": _xor,
}


def _shown(
    arguments: Namespace, report: reports.Report, layout: Callable[[reports.Report], str]
) -> Output:
    return Output((json.dumps(report, indent=2) if arguments.json else layout(report)) + "\n")


def _spec(arguments: Namespace, lengths: Sequence[int] | None = None) -> Design | Path:
    return _manifest(arguments) or _design(arguments, lengths)


def _manifest(arguments: Namespace) -> Path | None:
    manifest = manifest_path(arguments.spec)
    if manifest and (flags := _design_flags(arguments)):
        raise InputError(
            f"{manifest} fixes the set or the ring, and its name: leave out {flags[0]}, "
            "or give another SPEC"
        )
    return manifest


def _name(spec: Design | Path) -> str:
    return read_recipe(spec).design.name if isinstance(spec, Path) else spec.name


def _design(arguments: Namespace, lengths: Sequence[int] | None = None) -> Design:
    if arguments.ring is None:
        return _scheme(arguments, lengths)
    others = [flag for flag in _design_flags(arguments) if flag not in ("--name", "--ring")]
    if clash := arguments.spec or next(iter(others), None):
        raise InputError(
            f"--ring is for a ring without the KEM, and {clash} for a whole parameter set: "
            "leave out one of them"
        )
    length = parse_integer("--ring", arguments.ring)
    require_integer("--ring", length, MIN_R, MAX_R)
    return Ring(length, name=arguments.name)


def _design_flags(arguments: Namespace) -> list[str]:
    """Those that were given."""
    given = [field for field in (*FIELDS, "ring") if getattr(arguments, field, None) is not None]
    return ["--no-keygen" if field == "keygen" else f"--{field}" for field in given]


def _scheme(arguments: Namespace, lengths: Sequence[int] | None = None) -> Scheme:
    """Where a command is given several `lengths`, the set need not have an r of its own."""
    fields = _fields(arguments)
    if arguments.spec is None and lengths:
        fields.setdefault("r", str(next_valid(max(lengths)) or max(lengths)))
    return load_scheme(arguments.spec, **fields)


def _fields(arguments: Namespace) -> dict[str, str]:
    return {field: text for field in FIELDS if (text := getattr(arguments, field)) is not None}


def _options(arguments: Namespace, *own: str) -> dict[str, Any]:
    options = {name: getattr(arguments, name) for name in ("target", "tuning", "float_abi", *own)}
    return options | {"strategies": _strategies(arguments.strategy)}


def _strategies(settings: Sequence[str]) -> dict[str, str]:
    chosen: dict[str, str] = {}
    for setting in settings:
        kernel, equals, name = (part.strip() for part in setting.lower().partition("="))
        if not equals:
            raise InputError(
                f"--strategy takes KERNEL=NAME, such as rotate=barrel, not {setting!r}"
            )
        if chosen.setdefault(kernel, name) != name:
            raise InputError(
                f"--strategy gives {kernel} both {chosen[kernel]} and {name}: keep one"
            )
    return chosen
