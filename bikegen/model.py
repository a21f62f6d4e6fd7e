"""The reference model: the whole KEM, written to be read as its specification.

It shares nothing with the compiler and is not constant-time. A ring element is an array of
r coefficients, that of x^i at index i.
"""

import hashlib
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes
from numpy.typing import NDArray

from .decoders import Kind
from .errors import InputError
from .scheme import SEED_BYTES, Profile, Scheme, error_words, key_words, rules_of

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


def stream(profile: Profile, seed: bytes, count: int) -> list[int]:
    """The first `count` 32-bit words that a seed expands to."""
    if profile is Profile.ROUND4:
        data = hashlib.shake_256(seed).digest(4 * count)
    else:
        counters = b"".join(k.to_bytes(16, "little") for k in range(count // 4 + 1))
        data = Cipher(algorithms.AES256(seed), modes.ECB()).encryptor().update(counters)
    return [int(word) for word in np.frombuffer(data, "<u4", count)]


def sample(words: Sequence[int], n: int) -> list[int]:
    """One distinct position below n for each word, filled in from the back."""
    positions: list[int] = []
    for i, word in zip(reversed(range(len(words))), words, strict=True):
        candidate = i + (word * (n - i) >> 32)
        positions.insert(0, i if candidate in positions else candidate)
    return positions


def sample_by_rejection(words: Iterator[int], n: int, count: int) -> list[int]:
    """The first `count` distinct positions below n among the words' low bits.

    Words run out with probability below 2^-128, and then the positions are 0, 1, 2, ...
    """
    positions: list[int] = []
    for word in words:
        candidate = word % 2 ** n.bit_length()
        if candidate < n and candidate not in positions:
            positions.append(candidate)
        if len(positions) == count:
            return positions
    return list(range(count))


def key_positions(scheme: Scheme, words: Sequence[int]) -> list[int]:
    """Those of h0, then those of h1, which start at the next unused word."""
    r, d = scheme.r, scheme.d
    if scheme.profile is Profile.ROUND4:
        return sample(words[:d], r) + sample(words[d:], r)
    unused = iter(words)
    return sample_by_rejection(unused, r, d) + sample_by_rejection(unused, r, d)


def error_positions(scheme: Scheme, words: Sequence[int]) -> list[int]:
    if scheme.profile is Profile.ROUND4:
        return sample(words, 2 * scheme.r)
    return sample_by_rejection(iter(words), 2 * scheme.r, scheme.t)


def error_of(scheme: Scheme, m: bytes) -> Bits:
    """The function H: an error of weight t, as the two rows e0 and e1."""
    positions = error_positions(scheme, stream(scheme.profile, m, error_words(scheme)))
    return from_positions(positions, 2 * scheme.r).reshape(2, scheme.r)


def digest(scheme: Scheme, *parts: bytes) -> bytes:
    """The functions K and L."""
    function = hashlib.sha3_384 if scheme.profile is Profile.ROUND4 else hashlib.sha384
    return function(b"".join(parts)).digest()[:SEED_BYTES]


def mask_message(scheme: Scheme, m: bytes, e: Bits) -> bytes:
    """m xor L(e0, e1), which is its own inverse."""
    mask = digest(scheme, pack(e[0]), pack(e[1]))
    return bytes(x ^ y for x, y in zip(m, mask, strict=True))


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
    for rule in rules_of(scheme):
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
    positions = key_positions(scheme, stream(scheme.profile, seed, key_words(scheme)))
    return _keys(scheme, positions, sigma)


def _keys(scheme: Scheme, positions: list[int], sigma: bytes) -> tuple[bytes, bytes]:
    h0, h1 = (from_positions(p, scheme.r) for p in (positions[: scheme.d], positions[scheme.d :]))
    pk = pack(multiply(h1, invert(h0)))
    return pk, np.array(positions, "<u4").tobytes() + pack(h0) + pack(h1) + pk + sigma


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
    ct = pack(e[0] ^ multiply(e[1], h)) + mask_message(scheme, m, e)
    return ct, digest(scheme, m, ct)


def decaps(scheme: Scheme, sk: bytes, ct: bytes) -> bytes:
    """The shared secret. A bad ciphertext gets one derived from sigma: implicit rejection."""
    require_length("the secret key", sk, scheme.secret_key_bytes)
    require_length("the ciphertext", ct, scheme.ciphertext_bytes)
    h, sigma = secret_rows(scheme, sk), sk[-SEED_BYTES:]
    c0, c1 = unpack(ct, scheme.r), ct[-SEED_BYTES:]
    e = decode(scheme, c0, h)
    m = mask_message(scheme, c1, e)
    accepted = (
        np.array_equal(error_of(scheme, m), e)
        and np.array_equal(syndrome_of(e, h), multiply(h[0], c0))
        and pack(c0) + c1 == ct
    )
    return digest(scheme, m if accepted else sigma, ct)


def shorten(scheme: Scheme, sk: bytes) -> bytes:
    """h0 || h1 || sigma"""
    require_length("the secret key", sk, scheme.secret_key_bytes)
    return sk[4 * scheme.w :][: 2 * scheme.ring.bytes] + sk[-SEED_BYTES:]


def expand(scheme: Scheme, short_sk: bytes) -> bytes:
    """The secret key of which that is the short form, with its positions in rising order."""
    require_length("the short secret key", short_sk, scheme.short_secret_key_bytes)
    h = [unpack(short_sk[start:], scheme.r) for start in (0, scheme.ring.bytes)]
    if b"".join(map(pack, h)) != short_sk[:-SEED_BYTES] or any(x.sum() != scheme.d for x in h):
        raise InputError(f"h0 and h1 must each have weight {scheme.d}, and no padding bit set")
    positions = [int(p) for row in h for p in np.flatnonzero(row)]
    return _keys(scheme, positions, short_sk[-SEED_BYTES:])[1]


def secret_rows(scheme: Scheme, sk: bytes) -> Bits:
    """h0 and h1, which follow the w positions in a secret key."""
    dense = sk[4 * scheme.w :]
    return np.array([unpack(dense, scheme.r), unpack(dense[scheme.ring.bytes :], scheme.r)])


def require_length(name: str, data: bytes, length: int) -> None:
    if len(data) != length:
        raise InputError(f"{name} must be {length} bytes long, not {len(data)}")
