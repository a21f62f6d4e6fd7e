"""The audit of one tree, from its files to the report."""

import logging
import platform
import sys
from collections.abc import Sequence
from dataclasses import asdict, replace
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from ..design_json import design_entry, name_in
from ..errors import ToolError
from ..trees.manifest import digest
from ..trees.tree import Tree, compile_tree
from ..version import __version__
from ..writing.output import require_writable
from . import Options, pages, provenance, summary
from .circuits.checks import PLANS, PlanAudit
from .circuits.formats import FORMATS, as_picture
from .circuits.netlist import Netlist
from .examination import examine
from .results import Check, Outcome
from .subject import Subject
from .workshop import Workshop

log = logging.getLogger("bikegen")

REPORT_FORMAT = 1
TOPICS = ("tree", "plans", "kernels", "kem", "constant-time", "memory", "wiping", "abi", "encoding")
NOT_CHECKED = (
    "Power, electromagnetic, fault and speculative-execution attacks.",
    "That this CPU runs the allowed instructions in constant time.",
    "The C code under another compiler or other flags, and the C library's memcpy and memset.",
    "The Makefile, options/, the source of randomness, and the x86 target's test of the CPU.",
    "Secrets left in general-purpose registers.",
    "The security and the failure rate of the parameter set.",
)
_NOT_TIMED = "Measured time; --timing adds it."


def audit(tree: Tree | Path, options: Options) -> dict[str, Any]:
    subject = Subject.of(tree) if isinstance(tree, Tree) else Subject.read(tree)
    on_x86_linux = (sys.platform, platform.machine()) == ("linux", "x86_64")
    if not subject.target.is_bare_metal and not on_x86_linux:
        raise ToolError(f"the audit of the {subject.target.name} target needs x86-64 Linux")
    if options.html:
        pages.require_replaceable(options.html, "--html")
    if options.export:
        require_writable(options.export, "--export", is_directory=True)
    with TemporaryDirectory(prefix="bikegen-") as directory:
        log.info("compiling")
        workshop = Workshop(subject, Path(directory))
        checks = list(examine(workshop, options.timing))
        compiler = workshop.describe()
    if isinstance(tree, Path):
        tree = compile_tree(subject.design, subject.target, subject.strategies, subject.tunings)
        checks += [provenance.check_hashes(subject), provenance.check_fresh(subject, tree)]
    log.info("checking the plans")
    plan_checks, netlists = _plans(subject, tree)
    report = _report(subject, [*checks, *plan_checks], netlists, compiler, options)
    pages.write(_files(report, netlists, options))
    return report


def _plans(subject: Subject, fresh: Tree) -> tuple[list[Check], list[Netlist]]:
    """A manifest has the plans only in words, so they are made again."""
    checks, netlists = list[Check](), list[Netlist]()
    for path, made in zip(subject.paths, fresh.paths, strict=True):
        name = path.target.name if subject.target.paths else None
        if path.plans != made.plans.summary():
            skipped = PLANS.skipped("the manifest describes other plans than this bikegen makes")
            checks.append(replace(skipped, path=name))
            continue
        plans = PlanAudit(path, made.plans)
        checks += [replace(check, path=name) for check in plans.checks()]
        netlists += [replace(n, name=f"{name}_{n.name}") if name else n for n in plans.netlists]
    return checks, netlists


def _report(
    subject: Subject,
    checks: Sequence[Check],
    netlists: Sequence[Netlist],
    compiler: str,
    options: Options,
) -> dict[str, Any]:
    failing = {Outcome.FAILED, *([Outcome.SKIPPED, Outcome.DIFFERS] if options.strict else [])}
    paths = [None, *(path.name for path in subject.target.paths)]

    def place(check: Check) -> tuple[int, int]:
        return paths.index(check.path), TOPICS.index(check.name.partition("/")[0])

    return {
        "format": REPORT_FORMAT,
        "bikegen": __version__,
        **design_entry(subject.design),
        **subject.target.settings(),
        "strategies": dict(subject.strategies),
        "compiler": compiler,
        "strict": options.strict,
        "passed": not any(check.outcome in failing for check in checks),
        "checks": [_as_json(check) for check in sorted(checks, key=place)],
        "not_checked": list(NOT_CHECKED) if options.timing else [*NOT_CHECKED, _NOT_TIMED],
        "circuits": [netlist.figures() for netlist in netlists],
        "files": {name: digest(contents) for name, contents in sorted(subject.files.items())},
    }


def _files(
    report: dict[str, Any], netlists: Sequence[Netlist], options: Options
) -> dict[Path, str]:
    files = {}
    if options.export:
        for netlist, (suffix, text) in product(netlists, FORMATS.items()):
            files[options.export / f"{netlist.name}.{suffix}"] = text(netlist)
    if options.html:
        shown = {circuit["name"] for circuit in summary.main_circuits(report)}
        files[options.html] = pages.render(
            "report.html",
            report=report,
            name=name_in(report),
            heading=summary.heading(report),
            verdict=summary.verdict(report),
            place=summary.place,
            pictures={n.name: as_picture(n) for n in netlists if n.name in shown},
        )
    return files


def _as_json(check: Check) -> dict[str, Any]:
    fields = asdict(check)
    return fields | {"outcome": check.outcome.value, "findings": list(fields["findings"])}
