"""The portable target on 32-bit and big-endian CPUs, and under a compiler without GNU C."""

import random
import re
import subprocess
from dataclasses import replace
from functools import cache

import pytest

from bikegen import Ring, model
from bikegen.presets import PRESETS, bikel1
from support import TESTS, run_tool, sha256, tree_of
from test_rings import check_ring
from toolchains import CPUS, TCC, check_known_answers, driven, require_slow

TOOLCHAINS = {**CPUS, "tcc": TCC}
SCHEMES = {**PRESETS, "round3": replace(bikel1, profile="round3")}
QUICK = {
    **dict.fromkeys([("arm", "bikel1"), ("aarch64", "bikel1"), ("tcc", "bikel1")], "-O1"),
    **dict.fromkeys([("s390x", "bikel1"), ("s390x", "round3"), ("arm", "round3")], "-O0"),
}
"""What runs without --slow, and at which level: optimising takes most of the time."""


@cache
def portable_tree(design):
    return tree_of(design, "portable")


@pytest.mark.parametrize("name", SCHEMES)
@pytest.mark.parametrize("cpu", TOOLCHAINS)
def test_known_answers_rejections_and_a_wiped_stack(cpu, name, tmp_path, pytestconfig):
    if (cpu, name) not in QUICK:
        require_slow(pytestconfig)
    slow, toolchain, scheme = pytestconfig.getoption("slow"), TOOLCHAINS[cpu], SCHEMES[name]
    level = "-O3" if slow else QUICK[cpu, name]
    with driven(toolchain, portable_tree(scheme), tmp_path, level) as library:
        check_known_answers(library, in_full=slow)

    if level == "-O0":  # too slow in QEMU
        return
    archive = tmp_path / f"lib{scheme.name}.a"
    named = f"-DNAMED(function)={scheme.name}_##function"
    residue = toolchain.program(tmp_path, TESTS / "c" / "residue.c", named, archive)
    assert run_tool(*residue).split() == [b"0"] * 3


@pytest.mark.parametrize("toolchain", TOOLCHAINS.values(), ids=TOOLCHAINS)
def test_a_ring(toolchain, tmp_path, pytestconfig):
    require_slow(pytestconfig)
    with driven(toolchain, portable_tree(Ring(1019, name="ring")), tmp_path) as library:
        check_ring(library, random.Random(0))


@pytest.mark.parametrize("toolchain", CPUS.values(), ids=CPUS)
def test_other_secrets_take_the_same_branches(toolchain, tmp_path, pytestconfig):
    """Where words have 32 bits, a compiler might branch to shift one of 64."""
    require_slow(pytestconfig)
    qemu, driver = toolchain.driver(portable_tree(bikel1), tmp_path)

    def blocks_executed(seed, ct_damage=0, pk_padding=0):
        coins = random.Random(seed).randbytes(64)
        pk, sk = model.keypair(bikel1, coins)
        ct, _ = model.encaps(bikel1, pk, coins[:32])
        pk, ct = pk[:-1] + bytes([pk[-1] | pk_padding]), bytes([ct[0] ^ ct_damage]) + ct[1:]
        requests = b"".join([b"k", coins, b"e", pk, coins, b"d", ct, sk])
        command = [qemu, "-d", "exec,nochain", driver]
        log = subprocess.run(command, input=requests, capture_output=True, check=True).stderr
        return sha256(b" ".join(re.findall(rb"\[\w+/(\w+)/", log)))

    first = blocks_executed(0)
    assert first == blocks_executed(1) == blocks_executed(2, ct_damage=0xFF)
    assert first != blocks_executed(0, pk_padding=0x80), "a public branch must show"
