"""Products in the ring by the Frobenius additive FFT, for machines with words of 32 bits."""

from .product import FftSteps

__all__ = ["FftSteps"]
