"""Reads the events that Python/jit/diagnostics/event_log.c writes."""

import json
import opcode
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from ._libraries import is_library

Json = dict[str, Any]


@dataclass(frozen=True, order=True)
class SourceLocation:
    """An instruction of a function. The offset is the one that dis shows."""

    file: str
    line: int
    function: str
    offset: int


@dataclass
class Uop:
    name: str
    oparg: int
    # A class, a function or a kind of exit.
    detail: str = ""
    is_generic: bool = False
    escapes: bool = False
    # Its other members in the event log.
    facts: Json = field(default_factory=dict, repr=False)


@dataclass
class Instruction:
    """A bytecode instruction, with its uops before and after optimization."""

    place: SourceLocation
    # Where in the line its expression starts, in bytes.
    column: int
    opname: str
    # How many frames it runs above the trace's first. Shim frames count.
    depth: int
    # The message and the name of its fallback reason, if it has one.
    reason: str | None
    reason_name: str | None
    recorded: list[Uop]
    optimized: list[Uop]


@dataclass
class Trace:
    # The start of the root trace, which a side trace branches from.
    root: SourceLocation
    is_side_trace: bool
    instructions: list[Instruction]
    address: int
    machine_code: bytes = field(repr=False)
    # The name and size of each stencil of the hot path, and the first of a peeled loop.
    steps: list[tuple[str, int]] = field(repr=False)
    loop_step: int
    # The optimizations that were off, and whether an allocator hook was installed.
    disabled: list[str]
    is_hooked: bool
    # Its id in the table of samples, and the time sampled in it and in the C code that it calls.
    profile_id: int
    seconds: float = 0.0
    is_thrown_away: bool = False

    @property
    def is_library(self) -> bool:
        return is_library(self.root.file)

    @property
    def uops(self) -> list[str]:
        """The names of the optimized uops."""
        return [uop.name for each in self.instructions for uop in each.optimized]


@dataclass
class Abort:
    location: SourceLocation
    reason: str
    reason_name: str
    # What raised an exception during the recording.
    cause: SourceLocation | None


@dataclass
class Invalidation:
    location: SourceLocation
    is_evicted: bool
    # What was running at the time.
    cause: SourceLocation | None


Event = Trace | Abort | Invalidation


def group_by_instruction(uops: list[Json]) -> list[tuple[Json, list[Uop]]]:
    """Return each instruction's first _SET_IP with its uops, and resolve their causes.

    A cause becomes the index of its instruction, and its uop unless that is a _SET_IP.
    """
    groups: list[tuple[Json, list[Uop]]] = []
    positions: list[tuple[int, Uop | None]] = []
    for facts in uops:
        uop = None
        if facts["name"] == "_SET_IP" and not facts["oparg"]:
            groups.append((facts, []))
        elif facts["name"] != "_SET_IP":
            field_names = ("name", "oparg", "detail", "is_generic", "escapes")
            uop = Uop(**{key: facts.pop(key) for key in field_names if key in facts}, facts=facts)
            groups[-1][1].append(uop)
        positions.append((len(groups) - 1, uop))
    for facts in uops:
        if "cause" in facts:
            facts["cause"] = positions[facts["cause"]]
    return groups


def read_instructions(event: Json, root: SourceLocation) -> Iterator[Instruction]:
    depth, location = 0, root
    locations_by_depth: dict[int, SourceLocation] = {}
    for (marker, recorded), (_, optimized) in zip(
        group_by_instruction(event["recorded"]),
        group_by_instruction(event["optimized"]),
        strict=True,
    ):
        if "location" in marker:
            location = locations_by_depth[depth] = SourceLocation(**marker["location"])
            opname = opcode.opname[marker["opcode"]]
        else:
            # A shim frame finishes the call that pushed it.
            location, opname = locations_by_depth.get(depth - 1, location), "END_OF_CALL"
        yield Instruction(
            location,
            marker["column"],
            opname,
            depth,
            reason=marker.get("message"),
            reason_name=marker.get("reason"),
            recorded=recorded,
            optimized=optimized,
        )
        depth += sum(uop.facts.get("frames", 0) for uop in recorded)


def read_trace(event: Json) -> Trace:
    root = SourceLocation(**event["root"])
    return Trace(
        root=root,
        is_side_trace="is_side_trace" in event,
        instructions=list(read_instructions(event, root)),
        address=event["address"],
        machine_code=bytes.fromhex(event["machine_code"]),
        steps=[(name, size) for name, size in event["steps"]],
        loop_step=event["loop_step"],
        disabled=event["disabled"].split(),
        is_hooked="is_hooked" in event,
        profile_id=event["profile_id"],
    )


def read_events(lines: Iterable[bytes]) -> Iterator[Event]:
    trees: dict[int, list[Trace]] = {}
    for line in lines:
        if not line.endswith(b"\n"):
            # A process was killed while it wrote this, or is still writing.
            return
        event = json.loads(line)
        cause = SourceLocation(**event["cause"]) if "cause" in event else None
        if event["event"] == "trace":
            trace = read_trace(event)
            if not trace.is_side_trace:
                trees[event["executor"]] = []
            trees.setdefault(event["executor"], []).append(trace)
            yield trace
        elif event["event"] == "abort":
            yield Abort(
                SourceLocation(**event["location"]), event["message"], event["reason"], cause
            )
        else:
            for trace in trees.pop(event["executor"], []):
                trace.is_thrown_away = True
            yield Invalidation(SourceLocation(**event["root"]), "is_evicted" in event, cause)
