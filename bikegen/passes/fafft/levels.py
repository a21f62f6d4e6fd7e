"""One level of butterflies: low += twiddle * high, then high += low."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from operator import and_, or_, xor

from ...tower import Tower
from ..binary_matrix import BinaryMatrix
from ..costs import Costs
from . import field
from .layout import LANE_DIGITS, LANES, UNIT_DIGITS, offsets, where_clear

SUBFIELDS = (0, 2, 4, 8, 16)
MOST_CIRCUITS = 32
"""In one level."""
CYCLES_PER_WORD = 4
"""What a word of code or tables must save in a product to be worth its flash."""
FUSED_PLANES = 8
"""A whole butterfly on elements this small fits the registers, so it is one circuit."""


@dataclass(frozen=True)
class Twiddle:
    """A field element that depends on the position: a constant, plus a term for each set digit."""

    constant: int = 0
    terms: tuple[tuple[int, int], ...] = ()
    """(digit, element)"""

    @property
    def word_digits(self) -> list[int]:
        return sorted(digit for digit, _ in self.terms if digit >= LANE_DIGITS)

    def at(self, word: int, lane: int = 0) -> int:
        position = word * LANES + lane
        return reduce(xor, (v for digit, v in self.terms if position >> digit & 1), self.constant)

    def masked(self, mask: int) -> Twiddle:
        terms = tuple((digit, v & mask) for digit, v in self.terms if v & mask)
        return Twiddle(self.constant & mask, terms)

    def planes(self, degree: int, bits: int) -> list[int]:
        """Its value at each position below `bits`, bit-sliced."""
        ones = (1 << bits) - 1
        parts = [(ones, self.constant), *((ones ^ where_clear(d, bits), v) for d, v in self.terms)]
        return [reduce(xor, (mask for mask, v in parts if v >> j & 1), 0) for j in range(degree)]


@dataclass(frozen=True)
class Level:
    """The twiddle is split as in [CCK21, 7.3]: `fixed` + `varying`."""

    tower: Tower
    planes: tuple[int, ...]
    """The digits that number the planes of an element."""
    axis: int
    """The digit that tells low from high."""
    swap: int | None
    """The lane digit that first changes places with `axis`, to make low and high whole words."""
    extends: bool
    """Whether low and high become the halves of one element, in place of high += low."""
    fixed: Twiddle
    """The same in all lanes, and multiplied by an XOR circuit."""
    varying: Twiddle = Twiddle()
    """In GF(2^subfield), and read from a table."""
    subfield: int = 0

    def __str__(self) -> str:
        count = len(self.circuits())
        parts = [f"{count} XOR circuit{'s' * (count > 1)}"] if count else []
        parts += [f"products by GF(2^{self.subfield})"] if self.subfield else []
        kind = "half butterflies" if self.extends else "butterflies"
        return f"{kind} in GF(2^{self.degree}): {' and '.join(parts)}"

    @property
    def degree(self) -> int:
        return 1 << len(self.planes)

    @property
    def span(self) -> int:
        """The level repeats itself every 2^span positions."""
        digits = (*self.planes, self.axis, *self.fixed.word_digits, *self.varying.word_digits)
        return max(UNIT_DIGITS, max(digits) + 1)

    @property
    def is_fused(self) -> bool:
        return self.degree <= FUSED_PLANES and not self.subfield and not self.extends

    def circuits(self) -> dict[int, BinaryMatrix]:
        """Multiplication by each value of `fixed` but zero, by the first word that needs it."""
        values = {word: self.fixed.at(word) for word in offsets(self.fixed.word_digits)}
        return {word: field.times(self.tower, v, self.degree) for word, v in values.items() if v}

    def table(self) -> Iterator[int]:
        """The prepared planes of each value of `varying`, in the order of its word digits."""

        def prepared(w: int) -> int:
            return sum(
                bit << j for j, bit in enumerate(field.prepare(self.tower, w, self.subfield))
            )

        terms = tuple((digit, prepared(v)) for digit, v in self.varying.terms)
        linear = Twiddle(prepared(self.varying.constant), terms)
        in_lanes = tuple(term for term in terms if term[0] < LANE_DIGITS)
        for word in offsets(self.varying.word_digits):
            row = Twiddle(linear.at(word), in_lanes)
            yield from row.planes(field.prepared_words(self.subfield), LANES)

    def cost(self, costs: Costs) -> float:
        """For each word of the array, in one direction."""
        cycles = 0.0
        if not self.is_fused and not (self.extends and self.swap is None):
            logic = (not self.extends) + 4 * (self.swap is not None)
            cycles += self.degree * (logic * costs.logic + 2 * costs.load + 2 * costs.store)
        in_and_out = self.degree * (2 * costs.load + costs.store + costs.logic)
        if self.circuits():
            cycles += self._circuit_gates() * costs.logic + in_and_out
        if self.subfield:
            table_loads = self.degree // self.subfield * field.prepared_words(self.subfield)
            cycles += self._subfield_gates() * costs.logic + table_loads * costs.load + in_and_out
        return cycles / (2 * self.degree)

    @property
    def flash_words(self) -> float:
        words = len(self.circuits()) * (self._circuit_gates() + 4 * self.degree)
        if self.subfield:
            entries = field.prepared_words(self.subfield) << len(self.varying.word_digits)
            words += self._subfield_gates() + 4 * self.degree + entries
        return words

    def _circuit_gates(self) -> float:
        """An estimate for the mean circuit, spills included, from its naive count."""
        naive = [matrix.naive_xors for matrix in self.circuits().values()]
        return 0.8 * sum(naive) / max(1, len(naive))

    def _subfield_gates(self) -> float:
        spills = 1 + self.subfield / 32
        return spills * field.prepared_gates(self.subfield) * self.degree / self.subfield

    def evaluate(self, data: int, bits: int, inverse: bool) -> int:
        steps = [self._swap, self._multiply, self._add]
        for step in reversed(steps) if inverse else steps:
            data = step(data, bits)
        return data

    def _swap(self, data: int, bits: int) -> int:
        if self.swap is None:
            return data
        distance = (1 << self.axis) - (1 << self.swap)
        moving = where_clear(self.axis, bits) & ~where_clear(self.swap, bits)
        difference = (data ^ data >> distance) & moving
        return data ^ difference ^ difference << distance

    def _multiply(self, data: int, bits: int) -> int:
        high = gather((data >> (1 << self.axis)) & where_clear(self.axis, bits), self.planes, bits)
        parts = (self.fixed, self.varying.masked((1 << self.subfield) - 1))
        twiddle = field.add(*(part.planes(self.degree, bits) for part in parts))
        return data ^ scatter(field.product(self.tower, twiddle, high), self.planes)

    def _add(self, data: int, bits: int) -> int:
        low = 0 if self.extends else data & where_clear(self.axis, bits)
        return data ^ low << (1 << self.axis)


def gather(data: int, planes: Sequence[int], bits: int) -> list[int]:
    """The planes of all elements of an array, each moved to the place of the first."""
    first = reduce(and_, (where_clear(digit, bits) for digit in planes))
    return [data >> word * LANES & first for word in offsets(planes)]


def scatter(values: Iterable[int], planes: Sequence[int]) -> int:
    return reduce(or_, (v << word * LANES for v, word in zip(values, offsets(planes), strict=True)))


def split_as_cck(level: Level) -> Level:
    """One circuit for the twiddle's constant; all its terms lie in a subfield."""
    varying = Twiddle(0, level.fixed.terms)
    subfield = next(size for size in SUBFIELDS if not any(v >> size for _, v in varying.terms))
    return replace(level, fixed=Twiddle(level.fixed.constant), varying=varying, subfield=subfield)


def split_by_cost(level: Level, words: int, costs: Costs) -> Level:
    """Cut the twiddle at a subfield. A smaller one is faster, but leaves more circuits."""
    options = []
    for size in (size for size in SUBFIELDS if size <= level.degree):
        fixed, varying = level.fixed.masked(-1 << size), level.fixed.masked((1 << size) - 1)
        if len(fixed.word_digits) == len(fixed.terms) and 1 << len(fixed.terms) <= MOST_CIRCUITS:
            options.append(replace(level, fixed=fixed, varying=varying, subfield=size))
    return min(options, key=lambda o: 3 * words * o.cost(costs) + CYCLES_PER_WORD * o.flash_words)
