"""What the library of a ring alone must compute, in the terms of the model."""

from . import model
from .ring import Ring


def mul(ring: Ring, a: bytes, b: bytes) -> bytes:
    return model.pack(model.multiply(model.unpack(a, ring.r), model.unpack(b, ring.r)))


def inv(ring: Ring, a: bytes) -> bytes:
    """Zero, where there is no inverse."""
    x = model.unpack(a, ring.r)
    weight = int(x.sum())
    return model.pack(model.invert(x)) if weight % 2 and weight < ring.r else bytes(ring.bytes)
