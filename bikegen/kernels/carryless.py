"""Carry-less arithmetic on limbs. A limb is two digits: what one product fills."""

from functools import reduce
from operator import or_, xor

from ..ir import Builder, Value
from ..ir.nodes import Opcode

_HOLE_PERIOD = 4
"""Keep every fourth bit of a digit: no column of an integer product then sums to 16."""


def limb_bytes(b: Builder) -> int:
    return b.machine.digit_bits // 4


def pair(b: Builder, x: Value, y: Value, half: int) -> Value:
    """A limb made of the same half of two limbs."""
    if x.bits > b.machine.lane_bits:
        return b.shuffle((x, y), (half, 2 + half))
    return _digit(x, half) | _digit(y, half) << x.bits // 2


def product_of_halves(b: Builder, limb: Value) -> Value:
    if b.machine.has_carryless:
        return b.apply(Opcode.CLMUL, limb, limb, immediates=(0, 1))
    combs = [_comb(limb.bits // 2, phase) for phase in range(_HOLE_PERIOD)]
    xs, ys = ([digit & comb for comb in combs] for digit in (limb, limb >> limb.bits // 2))
    columns = (
        reduce(xor, (x * ys[phase - i] for i, x in enumerate(xs))) & _comb(limb.bits, phase)
        for phase in range(_HOLE_PERIOD)
    )
    return reduce(or_, columns)


def square_of_half(b: Builder, limb: Value, half: int) -> Value:
    """Squaring puts a zero after each bit."""
    if b.machine.has_carryless:
        return b.apply(Opcode.CLMUL, limb, limb, immediates=(half, half))
    spread, gap = _digit(limb, half), limb.bits // 4
    while gap:
        spread = (spread | spread << gap) & sum(1 << i for i in range(limb.bits) if not i & gap)
        gap //= 2
    return spread


def join_limbs(b: Builder, limbs: list[Value]) -> Value:
    """One word from its limbs."""
    return b.shuffle(limbs, range(b.machine.lanes))


def _digit(limb: Value, half: int) -> Value:
    return limb >> limb.bits // 2 if half else limb & (1 << limb.bits // 2) - 1


def _comb(bits: int, phase: int) -> int:
    return sum(1 << i for i in range(phase, bits, _HOLE_PERIOD))
