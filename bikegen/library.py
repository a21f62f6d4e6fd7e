"""Call an emitted shared library from Python."""

import ctypes
from collections.abc import Callable
from pathlib import Path

from .errors import CheckError, ToolError
from .model import require_length
from .scheme import SEED_BYTES, Scheme


class Library:
    """The same calls as `bikegen.model`, computed by the machine code."""

    def __init__(self, scheme: Scheme, directory: Path) -> None:
        self.scheme = scheme
        try:
            self.handle = ctypes.CDLL(str(directory.resolve() / f"lib{scheme.name}.so"))
        except OSError as error:
            raise ToolError(
                f"the library does not load here; check CC and CFLAGS: {error}"
            ) from error

    def function(self, name: str) -> Callable[..., int]:
        return self.handle[f"{self.scheme.name}_{name}"]

    def keypair(self, coins: bytes) -> tuple[bytes, bytes]:
        require_length("coins", coins, 2 * SEED_BYTES)
        sizes = (self.scheme.public_key_bytes, self.scheme.secret_key_bytes)
        pk, sk = self._call("keypair_derand", sizes, coins)
        return pk, sk

    def encaps(self, pk: bytes, m: bytes) -> tuple[bytes, bytes]:
        require_length("the public key", pk, self.scheme.public_key_bytes)
        require_length("coins", m, SEED_BYTES)
        ct, ss = self._call("enc_derand", (self.scheme.ciphertext_bytes, SEED_BYTES), pk, m)
        return ct, ss

    def decaps(self, sk: bytes, ct: bytes) -> bytes:
        require_length("the secret key", sk, self.scheme.secret_key_bytes)
        require_length("the ciphertext", ct, self.scheme.ciphertext_bytes)
        return self._call("dec", (SEED_BYTES,), ct, sk)[0]

    def _call(self, name: str, output_sizes: tuple[int, ...], *inputs: bytes) -> list[bytes]:
        outputs = [ctypes.create_string_buffer(size) for size in output_sizes]
        if status := self.function(name)(*outputs, *inputs):
            raise CheckError(f"{self.scheme.name}_{name} returned {status}")
        return [output.raw for output in outputs]
