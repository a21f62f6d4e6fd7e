"""Batcher's merge exchange: a sort whose comparisons do not depend on the data. [Knuth, 5.2.2]"""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class SortingNetwork:
    comparators: tuple[tuple[int, int], ...]
    """Pairs of places; the smaller item goes to the first."""

    def __str__(self) -> str:
        return f"merge exchange with {len(self.comparators)} comparators"

    def evaluate(self, items: Sequence[int]) -> list[int]:
        items = list(items)
        for low, high in self.comparators:
            items[low], items[high] = sorted((items[low], items[high]))
        return items


def sorting_network(size: int) -> SortingNetwork:
    powers = [1 << k for k in reversed(range((size - 1).bit_length()))]
    comparators = []
    for p in powers:
        for distance, phase in [(p, 0), *((q - p, p) for q in powers if q > p)]:
            comparators += [(i, i + distance) for i in range(size - distance) if i & p == phase]
    return SortingNetwork(tuple(comparators))
