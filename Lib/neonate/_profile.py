"""What ``python -m neonate profile`` prints, and its flame graph."""

import dataclasses
from collections import defaultdict
from typing import TextIO

from ._costs import FunctionCost, Reason, sum_categories
from ._event_log import Json
from ._libraries import is_library
from ._samples import TRUNCATED, Category, Function, Samples
from ._text import TITLE_COLOR, Printer, escape_text, format_path, format_share

CATEGORY_NAMES = {
    Category.MACHINE_CODE: "machine code",
    Category.INTERPRETER: "interpreter",
    Category.C_FROM_MACHINE_CODE: "C functions",
    Category.C_FROM_INTERPRETER: "C functions",
    Category.COLLECTOR: "collector",
    Category.COMPILER: "compiler",
}
# A shorter program has under 100 samples, at the common 250 ticks a second.
MIN_PRECISE_SECONDS = 0.4


def sum_named_categories(samples: Samples) -> dict[str, float]:
    seconds: dict[str, float] = defaultdict(float)
    for category, amount in sum_categories(samples.items).items():
        seconds[CATEGORY_NAMES[category]] += amount
    return seconds


def convert_to_json(samples: Samples, costs: list[FunctionCost]) -> Json:
    seconds = sum_named_categories(samples)
    return {
        "seconds": round(sum(seconds.values()), 6),
        "lost_seconds": round(samples.lost_seconds, 6),
        "categories": {
            name.lower().replace(" ", "_"): round(amount, 6) for name, amount in seconds.items()
        },
        "functions": [
            {
                "function": each.function.name,
                "file": each.function.file,
                "line": each.function.line,
                "is_library": is_library(each.function.file),
                "self_seconds": round(each.self_seconds, 6),
                "total_seconds": round(each.total_seconds, 6),
                "compiled_seconds": round(each.compiled_seconds, 6),
                "reason": each.reason and dataclasses.asdict(each.reason),
            }
            for each in costs
            if each.function != TRUNCATED.function
        ],
    }


def format_function(function: Function) -> str:
    return f"{function.name} ({format_path(function.file)}:{function.line})"


def format_reason(reason: Reason) -> str:
    line = f"line {reason.place.line}: " if reason.place else ""
    # Exits are sampled.
    about = "about " if reason.kind == "exit" else ""
    times = f" ({about}{reason.times:,} times)" if (reason.times or 0) > 1 else ""
    return f"{line}{reason.message}{times}"


def print_categories(out: Printer, samples: Samples, total: float) -> None:
    for name, seconds in sum_named_categories(samples).items():
        detail = ""
        if name == CATEGORY_NAMES[Category.C_FROM_MACHINE_CODE]:
            compiled = sum_categories(samples.items)[Category.C_FROM_MACHINE_CODE]
            detail = f" ({format_share(compiled, total)} called from machine code)"
        out.print_line(f"{format_share(seconds, total):>6}  {name}{detail}")


def print_profile(
    out: Printer, samples: Samples, costs: list[FunctionCost], limit: int | None
) -> None:
    total = sum(each.seconds for each in samples.items)
    caveat = ", too little for precise shares" if total < MIN_PRECISE_SECONDS else ""
    out.print_line((f"{total:.2f} s of CPU time{caveat}", TITLE_COLOR))
    if samples.lost_seconds:
        out.print_line(f"The profile was full, and omits the last {samples.lost_seconds:.2f} s.")
    print_categories(out, samples, total)
    costs = [each for each in costs if each.self_seconds]
    out.print_line(("  Self   Total  Compiled  Function, and its main reason", TITLE_COLOR))
    for each in costs[:limit]:
        out.print_line(
            f"{format_share(each.self_seconds, total):>6}  ",
            f"{format_share(each.total_seconds, total):>6}  ",
            f"{each.compiled_seconds / each.self_seconds:>8.0%}  ",
            format_function(each.function),
        )
        if each.reason:
            out.print_line(" " * 18, (format_reason(each.reason), "YELLOW"))
    if rest := costs[len(costs[:limit]) :]:
        share = format_share(sum(each.self_seconds for each in rest), total)
        out.print_line(f"{share:>6}  in {len(rest)} more, which --all lists")


def write_flame_graph(file: TextIO, samples: Samples) -> None:
    """Write collapsed stacks: frames separated by semicolons, then a space and milliseconds."""
    labels = {TRUNCATED.function: TRUNCATED.function.name}
    stacks: dict[str, float] = defaultdict(float)
    for sample in samples.items:
        functions = [frame.function for frame in sample.frames]
        for function in set(functions).difference(labels):
            labels[function] = escape_text(format_function(function)).replace(";", r"\x3b")
        leaf = f"[{CATEGORY_NAMES[sample.category]}]"
        stacks[";".join([*(labels[each] for each in functions), leaf])] += sample.seconds
    for stack, seconds in sorted(stacks.items()):
        print(stack, round(seconds * 1000), file=file)
