"""Compile kernels and print them for the GNU and LLVM assemblers."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from ..backend.allocate import Allocation, allocate
from ..backend.code import Area, Constant, Instruction, Invoke, Memory, Operand, Placed, Slot
from ..backend.fold import fold_loads
from ..backend.placement import CountDown, Label, Line, Move
from ..backend.schedule import schedule
from ..emitted import DATA_DIRECTIVES, Listing, Symbol, heading, rows
from ..errors import CheckError
from ..ir import Kernel
from ..ir.nodes import Note, Table
from ..ir.semantics import split
from .abi import GENERAL, SYSTEM_V, register_name
from .instructions import CORE, FORMS
from .select import Avx2Selection

_STACK_ALIGNMENT = 16


def emit(kernels: Sequence[Kernel], exported: Collection[Kernel], symbol: Symbol) -> Listing:
    """The text of one assembly file, between the prologue and the epilogue of its template."""
    pool: dict[Constant, str] = {}
    functions = [_Function(kernel, symbol, pool, kernel in exported) for kernel in kernels]
    lines = [line for function in functions for line in [*function.text(), ""]]
    tables = [table for kernel in kernels for table in kernel.tables]
    if pool or tables:
        lines.append("    .section .rodata")
    for constant in sorted(pool, key=lambda constant: -constant.bits):
        lanes = ", ".join(hex(lane) for lane in split(constant.value, constant.bits, 64))
        lines += [f"    .balign {constant.bits // 8}", f"{pool[constant]}: .quad {lanes}"]
    for table in tables:
        lines += ["", "    .balign 32", f".L{table.name}:"]
        lines += [f"    {DATA_DIRECTIVES[table.item_bytes]} {row}" for row in rows(table)]
    return Listing(
        "\n".join(lines).rstrip(),
        {function.kernel: function.stack_bytes for function in functions},
        frozenset(feature for function in functions for feature in function.features),
    )


@dataclass(frozen=True)
class _RegisterText:
    placed: Placed

    def __format__(self, width: str) -> str:
        bits = {"e": 32, "y": 256}.get(width, self.placed.bits)
        return register_name(self.placed.register, bits)


class _Function:
    def __init__(
        self, kernel: Kernel, symbol: Symbol, pool: dict[Constant, str], exported: bool
    ) -> None:
        self.kernel, self.symbol, self.pool, self.exported = kernel, symbol, pool, exported
        code = schedule(fold_loads(Avx2Selection().lower(kernel)), CORE, SYSTEM_V)
        self.allocation: Allocation = allocate(code, SYSTEM_V)
        self.saved = sorted(self.allocation.touched & SYSTEM_V.preserved, key=lambda r: r.number)
        instructions = (line for line in self.allocation.lines if isinstance(line, Instruction))
        self.features = {instruction.form.feature for instruction in instructions} - {""}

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

    def text(self) -> list[str]:
        name = self.symbol(self.kernel)
        saved = [register_name(register, 64) for register in self.saved]
        opening, closing = self.frame()
        if self.exported and "avx2" in self.features:
            closing.append("vzeroall")  # leaves no secret, and no penalty for SSE code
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
                if form in (FORMS["mov"], FORMS["vmov"]) and results == operands:
                    return []
                destination = self.operand(results[0]) if results else None
                return [form.syntax.format(*map(self.operand, operands), d=destination)]
            case Move(destination, Table() as table):
                return [f"leaq .L{table.name}(%rip), {self.operand(destination)}"]
            case Move(Placed(register) as destination, Constant(value)) if (
                register.bank == GENERAL and value < 1 << 32
            ):
                return [f"movl ${value}, {self.operand(destination):e}"]
            case Move(destination, Placed() | Slot() | Constant() as source):
                mnemonic = "movq" if destination.bits == 64 else "vmovdqa"
                return [f"{mnemonic} {self.operand(source)}, {self.operand(destination)}"]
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
