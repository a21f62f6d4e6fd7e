"""x86-64, from AVX2 with PCLMULQDQ and BMI2 up to AVX-512."""

from .dialects import AVX2, AVX2_VPCLMUL, AVX512, Dialect
from .printer import emit

__all__ = ["AVX2", "AVX2_VPCLMUL", "AVX512", "Dialect", "emit"]
