"""Keccak's 64-bit lanes, in scalars of any width that divides 64. [Keccak implementation, 2.1]

With n scalars to a lane, scalar k holds bits k, k + n, k + 2n and so on. This bit interleaving
turns a rotation of the lane into one rotation of each scalar.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from ..ir import Span, Value

LANE_BITS = 64


@dataclass(frozen=True)
class Lane:
    parts: tuple[Value, ...]

    def __xor__(self, other: Lane) -> Lane:
        return Lane(tuple(a ^ b for a, b in zip(self.parts, other.parts, strict=True)))

    def without(self, other: Lane) -> Lane:
        return Lane(tuple(a.without(b) for a, b in zip(self.parts, other.parts, strict=True)))

    def rotl(self, count: int) -> Lane:
        n = len(self.parts)
        moves = (divmod(k - count, n) for k in range(n))
        return Lane(tuple(self.parts[k].rotl(-turn % (LANE_BITS // n)) for turn, k in moves))


@dataclass(frozen=True)
class Lanes:
    scalars: Span

    def __getitem__(self, i: int) -> Lane:
        n = 8 // self.scalars.item_bytes
        return Lane(tuple(self.scalars.part(n * i, n)))

    def __setitem__(self, i: int, lane: Lane) -> None:
        for k, part in enumerate(lane.parts):
            self.scalars[len(lane.parts) * i + k] = part


def interleave(low: Value, high: Value) -> tuple[Value, Value]:
    """From the halves of a lane to its even and its odd bits."""
    for distance, mask in _exchanges():
        low, high = _exchange(low, high, distance, mask)
    return low, high


def deinterleave(even: Value, odd: Value) -> tuple[Value, Value]:
    for distance, mask in reversed(list(_exchanges())):
        even, odd = _exchange(even, odd, distance, mask)
    return even, odd


def _exchanges() -> Iterator[tuple[int, int]]:
    return ((d, 0xFFFFFFFF // ((1 << d) + 1)) for d in (16, 8, 4, 2, 1))


def _exchange(a: Value, b: Value, distance: int, mask: int) -> tuple[Value, Value]:
    difference = (b ^ a >> distance) & mask
    return a ^ difference << distance, b ^ difference
