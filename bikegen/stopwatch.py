"""Time native calls from a loop in C, so that Python's overhead stays out of the figures."""

import ctypes
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from . import toolchain
from .rendering import data_directory

Buffer = NDArray[np.uint8]
_CACHE_LINE = 64


def buffer(size: int) -> Buffer:
    """Zeroed bytes that start on a cache line."""
    raw = np.zeros(size + _CACHE_LINE, np.uint8)
    return raw[-raw.ctypes.data % _CACHE_LINE :][:size]


class NativeCall(ctypes.Structure):
    """A function and its pointer arguments: `call` in runtime/bench/stopwatch.c."""

    _fields_ = (("function", ctypes.c_void_p), ("arguments", ctypes.c_void_p * 6))

    def __init__(self, library: ctypes.CDLL, symbol: str, buffers: Sequence[Buffer]) -> None:
        self._symbol, self._buffers = library[symbol], buffers
        pointers = (ctypes.c_void_p * 6)(*(array.ctypes.data for array in buffers))
        super().__init__(ctypes.cast(self._symbol, ctypes.c_void_p), pointers)

    def __call__(self) -> int:
        return int(self._symbol(*(ctypes.c_void_p(array.ctypes.data) for array in self._buffers)))


class Stopwatch:
    def __init__(self, directory: Path) -> None:
        self.path = directory / "stopwatch.so"
        source = data_directory("runtime") / "bench" / "stopwatch.c"
        flags = ["-O2", "-shared", "-fPIC", "-pthread"]
        toolchain.run([*toolchain.compiler(), *flags, "-o", self.path, source], directory)
        self._native = ctypes.CDLL(str(self.path))
        self._native.time_calls.restype = ctypes.c_double
        self._native.stack_use.restype = ctypes.c_size_t

    def nanoseconds(self, call: NativeCall, repeats: int) -> float:
        return float(self._native.time_calls(ctypes.byref(call), ctypes.c_size_t(repeats)))

    def stack_bytes(self, call: NativeCall) -> int:
        return int(self._native.stack_use(ctypes.byref(call)))
