"""x86-64 with AVX2, PCLMULQDQ and BMI2."""

from .instructions import AVX2, FEATURES
from .printer import emit

__all__ = ["AVX2", "FEATURES", "emit"]
