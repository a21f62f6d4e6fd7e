"""The audit of one tree, from its files to the report."""

import logging
import platform
import sys
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from ..errors import ToolError
from ..tree import Tree, compile_tree, describe, digest
from ..version import __version__
from . import provenance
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
    "The plans and circuits by themselves, the C source as text, and the assembler.",
    "Secrets left in general-purpose registers.",
    "The security and the failure rate of the parameter set.",
)


def audit(tree: Tree | Path, strict: bool, timing: bool) -> dict[str, Any]:
    subject = Subject.of(tree) if isinstance(tree, Tree) else Subject.read(tree)
    if not subject.target.is_bare_metal and (sys.platform, platform.machine()) != (
        "linux",
        "x86_64",
    ):
        raise ToolError(f"the audit of the {subject.target.name} target needs x86-64 Linux")
    with TemporaryDirectory(prefix="bikegen-") as directory:
        log.info("compiling")
        workshop = Workshop(subject, Path(directory))
        checks = list(examine(workshop, timing))
        compiler = workshop.describe()
    if isinstance(tree, Path):
        fresh = compile_tree(subject.scheme, subject.target, subject.strategies, subject.tunings)
        checks += [provenance.check_hashes(subject), provenance.check_fresh(subject, fresh)]
    return _report(subject, checks, compiler, strict, timing)


def _report(
    subject: Subject, checks: Sequence[Check], compiler: str, strict: bool, timing: bool
) -> dict[str, Any]:
    failing = {Outcome.FAILED, *([Outcome.SKIPPED, Outcome.DIFFERS] if strict else [])}
    paths = [None, *(path.name for path in subject.target.paths)]
    ordered = sorted(
        checks, key=lambda c: (paths.index(c.path), TOPICS.index(c.name.split("/")[0]))
    )
    return {
        "format": REPORT_FORMAT,
        "bikegen": __version__,
        "scheme": describe(subject.scheme),
        **subject.target.settings(),
        "strategies": dict(subject.strategies),
        "compiler": compiler,
        "strict": strict,
        "passed": not any(check.outcome in failing for check in checks),
        "checks": [_as_json(check) for check in ordered],
        "not_checked": [*NOT_CHECKED, *([] if timing else ["Measured time; --timing adds it."])],
        "files": {name: digest(contents) for name, contents in sorted(subject.files.items())},
    }


def _as_json(check: Check) -> dict[str, Any]:
    fields = asdict(check)
    return fields | {"outcome": check.outcome.value, "findings": list(fields["findings"])}
