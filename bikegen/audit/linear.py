"""Prove a k-squaring from its machine code, by running it on every bit of its input at once."""

from collections.abc import Iterator

from .analysis.effects import Violation
from .analysis.forms import ZERO, Form, Forms, bits_of
from .analysis.machine import Machine
from .subject import Signature


def is_proved(machine: Machine, kernel: Signature, r: int, k: int) -> bool:
    """Whether bit i of x, and nothing else, reaches bit i * 2^k mod r of the output, for every i.

    A kernel may be right and yet not be proved, if it computes in a way that cannot be followed.
    """
    sizes = {parameter.name: parameter.size for parameter in kernel.parameters}
    x = _padded([frozenset({i}) for i in range(r)], sizes["x"])
    cells = [Forms(x[i : i + 8]) for i in range(0, len(x), 8)]
    try:
        out = machine.run(kernel, {"x": cells})["out"]
    except Violation:
        return False
    step = pow(2, -k, r)
    return list(_bits(out)) == _padded([x[i * step % r] for i in range(r)], sizes["out"])


def _padded(bits: list[Form], size: int) -> list[Form]:
    return bits + [ZERO] * (8 * size - len(bits))


def _bits(cells: list[object]) -> Iterator[Form | None]:
    for cell in cells:
        yield from bits_of(cell, 8) if isinstance(cell, int | Forms) else [None]
