"""Compile kernels and print them for the GNU and LLVM assemblers."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from ..backend.allocate import Allocation, allocate
from ..backend.code import (
    Area,
    Constant,
    Form,
    Instruction,
    Invoke,
    Memory,
    Operand,
    Placed,
    Register,
    Slot,
)
from ..backend.fold import fold_loads
from ..backend.placement import CountDown, Label, Line, Move
from ..backend.schedule import schedule
from ..emitted import DATA_DIRECTIVES, Listing, Symbol, heading, rows
from ..errors import CheckError
from ..ir import Kernel
from ..ir.nodes import Note, Table
from ..ir.semantics import split
from .abi import CLEARED_BY_VZEROALL, GENERAL, MASK, VECTOR, register_name
from .dialects import Dialect
from .instructions import features
from .mix import mix

_STACK_ALIGNMENT = 16
_MOVES = {GENERAL: "mov", VECTOR: "vmov", MASK: "kmov"}


def emit(
    dialect: Dialect, kernels: Sequence[Kernel], exported: Collection[Kernel], symbol: Symbol
) -> Listing:
    """The text of one assembly file, between the prologue and the epilogue of its template."""
    pool: dict[Constant, str] = {}
    functions = [_Function(dialect, kernel, symbol, pool, kernel in exported) for kernel in kernels]
    touched = {register for function in functions for register in function.allocation.touched}
    lines = [line for function in functions for line in [*function.text(touched), ""]]
    tables = [table for kernel in kernels for table in kernel.tables]
    if pool or tables:
        lines.append("    .section .rodata")
    for constant in sorted(pool, key=lambda constant: -constant.bits):
        lanes = ", ".join(hex(lane) for lane in split(constant.value, constant.bits, 64))
        lines += [f"    .balign {constant.bits // 8}", f"{pool[constant]}: .quad {lanes}"]
    for table in tables:
        lines += ["", "    .balign 64", f".L{table.name}:"]
        lines += [f"    {DATA_DIRECTIVES[table.item_bytes]} {row}" for row in rows(table)]
    return Listing(
        "\n".join(lines).rstrip(),
        {function.kernel: function.stack_bytes for function in functions},
        frozenset(feature for function in functions for feature in function.features),
        {function.kernel: mix(function.allocation.lines) for function in functions},
    )


@dataclass(frozen=True)
class _RegisterText:
    placed: Placed

    def __format__(self, width: str) -> str:
        bits = {"e": 32, "y": 256, "z": 512}.get(width, self.placed.bits)
        return register_name(self.placed.register, bits)


class _Function:
    def __init__(
        self,
        dialect: Dialect,
        kernel: Kernel,
        symbol: Symbol,
        pool: dict[Constant, str],
        exported: bool,
    ) -> None:
        self.kernel, self.symbol, self.pool, self.exported = kernel, symbol, pool, exported
        self.forms, convention = dialect.selection.forms, dialect.convention
        code = schedule(fold_loads(dialect.selection().lower(kernel)), dialect.core, convention)
        self.allocation: Allocation = allocate(code, convention)
        self.saved = sorted(self.allocation.touched & convention.preserved, key=lambda r: r.number)
        self.features: set[str] = set()

    @property
    def realigns(self) -> bool:
        return self.allocation.frame_alignment > _STACK_ALIGNMENT

    @property
    def frame_bytes(self) -> int:
        """What is taken off the stack pointer after the pushes."""
        slots = self.allocation.frame_bytes + -self.allocation.frame_bytes % 8
        if self.realigns:
            return slots + 8  # the old stack pointer lies above the slots
        if not slots and not self.kernel.callees:
            return 0
        return slots + -(slots + 8 * len(self.saved) + 8) % _STACK_ALIGNMENT

    @property
    def stack_bytes(self) -> int:
        slack = self.allocation.frame_alignment if self.realigns else 0
        return 8 + 8 * len(self.saved) + self.frame_bytes + slack

    def text(self, touched: Collection[Register]) -> list[str]:
        """`touched` are the registers of all kernels in the file."""
        name = self.symbol(self.kernel)
        saved = [register_name(register, 64) for register in self.saved]
        opening, closing = self.frame()
        if self.exported:
            closing += self.clear(touched)
        code = [
            *(["endbr64"] if self.exported else []),
            *(f"pushq {register}" for register in saved),
            *opening,
            *(text for line in self.allocation.lines for text in self.line(line)),
            *closing,
            *(f"popq {register}" for register in reversed(saved)),
            "ret",
        ]
        count = sum(not text.startswith((".L", "/*")) for text in code)
        return [
            *heading(self.kernel, name, f"{count} instructions, {self.stack_bytes} bytes of stack"),
            f'    .section .text.{name}, "ax", @progbits',
            *([f"    EXPORT({name})"] if self.exported else []),
            f"    .type {name}, @function",
            "    .balign 32",
            f"{name}:",
            *(text if text.startswith(".L") else f"    {text}" for text in code),
            f"    .size {name}, . - {name}",
        ]

    def clear(self, touched: Collection[Register]) -> list[str]:
        """Leave no secret in vector or mask registers, and no penalty for SSE code."""
        lines = []
        for register in sorted(touched, key=lambda register: (register.bank, register.number)):
            if register.bank == MASK:
                lines.append("kxorw {0}, {0}, {0}".format(register_name(register, 64)))
            elif register.bank == VECTOR and register.number >= CLEARED_BY_VZEROALL:
                zero = Placed(register, 128)
                lines.append(self.instruction(self.forms["vpxor"], zero, zero, zero))
        return lines + ["vzeroall"] * any(register.bank == VECTOR for register in touched)

    def instruction(self, form: Form, result: Operand | None, *operands: Operand) -> str:
        widths = (part.bits for part in (result, *operands) if isinstance(part, Placed))
        self.features |= features(form, max(widths, default=0))
        destination = None if result is None else self.operand(result)
        return form.syntax.format(*map(self.operand, operands), d=destination)

    def frame(self) -> tuple[list[str], list[str]]:
        size = self.frame_bytes
        if self.realigns:
            opening = [
                "movq %rsp, %rax",
                f"subq ${size}, %rsp",
                f"andq $-{self.allocation.frame_alignment}, %rsp",
                f"movq %rax, {size - 8}(%rsp)",
            ]
            return opening, [f"movq {size - 8}(%rsp), %rsp"]
        return ([f"subq ${size}, %rsp"], [f"addq ${size}, %rsp"]) if size else ([], [])

    def line(self, line: Line) -> list[str]:
        match line:
            case Instruction(form, results, operands):
                if form in (self.forms["mov"], self.forms["vmov"]) and results == operands:
                    return []
                return [self.instruction(form, results[0] if results else None, *operands)]
            case Move(destination, Table() as table):
                return [f"leaq .L{table.name}(%rip), {self.operand(destination)}"]
            case Move(Placed(register) as destination, Constant(value)) if (
                register.bank == GENERAL and value < 1 << 32
            ):
                return [f"movl ${value}, {self.operand(destination):e}"]
            case Move(destination, Placed() | Slot() | Constant() as source):
                bank = next(p.register.bank for p in (destination, source) if isinstance(p, Placed))
                return [self.instruction(self.forms[_MOVES[bank]], destination, source)]
            case Label():
                return [f"{self.label(line)}:"]
            case CountDown(counter, target):
                return [f"subq $1, {self.operand(counter)}", f"jnz {self.label(target)}"]
            case Invoke(kernel):
                return [f"call {self.symbol(kernel)}"]
            case Note(text):
                return [f"/* {text} */"]
        raise CheckError(f"x86 has no syntax for {line}")

    def label(self, label: Label) -> str:
        return f".L{self.kernel.name}_loop{label.number}"

    def operand(self, operand: Operand) -> str | _RegisterText:
        match operand:
            case Placed():
                return _RegisterText(operand)
            case int():
                return f"${operand}"
            case Slot(offset, _, Area.SPILLS):
                return f"{offset or ''}(%rsp)"
            case Constant():
                return self.pool.setdefault(operand, f".Lconstant{len(self.pool)}") + "(%rip)"
            case Memory(_, base, offset, _, index):
                registers = (self.operand(part) for part in (base, index) if part is not None)
                return f"{offset or ''}({', '.join(map(format, registers))})"
        raise CheckError(f"x86 has no syntax for {operand}")
