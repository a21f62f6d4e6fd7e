"""What a bit-sliced circuit runs on: integers in a check, and symbolic words in a kernel."""

from typing import Protocol, Self, TypeVar


class _Bits(Protocol):
    def __xor__(self, other: Self, /) -> Self: ...
    def __and__(self, other: Self, /) -> Self: ...


Plane = TypeVar("Plane", bound=_Bits)
"""One bit of each of many inputs."""
