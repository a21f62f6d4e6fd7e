"""The claims that follow from the disassembly alone, for any input and on any machine."""

from collections import defaultdict
from collections.abc import Iterator

from ..targets import Target
from .analysis.effects import Architecture, Rule, Violation
from .analysis.machine import Machine
from .analysis.memory import is_initialised
from .analysis.thumb import THUMB
from .analysis.values import SECRET
from .analysis.x86 import X86
from .binary import Binary
from .results import Check, Claim, Finding, Outcome, counted
from .subject import CodePath, Signature, Subject

CLAIMS = {
    Rule.TIME: Claim(
        "constant-time/kernels",
        "no secret reaches a branch, an address, a memory mask or a variable-time instruction",
    ),
    Rule.BOUNDS: Claim("memory/bounds", "kernels stay inside their buffers and frames"),
    Rule.INITIALISED: Claim(
        "memory/initialised", "kernels read nothing uninitialised, and write all of their outputs"
    ),
    Rule.PRESERVED: Claim("abi/callee-saved", "kernels keep the callee-saved registers"),
    Rule.RESIDUE: Claim("wiping/kernels", "kernels leave no secret in vector registers"),
}
DIVISION = Claim("constant-time/division", "the library holds no division, its C code included")


def architecture_of(target: Target) -> Architecture:
    return THUMB if target.is_bare_metal else X86


def machine_for(path: CodePath, binary: Binary) -> Machine:
    """The limit is a few times what the slowest strategy takes."""
    return Machine(architecture_of(path.target), binary, 5_000_000 + 2000 * path.design.r)


def check_kernels(path: CodePath, binary: Binary, machine: Machine) -> Iterator[Check]:
    """The contents of every buffer count as secret, whatever the tree says of them."""
    findings: defaultdict[Rule, list[Finding]] = defaultdict(list)
    trusted: dict[int, Signature] = {}
    stopped, steps = [], machine.steps
    for kernel in path.kernels.values():
        try:
            results = machine.run(
                kernel, {p.name: [SECRET] * p.size for p in kernel.parameters}, trusted
            )
        except Violation as fault:
            findings[fault.rule].append(binary.finding(str(fault), fault.address, kernel.symbol))
            stopped.append(kernel.name)
            continue
        unwritten = [name for name, cells in results.items() if not is_initialised(cells)]
        faults = [
            (Rule.INITIALISED, "has not written all of", unwritten),
            (Rule.PRESERVED, "has changed", machine.changed_registers()),
            (Rule.RESIDUE, "may have left a secret in", machine.secret_vectors()),
        ]
        for rule, what, names in faults:
            if names:
                message = f"at its return it {what} {', '.join(names)}"
                findings[rule].append(binary.finding(message, machine.exit, kernel.symbol))
        if not any(names for _, _, names in faults):
            trusted[binary.functions[kernel.symbol]] = kernel
    grounds = (
        f"the only path of each of {counted(len(path.kernels), 'kernel')}, followed for "
        f"{counted(machine.steps - steps, 'instruction')}"
    )
    unfinished = f"the analysis stopped early in {', '.join(stopped)}"
    for rule, claim in CLAIMS.items():
        if stopped and not findings[rule]:
            yield claim.skipped(unfinished)
        else:
            yield claim.judged(Outcome.PROVED, unfinished if stopped else grounds, findings[rule])


def check_divisions(subject: Subject, binary: Binary) -> Check:
    """Taint trackers pass over a division, and so do traces, so none is allowed at all."""
    runs = list(binary.code())
    findings = [
        binary.finding(f"`{text}` takes a variable time", address)
        for start, code in runs
        for address, text in architecture_of(subject.target).divisions(code, start)
    ]
    size = counted(sum(len(code) for _, code in runs), "byte")
    return DIVISION.judged(Outcome.EXHAUSTIVE, f"all {size} of code were disassembled", findings)
