"""From one set to the several that a simulation compares."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from ..errors import InputError
from ..scheme import Scheme
from ..spec import load_scheme

MAX_POINTS = 1000


def sets(
    scheme: Scheme, lengths: Iterable[int] | None, rederive: bool, compare: Sequence[str] | None
) -> list[Scheme]:
    """Each decoder at each r, in rising order."""
    if isinstance(lengths, str | int) or isinstance(compare, str):
        raise InputError("sweep and compare are lists: of values of r, and of decoders")
    variants = [_with_decoder(scheme, name) for name in compare or ()] or [scheme]
    given = [replace(scheme, r=r).r for r in (lengths if lengths is not None else [scheme.r])]
    if not 1 <= len(given) * len(variants) <= MAX_POINTS:
        raise InputError(
            f"a simulation has 1 to {MAX_POINTS} points, not {len(given) * len(variants)}"
        )
    return [
        Scheme(r=r, w=scheme.w, t=scheme.t, decoder=variant.decoder, threshold=threshold)
        for variant in dict.fromkeys(variants)
        for threshold in [None if rederive else variant.threshold]
        for r in sorted(set(given))
    ]


def _with_decoder(scheme: Scheme, text: str) -> Scheme:
    name, _, iterations = str(text).partition(":")
    return load_scheme(scheme, decoder=name, iterations=iterations or None)
