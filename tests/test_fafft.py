"""The additive FFT: its plans against the mathematics, and its kernels against the model."""

import random
from dataclasses import replace

import pytest

from bikegen import CantorBasis, CheckError, InputError, Tower, params
from bikegen.emit_thumb import M4
from bikegen.ir.interpreter import interpret
from bikegen.kernels.fafft import fft_product
from bikegen.passes import gf2x
from bikegen.passes.fafft import STRATEGIES, fft_multiplication

CCK = CantorBasis()
OTHER = CantorBasis(Tower(32, constants=[1, 3, 0xB, 0xC5, 0x9A31]), top=0xDEADBEEF)


def ring_product(a, b, r):
    product = gf2x.multiply(a, b)
    return (product ^ product >> r) % (1 << r)


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_the_kernel_multiplies_in_the_interpreter(strategy):
    r, draw = 4099, random.Random(0)
    plan = fft_multiplication(r, strategy, OTHER, M4)
    plan.check(M4.digit_bits)
    a, b = (draw.getrandbits(r) | 1 << r - 1 for _ in "ab")
    x, y = (f.to_bytes(4 * plan.words, "little") for f in (a, b))
    out = interpret(M4, fft_product(M4, r, plan), x=x, y=y)["out"]
    assert int.from_bytes(out, "little") == ring_product(a, b, r)


def test_the_check_sees_a_missing_level():
    plan = fft_multiplication(101, "fafft", CCK, M4)
    broken = replace(plan.transforms[0], stages=plan.transforms[0].stages[:-1])
    with pytest.raises(CheckError):
        replace(plan, transforms=(broken,)).check(M4.digit_bits)


def test_other_machines_refuse_it():
    with pytest.raises(InputError, match="use --target m4"):
        params("bikel1", target="portable", strategies={"mul": "fafft"})
