"""The presets against published answers, on every host target and with every strategy."""

import pytest

from bikegen import known_answers
from bikegen.presets import PRESETS
from support import MIXES, built, kat_digest, mix, offered, rejection_vectors, sha256, tree_of


def test_the_mixes_hold_every_strategy():
    covered = {pair for number in MIXES for pair in mix("avx2", number).items()}
    assert covered == {(k, name) for k, names in offered("avx2").items() for name in names}


@pytest.mark.parametrize("number", MIXES, ids="mix{}".format)
@pytest.mark.parametrize("scheme", PRESETS.values(), ids=PRESETS)
def test_known_answers_and_rejections(scheme, target, number):
    with built(tree_of(scheme, target, mix(target, number))) as library:
        records = list(known_answers.records(100, library.keypair, library.encaps))
        assert sha256(known_answers.text(records).encode()) == kat_digest(scheme)
        for record in records[:: 10 if number else 1]:
            assert library.decaps(record["sk"], record["ct"]) == record["ss"]

        sk, cases = rejection_vectors(scheme)
        assert len(cases) == 7
        for case in cases:
            ct = bytes.fromhex(case["ct"])
            assert library.decaps(sk, ct).hex() == case["ss"], case["name"]
            assert sha256(library.decode(sk, ct)) == case["decoded_sha256"], case["name"]
