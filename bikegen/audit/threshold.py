"""Compare the fixed-point threshold, as the tree defines it, with the exact rule."""

import re

from ..errors import ToolError
from .results import Check, Claim, Finding, Outcome
from .subject import CodePath
from .workshop import Workshop

THRESHOLD = Claim("plans/threshold", "the constants in params.h give the threshold rule")
_NAMES = ("SLOPE", "INTERCEPT", "SHIFT", "MINIMUM", "MAXIMUM")


def check_threshold(path: CodePath, workshop: Workshop) -> Check:
    scheme, header = path.scheme, f"{path.directory}/params.h"
    try:
        macros = workshop.preprocessed(header, "-dM")
    except ToolError:
        macros = ""
    found = dict(re.findall(r"#define THRESHOLD_(\w+) \(?(-?\d+)L*\)?$", macros, re.MULTILINE))
    if not found.keys() >= {*_NAMES}:
        return THRESHOLD.skipped(f"{header} does not define them as plain numbers")
    slope, intercept, shift, least, most = (int(found[name]) for name in _NAMES)
    ceiling = scheme.d + 1 + scheme.decoder.gray_margin  # from here up, no position is even gray
    findings = []
    for weight in range(scheme.r + 1):
        line = (slope * weight + intercept + 2**63) % 2**64 - 2**63
        fixed, exact = min(max(max(line, 0) >> shift % 64, least), most), scheme.threshold(weight)
        if min(fixed, ceiling) != min(exact, ceiling):
            findings.append(
                Finding(f"at the weight {weight} it is {fixed}, not {exact}", file=header)
            )
    return THRESHOLD.judged(
        Outcome.EXHAUSTIVE, f"all {scheme.r + 1:,} syndrome weights", findings[:1]
    )
