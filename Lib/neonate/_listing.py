"""What ``python -m neonate trace`` prints."""

import dataclasses
import difflib
import itertools
import platform
import re
import subprocess
import tempfile
from collections.abc import Iterator

from ._event_log import Instruction, Json, Trace, Uop
from ._text import Printer, format_location, format_share, get_source_line, pad_cells

DISASSEMBLER = "objdump"
ARCHITECTURES = {"x86_64": "i386:x86-64", "aarch64": "aarch64"}
WIDTHS = (20, 44)


def runs_function(trace: Trace, function: str) -> bool:
    """Return whether `trace` starts in or inlines `function`, a suffix of a qualified name."""
    locations = [trace.root, *(each.place for each in trace.instructions)]
    return any(f".{each.function}".endswith(f".{function}") for each in locations)


def convert_to_json(traces: list[Trace], with_machine_code: bool) -> Json:
    def serialize_uops(listed: list[Uop]) -> list[Json]:
        return [
            {key: value for key, value in vars(each).items() if key != "facts"} for each in listed
        ]

    def serialize_instruction(each: Instruction) -> Json:
        lists = {
            "recorded": serialize_uops(each.recorded),
            "optimized": serialize_uops(each.optimized),
        }
        return vars(each) | lists | {"place": dataclasses.asdict(each.place)}

    def serialize_trace(each: Trace) -> Json:
        described = vars(each) | {
            "root": dataclasses.asdict(each.root),
            "instructions": [serialize_instruction(one) for one in each.instructions],
            "machine_code": each.machine_code.hex(),
            "is_library": each.is_library,
        }
        del described["profile_id"]
        if not with_machine_code:
            del described["machine_code"]
        return described

    return {"traces": [serialize_trace(each) for each in traces]}


def format_uop(uop: Uop) -> str:
    # The detail of an exit is the name of its oparg.
    oparg = uop.oparg if uop.name != "_EXIT_TRACE" else 0
    return " ".join(str(part) for part in (uop.name, oparg, uop.detail) if part)


def align_uops(instruction: Instruction) -> Iterator[tuple[Uop | None, Uop | None]]:
    before, after = instruction.recorded, instruction.optimized
    matcher = difflib.SequenceMatcher(
        None, [*map(format_uop, before)], [*map(format_uop, after)], False
    )
    for _, start, end, other_start, other_end in matcher.get_opcodes():
        old, new = before[start:end], after[other_start:other_end]
        # Guards come first, so a uop that replaces another belongs beside the last.
        yield from reversed(list(itertools.zip_longest(reversed(old), reversed(new))))


def print_instruction(out: Printer, instruction: Instruction) -> None:
    opname = instruction.opname
    for old, new in align_uops(instruction):
        left, right = format_uop(old) if old else "", format_uop(new) if new else "-"
        color = "" if left == right else "GREEN"
        if new and (new.escapes or new.is_generic):
            right, color = right + (" (escapes)" if new.escapes else " (generic)"), "YELLOW"
        out.print_line("    ", *pad_cells([(opname, "CYAN"), (left, ""), (right, color)], WIDTHS))
        opname = ""
    if instruction.reason:
        out.print_line("    ", (f"Why: {instruction.reason}.", "YELLOW"))


def disassemble(trace: Trace) -> Iterator[tuple[int, str]]:
    with tempfile.NamedTemporaryFile() as file:
        file.write(trace.machine_code)
        file.flush()
        command = [DISASSEMBLER, "--disassemble-all", "--no-show-raw-insn", "--target=binary"]
        command += [f"--architecture={ARCHITECTURES[platform.machine()]}"]
        command += [f"--adjust-vma={trace.address:#x}", file.name]
        listing = subprocess.check_output(command, text=True)
    for address, text in re.findall(r"^ *([0-9a-f]+):\t(.*)", listing, re.MULTILINE):
        yield int(address, 16), " ".join(text.split())


def print_machine_code(out: Printer, trace: Trace) -> None:
    labels: dict[int, list[str]] = {}
    address = trace.address
    for index, (name, size) in enumerate(trace.steps):
        if index == trace.loop_step != 0:
            labels.setdefault(address, []).append("(loop)")
        labels.setdefault(address, []).append(name)
        address += size
    labels.setdefault(address, []).append("(exits and slow paths)")
    out.print_line(("  Machine code", "BOLD_BLUE"))
    for address, text in disassemble(trace):
        if address in labels:
            out.print_line("    ", (" ".join(labels[address]), "CYAN"))
        out.print_line(f"      {address:x}  {text}")


def print_trace(out: Printer, trace: Trace, total_seconds: float, with_machine_code: bool) -> None:
    kind = "Side trace" if trace.is_side_trace else "Trace"
    recorded = sum(len(each.recorded) for each in trace.instructions)
    out.print_line(
        (f"{kind} of {trace.root.function} at {format_location(trace.root)}", "BOLD_BLUE"),
        f": {format_share(trace.seconds, total_seconds)} of the time, ",
        f"{recorded} uops recorded, {len(trace.uops)} optimized, ",
        f"{len(trace.machine_code)} bytes",
        ", invalidated" if trace.is_thrown_away else "",
    )
    titles = [("Instruction", ""), ("Recorded", ""), ("Optimized", "")]
    out.print_line("    ", *pad_cells(titles, WIDTHS))
    for _, group in itertools.groupby(trace.instructions, lambda each: format_location(each.place)):
        line = list(group)
        location = line[0].place
        out.print_line(
            "  ",
            (format_location(location), "MAGENTA"),
            "  ",
            get_source_line(location) or location.function,
        )
        for instruction in line:
            print_instruction(out, instruction)
    if with_machine_code:
        print_machine_code(out, trace)
    out.print_line()
