"""The three parameter sets of the BIKE specification, and what may be said of any other."""

import re
from dataclasses import replace

from .scheme import Profile, Scheme, rules_of
from .threshold import Threshold, derive_threshold

__all__ = ["bikel1", "bikel3", "bikel5"]

bikel1 = Scheme(
    name="bikel1", r=12323, w=142, t=134, threshold=Threshold("0.0069722", "13.530", minimum=36)
)
bikel3 = Scheme(
    name="bikel3", r=24659, w=206, t=199, threshold=Threshold("0.005265", "15.2588", minimum=52)
)
bikel5 = Scheme(
    name="bikel5", r=40973, w=274, t=264, threshold=Threshold("0.00402312", "17.8785", minimum=69)
)

PRESETS = {scheme.name: scheme for scheme in (bikel1, bikel3, bikel5)}

NO_CLAIM = "This set is not a BIKE preset: it has no security or failure-rate claim."
SUPERSEDED = (
    "The round3 profile is superseded. Use it only to reproduce results and to interoperate."
)


def find(spelling: str) -> Scheme | None:
    """The preset that `spelling` means. Papers print the l of bikel1 like a 1."""
    match = re.fullmatch(r"bike[-_]?[l1]([135])", spelling.lower())
    return PRESETS[f"bikel{match[1]}"] if match else None


def is_preset(scheme: Scheme) -> bool:
    """Whether `scheme` is a preset in all that changes a result, in either profile."""
    plain = replace(scheme, profile=Profile.ROUND4, keygen=True, description="")
    return any(replace(plain, name=p.name, basis=p.basis) == p for p in PRESETS.values())


def caveats(scheme: Scheme) -> list[str]:
    """What a user of `scheme` must be told."""
    sentences = [SUPERSEDED] if scheme.profile is Profile.ROUND3 else []
    if is_preset(scheme):
        return sentences
    sentences.append(NO_CLAIM)
    derived = derive_threshold(scheme.r, scheme.w, scheme.t)
    is_used = any(rule.line == scheme.threshold for rule in rules_of(scheme))
    if is_used and scheme.threshold == derived.threshold:
        sentences.append(f"The threshold {scheme.threshold} was derived {derived.method}.")
    if scheme.decoder.name == "bike-flip":
        sentences.append("The details of bike-flip were not checked against BIKE's specification.")
    return sentences
