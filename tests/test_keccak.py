"""The permutation, against hashlib."""

import hashlib

import pytest

from bikegen.emit_c import PORTABLE
from bikegen.emit_thumb import M4
from bikegen.ir.interpreter import interpret
from bikegen.kernels import keccak


@pytest.mark.parametrize("machine", [PORTABLE, M4], ids=["64", "32"])
def test_the_permutation_gives_shake256(machine):
    kernel, state, stream = (
        keccak.permutation(machine),
        b"seed\x1f".ljust(135, b"\0") + b"\x80",
        b"",
    )
    for _ in range(2):
        state = interpret(machine, kernel, state=state)["state"]
        stream += state[:136]
    assert stream == hashlib.shake_256(b"seed").digest(272)
