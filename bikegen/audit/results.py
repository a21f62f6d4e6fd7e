"""What a check says: its claim, the grounds for it, and what it found against it."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from enum import StrEnum


class Outcome(StrEnum):
    PROVED = "proved"
    """An argument covers every input."""
    EXHAUSTIVE = "exhaustive"
    """Every case was tried."""
    SAMPLED = "sampled"
    """Some inputs were tried."""
    SKIPPED = "skipped"
    DIFFERS = "differs"
    """The tree is not as bikegen wrote it, which is no fault by itself."""
    FAILED = "failed"


@dataclass(frozen=True)
class Finding:
    message: str
    kernel: str | None = None
    file: str | None = None
    line: int | None = None
    input: Mapping[str, str] | None = None
    """By buffer, in hexadecimal. None if the fault does not depend on the input."""


@dataclass(frozen=True)
class Check:
    name: str
    """TOPIC/WHAT"""
    claim: str
    outcome: Outcome
    grounds: str
    findings: tuple[Finding, ...] = ()
    path: str | None = None
    """Which path of an x86 library it is about, if not all."""


@dataclass(frozen=True)
class Claim:
    """A check that has yet to be made."""

    name: str
    text: str

    def judged(self, outcome: Outcome, grounds: str, findings: Iterable[Finding] = ()) -> Check:
        """`outcome` stands only if nothing was found."""
        found = tuple(findings)
        return Check(self.name, self.text, Outcome.FAILED if found else outcome, grounds, found)

    def skipped(self, why: str) -> Check:
        return Check(self.name, self.text, Outcome.SKIPPED, why)


def in_hex(buffers: Mapping[str, bytes]) -> dict[str, str]:
    return {name: contents.hex() for name, contents in buffers.items()}


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"
