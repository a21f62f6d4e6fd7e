"""Bit-sliced products in a tower, by Karatsuba's formula at every floor. [CCK21, 7.3]

An element is the list of its planes. The functions run on integers and on symbolic words alike.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import cache
from random import Random
from typing import Protocol, Self, TypeVar

from ...tower import Tower
from ..binary_matrix import BinaryMatrix
from ..paar import paar
from ..xor_circuit import XorCircuit


class Bits(Protocol):
    def __xor__(self, other: Self, /) -> Self: ...
    def __and__(self, other: Self, /) -> Self: ...


Plane = TypeVar("Plane", bound=Bits)


@cache
def times(tower: Tower, factor: int, degree: int) -> BinaryMatrix:
    """Multiplication by a constant, in the subfield GF(2^degree)."""
    return BinaryMatrix.from_columns(
        (tower.multiply(factor, 1 << j) for j in range(degree)), degree
    )


def add(a: Sequence[Plane], b: Sequence[Plane]) -> list[Plane]:
    return [p ^ q for p, q in zip(a, b, strict=True)]


def product(tower: Tower, a: Sequence[Plane], b: Sequence[Plane]) -> list[Plane]:
    """(a0 + a1 x)(b0 + b1 x) = a0 b0 + c a1 b1 + ((a0 + a1)(b0 + b1) + a0 b0) x"""
    h = len(a) // 2
    if not h:
        return [a[0] & b[0]]
    high = product(tower, a[h:], b[h:])
    scaled = dict(_by_constant(tower, h).run(high.__getitem__, high[0]))  # no row is zero
    low = product(tower, a[:h], b[:h])
    first = add(low, [scaled[i] for i in range(h)])
    return first + add(low, product(tower, add(a[:h], a[h:]), add(b[:h], b[h:])))


@cache
def _by_constant(tower: Tower, h: int) -> XorCircuit:
    return paar(times(tower, tower.constant(h), h), Random(0))


def prepare(tower: Tower, w: int, degree: int) -> Iterator[int]:
    """The bits that `prepared_product` reads in place of a known factor w. They are linear in w."""
    h = degree // 2
    w1, w0 = divmod(w, 1 << h)
    if h == 1:
        yield from (w0, w1)
    else:
        for part in (w0, tower.multiply(w1, tower.constant(h)), w0 ^ w1):
            yield from prepare(tower, part, h)


def prepared_product(read: Callable[[], Plane], a: Sequence[Plane]) -> list[Plane]:
    """As `product`, with the sums of one factor and the tower's constants taken from a table."""
    h = len(a) // 2
    if h == 1:
        w0, w1 = read(), read()
        shared = w0 & a[0]
        return [shared ^ w1 & a[1], shared ^ (w0 ^ w1) & (a[0] ^ a[1])]
    low = prepared_product(read, a[:h])
    first = add(low, prepared_product(read, a[h:]))
    return first + add(low, prepared_product(read, add(a[:h], a[h:])))


def product_gates(degree: int) -> float:
    """About as many as `product` has, in any tower."""
    return 1 if degree == 1 else 3 * product_gates(degree // 2) + 2.25 * degree - 0.5


def prepared_gates(degree: int) -> int:
    return 7 if degree == 2 else 3 * prepared_gates(degree // 2) + 3 * degree // 2


def prepared_words(degree: int) -> int:
    return 2 if degree == 2 else 3 * prepared_words(degree // 2)
