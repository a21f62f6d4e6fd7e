"""The product with a secret sparse element, as the sum of its rotations along a sorted walk."""

from ..ir import Builder, Kernel, Machine
from ..passes.rotation import Walk
from . import rotate


def sparse_product(machine: Machine, name: str, weight: int, plan: Walk) -> Kernel:
    folding = plan.folding
    b = Builder(
        machine, name, f"out = x * h mod x^{folding.r} - 1, for h of weight up to {weight}", plan
    )
    out, x = b.output("out", machine.words(folding.r)), b.input("x", machine.words(folding.r))
    steps = b.input("steps", weight + len(plan.anchors), machine.lane_bytes)
    rotator, total = rotate.Rotator(b, name, plan, x), b.scratch(folding.words)
    for i in b.loop(total.count, unroll=machine.unroll):
        total[i] = b.constant(0)
    b.note("one pass for each rotation")
    accumulate = _rotate_and_accumulate(machine, f"{name}_step", plan)
    for i in b.loop(steps.count):
        b.call(accumulate, rotator.prepare(steps.part(i)), steps.part(i), total)
    rotate.unfold(b, out, total, folding)
    return b.finish()


def _rotate_and_accumulate(machine: Machine, name: str, plan: Walk) -> Kernel:
    b = Builder(machine, name, "take a step, and add the rotation to the total", plan)
    running, step = rotate.last_pass_source(b, plan), b.input("step", 1, machine.lane_bytes)
    total = b.inout("total", plan.folding.words)
    for i, word in rotate.rotated(b, plan, running, b.broadcast(step[0])):
        total[i] = word ^ total[i]
    return b.finish()
