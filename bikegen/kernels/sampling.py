"""From random words to distinct positions, which lie in memory as in a secret key."""

from ..ir import Builder, Kernel, Machine, Value
from ..passes.costs import ceil_div

POSITION_BYTES = 4
_BLOCK_WORDS = 4
"""Words of candidates that stay in registers while other positions are compared with them."""


def sample(machine: Machine, name: str, count: int, n: int) -> Kernel:
    """Position i is its candidate, unless a later position equals that; then it is i."""
    b = Builder(machine, name, f"{count} distinct positions below {n}, from as many random words")
    positions = b.output("positions", count, POSITION_BYTES)
    stream = b.input("stream", count, POSITION_BYTES)
    size = _BLOCK_WORDS * machine.lanes
    blocks = ceil_div(count, size)
    candidates, places = b.scratch(blocks * _BLOCK_WORDS), b.scratch(blocks * _BLOCK_WORDS)

    b.note("candidate i is i + (word * (n - i) >> 32), with the words taken from the back")
    place = [b.lanes([0])]
    for i in b.loop(blocks * size, carry=[place], cuts=[count]):
        if i.least < count:
            word = stream[i * -1 + (count - 1)]
            candidates.scalars[i] = _scaled(b, word, n - place[0]) + place[0]
        else:  # padding, which equals no position
            candidates.scalars[i] = place[0] + n
        places.scalars[i] = place[0]
        place[0] += 1

    b.note("settle the blocks from the back")
    strike, settle = _strike(machine, name), _settle(machine, name)
    for block in reversed(range(blocks)):
        current = candidates.part(block * _BLOCK_WORDS)
        b.call(settle, current, places.part(block * _BLOCK_WORDS))
        for earlier in b.loop(block):
            b.call(strike, candidates.part(earlier * _BLOCK_WORDS), current)
    for i in b.loop(count, unroll=machine.unroll):
        positions[i] = candidates.scalars[i]
    return b.finish()


def _scaled(b: Builder, word: Value, bound: Value) -> Value:
    """word * bound >> 32"""
    return word * bound >> 32 if b.machine.lane_bits > 32 else b.multiply_add(word, bound, 0, 0)[1]


def _strike(machine: Machine, name: str) -> Kernel:
    b = Builder(machine, f"{name}_strike", "set to all ones each candidate that is already taken")
    block, taken = b.inout("candidates", _BLOCK_WORDS), b.input("taken", _BLOCK_WORDS)
    candidates = list(block)
    struck = list(candidates)
    for i in b.loop(taken.scalars.count, unroll=machine.unroll, carry=[struck]):
        position = b.broadcast(taken.scalars[i])
        struck[:] = [s | c.equals(position) for s, c in zip(struck, candidates, strict=True)]
    for number, word in enumerate(struck):
        block[number] = word
    return b.finish()


def _settle(machine: Machine, name: str) -> Kernel:
    """Once candidate i has become i, it cannot equal a later position, for those exceed i."""
    b = Builder(machine, f"{name}_settle", "turn one block of candidates into positions")
    block, places = b.inout("candidates", _BLOCK_WORDS), b.input("places", _BLOCK_WORDS)
    fallback, lanes = list(places), machine.lanes
    words = [word.sign().select(place, word) for word, place in zip(block, fallback, strict=True)]
    for number, lane in (divmod(i, lanes) for i in range(_BLOCK_WORDS * lanes - 1, 0, -1)):
        position = b.shuffle([words[number]], [lane] * lanes)
        for i in range(number + (lane > 0)):
            clash = words[i].equals(position)
            if i == number:
                clash &= b.lanes(-(other < lane) for other in range(lanes))
            words[i] = clash.select(fallback[i], words[i])
    for number, word in enumerate(words):
        block[number] = word
    return b.finish()
