"""Reads the table of samples whose records Python/jit/diagnostics/profile.h defines."""

import _opcode_metadata  # type: ignore[import-not-found]
import bisect
import contextlib
import enum
import functools
import mmap
import opcode
import os
import struct
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from ._event_log import SourceLocation

TABLE_BYTES = 64 << 20
BUCKET_COUNT = 1 << 18
TABLE_HEADER = struct.Struct("=QQ")
RECORD_HEADER = struct.Struct("=QII")
KIND_BITS = 8
MICROSECOND = 1e-6
# The calls, except those that are specialized for a Python function.
C_CALL_OPCODES = {
    number
    for name, number in (opcode.opmap | _opcode_metadata._specialized_opmap).items()
    if name.startswith("CALL") and not name.startswith(("CALL_PY", "CALL_BOUND", "CALL_ALLOC"))
}


class Kind(enum.IntEnum):
    """The kinds of record, except text. The kind of text is the size of its characters."""

    FUNCTION = 5
    STACK = enum.auto()
    SAMPLE = enum.auto()
    TRACE = enum.auto()
    INSTRUCTION = enum.auto()
    ROOT = enum.auto()
    EXIT = enum.auto()
    ABORT = enum.auto()
    INVALIDATION = enum.auto()
    EXCLUSION = enum.auto()


class Category(enum.IntEnum):
    MACHINE_CODE = 0
    INTERPRETER = enum.auto()
    C_FROM_MACHINE_CODE = enum.auto()
    C_FROM_INTERPRETER = enum.auto()
    COLLECTOR = enum.auto()
    COMPILER = enum.auto()


COMPILED = (Category.MACHINE_CODE, Category.C_FROM_MACHINE_CODE)
INTERPRETED = (Category.INTERPRETER, Category.C_FROM_INTERPRETER)


class Function(NamedTuple):
    name: str
    file: str
    line: int


class Frame(NamedTuple):
    function: Function
    offset: int
    line: int

    @property
    def location(self) -> SourceLocation:
        return SourceLocation(self.function.file, self.line, self.function.name, self.offset)


TRUNCATED = Frame(Function("[outer frames]", "", 0), 0, 0)


class Site(NamedTuple):
    """An instruction that was compiled, or at which an event of `kind` happened."""

    kind: Kind
    frame: Frame
    opname: str
    # Whether an instruction is generic or an executor was evicted, or the kind of an exit.
    detail: int
    reason: str


class Sample(NamedTuple):
    """All the samples that had the same state."""

    seconds: float
    # The outermost first, with the inlined ones. Empty while no Python code runs.
    frames: tuple[Frame, ...]
    category: Category
    trace_id: int
    # The compiled instruction that ran, or the interpreted call of C code.
    instruction: Site | None
    is_monitored: bool


@dataclass
class Samples:
    items: list[Sample] = field(default_factory=list)
    # For each function, how often each of its events happened.
    events: dict[Function, dict[Site, int]] = field(default_factory=lambda: defaultdict(dict))
    # The functions that some trace starts in or inlines.
    compiled_functions: set[Function] = field(default_factory=set)
    # The time after the table was full.
    lost_seconds: float = 0.0


class TableReader:
    """A child of the program may still be adding records, but none changes except its count."""

    def __init__(self, table: mmap.mmap) -> None:
        self.table = table
        self.read_function = functools.cache(self.decode_function)
        self.read_frames = functools.cache(self.decode_frames)

    def list_records(self) -> Iterator[tuple[int, int, int]]:
        """Yield the id, the kind and the count of each record."""
        buckets = struct.unpack_from(f"={BUCKET_COUNT}I", self.table, TABLE_HEADER.size)
        for first_id in filter(None, buckets):
            next_id = first_id
            while record_id := next_id:
                count, next_id, size_and_kind = RECORD_HEADER.unpack_from(self.table, record_id)
                yield record_id, size_and_kind % (1 << KIND_BITS), count

    def read_size_and_kind(self, record_id: int) -> tuple[int, int]:
        size_and_kind: int = RECORD_HEADER.unpack_from(self.table, record_id)[2]
        return divmod(size_and_kind, 1 << KIND_BITS)

    def read_words(self, record_id: int) -> tuple[int, ...]:
        count = self.read_size_and_kind(record_id)[0] // 4
        return struct.unpack_from(f"={count}i", self.table, record_id + RECORD_HEADER.size)

    def read_text(self, record_id: int) -> str:
        if not record_id:
            return ""
        size, kind = self.read_size_and_kind(record_id)
        layout = f"={size // kind}{'BHI'[kind // 2]}"
        characters = struct.unpack_from(layout, self.table, record_id + RECORD_HEADER.size)
        return "".join(map(chr, characters))

    def decode_function(self, record_id: int) -> tuple[Function, list[tuple[int, int]]]:
        """Also return the offset at which each range of its bytecode ends, and its line."""
        name, file, line_table, line = self.read_words(record_id)
        code = (lambda: None).__code__.replace(
            co_linetable=self.read_text(line_table).encode("latin-1"), co_firstlineno=line
        )
        lines = [(end, number or line) for _, end, number in code.co_lines()]
        return Function(self.read_text(name), self.read_text(file), line), lines

    def decode_frame(self, function_id: int, offset: int) -> Frame:
        if not function_id:
            return TRUNCATED
        function, lines = self.read_function(function_id)
        index = bisect.bisect(lines, offset, key=lambda each: each[0])
        return Frame(function, offset, lines[index][1] if index < len(lines) else function.line)

    def decode_frames(self, record_id: int) -> tuple[int, list[Frame]]:
        """Return the id of a stack record's caller, and its frames."""
        caller_id, *words = self.read_words(record_id)
        return caller_id, list(map(self.decode_frame, words[::2], words[1::2]))

    def read_stack(self, stack_id: int) -> list[Frame]:
        stack: list[Frame] = []
        while stack_id:
            stack_id, frames = self.read_frames(stack_id)
            stack[:0] = frames
        return stack

    def read_site(self, record_id: int, kind: Kind) -> tuple[list[Frame], Site | None]:
        stack_id, number, detail, reason = self.read_words(record_id)
        frames = self.read_stack(stack_id)
        if not frames:
            return frames, None
        return frames, Site(kind, frames[-1], opcode.opname[number], detail, self.read_text(reason))

    def read_sample(self, record_id: int, microseconds: int) -> Sample:
        words = self.read_words(record_id)
        stack_id, category, trace_id, instruction_id, is_monitored, number = words
        frames, instruction = self.read_stack(stack_id), None
        if frames and instruction_id:
            # The trace's frames that follow the innermost one in memory are the removed ones.
            trace_frames, site = self.read_site(instruction_id, Kind.INSTRUCTION)
            functions = [each.function for each in trace_frames]
            if frames[-1].function in functions:
                frames[-1:] = trace_frames[functions.index(frames[-1].function) :]
                instruction = site
        elif frames and category == Category.C_FROM_INTERPRETER and number in C_CALL_OPCODES:
            instruction = Site(Kind.INSTRUCTION, frames[-1], "CALL", True, "")
        return Sample(
            microseconds * MICROSECOND,
            tuple(frames),
            Category(category),
            trace_id,
            instruction,
            bool(is_monitored),
        )

    def read_samples(self) -> Samples:
        samples = Samples(lost_seconds=TABLE_HEADER.unpack_from(self.table)[0] * MICROSECOND)
        for record_id, kind, count in self.list_records():
            if kind == Kind.SAMPLE and count:
                samples.items.append(self.read_sample(record_id, count))
            elif kind >= Kind.INSTRUCTION and (site := self.read_site(record_id, Kind(kind))[1]):
                if kind == Kind.INSTRUCTION:
                    samples.compiled_functions.add(site.frame.function)
                else:
                    events = samples.events[site.frame.function]
                    events[site] = events.get(site, 0) + count
        return samples


@contextlib.contextmanager
def create_table() -> Iterator[str]:
    """Yield the path of an empty table, which is in memory and ends with its last user."""
    with open(os.memfd_create("neonate-profile"), "rb+") as file:
        file.truncate(TABLE_BYTES)
        yield f"/proc/{os.getpid()}/fd/{file.fileno()}"


def read_table(path: str) -> Samples:
    with open(path, "rb") as file, mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as table:
        return TableReader(table).read_samples()
