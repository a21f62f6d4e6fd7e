"""Compare a freshly built library with the model."""

import hashlib

from . import model
from .errors import CheckError
from .library import Implementation

TRIALS = 3


def self_test(library: Implementation) -> int:
    """Returns how many honest ciphertexts failed to decode, which is the set's fault."""
    return max(_compare(library) for _ in library.each_path())


def _compare(library: Implementation) -> int:
    scheme, failures = library.scheme, 0

    def agree(operation: str, emitted: object, modelled: object) -> None:
        if emitted != modelled:
            raise CheckError(
                f"self-test failed: {operation} of {scheme.name} differs from the model, so "
                "nothing was written. Check the compiler and its flags; otherwise this is a "
                "fault in bikegen"
            )

    for trial in range(TRIALS):
        coins = hashlib.shake_256(b"bikegen self-test %d" % trial).digest(96)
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
