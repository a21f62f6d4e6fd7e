"""Instruction selection for AVX2."""

from ..backend.code import Memory, Operand, Virtual
from ..backend.lower import Lowering
from ..errors import CheckError
from ..ir.nodes import Op, Opcode
from ..ir.semantics import join
from .abi import GENERAL, VECTOR
from .instructions import FORMS

_SCALAR = {
    Opcode.XOR: "xor",
    Opcode.AND: "and",
    Opcode.OR: "or",
    Opcode.ANDN: "andn",
    Opcode.ADD: "add",
    Opcode.SUB: "sub",
    Opcode.MUL: "imul",
    Opcode.SHL: "shl",
    Opcode.SHR: "shr",
    Opcode.SHR_MOD: "shrx",
    Opcode.POPCOUNT: "popcnt",
}
_VECTOR = {
    Opcode.XOR: "vpxor",
    Opcode.AND: "vpand",
    Opcode.OR: "vpor",
    Opcode.ANDN: "vpandn",
    Opcode.ADD: "vpaddq",
    Opcode.SUB: "vpsubq",
    Opcode.SHL: "vpsllq",
    Opcode.SHR: "vpsrlq",
    Opcode.SHL_BY: "vpsllvq",
    Opcode.SHR_BY: "vpsrlvq",
    Opcode.EQUAL: "vpcmpeqq",
    Opcode.SELECT: "vblendvpd",
    Opcode.LOOKUP: "vpshufb",
    Opcode.PERMUTE: "vpermd",
}
_LOADS = {1: "movzb", 2: "movzw", 4: "movl", 8: "load", 16: "vload", 32: "vload"}
_STORES = {4: "storel", 8: "store", 16: "vstore", 32: "vstore"}
_PAIRS = {(0, 0): "vpunpcklqdq", (1, 1): "vpunpckhqdq", (1, 0): "vpalignr"}


class Avx2Selection(Lowering):
    pointer_bits = 64

    def __init__(self) -> None:
        super().__init__()
        self._loaded_from: dict[Virtual, Memory] = {}
        self._straddles: dict[tuple[Virtual, Virtual], Virtual] = {}

    def forget(self) -> None:
        self._loaded_from.clear()
        self._straddles.clear()

    def bank(self, bits: int) -> str:
        return GENERAL if bits == 64 else VECTOR

    def pointer_to(self, memory: Memory) -> Virtual:
        if memory.offset == 0 and memory.index is None and isinstance(memory.base, Virtual):
            return self.copy(memory.base)
        return self._emit("lea", 64, memory)

    def copy(self, source: Virtual) -> Virtual:
        return self._emit("mov" if source.bits == 64 else "vmov", source.bits, source)

    def select(self, op: Op) -> Virtual | None:
        args = [self.virtual(arg) for arg in op.args]
        if op.address:
            size = op.immediates[0]
            memory = self.memory(op.address, size)
            if op.result is None:
                self._loaded_from.clear()
                self.emit_into(FORMS[_STORES[size]], (), memory, args[0])
                return None
            loaded = self._emit(_LOADS[size], op.result.bits, memory)
            self._loaded_from[loaded] = memory
            return loaded
        if op.opcode is Opcode.BROADCAST:
            source = self._loaded_from.get(args[0])
            whole = source if source and source.size == 8 else self._emit("vmovq", 128, args[0])
            return self._emit("vpbroadcastq", 256, whole)
        return self._scalar(op, args) if args[0].bits == 64 else self._vector(op, args)

    def _emit(self, name: str, bits: int, *operands: Operand) -> Virtual:
        return self.emit(FORMS[name], bits, *operands)

    def _scalar(self, op: Op, args: list[Virtual]) -> Virtual:
        if op.opcode is Opcode.SIGN:
            return self._emit("sar", 64, args[0], 63)
        if op.opcode is Opcode.ROTL:
            return self._emit("rorx", 64, args[0], 64 - op.immediates[0])
        if op.opcode not in _SCALAR:
            raise CheckError(f"AVX2 has no selection for a scalar {op.opcode.name}")
        name, constant = _SCALAR[op.opcode], op.args[-1].constant
        if FORMS[name].tied and constant is not None:
            signed = constant - (constant >> 63 << 64)
            if -(1 << 31) <= signed < 1 << 31:
                return self._emit(name, 64, args[0], signed)
        return self._emit(name, 64, *args, *op.immediates)

    def _vector(self, op: Op, args: list[Virtual]) -> Virtual:
        bits = args[0].bits
        match op.opcode:
            case Opcode.SHUFFLE:
                return self._shuffle(args, op.immediates)
            case Opcode.SIGN:
                return self._emit("vpcmpgtq", bits, self.constant(0, bits), args[0])
            case Opcode.CLMUL:
                return self._emit("vpclmulqdq", bits, *args, join(op.immediates, 4))
            case Opcode.ROUTE:  # lane n is the 32-bit elements 2n and 2n + 1
                low = self._emit("vpaddq", bits, args[0], args[0])
                both = self._emit("vpor", bits, low, self._emit("vpsllq", bits, low, 32))
                return self._emit("vpor", bits, both, self.constant(join([1 << 32] * 4, 64), bits))
            case opcode if opcode in _VECTOR:
                return self._emit(_VECTOR[opcode], bits, *args, *op.immediates)
        raise CheckError(f"AVX2 has no selection for a vector {op.opcode.name}")

    def _shuffle(self, sources: list[Virtual], lanes: tuple[int, ...]) -> Virtual:
        width = sources[0].bits // 64
        owners = [sources[lane // width] for lane in lanes]
        places = tuple(lane % width for lane in lanes)
        if width == 2 and places == (0, 1, 0, 1) and owners[::2] == owners[1::2]:
            return self._emit("vinserti128", 256, owners[0], owners[2])
        if width == 2 and places in _PAIRS:
            return self._emit(_PAIRS[places[0], places[1]], 128, *owners)
        if width == len(lanes) == 4 and len(set(owners)) == 1:
            return self._emit("vpermq", 256, owners[0], join(places, 2))
        if width == 4 and lanes == tuple(range(lanes[0], lanes[0] + 4)):
            # vpalignr stays within 128-bit halves, so it needs the halves that straddle.
            low, high = sources
            if (low, high) not in self._straddles:
                self._straddles[low, high] = self._emit("vperm2i128", 256, low, high)
            middle = self._straddles[low, high]
            if lanes[0] == 2:
                return middle
            return self._emit(
                "vpalignr", 256, *((low, middle) if lanes[0] == 1 else (middle, high))
            )
        raise CheckError(f"AVX2 has no selection for the shuffle {lanes}")
