"""The portable target: the same kernels, on 64-bit words, as constant-time C99."""

from .printer import PORTABLE, emit

__all__ = ["PORTABLE", "emit"]
