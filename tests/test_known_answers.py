import hashlib
from pathlib import Path

import bikegen


def test_bikel1():
    digests = (Path(__file__).parent / "data" / "round4.sha256").read_text()
    assert f"{hashlib.sha256(bikegen.kat('bikel1').encode()).hexdigest()}  bikel1.rsp" in digests
