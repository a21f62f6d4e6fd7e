"""Evaluate a binary polynomial on a coset v_lead + W_n, at one point of each Frobenius orbit.

Level i of an additive FFT splits on digit i of the index. At depth e = lead - i its twiddle is
v_e, plus v_k for the branch taken k levels before. When e is a power of two, v_e lies outside the
field so far, and the two branches are conjugate: one is enough, and its field is twice as large.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import reduce

from ...tower import CantorBasis, Tower
from .. import gf2x
from ..binary_matrix import BinaryMatrix
from ..costs import Costs
from .layout import LANE_DIGITS, LANES, UNIT_DIGITS, offsets, stride
from .levels import Level, Twiddle, split_as_cck, split_by_cost

FARTHEST_AXIS = 14
"""Swaps with lanes keep to digits up to this, so that one pointer reaches low and high."""


@dataclass(frozen=True)
class Transform:
    dimension: int
    lead: int
    encoding: BinaryMatrix
    """The first levels at once: from the top digits of the index to field elements."""
    encoded: tuple[int, ...]
    """The digits that number the outputs of `encoding`."""
    places: tuple[int, ...]
    """Where encoding moves the digits 5, 6, ... of the index."""
    levels: tuple[Level, ...]
    planes: tuple[int, ...]
    """The digits that number the planes of a value."""

    def __str__(self) -> str:
        points = self.dimension - len(self.planes)
        coset = f"v{self.lead} + W{self.dimension}"
        return f"2^{points} points of {coset} in GF(2^{1 << len(self.planes)})"

    @property
    def words(self) -> int:
        return stride(self.dimension)

    @property
    def row_words(self) -> int:
        """The distance between two inputs of `encoding`."""
        return 1 << len(self.places)

    def cost(self, costs: Costs) -> float:
        """In one direction."""
        encode = self.encoding.naive_xors / self.encoding.width * costs.logic
        levels = sum(level.cost(costs) for level in self.levels)
        return self.words * (encode + costs.load + costs.store + levels)

    def evaluate(self, f: int) -> int:
        row_bits = self.row_words * LANES
        rows = [f >> j * row_bits & (1 << row_bits) - 1 for j in range(self.encoding.width)]
        data = _permute(_combine(self.encoding, rows, row_bits), self._order())
        for level in self.levels:
            data = level.evaluate(data, 1 << self.dimension, inverse=False)
        return data

    def interpolate(self, data: int) -> int:
        for level in reversed(self.levels):
            data = level.evaluate(data, 1 << self.dimension, inverse=True)
        order, row_bits = self._order(), self.row_words * LANES
        f = _permute(data, sorted(range(self.words), key=order.__getitem__))
        rows = [f >> j * row_bits & (1 << row_bits) - 1 for j in range(self.encoding.width)]
        return _combine(self.encoding.inverse(), rows, row_bits)

    def _order(self) -> list[int]:
        return offsets((*self.places, *self.encoded))


def _combine(matrix: BinaryMatrix, rows: list[int], row_bits: int) -> int:
    sums = (matrix @ BinaryMatrix(tuple(rows), row_bits)).rows
    return sum(row << i * row_bits for i, row in enumerate(sums))


def _permute(data: int, targets: list[int]) -> int:
    size = LANES // 8
    source, result = data.to_bytes(size * len(targets), "little"), [b""] * len(targets)
    for word, target in enumerate(targets):
        result[target] = source[size * word : size * (word + 1)]
    return int.from_bytes(b"".join(result), "little")


def cck_transform(basis: CantorBasis, dimension: int) -> Transform:
    """CCK's coset: five levels of encoding fill GF(2^32), and every later one has two branches."""
    planes = tuple(range(LANE_DIGITS, LANE_DIGITS + 5))
    places = tuple(range(planes[-1] + 1, dimension))
    lead = dimension - len(planes) + 16
    encoding = _encoding(basis.tower, [basis[16]], 32)
    levels = tuple(_levels(basis, lead, planes, places, {}, split_as_cck))
    return Transform(dimension, lead, encoding, planes, places, levels, planes)


def subfield_transform(basis: CantorBasis, dimension: int, costs: Costs) -> Transform:
    """The roots of s_n + 1, which lie in the smallest field that has so many.

    Depths 1 to 4 are encoded, and leave two elements of GF(2^8). Depths 5 to 8 fill the rest of a
    unit. The units are in the order in which they split, so that all n share their first levels.
    """
    planes, branch = tuple(range(LANE_DIGITS, LANE_DIGITS + 3)), UNIT_DIGITS - 1
    places = (*reversed(range(UNIT_DIGITS, dimension)), *range(planes[-1] + 1, branch))
    encoding = _encoding(basis.tower, [basis[4], basis[4] ^ basis[1]], 8)

    def split(level: Level) -> Level:
        return split_by_cost(level, stride(dimension), costs)

    levels = tuple(_levels(basis, dimension, planes, places, {3: branch}, split))
    final = (*planes, *(level.axis for level in levels if level.extends))
    return Transform(dimension, dimension, encoding, (*planes, branch), places, levels, final)


def _encoding(tower: Tower, points: list[int], degree: int) -> BinaryMatrix:
    """Column k holds the values of the k-th basis polynomial at the points, side by side."""
    size = degree * len(points)
    columns = [0] * size
    for number, point in enumerate(points):
        iterates = [point]
        while 1 << len(iterates) < size:
            iterates.append(tower.multiply(iterates[-1], iterates[-1]) ^ iterates[-1])
        for k in range(size):
            value = reduce(tower.multiply, (iterates[i] for i in gf2x.exponents(k)), 1)
            columns[k] |= value << number * degree
    return BinaryMatrix.from_columns(columns, size)


def _levels(
    basis: CantorBasis,
    lead: int,
    planes: tuple[int, ...],
    places: tuple[int, ...],
    branches: dict[int, int],
    split: Callable[[Level], Level],
) -> Iterator[Level]:
    """`branches` tells, for each depth so far that kept both branches, the digit that holds it."""
    for i in reversed(range(LANE_DIGITS + len(places))):
        depth, degree = lead - i, 1 << len(planes)
        if i < LANE_DIGITS:
            latest = max(
                e for e, digit in branches.items() if LANE_DIGITS <= digit <= FARTHEST_AXIS
            )
            swap, axis, branches = i, branches[latest], branches | {latest: i}
        else:
            swap, axis = None, places[i - LANE_DIGITS]
        terms = tuple((digit, basis[depth - e]) for e, digit in branches.items())
        # To extend is to add (x_degree + a) * high, and x_degree * high is high where it lies.
        twiddle, extends = Twiddle(basis[depth] & (1 << degree) - 1, terms), depth == degree
        yield split(Level(basis.tower, planes, axis, swap, extends, twiddle))
        if extends:
            planes = (*planes, axis)
        else:
            branches = branches | {depth: axis}
