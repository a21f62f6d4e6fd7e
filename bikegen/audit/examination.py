"""Which checks a compiled tree gets. They come as they are made, the cheapest first."""

import logging
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace

from ..scheme import Scheme
from . import c_source, decoder, encoder, kernels, markings, memcheck, operations, static, timing
from .analysis.machine import Machine
from .binary import Binary
from .calls import KemOperations, operations_of
from .emulated import Emulated
from .interpreted import Interpreted
from .native import Native
from .results import Check, Outcome
from .runner import LibraryRunner
from .subject import CodePath
from .threshold import check_threshold
from .workshop import Workshop

log = logging.getLogger("bikegen")

_EMULATED_SECRETS = 8
"""A trace costs a hundred times less in the emulator than on a CPU."""
_CYCLES_PER_BIT = 100_000
"""Times r, a limit for one operation on the M4. The slowest strategies stay far below it."""


def examine(workshop: Workshop, with_timing: bool = False) -> Iterator[Check]:
    subject, library = workshop.subject, workshop.library()
    yield static.check_divisions(subject, library)
    if not subject.target.is_bare_metal:
        yield from markings.check_markings(workshop, library)
    for path in subject.paths:
        name = path.target.name if subject.target.paths else None
        for check in _Examination(workshop, library, path, with_timing).checks():
            yield replace(check, path=name)
    if subject.target.paths:
        calls = operations_of(subject, subject.design.name)
        with closing(Native(workshop.harness(), subject.design)) as native:
            yield operations.check_results(calls, native)
            yield from operations.check_wiping(calls, native)


class _Examination:
    """Of one path."""

    def __init__(self, workshop: Workshop, library: Binary, path: CodePath, with_timing: bool):
        self.workshop, self.library, self.path = workshop, library, path
        self.with_timing = with_timing
        secrets = _EMULATED_SECRETS if path.target.is_bare_metal else 2
        self.calls = operations_of(workshop.subject, path.prefix, secrets)
        self.machine = static.machine_for(path, library) if path.is_assembly else None

    def checks(self) -> Iterator[Check]:
        path, followed = self.path, list[Check]()
        if self.machine:
            self._say("following the machine code")
            followed += static.check_kernels(path, self.library, self.machine)
            yield from followed
        yield from c_source.check_source(path, self.workshop)
        if isinstance(path.design, Scheme):
            yield check_threshold(path, self.workshop)
        if path.target.is_bare_metal:
            yield from self._emulated(any(c.outcome is not Outcome.PROVED for c in followed))
            return
        if self.machine:
            yield markings.check_features(path, self.library)
            if "avx512f" not in path.target.features:  # PeachPy lacks too much of it
                yield encoder.check_encoding(path, self.workshop, self.library)
        if self.machine and (missing := path.target.missing_features()):
            yield from self._interpreted(self.machine, f"this CPU lacks {', '.join(missing)}")
        else:
            yield from self._native()

    def _emulated(self, is_suspect: bool) -> Iterator[Check]:
        emulator = Emulated(
            self.library, _CYCLES_PER_BIT * max(self.path.design.r, 4000), is_suspect
        )
        yield from self._executed(emulator)
        yield operations.check_traces(self.calls, emulator)
        if self.with_timing:
            yield timing.TIMING.skipped("the emulator has no clock to measure")

    def _interpreted(self, machine: Machine, why: str) -> Iterator[Check]:
        self._say(f"interpreting the kernels, since {why}")
        runner = Interpreted(self.path, self.library, machine)
        yield from kernels.check_kernels(self.path, machine, runner, why)
        claims = [operations.RESULTS, operations.STACK, operations.VECTORS, operations.TRACES]
        if isinstance(self.calls, KemOperations):
            claims.insert(1, decoder.ESTIMATE)
        if self.with_timing:
            claims.append(timing.TIMING)
        yield from (claim.skipped(why) for claim in claims)

    def _native(self) -> Iterator[Check]:
        """Valgrind follows the secrets themselves, so traces add nothing where it runs."""
        with closing(Native(self.workshop.harness(), self.path.design)) as native:
            yield from self._executed(native)
            needs_traces = True
            if not self.path.target.features & memcheck.UNKNOWN_TO_VALGRIND:
                yield (check := memcheck.check_memcheck(self.calls, self.workshop))
                needs_traces = check.outcome is Outcome.SKIPPED
            if needs_traces:
                self._say("stepping through the operations")
                yield operations.check_traces(self.calls, native)
            if self.with_timing:
                self._say("timing the operations")
                yield timing.check_timing(self.calls, native)

    def _executed(self, runner: LibraryRunner) -> Iterator[Check]:
        self._say("running the kernels")
        yield from kernels.check_kernels(self.path, self.machine, runner)
        self._say("running the operations")
        yield (results := operations.check_results(self.calls, runner))
        if isinstance(self.calls, KemOperations):
            if results.outcome is Outcome.FAILED:  # it may not even return
                yield decoder.ESTIMATE.skipped("the KEM's results are wrong")
            else:
                yield decoder.check_decoder(self.path, self.calls, runner)
        yield from operations.check_wiping(self.calls, runner)

    def _say(self, progress: str) -> None:
        log.info("%s: %s", self.path.target.name, progress)
