"""Remove what reaches no store."""

from dataclasses import replace

from .nodes import Block, Loop, Op, Opcode, Statement, Value, walk


def drop_dead(block: Block) -> Block:
    """Keep the stores, the calls, and the operations and carried values that they need."""
    sources: dict[Value, tuple[Value, ...]] = {}
    pending: list[Value] = []
    for statement in walk(block):
        if isinstance(statement, Loop):
            for carried in statement.carried:
                sources[carried.inside] = (carried.initial, carried.updated)
                sources[carried.final] = (carried.inside,)
        elif isinstance(statement, Op):
            if statement.result is None:
                pending += statement.inputs
            else:
                sources[statement.result] = statement.inputs
    live: set[Value] = set()
    while pending:
        if (value := pending.pop()) not in live:
            live.add(value)
            pending += sources.get(value, ())
    return _keep(block, live)


def _keep(block: Block, live: set[Value]) -> Block:
    kept: list[Statement] = []
    for statement in block:
        if isinstance(statement, Loop):
            carried = tuple(c for c in statement.carried if c.inside in live)
            body = _keep(statement.body, live)
            if body or carried:
                kept.append(replace(statement, carried=carried, body=body))
        elif (
            not isinstance(statement, Op)
            or statement.opcode is Opcode.STORE
            or statement.result in live
        ):
            kept.append(statement)
    return tuple(kept)
