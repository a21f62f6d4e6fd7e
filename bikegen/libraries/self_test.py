"""Compare a freshly built library with the model."""

import hashlib
from functools import partial

from .. import model, ring_model
from ..design import inverts, ring_of
from ..errors import CheckError
from ..ring import Ring
from .library import Implementation

TRIALS = 3


def self_test(library: Implementation) -> int:
    """Returns how many honest ciphertexts failed to decode, which is the set's fault."""
    compare = _compare_ring if isinstance(library.design, Ring) else _compare_kem
    return max(compare(library) for _ in library.each_path())


def _agree(library: Implementation, operation: str, emitted: object, modelled: object) -> None:
    if emitted != modelled:
        raise CheckError(
            f"self-test failed: {operation} of {library.design.name} differs from the model, so "
            "nothing was written. Check the compiler and its flags; otherwise this is a "
            "fault in bikegen"
        )


def _coins(trial: int, size: int) -> bytes:
    return hashlib.shake_256(b"bikegen self-test %d" % trial).digest(size)


def _compare_ring(library: Implementation) -> int:
    ring, agree = ring_of(library.design), partial(_agree, library)
    for trial in range(TRIALS):
        a, b = (_coins(2 * trial + i, ring.bytes) for i in range(2))
        agree("a product", library.ring_operation("mul", a, b), ring_model.mul(ring, a, b))
    if inverts(ring):
        for element in (a, bytes([a[0] ^ 1]) + a[1:]):  # one of them has even weight
            agree(
                "an inverse", library.ring_operation("inv", element), ring_model.inv(ring, element)
            )
    return 0


def _compare_kem(library: Implementation) -> int:
    scheme, agree, failures = library.scheme, partial(_agree, library), 0
    for trial in range(TRIALS):
        coins = _coins(trial, 96)
        pk, sk = model.some_keypair(scheme, coins[:64])
        if scheme.keygen:
            agree("key generation", library.keypair(coins[:64]), (pk, sk))
        ct, ss = model.encaps(scheme, pk, coins[64:])
        agree("encapsulation", library.encaps(pk, coins[64:]), (ct, ss))
        recovered = model.decaps(scheme, sk, ct)
        agree("decapsulation", library.decaps(sk, ct), recovered)
        failures += recovered != ss
    forged = bytes([ct[0] ^ 1]) + ct[1:]
    agree("implicit rejection", library.decaps(sk, forged), model.decaps(scheme, sk, forged))
    return failures
