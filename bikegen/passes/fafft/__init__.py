"""Plans for products in GF(2)[x] by the Frobenius additive FFT. [CCK21, 7]"""

from .product import STRATEGIES, FftProduct, fft_multiplication, suits

__all__ = ["STRATEGIES", "FftProduct", "fft_multiplication", "suits"]
