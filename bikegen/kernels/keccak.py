"""Keccak-f[1600]. [FIPS202, 3]"""

from functools import reduce
from operator import xor

from ..ir import Builder, Kernel, Machine
from .lanes import LANE_BITS, Lane, Lanes, deinterleave, interleave

ROUNDS = 24


def sponge(machine: Machine) -> tuple[Kernel, ...]:
    """All that the runtime's hash functions call."""
    return (permutation(machine),)


def permutation(machine: Machine) -> Kernel:
    """Rounds go back and forth between two copies of the state, a row at a time."""
    b = Builder(machine, "keccak", "apply Keccak-f[1600] to the state")
    n = LANE_BITS // machine.lane_bits
    state, other = Lanes(b.inout("state", 25, 8).scalars), Lanes(b.scratch(25, 8).scalars)
    digits = (f"{constant:064b}" for constant in _round_constants())
    parts = (int(d[n - 1 - k :: n], 2) for d in digits for k in range(n))
    constants = b.table("round_constants", parts, machine.lane_bytes)
    for i in b.loop(25 * (n - 1)):
        lane = state.scalars.part(2 * i, 2)
        lane[0], lane[1] = interleave(*lane)
    last_row = list(state.scalars.part(20 * n))
    for i in b.loop(ROUNDS // 2, carry=[last_row]):
        row = [Lane(tuple(last_row[n * x : n * x + n])) for x in range(5)]
        row = _round(b, state, other, row, Lanes(constants.part(2 * n * i)))
        row = _round(b, other, state, row, Lanes(constants.part(2 * n * i + n)))
        last_row[:] = [part for lane in row for part in lane.parts]
    for i in b.loop(25 * (n - 1)):
        lane = state.scalars.part(2 * i, 2)
        lane[0], lane[1] = deinterleave(*lane)
    return b.finish()


def _round(b: Builder, a: Lanes, out: Lanes, last_row: list[Lane], constant: Lanes) -> list[Lane]:
    """The last row is still in registers from the round before, so the parities start there."""
    b.note("theta")
    parity = [reduce(xor, (a[x + 5 * y] for y in range(4)), last_row[x]) for x in range(5)]
    effect = [parity[x - 1] ^ parity[(x + 1) % 5].rotl(1) for x in range(5)]
    rotation = _rotations()
    for y in range(5):
        origins = [((x + 3 * y) % 5, x) for x in range(5)]
        mixed = [(a[i + 5 * j] ^ effect[i]).rotl(rotation[i, j]) for i, j in origins]
        row = []
        for x in range(5):
            lane = mixed[(x + 2) % 5].without(mixed[(x + 1) % 5]) ^ mixed[x]
            row.append(lane ^ constant[0] if x == y == 0 else lane)
            out[x + 5 * y] = row[x]
    return row


def _rotations() -> dict[tuple[int, int], int]:
    offsets, (x, y) = {(0, 0): 0}, (1, 0)
    for step in range(24):
        offsets[x, y] = (step + 1) * (step + 2) // 2 % 64
        x, y = y, (2 * x + 3 * y) % 5
    return offsets


def _round_constants() -> list[int]:
    constants, register = [0] * ROUNDS, 1
    for i in range(ROUNDS):
        for j in range(7):
            constants[i] |= (register & 1) << (1 << j) - 1
            register = register << 1 ^ (register >> 7) * 0x171
    return constants
