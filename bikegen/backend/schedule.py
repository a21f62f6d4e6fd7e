"""List scheduling that never adds a spill.

Kernels are written in an order that keeps few values live, so that order is the priority. When
the first instruction must wait for a result or a unit, a later one fills the gap, provided
that a register is free for its result all the way.
"""

from collections import Counter, defaultdict
from dataclasses import replace

from .code import (
    Convention,
    Core,
    Function,
    Instruction,
    Memory,
    Repeat,
    Virtual,
    rewrite_blocks,
    walk,
)
from .liveness import Liveness


def schedule(function: Function, core: Core, convention: Convention) -> Function:
    liveness = Liveness(function)
    free = {
        bank: [len(registers) - live for live in liveness.pressure(bank)]
        for bank, registers in convention.banks.items()
    }
    loops = [item for item in walk(function.body) if isinstance(item, Repeat)]
    for loop in loops:
        for constant in (v for v in liveness.invariants[loop] if v.home is not None):
            for position in range(liveness.position[loop], liveness.loop_end[loop]):
                free[constant.bank][position] -= 1
    replaces = {phi.updated: phi.inside for loop in loops for phi in loop.carried}

    def reorder(block: list[Instruction]) -> list[Instruction]:
        start = liveness.position[block[0]] - 1 if block else 0
        room = {bank: counts[start : start + len(block)] for bank, counts in free.items()}
        return _list_schedule(block, _dependencies(block, core, replaces), room, core)

    return replace(function, body=rewrite_blocks(function.body, reorder))


def _dependencies(
    block: list[Instruction], core: Core, replaces: dict[Virtual, Virtual]
) -> list[list[tuple[int, int]]]:
    """For each instruction, the (earlier instruction, cycles) that it must follow."""
    defined: dict[Virtual, tuple[int, int]] = {}
    readers: defaultdict[Virtual, list[int]] = defaultdict(list)
    loads: list[tuple[int, Memory]] = []
    stores: list[tuple[int, Memory]] = []
    result = []
    for i, instruction in enumerate(block):
        after = [defined[virtual] for virtual in instruction.uses if virtual in defined]
        memory, destination = instruction.memory, instruction.result
        if memory and memory.size:
            rivals = stores + loads if destination is None else stores
            after += [(j, 0) for j, other in rivals if memory.may_overlap(other)]
            (stores if destination is None else loads).append((i, memory))
        if isinstance(destination, Virtual):
            # So that a carried value can take over its predecessor's register.
            if destination in replaces:
                after += [(j, 0) for j in readers[replaces[destination]]]
            waits = core.load_latency if memory and memory.size else 0
            defined[destination] = (i, instruction.form.latency + waits)
        for virtual in instruction.uses:
            readers[virtual].append(i)
        result.append(after)
    return result


def _list_schedule(
    block: list[Instruction],
    dependencies: list[list[tuple[int, int]]],
    room: dict[str, list[int]],
    core: Core,
) -> list[Instruction]:
    """room[bank][i] counts the registers that are free just before instruction i."""
    waiting = list(range(len(block)))
    issued: dict[int, int] = {}
    busy: Counter[str] = Counter()
    cycle = 0

    def try_issue(place: int) -> bool:
        i = waiting[place]
        form, destination = block[i].form, block[i].result
        if busy[form.unit] >= core.units[form.unit]:
            return False
        if any(j not in issued or issued[j] + delay > cycle for j, delay in dependencies[i]):
            return False
        if isinstance(destination, Virtual):
            counts, passed = room[destination.bank], waiting[1 : place + 1]
            if any(counts[j] < 1 for j in passed):
                return False
            for j in passed:
                counts[j] -= 1
        busy[form.unit] += 1
        issued[waiting.pop(place)] = cycle
        return True

    while waiting:
        for _ in range(core.issue_width):
            if not any(try_issue(place) for place in range(min(core.window, len(waiting)))):
                break
        cycle += 1
        busy.clear()
    return [block[i] for i in issued]
