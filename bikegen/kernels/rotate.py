"""Rotations by secret offsets, in the folded layout of `passes.rotation`."""

from collections.abc import Iterator
from functools import cache

from ..ir import Affine, Builder, Kernel, Machine, Span, Value
from ..ir.builder import State
from ..ir.nodes import Opcode
from ..passes.rotation import BarrelPass, Folding, Rotation, Transposed, Walk
from .bits import Piece, cyclic, splice
from .transpose import transpose

# A step is one scalar: the bits to shift by, the lanes to turn by, and the words to move by.
LANE_FIELD, MOVE_FIELD = 8, 16
ANCHOR = 128
"""In place of the bits. No shift by it leaves anything, so an anchor adds zero to the sum."""


def fold(b: Builder, folded: Span, element: Span, folding: Folding) -> None:
    """Each lane runs on past the end of its arc, for as long as `folded` is."""
    b.note("give each lane its arc of the ring")
    for lane in range(folding.lanes):
        length = folded.count * folding.lane_bits
        splice(
            b, folded.lane(lane), cyclic(element.scalars, folding.r, folding.start(lane), length)
        )


def unfold(b: Builder, element: Span, folded: Span, folding: Folding) -> None:
    b.note("join the arcs")
    arcs = (Piece(folded.lane(lane), 0, folding.length(lane)) for lane in range(folding.lanes))
    splice(b, element.scalars, arcs)


class Shifter:
    """The stages of one barrel pass, as a stream. Its first stage reads memory twice, and the
    others keep their earlier inputs in delay lines.
    """

    def __init__(self, words: Span, move: Value, plan: BarrelPass) -> None:
        top = words.builder.machine.lane_bits - 1 - MOVE_FIELD - (plan.stride.bit_length() - 1)
        self._words = words
        self._stages = [(1 << i, (move << top - i).sign()) for i in reversed(range(plan.stages))]
        self.delays: list[State] = [[] for _ in self._stages[1:]]
        self._latency = sum(distance for distance, _ in self._stages[1:])
        for i in range(-self._latency, 0):
            self._push(Affine(i))

    def output(self, i: Affine) -> Value:
        """To be called for i = 0, 1, ... in turn."""
        return self._push(i)[0]

    def _push(self, i: Affine) -> list[Value]:
        """One output, or none while the delay lines fill."""
        word = self._words[i + self._latency]
        if self._stages:
            distance, mask = self._stages[0]
            word = mask.select(self._words[i + self._latency + distance], word)
        for (distance, mask), delay in zip(self._stages[1:], self.delays, strict=True):
            delay.append(word)
            if len(delay) <= distance:
                return []
            word = mask.select(word, delay.pop(0))
        return [word]


def rotated(b: Builder, plan: Rotation, words: Span, step: Value) -> Iterator[tuple[Affine, Value]]:
    """The last pass of every strategy: each word of the rotation, with its number.

    On a walk, `words` is the running copy, and is left where the step took it.
    """
    folding = plan.folding
    turn, count = _alignment(b, folding, step)
    complement = folding.lane_bits - count
    shifter = Shifter(words, step, plan.last)

    def advance(i: Affine) -> Value:
        word = shifter.output(i)
        if isinstance(plan, Walk):
            words[i] = word
        return word if turn is None else b.apply(Opcode.PERMUTE, word, turn)

    window = [advance(Affine(0))]
    for i in b.loop(folding.words, unroll=b.machine.unroll, carry=[window, *shifter.delays]):
        window.append(advance(i + 1))
        yield i, window.pop(0) >> count | window[0] << complement
    if isinstance(plan, Walk):
        _extend(b, words, folding)


def _alignment(b: Builder, folding: Folding, step: Value) -> tuple[Value | None, Value]:
    """The permutation of lanes, if there are several, and the bits that each then shifts by."""
    count, lanes = step & (1 << LANE_FIELD) - 1, range(folding.lanes)
    if folding.lanes == 1:
        return None, count
    by = step >> LANE_FIELD & folding.lanes - 1
    slips = b.lanes(sum(folding.slip(lane, by) << by for by in lanes) for lane in lanes)
    return b.apply(Opcode.ROUTE, by + b.lanes(lanes) & folding.lanes - 1), count + (slips >> by & 1)


def _extend(b: Builder, words: Span, folding: Folding) -> None:
    b.note("each arc runs on into the start of the next")
    lanes, width = range(folding.lanes), folding.lane_bits
    overrun = b.lanes(folding.words * width - folding.length((i - 1) % len(lanes)) for i in lanes)
    window = [words[1]]
    for i in range(1, words.count - folding.words):
        window.append(words[i + 1])
        start = window.pop(0) >> overrun | window[0] << (width - overrun)
        words[folding.words + i] = b.shuffle([start], ((lane + 1) % len(lanes) for lane in lanes))


def coarse_words(plan: Rotation) -> int:
    """The size of the output of `coarse_move`."""
    assert not isinstance(plan, Walk)
    sizes = [barrel_pass.outputs for barrel_pass in plan.coarse]
    return max(
        [*sizes, plan.blocks * plan.folding.lane_bits if isinstance(plan, Transposed) else 0]
    )


@cache
def coarse_move(machine: Machine, plan: Rotation) -> Kernel:
    """What the barrel and the transposition do before their last pass."""
    assert not isinstance(plan, Walk)
    b = Builder(machine, "move_words", "move the folded words by all but the last stages", plan)
    out, source = b.output("out", coarse_words(plan)), b.input("folded", plan.inputs)
    step = b.broadcast(b.input("step", 1, machine.lane_bytes)[0])
    for barrel_pass in plan.coarse:
        stride = barrel_pass.stride
        b.note(f"{barrel_pass.stages} stages on each residue class modulo {stride}")
        for residue in b.loop(stride):
            shifter = Shifter(source.part(residue, step=stride), step, barrel_pass)
            for i in b.loop(barrel_pass.outputs // stride, unroll=4, carry=shifter.delays):
                out[residue + i * stride] = shifter.output(i)
        source = out
    if isinstance(plan, Transposed):
        b.note("in transposed blocks, moving by words is a shift")
        size = machine.lane_bits
        count = step >> MOVE_FIELD & size - 1
        complement = size - count
        for i in b.loop(plan.blocks * size, unroll=machine.unroll):
            out[i] = source[i] >> count | source[i + size] << complement
        transpose_blocks(b, out.part(0, plan.blocks * size))
    return b.finish()


def transpose_blocks(b: Builder, words: Span) -> None:
    size = b.machine.lane_bits
    for block in b.loop(words.count // size):
        b.call(transpose(b.machine), words.part(block * size))
