"""Encoding, butterflies and the pointwise product, on bit-sliced field elements."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace

from ...circuits import circuit_for
from ...ir import Affine, Builder, Kernel, Machine, Span, Value
from ...passes.binary_matrix import BinaryMatrix
from ...passes.fafft import field
from ...passes.fafft.layout import LANE_DIGITS, LANES, UNIT_DIGITS, offsets, stride, where_clear
from ...passes.fafft.levels import Level
from ...passes.fafft.transform import Transform
from ...tower import Tower
from .sweep import sweep

_UNROLLED_PLANES = 4
"""As digits: a product by a subfield is written out for up to 16 planes."""


class Transforms:
    """Builds the kernels of one product. Levels that are equal share their code."""

    def __init__(self, machine: Machine) -> None:
        self.machine = machine
        self._products: dict[tuple[Level, bool], Kernel] = {}
        self._pointwise: dict[tuple[int, ...], Kernel] = {}

    def forward(self, plan: Transform, words: int) -> Kernel:
        b = Builder(self.machine, f"evaluate_w{plan.dimension}", "the values of f", plan)
        values, f = b.output("values", plan.words), b.input("f", words)
        b.call(self._encode(plan, words), values, f)
        self._levels(b, plan, values, inverse=False)
        return b.finish()

    def inverse(self, plan: Transform) -> Kernel:
        summary = "the polynomial with these values, which are overwritten"
        b = Builder(self.machine, f"interpolate_w{plan.dimension}", summary, plan)
        f, values = b.output("f", plan.words), b.inout("values", plan.words)
        self._levels(b, plan, values, inverse=True)
        b.call(self._decode(plan), f, values)
        return b.finish()

    def pointwise(self, tower: Tower, planes: tuple[int, ...]) -> Kernel:
        if planes not in self._pointwise:
            degree, span = 1 << len(planes), max(UNIT_DIGITS, max(planes) + 1)
            name = f"pointwise_{len(self._pointwise)}"
            b = Builder(self.machine, name, f"x *= y in GF(2^{degree}), point by point", tower)
            x, y = b.inout("x", stride(span)), b.input("y", stride(span))
            for (row,) in sweep(b, _strides(span, planes)):
                words = [row + plane for plane in offsets(planes)]
                product = field.product(tower, [x[i] for i in words], [y[i] for i in words])
                for i, plane in zip(words, product, strict=True):
                    x[i] = plane
            self._pointwise[planes] = b.finish()
        return self._pointwise[planes]

    def _encode(self, plan: Transform, words: int) -> Kernel:
        """The residue of f is the sum of its first two blocks. Rows beyond its end are zero."""
        summary = "reduce f, and take the first levels of the transform at once"
        b = Builder(self.machine, f"encode_w{plan.dimension}", summary)
        values, f = b.output("values", plan.words), b.input("f", words)
        circuit = circuit_for(encoding(plan, words))
        for column, place in _columns(b, plan):
            low, high = (f.part(column + start, step=plan.row_words) for start in (0, plan.words))
            rows = offsets(plan.encoded)
            for i, value in circuit.run(lambda j: low[j] ^ high[j], b.constant(0)):  # noqa: B023
                values[place + rows[i]] = value
        return b.finish()

    def _decode(self, plan: Transform) -> Kernel:
        b = Builder(self.machine, f"decode_w{plan.dimension}", "undo the encoding")
        f, values = b.output("f", plan.words), b.input("values", plan.words)
        for column, place in _columns(b, plan):
            rows = [place + row for row in offsets(plan.encoded)]
            for j, value in _apply(plan.encoding.inverse(), values, rows):
                f[column + j * plan.row_words] = value
        return b.finish()

    def _levels(self, b: Builder, plan: Transform, values: Span, inverse: bool) -> None:
        """Between the products of two levels lie the sums of one and the swap of the next."""
        steps: list[Level | _Mix] = []
        for level in plan.levels:
            if level.swap is not None:
                last = steps[-1] if steps else None
                if isinstance(last, _Mix) and last.axis == level.axis:
                    steps[-1] = replace(last, swap=level.swap)
                else:
                    steps.append(_Mix(level.axis, False, level.swap))
            steps.append(level)
            if not level.extends and not level.is_fused:
                steps.append(_Mix(level.axis, True, None))
        for step in reversed(steps) if inverse else steps:
            if isinstance(step, _Mix):
                step.run(b, values, plan.dimension, inverse)
            else:
                for_each_block(b, self._product(step, inverse and step.is_fused), values)

    def _product(self, level: Level, inverse: bool) -> Kernel:
        if (level, inverse) not in self._products:
            summary = "low += twiddle * high"
            if level.is_fused:
                summary = (
                    f"high += low, then {summary}" if inverse else f"{summary}, then high += low"
                )
            b = Builder(self.machine, f"butterflies_{len(self._products)}", summary, level)
            values = b.inout("values", stride(level.span))
            _by_circuits(b, level, values, inverse)
            if level.subfield:
                _by_subfield(b, level, values)
            self._products[level, inverse] = b.finish()
        return self._products[level, inverse]


@dataclass(frozen=True)
class _Mix:
    """high += low, then an exchange of lanes between them: either or both."""

    axis: int
    adds: bool
    swap: int | None

    def run(self, b: Builder, values: Span, dimension: int, inverse: bool) -> None:
        b.note("high += low" if self.swap is None else f"swap lanes {1 << self.swap} apart")
        for (first,) in sweep(b, _strides(dimension, [self.axis])[4:]):
            for group in range(0, 16, 4):
                lows = [first + group + i for i in range(4)]
                pairs = [(values[i], values[i + stride(self.axis)]) for i in lows]
                for i, (low, high) in zip(lows, pairs, strict=True):
                    if self.adds and not inverse:
                        high ^= low
                    if self.swap is not None:
                        distance = 1 << self.swap
                        difference = (high ^ low >> distance) & where_clear(self.swap, LANES)
                        low, high = low ^ difference << distance, high ^ difference
                        values[i] = low
                    values[i + stride(self.axis)] = high ^ low if self.adds and inverse else high


def for_each_block(b: Builder, kernel: Kernel, *spans: Span) -> None:
    words = kernel.parameters[0].size // b.machine.word_bytes
    for i in b.loop(spans[0].count // words):
        b.call(kernel, *(span.part(i * words) for span in spans))


def encoding(plan: Transform, words: int) -> BinaryMatrix:
    width = min(plan.encoding.width, words // plan.row_words)
    return BinaryMatrix(tuple(row % (1 << width) for row in plan.encoding.rows), width)


def _strides(span: int, taken: Collection[int]) -> list[int]:
    return [stride(digit) for digit in range(LANE_DIGITS, span) if digit not in taken]


def _columns(b: Builder, plan: Transform) -> Iterator[tuple[Affine, ...]]:
    """Each word of a row before encoding, with its place afterwards."""
    pairs = sorted((stride(place), 1 << i) for i, place in enumerate(plan.places))
    return sweep(b, [column for _, column in pairs], [place for place, _ in pairs])


def _apply(
    matrix: BinaryMatrix, span: Span, words: Sequence[Affine]
) -> Iterator[tuple[int, Value]]:
    return circuit_for(matrix).run(lambda j: span[words[j]], span.builder.constant(0))


def _by_circuits(b: Builder, level: Level, values: Span, inverse: bool) -> None:
    taken = (*level.planes, level.axis, *level.fixed.word_digits)
    for first, matrix in level.circuits().items():
        b.note(f"times {level.fixed.at(first):#x}")
        for (row,) in sweep(b, _strides(level.span, taken)):
            low = [row + first + plane for plane in offsets(level.planes)]
            high = [i + stride(level.axis) for i in low]
            if level.is_fused:
                for i, value in _apply(butterfly(matrix, inverse), values, low + high):
                    values[(low + high)[i]] = value
            else:
                for i, value in _apply(matrix, values, high):
                    values[low[i]] ^= value


def butterfly(times: BinaryMatrix, inverse: bool) -> BinaryMatrix:
    size = times.width
    low = [1 << i | row << size for i, row in enumerate(times.rows)]
    matrix = BinaryMatrix((*low, *(row ^ 1 << size + i for i, row in enumerate(low))), 2 * size)
    return matrix.inverse() if inverse else matrix


def _by_subfield(b: Builder, level: Level, values: Span) -> None:
    b.note(f"times an element of GF(2^{level.subfield}) in each lane")
    table, entry = b.table("twiddles", level.table(), 4), field.prepared_words(level.subfield)
    in_table = {stride(digit): entry << i for i, digit in enumerate(level.varying.word_digits)}
    planes = level.planes[:_UNROLLED_PLANES]
    strides, words = _strides(level.span, (*planes, level.axis)), offsets(planes)
    for row, twiddle in sweep(b, strides, [in_table.get(each, 0) for each in strides]):
        for start in range(0, len(words), level.subfield):
            low = [row + word for word in words[start : start + level.subfield]]
            high = [values[i + stride(level.axis)] for i in low]
            product = field.prepared_product(iter(table.part(twiddle, entry)).__next__, high)
            for i, plane in zip(low, product, strict=True):
                values[i] ^= plane
