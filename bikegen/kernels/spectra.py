"""Products with a key whose spectra are kept: a syndrome then takes three transforms, not six."""

from ..ir import Builder, Kernel
from .fafft import FftSteps


def key_products(steps: FftSteps) -> tuple[Kernel, ...]:
    return steps.evaluate, _sum_of_products(steps, 1), _sum_of_products(steps, 2)


def _sum_of_products(steps: FftSteps, terms: int) -> Kernel:
    formula = " + ".join(f"x{i} * h{i}" for i in range(terms))
    summary = f"out = {formula} mod x^{steps.r} - 1, where each h is given by its spectrum"
    b, words = Builder(steps.machine, f"multiply_kept_{terms}", summary), steps.plan.words
    out = b.output("out", words)
    factors = [b.input(f"x{i}", words) for i in range(terms)]
    keys = b.input("spectra", terms * steps.spectrum_words)
    total, work = b.scratch(steps.spectrum_words), b.scratch(steps.work_words)
    for i, x in enumerate(factors):
        term = work if i else total
        b.call(steps.evaluate, term, x)
        b.call(steps.multiply, term, keys.part(i * total.count))
        for j in b.loop(total.count if i else 0, unroll=b.machine.unroll):
            total[j] ^= term[j]
    b.call(steps.interpolate, out, total, work)
    return b.finish()
