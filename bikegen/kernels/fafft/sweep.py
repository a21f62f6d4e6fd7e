"""Loops over chosen binary digits of an address."""

from collections.abc import Iterator, Sequence

from ...ir import Affine, Builder


def sweep(b: Builder, *strides: Sequence[int], unroll: int = 1) -> Iterator[tuple[Affine, ...]]:
    """Run through all values of some digits, the first one fastest, and give an offset for each
    list of `strides`: the sum of its items for the set digits.

    Digits whose strides double share one loop.
    """
    count = len(strides[0])
    if not count:
        yield tuple(Affine() for _ in strides)
        return
    first = count - 1
    while first and all(each[first] == 2 * each[first - 1] for each in strides):
        first -= 1
    for i in b.loop(1 << count - first, unroll=1 if first else unroll):
        for inner in sweep(b, *(each[:first] for each in strides), unroll=unroll):
            yield tuple(i * each[first] + rest for each, rest in zip(strides, inner, strict=True))
