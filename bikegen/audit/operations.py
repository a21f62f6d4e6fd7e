"""The whole KEM, compiled runtime included: its results, what it leaves behind, and its traces."""

import hashlib
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cached_property

from .. import model
from ..scheme import SEED_BYTES, Scheme
from .results import Check, Claim, Finding, Outcome, counted
from .runner import Buffer, Call, Failure, LibraryRunner

RESULTS = Claim("kem/results", "keys, ciphertexts and secrets are the model's, on rejection too")
STACK = Claim("wiping/stack", "an operation leaves no secret on the dead stack")
VECTORS = Claim("wiping/registers", "an operation leaves no secret in vector registers")
TRACES = Claim("constant-time/traces", "instructions and addresses are the same for any secret")


class Operations:
    """Calls of the API, with what the model expects of them. Only pk and ct are public."""

    def __init__(self, scheme: Scheme, prefix: str, secrets: int = 2) -> None:
        self.scheme, self.prefix, self.secrets = scheme, prefix, secrets

    def keypair(self, coins: bytes) -> Call:
        sizes = {"pk": self.scheme.public_key_bytes, "sk": self.scheme.secret_key_bytes}
        return self._call("keypair_derand", sizes, Buffer("coins", coins))

    def enc(self, pk: bytes, coins: bytes) -> Call:
        sizes = {"ct": self.scheme.ciphertext_bytes, "ss": SEED_BYTES}
        return self._call(
            "enc_derand", sizes, Buffer("pk", pk, secret=False), Buffer("coins", coins)
        )

    def dec(self, ct: bytes, sk: bytes) -> Call:
        return self._call(
            "dec", {"ss": SEED_BYTES}, Buffer("ct", ct, secret=False), Buffer("sk", sk)
        )

    @cached_property
    def keys(self) -> list[tuple[bytes, bytes]]:
        return [model.some_keypair(self.scheme, coins(i, 64)) for i in range(self.secrets)]

    @cached_property
    def ct(self) -> bytes:
        """For the first key. The others reject it."""
        return model.encaps(self.scheme, self.keys[0][0], coins(0))[0]

    @cached_property
    def alike(self) -> list[list[Call]]:
        """For each operation, calls that differ in their secrets alone."""
        keypairs = [self.keypair(coins(i, 64)) for i in range(self.secrets)]
        return [
            *[keypairs] * self.scheme.keygen,
            [self.enc(self.keys[0][0], coins(i)) for i in range(self.secrets)],
            [self.dec(self.ct, sk) for _, sk in self.keys],
        ]

    @property
    def with_own_coins(self) -> list[list[Call]]:
        """Calls that draw their secrets, each twice. Only the API has them, not its paths."""
        if self.prefix != self.scheme.name:
            return []
        calls = (calls[0] for calls in self.alike if calls[0].symbol.endswith("_derand"))
        plain = (Call(call.symbol.removesuffix("_derand"), call.buffers[:-1]) for call in calls)
        return [[call, call] for call in plain]

    @cached_property
    def expected(self) -> list[tuple[Call, int, list[bytes]]]:
        """Each call, with its status and its outputs."""
        scheme, cases = self.scheme, list[tuple[Call, int, list[bytes]]]()
        for i, (pk, sk) in enumerate(self.keys[:2]):
            ct, ss = model.encaps(scheme, pk, coins(i))
            if scheme.keygen:
                cases.append((self.keypair(coins(i, 64)), 0, [pk, sk]))
            cases.append((self.enc(pk, coins(i)), 0, [ct, ss]))
            cases.append((self.dec(ct, sk), 0, [model.decaps(scheme, sk, ct)]))
        padding = 8 * scheme.ring.bytes - 1
        for forged in (self.ct, *(_flipped(ct, bit) for bit in (0, padding, 8 * len(ct) - 1))):
            cases.append((self.dec(forged, sk), 0, [model.decaps(scheme, sk, forged)]))
        if padding >= scheme.r:
            zeros = [bytes(len(ct)), bytes(len(ss))]
            cases.append((self.enc(_flipped(pk, padding), coins(0)), -1, zeros))
        return cases

    def _call(self, function: str, outputs: Mapping[str, int], *inputs: Buffer) -> Call:
        blank = [Buffer(name, b"\xa5" * size, writable=True) for name, size in outputs.items()]
        return Call(f"{self.prefix}_{function}", [*blank, *inputs])


def coins(number: int, size: int = SEED_BYTES) -> bytes:
    return hashlib.shake_256(b"bikegen audit %d of %d" % (number, size)).digest(size)


def _flipped(data: bytes, bit: int) -> bytes:
    return (int.from_bytes(data, "little") ^ 1 << bit).to_bytes(len(data), "little")


def check_results(operations: Operations, runner: LibraryRunner) -> Check:
    grounds = f"{runner.where}: {len(operations.expected)} calls, with forged and malformed inputs"
    try:
        for call, status, outputs in operations.expected:
            if runner.operate(call) != (status, outputs):
                raise runner.failure("its status or its outputs differ from the model's", call)
        for call, again in operations.with_own_coins:
            if (first := runner.operate(call))[0] or first == runner.operate(again):
                raise runner.failure("it fails, or gives the same outputs twice", call)
    except Failure as failure:
        return RESULTS.judged(Outcome.SAMPLED, grounds, [failure.finding])
    return RESULTS.judged(Outcome.SAMPLED, grounds)


def check_wiping(operations: Operations, runner: LibraryRunner) -> Iterator[Check]:
    """What does not change with the secrets holds none."""
    on_stack, in_vectors = list[Finding](), list[Finding]()
    try:
        for first, second, *_ in operations.alike + operations.with_own_coins:
            one, other = runner.residue(first), runner.residue(second)
            for findings, a, b, where in (
                (on_stack, one.stack, other.stack, "the dead stack"),
                (in_vectors, one.vectors, other.vectors, "the vector registers"),
            ):
                size = max(len(a), len(b))
                pairs = zip(a.rjust(size, b"\0"), b.rjust(size, b"\0"), strict=True)
                if differing := sum(x != y for x, y in pairs):
                    message = f"{counted(differing, 'byte')} of {where} change with the secret"
                    findings.append(_against(runner.failure(message, second), first))
    except Failure as failure:
        yield from (claim.skipped(f"a call failed: {failure}") for claim in (STACK, VECTORS))
        return
    grounds = f"{runner.where}: equal after each operation on two different secrets"
    yield STACK.judged(Outcome.SAMPLED, grounds, on_stack)
    yield VECTORS.judged(Outcome.SAMPLED, grounds, in_vectors)


def check_traces(operations: Operations, runner: LibraryRunner) -> Check:
    findings, steps = [], 0
    for first, *others in operations.alike:
        try:
            steps += runner.compare_traces(first, others)
        except Failure as failure:
            findings.append(_against(failure, first))
    grounds = (
        f"{counted(steps, 'instruction')} of the operations, traced on "
        f"{operations.secrets} secrets; the ciphertext is made for only one of the keys"
    )
    return TRACES.judged(Outcome.SAMPLED, grounds, findings)


def _against(failure: Failure, first: Call) -> Finding:
    """It takes both inputs to show a leak."""
    other = {f"other {name}": contents for name, contents in first.inputs.items()}
    return replace(failure.finding, input={**(failure.finding.input or {}), **other})
