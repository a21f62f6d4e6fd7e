"""The decoder's counters: the sum of d rotations of the syndrome, bit-sliced and folded."""

from dataclasses import replace

from ..ir import Builder, Kernel, Machine, Value
from ..ir.nodes import Opcode
from ..passes.adder_tree import AdderTree, add
from ..passes.rotation import Folding, Rotation, Transposed, Walk
from ..passes.sorting_network import sorting_network
from . import rotate
from .rotate import ANCHOR, LANE_FIELD, MOVE_FIELD
from .sampling import POSITION_BYTES


def schedule(machine: Machine, d: int, plan: Rotation) -> Kernel:
    """Done once for each half of a key, and used by every step of the decoder."""
    anchors = plan.anchors if isinstance(plan, Walk) else ()
    network = sorting_network(d + len(anchors) if isinstance(plan, Walk) else 0)
    summary = "turn the positions of a key's half into the steps that `count` takes"
    b = Builder(machine, "schedule", summary, network if network.comparators else "")
    size, folding = machine.lane_bytes, plan.folding
    steps, positions = (
        b.output("steps", d + len(anchors), size),
        b.input("positions", d, POSITION_BYTES),
    )

    b.note("split each position into lane, word and bit")
    for i in b.loop(d):
        position = rest = positions[i]
        lane = b.lanes([0])
        for later in range(1, folding.lanes):
            reached = (folding.start(later) - 1 - position).sign()
            lane, rest = (
                lane + (reached & 1 << LANE_FIELD),
                rest - (reached & folding.length(later - 1)),
            )
        word = rest >> machine.lane_bits.bit_length() - 1
        steps[i] = word << MOVE_FIELD | lane | rest & machine.lane_bits - 1
    if anchors:
        table = b.table("anchors", (word << MOVE_FIELD | ANCHOR for word in anchors))
        for i in b.loop(len(anchors)):
            steps[d + i] = table[i]
    if network.comparators:
        b.note("sort")
        pairs = b.table("comparators", (size * end for pair in network.comparators for end in pair))
        for i in b.loop(len(network.comparators)):
            ends = [replace(steps.address, index=pairs[2 * i + end]) for end in (0, 1)]
            first, second = (b.load(end, size) for end in ends)
            gap = second - first
            disorder = gap & gap.sign()
            b.store(ends[0], first + disorder, size)
            b.store(ends[1], second - disorder, size)
        b.note("each step moves on from the one before")
        reached_word = [b.lanes([0])]
        for i in b.loop(steps.count, carry=[reached_word]):
            step = steps[i]
            steps[i] = step - reached_word[0]
            reached_word[0] = step & -1 << MOVE_FIELD
    return b.finish()


def count(machine: Machine, plan: Rotation, tree: AdderTree) -> Kernel:
    summary = "for each j, how many positions p have bit j + p of the syndrome set"
    b = Builder(machine, "count", summary, f"{plan}; {tree}")
    folding, words = plan.folding, plan.folding.words
    sums = b.output("counters", tree.levels * words)
    syndrome = b.input("syndrome", machine.words(folding.r))
    steps = b.input("steps", len(tree.ripples), machine.lane_bytes)
    spares, folded = b.scratch(tree.spares * words), b.scratch(plan.inputs)
    moves_first = not isinstance(plan, Walk) and rotate.coarse_words(plan) > 0
    moved = b.scratch(rotate.coarse_words(plan)) if moves_first else folded

    rotate.fold(b, folded, syndrome, folding)
    if isinstance(plan, Transposed):
        rotate.transpose_blocks(b, folded)
    b.note("one pass for each rotation, with the adders that it sets off")
    passes = {
        held: _rotate_and_add(machine, plan, held)
        for held in dict.fromkeys(r.held for r in tree.ripples)
    }
    for number, ripple in enumerate(tree.ripples):
        step = steps.part(number)
        if moves_first:
            b.call(rotate.coarse_move(machine, plan), moved, folded, step)
        carry = (spares if ripple.into_spare else sums).part(len(ripple.held) * words)
        planes = [sums, spares][: max(ripple.held, default=0)]
        b.call(passes[ripple.held], moved, step, carry, *planes)
    return b.finish()


def _rotate_and_add(machine: Machine, plan: Rotation, held: tuple[int, ...]) -> Kernel:
    adders = "".join("_hf"[planes] for planes in held)
    summary = f"rotate, and ripple through {held.count(2)} full and {held.count(1)} half adders"
    b = Builder(machine, f"rotate_add_{adders}" if held else "rotate", summary, plan)
    words = plan.folding.words
    source = (b.inout if isinstance(plan, Walk) else b.input)("folded", plan.last.inputs)
    step = b.input("step", 1, machine.lane_bytes)
    carries = b.output("carries", words)
    planes = [b.inout("sums", len(held) * words)] if held else []
    if 2 in held:
        planes.append(b.input("spares", (len(held) - held[::-1].index(2)) * words))
    for i, carry in rotate.rotated(b, plan, source, b.broadcast(step[0])):
        for level, number in enumerate(held):
            place = level * words + i
            planes[0][place], carry = add([plane[place] for plane in planes[:number]], carry)
        carries[i] = carry
    return b.finish()


def compare(machine: Machine, d: int, folding: Folding) -> Kernel:
    b = Builder(
        machine, "compare", f"the positions whose counter reaches a threshold of 0..{d + 1}"
    )
    out = b.output("out", machine.words(folding.r))
    counters = b.input("counters", d.bit_length() * folding.words)
    threshold = b.broadcast(b.input("threshold", 1, POSITION_BYTES)[0])
    top = machine.lane_bits - 1
    demands = [(threshold << top - level).sign() for level in range((d + 1).bit_length())]
    reached = b.scratch(folding.words)
    b.note("from the lowest plane up: the highest that differs decides")
    for i in b.loop(folding.words, unroll=2):
        short = b.constant(0)
        for level, demand in enumerate(demands):
            plane = counters[level * folding.words + i]
            short = (demand & short) | (demand | short).without(plane)
        reached[i] = short ^ -1
    rotate.unfold(b, out, reached, folding)
    return b.finish()


def weight(machine: Machine, r: int) -> Kernel:
    b = Builder(machine, "weight", "the Hamming weight of a ring element")
    out, x = b.output("weight", 1, POSITION_BYTES), b.input("x", machine.words(r))
    total = [b.lanes([0])]
    for i in b.loop(x.scalars.count, unroll=machine.unroll, carry=[total]):
        total[0] += _population(b, x.scalars[i])
    out[0] = total[0]
    return b.finish()


def _population(b: Builder, scalar: Value) -> Value:
    if b.machine.has_popcount:
        return b.apply(Opcode.POPCOUNT, scalar)
    for field in (1 << k for k in range(scalar.bits.bit_length() - 1)):
        lower = sum(1 << i for i in range(scalar.bits) if not i & field)
        scalar = (scalar & lower) + (scalar >> field & lower)
    return scalar
