"""The smallest products, as straight-line code.

Digit i of both operands shares one limb, so each XOR of the evaluation serves both. Partial
products stay whole limbs, and their overlap is resolved once, at the end.
"""

from itertools import zip_longest

from ..ir import Builder, Span, Value
from ..passes.multiplication import Product
from . import carryless
from .streams import Streams


def leaf(b: Builder, plan: Product, out: Span, x: Span, y: Span) -> None:
    size = carryless.limb_bytes(b)
    xs, ys = list(x.view(size)), list(y.view(size))
    digits = [carryless.pair(b, xs[i // 2], ys[i // 2], i % 2) for i in range(plan.digits)]
    zero = b.constant(0, 8 * size)
    products = dict(enumerate(_convolve(b, plan, digits, zero)))

    def limb(i: int) -> Value:
        below, even, above = (products.get(2 * i + step, zero) for step in (-1, 0, 1))
        return even ^ b.funnel(below, above, b.machine.digit_bits)

    per_word = b.machine.word_bytes // size
    for word in range(out.count):
        out[word] = carryless.join_limbs(b, [limb(word * per_word + i) for i in range(per_word)])


def _convolve(b: Builder, plan: Product, digits: list[Value], zero: Value) -> list[Value]:
    """Item k is the sum of x[i] * y[k - i]."""
    if not plan.parts:
        return [carryless.product_of_halves(b, digits[0])]
    cut, last = plan.cut, len(plan.piece_digits) - 1
    pieces = [*(digits[i * cut : (i + 1) * cut] for i in range(last)), digits[last * cut :]]

    def add(p: list[Value], q: list[Value], offset: int = 0) -> list[Value]:
        return [u ^ v for u, v in zip_longest(p, [zero] * offset + q, fillvalue=zero)]

    if plan.formula is None:
        # Refined Karatsuba: (1 + z)(low + z high) + z middle.
        low, middle, high = plan.parts
        sums = add(pieces[0], pieces[1])
        outer = add(_convolve(b, low, pieces[0], zero), _convolve(b, high, pieces[1], zero), cut)
        total = add(add(outer, _convolve(b, middle, sums, zero), cut), outer, cut)
    else:
        evaluate = Streams(b, plan.formula.evaluation, len(pieces))
        interpolate = Streams(b, plan.formula.interpolation, len(plan.parts))
        operands = zip(*map(evaluate.push, zip_longest(*pieces, fillvalue=zero)), strict=True)
        products = [
            _convolve(b, part, list(operand[: part.digits]), zero)
            for part, operand in zip(plan.parts, operands, strict=True)
        ]
        columns = map(interpolate.push, zip_longest(*products, fillvalue=zero))
        total = []
        for i, coefficient in enumerate(zip(*columns, strict=True)):
            total = add(total, list(coefficient), i * cut)
    return total[: 2 * plan.digits - 1]
