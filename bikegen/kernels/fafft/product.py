"""The whole product: two arrays of values, and a buffer in which an operand is converted."""

from ...circuits import circuit_for
from ...ir import Builder, Kernel, Machine, Span
from ...passes.fafft import FftProduct
from ...passes.fafft.conversion import conversion
from ...passes.fafft.layout import UNIT_WORDS
from ...passes.multiplication import Product
from ..multiply import polynomial_product, reduce_product
from .conversion import convert
from .stages import Stages
from .sweep import for_each_block
from .transform import backward, forward, pointwise


def fft_product(machine: Machine, r: int, plan: FftProduct) -> Kernel:
    b = Builder(machine, "multiply", f"out = x * y mod x^{r} - 1", plan)
    out, x, y = b.output("out", plan.words), b.input("x", plan.words), b.input("y", plan.words)
    covered, stages = plan.units * UNIT_WORDS, Stages(machine)
    values, product = b.scratch(covered), b.scratch(max(covered, plan.backward.words))
    evaluate = _evaluation(stages, plan)
    b.call(evaluate, values, x)
    b.call(evaluate, product, y)
    fields = dict.fromkeys(transform.planes for transform in plan.transforms)
    multiply = {planes: pointwise(machine, plan.tower, planes) for planes in fields}
    blocks = zip(_blocks(plan, values), _blocks(plan, product), strict=True)
    for transform, (own, other) in zip(plan.transforms, blocks, strict=True):
        for_each_block(b, multiply[transform.planes], own, other)
        b.call(backward(stages, transform), other, own)
    if len(plan.transforms) > 1:
        _recombine(b, plan, product)
    if plan.top:
        _add_excess(b, plan, plan.top, product, x, y)
    b.call(convert(machine, plan.backward, inverse=True), product)
    reduce_product(b, out, product, r)
    return b.finish()


def _blocks(plan: FftProduct, values: Span) -> list[Span]:
    blocks = []
    for transform in plan.transforms:
        blocks.append(values.part(0, transform.words))
        values = values.part(transform.words)
    return blocks


def _evaluation(stages: Stages, plan: FftProduct) -> Kernel:
    b = Builder(stages.machine, "evaluate", "the values of x on all cosets")
    values, x = b.output("values", plan.units * UNIT_WORDS), b.input("x", plan.words)
    f = b.scratch(plan.padded_words)
    _copy(b, f, x)
    b.call(convert(b.machine, plan.forward, inverse=False), f)
    for transform, block in zip(plan.transforms, _blocks(plan, values), strict=True):
        b.call(forward(stages, transform, f.count), block, f)
    return b.finish()


def _copy(b: Builder, out: Span, source: Span) -> None:
    for i in b.loop(out.count, unroll=2 * b.machine.unroll, cuts=[source.count]):
        out[i] = source[i]


def _recombine(b: Builder, plan: FftProduct, product: Span) -> None:
    b.note("from the residues to the product")
    matrix = plan.recombination
    for i in b.loop(UNIT_WORDS, unroll=b.machine.unroll):
        units = product.part(i, plan.units, step=UNIT_WORDS)
        for unit, value in circuit_for(matrix).run(units.__getitem__, b.constant(0)):
            if matrix.rows[unit] != 1 << unit:
                units[unit] = value


def _add_excess(b: Builder, plan: FftProduct, top: Product, product: Span, *operands: Span) -> None:
    b.note("add the multiple of the modulus that gives the top words")
    small, converter = b.scratch(2 * plan.excess), conversion(plan.excess)
    tops = (operand.part(plan.words - plan.excess) for operand in operands)
    b.call(polynomial_product(b.machine, top), small, *tops)
    *terms, quotient = (product.part(unit * UNIT_WORDS, converter.words) for unit in plan.modulus)
    _copy(b, quotient, small.part(plan.excess))
    b.call(convert(b.machine, converter, inverse=False), quotient)
    for i in b.loop(plan.excess):
        word = quotient[i]
        for term in terms:
            term[i] ^= word
