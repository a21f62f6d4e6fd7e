"""From one set to the several that a simulation compares."""

from collections.abc import Iterable, Sequence

from ..errors import InputError
from ..ring import Ring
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
    given = [scheme.r] if lengths is None else [Ring(r).r for r in lengths]
    if not 1 <= len(given) * len(variants) <= MAX_POINTS:
        raise InputError(
            f"a simulation has 1 to {MAX_POINTS} points, not {len(given) * len(variants)}"
        )
    return [
        _at_length(variant, r, rederive)
        for variant in dict.fromkeys(variants)
        for r in sorted(set(given))
    ]


def _at_length(scheme: Scheme, r: int, rederive: bool) -> Scheme:
    """The other fields, such as the profile, mean nothing to decoding."""
    threshold = None if rederive else scheme.threshold
    return Scheme(r=r, w=scheme.w, t=scheme.t, decoder=scheme.decoder, threshold=threshold)


def _with_decoder(scheme: Scheme, text: str) -> Scheme:
    name, _, iterations = str(text).partition(":")
    return load_scheme(scheme, decoder=name, iterations=iterations or None)
