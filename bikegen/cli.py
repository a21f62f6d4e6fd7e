"""The command line. Exit status: 0 success, 1 a check failed, 2 bad input or a missing tool."""

import argparse
import json
import logging
import os
import sys
from collections.abc import Callable, Sequence
from typing import Any

from . import commands, decoders, reports
from .audit import tree_directory
from .audit.summary import summary
from .circuits import command as xor
from .dfr import options as dfr_options
from .dfr import report as dfr_report
from .dfr.command import dfr, replay
from .errors import BikegenError, CheckError, InputError
from .presets import PRESETS
from .ring import next_valid, parse_range
from .spec import FIELDS, load_scheme
from .strategies import STRATEGIES
from .targets import FLOAT_ABIS, TARGETS
from .version import __version__

_SUMMARIES = {
    "generate": "write a source tree that make and a C compiler can build",
    "build": "generate, compile and self-test a library",
    "kat": "print NIST known answers, computed by the emitted library",
    "bench": "time the operations and the kernels; for m4, model their cycles",
    "audit": "check from the machine code that a set or a tree is correct and constant-time",
    "tune": "time the strategies and their knobs on this machine, and write a profile",
    "params": "show sizes, thresholds, attack costs, the plans and warnings; rank values of r",
    "dfr": "simulate decoding failures",
}
_REPLAY = "decode saved failures step by step in the reference model"
_INTERRUPTED = 130


def main(argv: Sequence[str] | None = None) -> int:
    arguments = _parser().parse_args(argv)
    log, handler = logging.getLogger("bikegen"), logging.StreamHandler(sys.stderr)
    handler.setFormatter(_Formatter())
    log.addHandler(handler)
    log.setLevel(logging.WARNING if arguments.quiet else logging.INFO)
    status = 0
    try:
        text, status = _audit(arguments) if arguments.command == "audit" else (_run(arguments), 0)
        sys.stdout.write(text)
        sys.stdout.flush()
    except BikegenError as error:
        log.error("%s", error)
        return 1 if isinstance(error, CheckError) else 2
    except BrokenPipeError:  # the reader, such as `head`, has all that it wants
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except OSError as error:
        log.error("%s", error)
        return 2
    except KeyboardInterrupt:
        log.error("interrupted")
        return _INTERRUPTED
    finally:
        log.removeHandler(handler)
    return status


def _run(arguments: argparse.Namespace) -> str:
    """Returns what goes to standard output."""
    if arguments.command == "xor":
        return _shown(xor.run(arguments), reports.xor_text, arguments.json)
    if arguments.command == "replay":
        return _shown(replay(arguments.file), dfr_report.replay_text, arguments.json)
    fields, search = _fields(arguments), getattr(arguments, "search", None)
    if search is not None:
        search = parse_range(search, "--search")
    keywords = dfr_options.keywords(arguments) if arguments.command == "dfr" else {}
    if arguments.spec is None and (lengths := search or keywords.get("sweep")):
        fields.setdefault("r", str(next_valid(max(lengths)) or max(lengths)))
    scheme = load_scheme(arguments.spec, **fields)
    if arguments.command == "dfr":
        return _shown(dfr(scheme, **keywords), dfr_report.text, arguments.json)
    if arguments.command == "tune":
        out = arguments.out or f"{scheme.name}.tuning.json"
        report = commands.tune(scheme, out, seconds=arguments.seconds, target=arguments.target)
        return _shown(report, reports.tune_text, arguments.json)
    options = _options(arguments)
    match arguments.command:
        case "generate" | "build":
            write = commands.generate if arguments.command == "generate" else commands.build
            out = arguments.out or f"build/{scheme.name}"
            write(scheme, out, **options)
            return ""
        case "kat":
            return commands.kat(scheme, count=arguments.count, **options)
        case "bench":
            report = commands.bench(
                scheme,
                against=arguments.against,
                rounds=arguments.rounds,
                plot=arguments.plot,
                **options,
            )
            layout = reports.bench_text
        case _:
            report = commands.params(scheme, search=search, **options)
            layout = reports.params_text
    return _shown(report, layout, arguments.json)


def _shown(report: reports.Report, layout: Callable[[reports.Report], str], as_json: bool) -> str:
    return (json.dumps(report, indent=2) if as_json else layout(report)) + "\n"


def _audit(arguments: argparse.Namespace) -> tuple[str, int]:
    """What goes to standard output, and the exit status."""
    fields, directory = _fields(arguments), tree_directory(arguments.spec)
    if directory and fields:
        raise InputError(f"{directory} is audited as it lies: leave out --{next(iter(fields))}")
    report = commands.audit(
        directory or load_scheme(arguments.spec, **fields),
        strict=arguments.strict,
        timing=arguments.timing,
        html=arguments.html,
        export=arguments.export,
        **_options(arguments),
    )
    return _shown(report, summary, arguments.json), 0 if report["passed"] else 1


def _fields(arguments: argparse.Namespace) -> dict[str, str]:
    return {field: text for field in FIELDS if (text := getattr(arguments, field)) is not None}


def _options(arguments: argparse.Namespace) -> dict[str, Any]:
    return {
        "target": arguments.target,
        "strategies": _strategies(arguments.strategy),
        "tuning": arguments.tuning,
        "float_abi": arguments.float_abi,
    }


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


class _Formatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        level = "" if record.levelno <= logging.INFO else f"{record.levelname.lower()}: "
        return f"bikegen: {level}{record.getMessage()}"


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="bikegen", description="A compiler for the BIKE post-quantum KEM.", allow_abbrev=False
    )
    parser.add_argument("--version", action="version", version=f"bikegen {__version__}")
    subparsers = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    command = {
        name: subparsers.add_parser(name, help=text, description=text, allow_abbrev=False)
        for name, text in _SUMMARIES.items()
    }
    for name, subparser in command.items():
        _add_common_options(subparser)
        if name not in ("tune", "dfr"):
            _add_code_options(subparser)
    command["tune"].add_argument("--out", metavar="FILE", help="default: NAME.tuning.json")
    command["tune"].add_argument(
        "--seconds",
        type=int,
        default=commands.DEFAULT_SECONDS,
        metavar="N",
        help="the search's time budget; default: %(default)s",
    )
    for name in ("generate", "build"):
        command[name].add_argument("--out", metavar="DIR", help="default: build/NAME")
    command["kat"].add_argument(
        "--count",
        type=int,
        default=commands.DEFAULT_RECORDS,
        metavar="N",
        help="default: %(default)s",
    )
    command["bench"].add_argument(
        "--against",
        metavar="FILE",
        help="compare with code that has NIST's crypto_kem_*: a shared library, "
        "or for m4 a linked ELF file",
    )
    command["bench"].add_argument(
        "--rounds",
        type=int,
        default=commands.DEFAULT_ROUNDS,
        metavar="N",
        help="default: %(default)s; the m4 model is exact, and takes one",
    )
    command["bench"].add_argument("--plot", metavar="FILE", help="also draw an .svg or .png")
    _add_audit_options(command["audit"])
    command["params"].add_argument("--search", metavar="LOW..HIGH", help="rank the valid r there")
    dfr_options.add_arguments(command["dfr"])
    command["replay"] = subparsers.add_parser("replay", help=_REPLAY, description=_REPLAY)
    command["replay"].add_argument("file", metavar="FILE", help="from `dfr --save-failures`")
    command["replay"].add_argument("--quiet", action="store_true", help="show no progress")
    for name in ("bench", "audit", "tune", "params", "dfr", "replay"):
        command[name].add_argument("--json", action="store_true", help="print one JSON object")
    xor.add_arguments(
        subparsers.add_parser("xor", help=xor.SUMMARY, description=xor.SUMMARY, allow_abbrev=False)
    )
    return parser


def _add_audit_options(parser: argparse.ArgumentParser) -> None:
    parser.epilog = (
        "SPEC may also be a directory that holds a tree. The audit compiles its sources as they "
        "lie, and executes them."
    )
    parser.add_argument("--strict", action="store_true", help="fail on an edit or a skipped check")
    parser.add_argument("--timing", action="store_true", help="add a statistical timing test")
    parser.add_argument("--html", metavar="FILE", help="also write the report as one web page")
    parser.add_argument(
        "--export", metavar="DIR", help="write each circuit as text, Verilog and SVG"
    )


def _add_common_options(parser: argparse.ArgumentParser) -> None:
    scheme = parser.add_argument_group("parameter set (flags override SPEC)")
    scheme.add_argument(
        "spec", nargs="?", metavar="SPEC", help=f"{', '.join(PRESETS)}, or a .py or .toml file"
    )
    scheme.add_argument("--name", help="prefix of every symbol and file")
    scheme.add_argument("--r", help="block length")
    scheme.add_argument("--w", help="row weight")
    scheme.add_argument("--t", help="error weight")
    scheme.add_argument("--threshold", metavar="A,B,MIN", help="max(floor(A * S + B), MIN)")
    scheme.add_argument(
        "--decoder", metavar="NAME", help=f"{'|'.join(decoders.NAMES)}; default: bgf"
    )
    scheme.add_argument("--iterations", metavar="N", help="of the decoder")
    scheme.add_argument(
        "--no-keygen",
        dest="keygen",
        action="store_const",
        const="false",
        help="leave out key generation, so that any r serves",
    )
    scheme.add_argument("--profile", metavar="NAME", help="default: round4")
    parser.add_argument(
        "--target", metavar="|".join(TARGETS), help="default: the fastest that this machine runs"
    )
    parser.add_argument("--quiet", action="store_true", help="show no progress")


def _add_code_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--float-abi", metavar="|".join(FLOAT_ABIS), help=f"for m4; default: {FLOAT_ABIS[0]}"
    )
    choices = "; ".join(f"{kernel}={'|'.join(names)}" for kernel, names in STRATEGIES.items())
    parser.add_argument(
        "--strategy", action="append", default=[], metavar="KERNEL=NAME", help=choices
    )
    parser.add_argument("--tuning", metavar="FILE", help="a profile from `bikegen tune`")
