"""The reference model: the whole KEM, written to be read as its specification.

It shares nothing with the compiler and is not constant-time. A ring element is an array of
r coefficients, that of x^i at index i.
"""

import hashlib
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from .decoders import Kind
from .errors import InputError
from .scheme import SEED_BYTES, Scheme

Bits = NDArray[np.uint8]

# --- The ring GF(2)[x]/(x^r - 1)


def pack(element: Bits) -> bytes:
    return np.packbits(element, bitorder="little").tobytes()


def unpack(data: bytes, r: int) -> Bits:
    """The first r bits of `data`. Padding is dropped."""
    return np.unpackbits(np.frombuffer(data, np.uint8), count=r, bitorder="little")


def from_positions(positions: Iterable[int], length: int) -> Bits:
    element = np.zeros(length, np.uint8)
    element[list(positions)] = 1
    return element


def multiply(a: Bits, b: Bits) -> Bits:
    """The sum of x^i * b over the terms x^i of a."""
    r = len(a)
    twice, product = np.tile(b, 2), np.zeros(r, np.uint8)
    for i in np.flatnonzero(a).tolist():
        product ^= twice[r - i : 2 * r - i]
    return product


def invert(a: Bits) -> Bits:
    """The extended Euclidean algorithm, with polynomials held in integers."""
    r = len(a)
    # Throughout, f = u * a and g = v * a modulo x^r - 1.
    f, u = int.from_bytes(pack(a), "little"), 1
    g, v = 1 << r | 1, 0
    while f > 1:
        shift = f.bit_length() - g.bit_length()
        if shift < 0:
            f, u, g, v, shift = g, v, f, u, -shift
        f, u = f ^ g << shift, u ^ v << shift
    if f == 0:
        raise InputError("the element has no inverse")
    return unpack(u.to_bytes(r // 8 + 1, "little"), r)


# --- Sampling and hashing


def stream(seed: bytes, count: int) -> list[int]:
    """The first `count` 32-bit words of SHAKE256(seed)."""
    return [int(word) for word in np.frombuffer(hashlib.shake_256(seed).digest(4 * count), "<u4")]


def sample(words: Sequence[int], n: int) -> list[int]:
    """One distinct position below n for each word, filled in from the back."""
    positions: list[int] = []
    for i, word in zip(reversed(range(len(words))), words, strict=True):
        candidate = i + (word * (n - i) >> 32)
        positions.insert(0, i if candidate in positions else candidate)
    return positions


def error_of(scheme: Scheme, m: bytes) -> Bits:
    """The function H: an error of weight t, as the two rows e0 and e1."""
    n = 2 * scheme.r
    return from_positions(sample(stream(m, scheme.t), n), n).reshape(2, scheme.r)


def digest(*parts: bytes) -> bytes:
    """The functions K and L."""
    return hashlib.sha3_384(b"".join(parts)).digest()[:SEED_BYTES]


def mask_message(m: bytes, e: Bits) -> bytes:
    """m xor L(e0, e1), which is its own inverse."""
    return bytes(x ^ y for x, y in zip(m, digest(pack(e[0]), pack(e[1])), strict=True))


# --- The decoder


def counters(syndrome: Bits, positions: Iterable[int]) -> NDArray[np.int64]:
    """For each j, the number of positions p at which the syndrome has bit j + p set."""
    total = np.zeros(len(syndrome), np.int64)
    for p in positions:
        total += np.roll(syndrome, -p)
    return total


def syndrome_of(e: Bits, h: Bits) -> Bits:
    return multiply(h[0], e[0]) ^ multiply(h[1], e[1])


def decode(scheme: Scheme, c0: Bits, h: Bits) -> Bits:
    """The decoder's final estimate of the error, given the secret rows h0 and h1."""
    *_, estimate = estimates(scheme, multiply(h[0], c0), h)
    return estimate


def estimates(scheme: Scheme, first_syndrome: Bits, h: Bits) -> Iterator[Bits]:
    """The estimate after each step."""
    e = np.zeros((2, scheme.r), np.uint8)
    black = gray = np.zeros((2, scheme.r), np.bool_)
    for rule in scheme.rules:
        syndrome = first_syndrome ^ syndrome_of(e, h)
        count = np.array([counters(syndrome, np.flatnonzero(row).tolist()) for row in h])
        threshold = rule(int(syndrome.sum()), int(first_syndrome.sum()))
        flips = count >= threshold
        if rule.kind is Kind.MAIN:
            black, gray = flips, (count >= threshold - scheme.decoder.gray_margin) & ~flips
        else:
            flips &= black if rule.kind is Kind.BLACK else gray
        e = e ^ flips
        yield e


# --- The KEM


def keypair(scheme: Scheme, coins: bytes) -> tuple[bytes, bytes]:
    """(pk, sk) from 64 random bytes. Where the ring does not promise an inverse, it may fail."""
    require_length("coins", coins, 2 * SEED_BYTES)
    seed, sigma = coins[:SEED_BYTES], coins[SEED_BYTES:]
    words = stream(seed, scheme.w)
    p0, p1 = sample(words[: scheme.d], scheme.r), sample(words[scheme.d :], scheme.r)
    h0, h1 = from_positions(p0, scheme.r), from_positions(p1, scheme.r)
    pk = pack(multiply(h1, invert(h0)))
    return pk, np.array(p0 + p1, "<u4").tobytes() + pack(h0) + pack(h1) + pk + sigma


def some_keypair(scheme: Scheme, coins: bytes) -> tuple[bytes, bytes]:
    """In any ring: draw again until h0 has an inverse."""
    for _ in range(1000):
        try:
            return keypair(scheme, coins)
        except InputError:
            coins = hashlib.shake_256(coins).digest(2 * SEED_BYTES)
    raise InputError(f"hardly any key of weight {scheme.d} has an inverse: change r or w")


def encaps(scheme: Scheme, pk: bytes, m: bytes) -> tuple[bytes, bytes]:
    """(ct, ss) from a public key and 32 random bytes."""
    require_length("the public key", pk, scheme.public_key_bytes)
    require_length("coins", m, SEED_BYTES)
    h = unpack(pk, scheme.r)
    if pack(h) != pk:
        raise InputError("the public key has padding bits set")
    e = error_of(scheme, m)
    ct = pack(e[0] ^ multiply(e[1], h)) + mask_message(m, e)
    return ct, digest(m, ct)


def decaps(scheme: Scheme, sk: bytes, ct: bytes) -> bytes:
    """The shared secret. A bad ciphertext gets one derived from sigma: implicit rejection."""
    require_length("the secret key", sk, scheme.secret_key_bytes)
    require_length("the ciphertext", ct, scheme.ciphertext_bytes)
    h, sigma = secret_rows(scheme, sk), sk[-SEED_BYTES:]
    c0, c1 = unpack(ct, scheme.r), ct[-SEED_BYTES:]
    e = decode(scheme, c0, h)
    m = mask_message(c1, e)
    accepted = (
        np.array_equal(error_of(scheme, m), e)
        and np.array_equal(syndrome_of(e, h), multiply(h[0], c0))
        and pack(c0) + c1 == ct
    )
    return digest(m if accepted else sigma, ct)


def secret_rows(scheme: Scheme, sk: bytes) -> Bits:
    """h0 and h1, which follow the w positions in a secret key."""
    dense = sk[4 * scheme.w :]
    return np.array([unpack(dense, scheme.r), unpack(dense[scheme.ring.bytes :], scheme.r)])


def require_length(name: str, data: bytes, length: int) -> None:
    if len(data) != length:
        raise InputError(f"{name} must be {length} bytes long, not {len(data)}")
