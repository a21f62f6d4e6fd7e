"""Products of one size, several at a time, each in its own slice of the words."""

from ..ir import Builder, Kernel, Span, Value


def multiply_side_by_side(
    b: Builder, widened: Kernel, products: list[Span], xs: list[Span], ys: list[Span]
) -> None:
    copies = b.machine.side_by_side
    product, *operands = (b.scratch(p.size // b.machine.word_bytes) for p in widened.parameters[:3])
    for first in range(0, len(products), copies):
        b.note(f"products {first} to {min(first + copies, len(products)) - 1}")
        for joined, spans in zip(operands, (xs, ys), strict=True):
            _join(b, joined, spans[first : first + copies])
        b.call(widened, product, *operands)
        _separate(b, products[first : first + copies], product)


def _join(b: Builder, joined: Span, spans: list[Span]) -> None:
    """A slice with no product to make repeats another."""
    copies = b.machine.side_by_side
    whole, rest = divmod(joined.count, copies)
    for i in b.loop(whole + bool(rest), cuts=[whole, *(span.count for span in spans)]):
        words = [span[i] for span in spans]
        for j, word in enumerate(_transposed(b, (words * copies)[:copies])):
            if joined.covers(i * copies + j):
                joined[i * copies + j] = word


def _separate(b: Builder, spans: list[Span], joined: Span) -> None:
    copies = b.machine.side_by_side
    for i in b.loop(spans[0].count, cuts=[joined.count // copies]):
        words = _transposed(b, [joined[i * copies + j] for j in range(copies)])
        for span, word in zip(spans, words, strict=False):
            span[i] = word


def _transposed(b: Builder, words: list[Value]) -> list[Value]:
    """Slice j of word i becomes slice i of word j. Each round parts even slices from odd ones."""
    lanes = range(2 * b.machine.lanes)
    for _ in range(len(words).bit_length() - 1):
        words = [
            b.shuffle(words[i : i + 2], (lane for lane in lanes if lane // 2 % 2 == parity))
            for parity in (0, 1)
            for i in range(0, len(words), 2)
        ]
    return words
