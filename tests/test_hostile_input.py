"""Malformed keys and ciphertexts, unaligned buffers and failing randomness, under sanitizers."""

import random

import numpy as np
import pytest

from bikegen import model
from bikegen.output import write_files
from comparisons import as_words
from support import MIXES, SMALL, TESTS, built_kernels, mix, run_tool, tree_of

OK, FAILED = b"\0", b"\1"
R, R_BYTES = SMALL.r, SMALL.ring.bytes
COINS = bytes(range(64))
PK, SK = model.keypair(SMALL, COINS)
CT, SS = model.encaps(SMALL, PK, COINS[:32])


@pytest.fixture(scope="module")
def drivers(tmp_path_factory):
    programs = {}

    def compiled(target):
        if target not in programs:
            flags = "-O1 -fsanitize=address,undefined -fno-sanitize-recover=all"
            program = tmp_path_factory.mktemp(target) / "driver"
            # The shared library is not loaded: a sanitized one needs a sanitized program.
            directory = program.parent
            write_files(directory, tree_of(SMALL, target).files)
            run_tool("make", "-C", directory, "libsmall.a", "CC=gcc", f"CFLAGS={flags}")
            sources = [TESTS / "c" / "driver.c", directory / "libsmall.a"]
            run_tool("gcc", *flags.split(), "-I", directory, "-o", program, *sources)
            programs[target] = program
        return programs[target]

    return compiled


@pytest.fixture
def ask(drivers, target):
    # The library allocates nothing, and the leak checker does not run in every container.
    environment = {"ASAN_OPTIONS": "detect_leaks=0"}
    return lambda *parts: run_tool(drivers(target), input=b"".join(parts), env=environment)


def flipped(data, *bits):
    mask = sum(1 << bit for bit in bits)
    return (int.from_bytes(data, "little") ^ mask).to_bytes(len(data), "little")


def rejection(ct):
    return OK + model.digest(SMALL, SK[-32:], ct)


def test_unaligned_buffers_and_the_program_s_own_randomness(ask):
    answers = ask(b"k", COINS, b"e", PK, COINS, b"d", CT, SK)
    assert answers == OK + PK + SK + OK + CT + SS + OK + SS


def test_without_randomness_the_outputs_are_zero(ask):
    assert ask(b"k", COINS[:63]) == FAILED + bytes(len(PK + SK))
    assert ask(b"e", PK, COINS[:63]) == FAILED + bytes(len(CT + SS))


def test_a_public_key_with_padding_is_refused(ask):
    for bit in range(R, 8 * R_BYTES):
        assert ask(b"e", flipped(PK, bit), COINS) == FAILED + bytes(len(CT + SS))


def test_a_zero_public_key_encapsulates(ask):
    e0 = model.error_of(SMALL, COINS[:32])[0]
    assert ask(b"e", bytes(R_BYTES), COINS).startswith(OK + model.pack(e0))


def test_a_ciphertext_with_padding_is_rejected(ask):
    """Even with the bit flipped too that the padding would stand for modulo x^r - 1."""
    for k in range(8 * R_BYTES - R):
        for ct in (flipped(CT, R + k), flipped(CT, R + k, k)):
            assert ask(b"d", ct, SK) == rejection(ct) == OK + model.decaps(SMALL, SK, ct)


def test_the_right_error_with_a_syndrome_left_over_is_rejected(ask):
    h = model.secret_rows(SMALL, SK)
    c0 = model.unpack(CT, R) ^ np.roll(model.invert(h[0]), 5)
    assert np.array_equal(model.decode(SMALL, c0, h), model.error_of(SMALL, COINS[:32]))
    ct = model.pack(c0) + CT[-32:]
    assert ask(b"d", ct, SK) == rejection(ct) == OK + model.decaps(SMALL, SK, ct)


def test_the_order_of_the_positions_does_not_matter(ask):
    positions = np.frombuffer(SK, "<u4", SMALL.w).reshape(2, SMALL.d)
    assert ask(b"d", CT, as_words(positions[:, ::-1]), SK[4 * SMALL.w :]) == OK + SS


def test_a_corrupt_secret_key_does_no_harm(ask):
    """The shared secret is unspecified. The sanitizers are the judges."""
    draw, w = random.Random(0), SMALL.w
    keys = [
        *(as_words([p]) + SK[4:] for p in (R, 2 * R, 2**31, 2**32 - 1)),
        *(as_words([p] * w) + SK[4 * w :] for p in (0, R - 1, R, 2**32 - 1)),
        SK[4:8] + SK[4:],
        SK[: 4 * w] + bytes(3 * R_BYTES) + SK[-32:],
        b"\xff" * len(SK),
        *(draw.randbytes(len(SK)) for _ in range(20)),
    ]
    answers = ask(*(b"d" + ct + sk for sk in keys for ct in (CT, b"\xff" * len(CT))))
    assert answers[::33] == OK * 2 * len(keys)


@pytest.mark.parametrize("number", MIXES, ids="mix{}".format)
def test_no_bytes_make_a_kernel_leave_its_buffers(target, number):
    """Sanitizers do not see into assembly, but the fences of `kernel` do."""
    tree, draw = tree_of(SMALL, target, mix(target, number)), random.Random(0)
    with built_kernels(tree) as library:
        for kernel in tree.kernels.values():
            for fill in (draw.randbytes, lambda size: b"\xff" * size):
                inputs = {p.name: fill(p.size) for p in kernel.parameters}
                assert library.kernel(kernel, **inputs)
