"""The presets against published answers, on every host target and with every strategy."""

import pytest

from bikegen import known_answers
from bikegen.presets import PRESETS, bikel1
from bikegen.targets import TARGETS
from support import (
    MIXES,
    built,
    kat_digest,
    mix,
    model_records,
    offered,
    rejection_vectors,
    sha256,
    tree_of,
)
from toolchains import require_slow


def test_the_mixes_hold_every_strategy():
    covered = {pair for number in MIXES for pair in mix("avx2", number).items()}
    assert covered == {(k, name) for k, names in offered("avx2").items() for name in names}


def in_turn(scheme, number, place):
    """Every target runs every preset and every mix. The other pairs of those go to one target."""
    others = [(name, n) for name in ("bikel3", "bikel5") for n in MIXES[1:]]
    return (pair := (scheme.name, number)) not in others or others.index(pair) % 4 == place


@pytest.mark.parametrize("number", MIXES, ids="mix{}".format)
@pytest.mark.parametrize("scheme", PRESETS.values(), ids=PRESETS)
def test_known_answers_and_rejections(scheme, any_target, number, pytestconfig):
    emulated = bool(TARGETS[any_target].missing_features())
    if emulated and scheme is not bikel1 and not pytestconfig.getoption("slow"):
        pytest.skip(f"this machine cannot run {any_target}; --slow emulates it")
    if not in_turn(scheme, number, [path.name for path in TARGETS["x86"].paths].index(any_target)):
        require_slow(pytestconfig)
    with built(tree_of(scheme, any_target, mix(any_target, number))) as library:
        count = 1 if emulated else 100
        records = list(known_answers.records(count, library.keypair, library.encaps))
        if emulated:  # the model's records meet the digest in a test of their own
            assert records == model_records(scheme, count)
        else:
            assert sha256(known_answers.text(records).encode()) == kat_digest(scheme)
        for record in records[:: 10 if number else 1]:
            assert library.decaps(record["sk"], record["ct"]) == record["ss"]

        sk, cases = rejection_vectors(scheme)
        assert len(cases) == 7
        for case in cases:
            ct = bytes.fromhex(case["ct"])
            assert library.decaps(sk, ct).hex() == case["ss"], case["name"]
            assert sha256(library.decode(sk, ct)) == case["decoded_sha256"], case["name"]
