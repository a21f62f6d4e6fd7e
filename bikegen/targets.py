"""The targets that bikegen emits for, and which of them this machine can run."""

import platform
import sys
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from . import emit_c, emit_x86
from .emitted import Listing, Symbol
from .errors import InputError, ToolError
from .ir import Kernel, Machine


@dataclass(frozen=True)
class Target:
    name: str
    machine: Machine
    suffix: str
    emit: Callable[[Sequence[Kernel], Collection[Kernel], Symbol], Listing]
    features: frozenset[str] = frozenset()
    """CPU features of the instructions that the emitter may choose."""

    def missing_features(self) -> list[str]:
        return sorted(self.features - _host_features())

    def require_host(self) -> None:
        if missing := self.missing_features():
            raise ToolError(
                f"this machine cannot run the {self.name} target, which needs x86-64 Linux and "
                f"{', '.join(missing)}: use --target portable, or `generate` and build elsewhere"
            )


TARGETS = {
    target.name: target
    for target in (
        Target("avx2", emit_x86.AVX2, ".S", emit_x86.emit, emit_x86.FEATURES),
        Target("portable", emit_c.PORTABLE, ".c", emit_c.emit),
    )
}
"""The fastest first."""


def find_target(name: str | None) -> Target:
    """The named target; by default, the fastest that this machine runs."""
    if name is None:
        return next(target for target in TARGETS.values() if not target.missing_features())
    if name.lower() not in TARGETS:
        raise InputError(f"the target {name!r} is not available: choose from {', '.join(TARGETS)}")
    return TARGETS[name.lower()]


@cache
def cpu_info(key: str) -> str:
    """A field of the first processor in /proc/cpuinfo, or nothing."""
    try:
        lines = Path("/proc/cpuinfo").read_text().splitlines()
    except OSError:
        return ""
    fields = (line.partition(":") for line in lines)
    return next((value.strip() for name, _, value in fields if name.strip() == key), "")


def _host_features() -> frozenset[str]:
    """Linux lists a feature only if it has also enabled it."""
    on_x86_linux = sys.platform == "linux" and platform.machine() == "x86_64"
    return frozenset(cpu_info("flags").split() if on_x86_linux else ())
