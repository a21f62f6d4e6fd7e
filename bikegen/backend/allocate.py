"""The register allocator, for every assembly target.

Straight-line code follows Belady's rule. Before a loop, the allocator decides what lives in
registers across trips and spills the rest, so that spills stay outside wherever they can; at the
end of the body it restores that arrangement.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from .code import (
    Area,
    Code,
    Constant,
    Convention,
    Function,
    Instruction,
    Invoke,
    Memory,
    Operand,
    Phi,
    Placed,
    Register,
    Repeat,
    Slot,
    Virtual,
    walk,
)
from .liveness import NEVER, Liveness
from .placement import CountDown, Label, Line, Location, Move, Placement


@dataclass(frozen=True)
class Allocation:
    lines: tuple[Line, ...]
    touched: frozenset[Register]
    frame_bytes: int
    frame_alignment: int


def allocate(function: Function, convention: Convention) -> Allocation:
    allocator = _Allocator(function, convention)
    allocator.run(function.body)
    books = allocator.books
    touched = frozenset(books.touched)
    return Allocation(tuple(books.lines), touched, books.frame_bytes, books.frame_alignment)


class _Allocator:
    def __init__(self, function: Function, convention: Convention) -> None:
        self.convention = convention
        self.liveness = Liveness(function)
        self.loop_ends = set(self.liveness.loop_end.values())
        self.books = Placement(convention, self.liveness)
        self.destined = {
            argument: register
            for item in walk(function.body)
            if isinstance(item, Invoke)
            for argument, register in zip(item.arguments, convention.arguments, strict=False)
        }
        for parameter, register in zip(function.parameters, convention.arguments, strict=False):
            self.books.assign(parameter, register)
        self.books.slot.update(self.on_stack(function.parameters, Area.INCOMING))
        self.books.release_dead(function.parameters)

    def on_stack(self, arguments: Sequence[Virtual], area: Area) -> list[tuple[Virtual, Slot]]:
        further = arguments[len(self.convention.arguments) :]
        return [(v, Slot(i * v.bits // 8, v.bits, area)) for i, v in enumerate(further)]

    def run(self, code: Code) -> None:
        for item in code:
            self.books.now = self.liveness.position[item]
            if isinstance(item, Instruction):
                self.instruction(item)
            elif isinstance(item, Invoke):
                self.invoke(item)
            elif isinstance(item, Repeat):
                self.repeat(item)
            else:
                self.books.lines.append(item)

    # --- Straight-line code

    def instruction(self, instruction: Instruction) -> None:
        books, form = self.books, instruction.form
        operands = self.best_order(instruction)
        uses, results = instruction.uses, instruction.defines
        direct = None if instruction.memory else form.memory
        placed = [
            self.operand(operand, uses, place == direct and operands.count(operand) == 1)
            for place, operand in enumerate(operands)
        ]
        books.wish.update((v, self.destined[v]) for v in results if v in self.destined)
        for place, result in enumerate(results[: form.tied]):
            placed[place] = self.overwrite(operands[place], placed[place], result, uses + results)
        # Operands are read before results are written, so a result may take any of their places.
        # A dead operand keeps its slot until then, so that no spill overwrites it.
        dead = [v for v in dict.fromkeys(uses) if books.next_use(v) == NEVER]
        vacated = [books.register.pop(v) for v in dead if v in books.register]
        for result in results[form.tied :]:
            books.claim(result, results, vacated)
        books.lines.append(Instruction(form, tuple(map(books.placed, results)), tuple(placed)))
        books.release_dead(uses + results)

    def best_order(self, instruction: Instruction) -> tuple[Operand, ...]:
        """Swap commutative operands if that saves a load or a move."""
        form, operands = instruction.form, instruction.operands
        if not form.commutative:
            return operands
        first, second = operands[:2]
        if not isinstance(first, Virtual) or not isinstance(second, Virtual):
            return operands

        def merit(virtual: Virtual) -> tuple[bool, bool]:
            resident = virtual in self.books.register
            dies = self.books.next_use(virtual) == NEVER
            return bool(form.tied) and resident and dies, resident

        return (second, first, *operands[2:]) if merit(second) > merit(first) else operands

    def operand(self, operand: Operand, locked: list[Virtual], may_stay_in_memory: bool) -> Operand:
        books = self.books
        if isinstance(operand, Memory):
            base, index = (
                books.fetch(part, locked) if isinstance(part, Virtual) else part
                for part in (operand.base, operand.index)
            )
            return replace(operand, base=base or operand.base, index=index)
        if not isinstance(operand, Virtual):
            return operand
        source = books.source(operand)
        if may_stay_in_memory and isinstance(source, Slot | Constant):
            again = books.next_use(operand)
            if again == NEVER or again in self.loop_ends or not books.free_registers(operand.bank):
                return source
        return books.fetch(operand, locked)

    def overwrite(
        self, operand: Operand, place: Operand, result: Virtual, locked: list[Virtual]
    ) -> Placed:
        """Give `result` a register that holds the value of `operand`, which lies at `place`."""
        assert isinstance(operand, Virtual) and isinstance(place, Placed)
        books = self.books
        if operand in books.register and (
            books.next_use(operand) == NEVER
            or (books.is_backed(operand) and not books.free_registers(operand.bank))
        ):
            books.assign(result, books.register.pop(operand))
        else:
            books.lines.append(Move(books.claim(result, locked), place))
        return books.placed(result)

    def invoke(self, invoke: Invoke) -> None:
        books = self.books
        for argument, slot in self.on_stack(invoke.arguments, Area.OUTGOING):
            books.lines.append(Move(slot, books.fetch(argument)))
        clobbered = [v for v, r in books.register.items() if r not in self.convention.preserved]
        for virtual in clobbered:
            if books.next_use(virtual) != NEVER:
                books.back_up(virtual)
        books.arrange(dict(zip(self.convention.arguments, invoke.arguments, strict=False)))
        books.lines.append(Invoke(invoke.kernel))
        for virtual in clobbered:
            books.register.pop(virtual, None)
        books.release_dead(invoke.arguments)

    # --- Loops

    def repeat(self, loop: Repeat) -> None:
        books = self.books
        homes, kept = self.enter(loop)
        label = Label(self.liveness.position[loop], loop.trips)
        books.lines.append(label)
        self.run(loop.body)
        books.now = self.liveness.loop_end[loop]
        self.leave(homes, kept)
        taken = {*kept, *(home.register for home in homes.values() if isinstance(home, Placed))}
        spare = next(r for r in books.free_registers(loop.countdown.inside.bank) if r not in taken)
        books.touched.add(spare)
        books.lines.append(CountDown(homes[loop.countdown], label, spare))
        for phi, home in homes.items():
            books.heir.pop(phi.updated, None)
            self.settle(phi.final, home)
        books.release_dead([*self.liveness.invariants[loop], *(phi.final for phi in homes)])

    def residents(self, loop: Repeat) -> tuple[list[Phi], list[Virtual]]:
        """The carried values and the values from outside that get registers across trips."""
        if any(isinstance(item, Invoke) for item in walk(loop.body)):
            return [], []
        by_bank = [self.residents_of(bank, loop) for bank in self.convention.banks]
        return [p for phis, _ in by_bank for p in phis], [v for _, kept in by_bank for v in kept]

    def residents_of(self, bank: str, loop: Repeat) -> tuple[list[Phi], list[Virtual]]:
        liveness, books, size = self.liveness, self.books, len(self.convention.banks[bank])
        start, end = liveness.position[loop], liveness.loop_end[loop]
        invariants = [v for v in liveness.invariants[loop] if v.bank == bank]
        needy = {v for v in invariants if self.needs_register(v, loop)}
        invariants.sort(key=lambda v: (v not in needy, -liveness.uses_between(v, start, end)))
        bystanders = [v for v in books.register if v.bank == bank and v not in invariants]
        bystanders = [v for v in bystanders if books.next_use(v) != NEVER]
        phis = [phi for phi in (*loop.carried, loop.countdown) if phi.inside.bank == bank]
        # One register at least is left for what a trip computes.
        room = size - max(len(phis) + 1, *liveness.pressure(bank, start, end))
        if len(needy) == room + 1 and loop.countdown in phis:
            phis, room = phis[:-1], room + 1
        # A value that must be in a register takes one in passing if it cannot keep one.
        if len(needy) > room:
            room -= 1
        return phis[: max(0, len(phis) + min(0, room))], (invariants + bystanders)[: max(0, room)]

    def needs_register(self, virtual: Virtual, loop: Repeat) -> bool:
        """Whether some use in the loop cannot read `virtual` from memory."""
        for item in walk(loop.body):
            if isinstance(item, Instruction) and virtual in item.uses:
                form = item.form
                places = (
                    () if form.memory is None else (0, 1) if form.commutative else (form.memory,)
                )
                if item.memory or not any(item.operands[place] is virtual for place in places):
                    return True
        return False

    def enter(self, loop: Repeat) -> tuple[dict[Phi, Location], dict[Register, Virtual]]:
        """Put everything where it will be at the start of each trip."""
        books = self.books
        carried, outside = self.residents(loop)
        initials = [phi.initial for phi in loop.phis]
        for virtual in [v for v in books.register if v not in outside and v not in initials]:
            books.evict(virtual)
        homes: dict[Phi, Location] = {}
        for phi in (phi for phi in loop.phis if phi not in carried):
            value = books.fetch(phi.initial)
            homes[phi] = books.heir[phi.updated] = books.new_slot(phi.inside.bits)
            books.lines.append(Move(homes[phi], value))
            self.retire(phi.initial, initials, outside)
        locked = list(outside)
        # Values that are in registers go first: each either stays or makes a copy.
        for phi in sorted(carried, key=lambda phi: phi.initial not in books.register):
            source = books.source(phi.initial)
            register = books.register.get(phi.initial)
            self.retire(phi.initial, initials, outside)
            if register and phi.initial not in books.register:
                books.assign(phi.inside, register)
            else:
                books.lines.append(Move(books.claim(phi.inside, locked), source))
            locked.append(phi.inside)
            homes[phi] = books.placed(phi.inside)
        books.release_dead([phi.initial for phi in loop.phis])
        for virtual in outside:
            books.fetch(virtual, locked)
        for phi, home in homes.items():
            self.settle(phi.inside, home)
            if phi in carried:
                books.wish[phi.updated] = books.register[phi.inside]
        books.release_dead([phi.inside for phi in homes])
        return homes, {books.register[virtual]: virtual for virtual in outside}

    def retire(self, initial: Virtual, initials: list[Virtual], outside: list[Virtual]) -> None:
        """One carried value has taken `initial`. After the last, it gives up its register."""
        initials.remove(initial)
        if initial not in initials and initial not in outside:
            if self.books.next_use(initial) == NEVER:
                self.books.register.pop(initial, None)
            else:
                self.books.evict(initial)

    def leave(self, homes: dict[Phi, Location], kept: dict[Register, Virtual]) -> None:
        """Restore the arrangement that `enter` made, with the updated values."""
        books = self.books
        wanted = dict(kept)
        for phi, home in homes.items():
            if not isinstance(home, Slot):
                wanted[home.register] = phi.updated
            elif books.slot.get(phi.updated) != home:
                books.lines.append(Move(home, books.fetch(phi.updated)))
        for phi, home in homes.items():
            if isinstance(home, Slot):
                books.release(phi.updated)
        books.arrange(wanted)
        for phi in homes:
            books.release(phi.updated)
        books.register = {virtual: register for register, virtual in kept.items()}

    def settle(self, virtual: Virtual, home: Location) -> None:
        if isinstance(home, Slot):
            self.books.slot[virtual] = home
        else:
            self.books.assign(virtual, home.register)
