"""Where the FFT keeps its data: one array of bits, addressed by the binary digits of a position.

Digits 0 to 4 number the lanes of a word, and the others the words. Data is bit-sliced: the bits
of a field element lie in one lane of several words, its planes.
"""

from collections.abc import Sequence
from functools import cache

LANE_DIGITS = 5
LANES = 1 << LANE_DIGITS
UNIT_DIGITS = 13
"""A unit is the least array that holds a word for each plane of all 16 points in GF(2^16)."""
UNIT_WORDS = 1 << UNIT_DIGITS - LANE_DIGITS


def stride(digit: int) -> int:
    """The words between two positions that differ in `digit`."""
    return 1 << digit - LANE_DIGITS


def offsets(digits: Sequence[int]) -> list[int]:
    """Item j is the word at which `digits` spell j, and all other digits are zero."""
    words = [0]
    for digit in digits:
        words += [word + stride(digit) for word in words]
    return words


def repeated(pattern: int, period: int, bits: int) -> int:
    while period < bits:
        pattern, period = pattern | pattern << period, 2 * period
    return pattern & (1 << bits) - 1


@cache
def where_clear(digit: int, bits: int) -> int:
    """A mask of the positions below `bits` that have a zero at `digit`."""
    return repeated((1 << (1 << digit)) - 1, 2 << digit, bits)
