"""Bit-flipping decoders, each a fixed list of steps."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum

from .errors import InputError, require_integer

__all__ = ["bgf"]


class Step(Enum):
    """Every step computes all counters from one syndrome, then flips positions at once."""

    MAIN = "main"
    """Flip where the counter reaches the threshold: the black set. Near misses are gray."""
    BLACK = "black"
    """Flip the black positions whose new counter is above a majority."""
    GRAY = "gray"
    """The same for the gray positions."""


@dataclass(frozen=True)
class Decoder:
    """What `bgf` returns."""

    name: str
    steps: tuple[Step, ...]
    gray_margin: int

    @property
    def iterations(self) -> int:
        return self.steps.count(Step.MAIN)

    def __str__(self) -> str:
        return f"{self.name}(iterations={self.iterations}, gray_margin={self.gray_margin})"


def bgf(iterations: int = 5, gray_margin: int = 3) -> Decoder:
    """Black-Gray-Flip: the first iteration also rechecks its black and gray sets. [DGK20a]"""
    require_integer("iterations", iterations, 1, 100)
    require_integer("gray_margin", gray_margin, 0, 255)
    steps = (Step.MAIN, Step.BLACK, Step.GRAY) + (Step.MAIN,) * (iterations - 1)
    return Decoder("bgf", steps, gray_margin)


_BY_NAME: dict[str, Callable[[], Decoder]] = {"bgf": bgf}


def by_name(name: str) -> Decoder:
    if name.lower() not in _BY_NAME:
        raise InputError(f"unknown decoder {name!r}: choose from {', '.join(_BY_NAME)}")
    return _BY_NAME[name.lower()]()
