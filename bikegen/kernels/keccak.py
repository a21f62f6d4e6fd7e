"""Keccak-f[1600] on 64-bit scalars. [FIPS202, 3]"""

from functools import reduce
from operator import xor

from ..ir import Builder, Kernel, Machine, Span, Value

ROUNDS = 24


def permutation(machine: Machine) -> Kernel:
    """Rounds go back and forth between two copies of the state, a row at a time."""
    b = Builder(machine, "keccak", "apply Keccak-f[1600] to the state")
    state, other = b.inout("state", 25, 8), b.scratch(25, 8)
    constants = b.table("round_constants", _round_constants(), 8)
    last_row = list(state.part(20))
    for i in b.loop(ROUNDS // 2, carry=[last_row]):
        last_row[:] = _round(b, state, other, last_row, constants.part(2 * i))
        last_row[:] = _round(b, other, state, last_row, constants.part(2 * i + 1))
    return b.finish()


def _round(b: Builder, a: Span, out: Span, last_row: list[Value], constant: Span) -> list[Value]:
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
