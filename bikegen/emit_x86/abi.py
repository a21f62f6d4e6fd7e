"""Register names and calling conventions."""

from ..backend.code import Convention, Register

GENERAL, VECTOR = "general", "vector"

_LEGACY = ("ax", "cx", "dx", "bx", "sp", "bp", "si", "di")
RAX, RCX, RDX, RBX, RSP, RBP, RSI, RDI = range(8)

SYSTEM_V = Convention(
    banks={
        GENERAL: (RAX, 10, 11, 9, 8, RCX, RDX, RSI, RDI, RBX, RBP, 12, 13, 14, 15),
        VECTOR: tuple(range(16)),
    },
    arguments=tuple(Register(GENERAL, number) for number in (RDI, RSI, RDX, RCX, 8, 9)),
    preserved=frozenset(Register(GENERAL, number) for number in (RBX, RBP, 12, 13, 14, 15)),
)


def register_name(register: Register, bits: int) -> str:
    number = register.number
    if register.bank == VECTOR:
        return f"%{'y' if bits == 256 else 'x'}mm{number}"
    if number < len(_LEGACY):
        return f"%{'r' if bits == 64 else 'e'}{_LEGACY[number]}"
    return f"%r{number}{'' if bits == 64 else 'd'}"
