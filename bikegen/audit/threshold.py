"""Compare the fixed-point threshold, as the tree defines it, with the exact rule."""

import re

from ..errors import ToolError
from ..scheme import rules_of
from .results import Check, Claim, Finding, Outcome
from .subject import CodePath
from .workshop import Workshop

THRESHOLD = Claim("plans/threshold", "the constants in params.h give each step's threshold rule")


def check_threshold(path: CodePath, workshop: Workshop) -> Check:
    scheme, header = path.scheme, f"{path.directory}/params.h"
    try:
        macros = workshop.preprocessed(header, "-dM")
        lines, steps = (
            _initialisers(macros, name) for name in ("THRESHOLD_LINES", "DECODER_STEPS")
        )
        claimed = [(_step(step), _line(**lines[int(step["line"])])) for step in steps]
    except (ToolError, LookupError, TypeError, ValueError):
        return THRESHOLD.skipped(f"{header} does not define them as plain numbers")
    flaws = []
    if [step for step, _ in claimed] != [
        (r.kind.name, r.thirds, r.delta) for r in rules_of(scheme)
    ]:
        flaws.append(f"the steps are not those of {scheme.decoder}")
    for rule, (_, line) in dict.fromkeys(zip(rules_of(scheme), claimed, strict=False)):
        # From here up no position is even gray. A floor may take only a third of the line.
        ceiling = (scheme.d + 1 + scheme.decoder.gray_margin) * (3 if rule.thirds else 1)
        for weight in range(scheme.r + 1):
            if min(fixed := _fixed(line, weight), ceiling) != min(rule.line(weight), ceiling):
                flaws.append(f"at the weight {weight} it is {fixed}, not {rule.line(weight)}")
                break
    grounds = f"all {scheme.r + 1:,} syndrome weights"
    return THRESHOLD.judged(
        Outcome.EXHAUSTIVE, grounds, [Finding(f, file=header) for f in flaws[:1]]
    )


def _initialisers(macros: str, name: str) -> list[dict[str, str]]:
    (definition,) = re.findall(rf"^#define {name} (.*)$", macros, re.MULTILINE)
    rows = re.findall(r"{([^{}]*)}", definition)
    return [dict(re.findall(r"\.(\w+) = ([^,]*?)(?:LL)? ?(?:,|$)", row)) for row in rows]


def _step(fields: dict[str, str]) -> tuple[str, int | None, int]:
    thirds = int(fields["thirds"]) if int(fields.get("has_floor", 0)) else None
    return fields["kind"].removeprefix("STEP_"), thirds, int(fields.get("delta", 0))


def _line(slope: str, intercept: str, shift: str, minimum: str, maximum: str) -> tuple[int, ...]:
    return tuple(map(int, (slope, intercept, shift, minimum, maximum)))


def _fixed(line: tuple[int, ...], weight: int) -> int:
    slope, intercept, shift, least, most = line
    scaled = (slope * weight + intercept + 2**63) % 2**64 - 2**63
    return min(max(max(scaled, 0) >> shift % 64, least), most)
