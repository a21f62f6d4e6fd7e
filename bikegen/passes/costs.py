"""All that a pass knows about a target: its widths, and what operations cost."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Costs:
    """Times are reciprocal throughputs in cycles, for one operation on a whole word."""

    lane_bits: int
    lanes: int
    digit_bits: int
    """Width of an operand of the carry-less product."""
    longest_leaf: int
    """Digits in the largest product that is worth writing as straight-line code."""
    fused_stages: int
    """Barrel stages whose masks and delay lines fit in registers beside the adders."""
    logic: float
    select: float
    shift: float
    shuffle: float
    load: float
    store: float
    carryless: float
    scalar: float
    call: float
    overlap: float
    """The time of a loop that mixes all kinds of operation, as a share of their sum."""

    @property
    def word_bits(self) -> int:
        return self.lanes * self.lane_bits

    @property
    def word_digits(self) -> int:
        return self.word_bits // self.digit_bits

    def funnel(self, bits: int) -> float:
        """Shifting a stream of words by a constant number of bits."""
        if bits % self.word_bits == 0:
            return 0
        within_lanes = 2 * self.shift + self.logic if bits % self.lane_bits else 0
        if self.lanes == 1:
            return within_lanes
        return within_lanes + self.shuffle * (1 if 2 * bits % self.word_bits == 0 else 2)


def ceil_div(a: int, b: int) -> int:
    return -(-a // b)
