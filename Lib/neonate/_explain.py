"""What ``python -m neonate explain`` prints."""

import dataclasses

from ._constructors import Constructor
from ._event_log import Json
from ._reasons import LIBRARY_ADVICE, MissedOptimization
from ._report import Problem, Report
from ._text import TITLE_COLOR, Cell, Printer, format_location, format_share, get_source_line
from ._weights import Coverage, select_top

COLUMN_TITLES = (
    "Time",
    "Constructor",
    "Defined at",
    "Called at",
    "NULL stores",
    "Frames",
    "Allocation",
    "Notes",
)


def convert_to_json(report: Report, coverage: Coverage) -> Json:
    def serialize_entry(each: Constructor | Problem) -> Json:
        return dataclasses.asdict(each) | {"is_library": each.is_library}

    return {
        "coverage": dataclasses.asdict(coverage),
        "constructors": [
            serialize_entry(each)
            | {"frames_removed": each.frames_removed, "allocation_removed": each.allocation_removed}
            for each in report.constructors
        ],
        "not_compiled": [serialize_entry(each) for each in report.not_compiled],
        "thrown_away": [serialize_entry(each) for each in report.thrown_away],
    }


def format_removal(is_removed: bool) -> Cell:
    return ("removed", "GREEN") if is_removed else ("kept", "YELLOW")


def list_missed_optimizations(each: Constructor) -> list[tuple[MissedOptimization, str]]:
    stores = [(missed, "a NULL store") for missed in each.store_obstacles]
    others = (
        (each.frame_obstacle, "removing the frames"),
        (each.allocation_obstacle, "removing the allocation"),
    )
    return stores + [(missed, optimization) for missed, optimization in others if missed]


def print_missed_optimization(out: Printer, missed: MissedOptimization) -> None:
    out.print_line(
        "    ",
        (format_location(missed.place), "MAGENTA"),
        f"  {get_source_line(missed.place)}".rstrip(),
    )
    out.print_line("    Why: ", missed.reason, ".")
    if missed.advice != LIBRARY_ADVICE:
        out.print_line("    Change: ", missed.advice)


def print_constructors(
    out: Printer, constructors: list[Constructor], total_seconds: float, limit: int | None
) -> None:
    """Print the table, and below it each missed optimization once, however many rows have it."""
    notes: dict[MissedOptimization, dict[str, None]] = {}
    rows = [[(title, TITLE_COLOR) for title in COLUMN_TITLES]]
    listed = select_top(constructors, limit)
    for each in listed:
        for missed, optimization in list_missed_optimizations(each):
            notes.setdefault(missed, {})[optimization] = None
        numbers = {list(notes).index(missed) + 1 for missed, _ in list_missed_optimizations(each)}
        stores = f"{each.null_stores} of {each.stores}" if each.stores else "-"
        rows.append(
            [
                (format_share(each.seconds, total_seconds), ""),
                (each.name, ""),
                (format_location(each.definition) if each.definition else "-", ""),
                (format_location(each.call) if each.call else "-", ""),
                (stores, "YELLOW" if each.store_obstacles else "GREEN"),
                format_removal(each.frames_removed),
                format_removal(each.allocation_removed),
                (" ".join(map(str, sorted(numbers))) or "-", ""),
            ]
        )
    out.print_table(rows)
    out.print_omissions(len(constructors) - len(listed))
    for number, (missed, optimizations) in enumerate(notes.items(), 1):
        out.print_line()
        out.print_line((f"[{number}]", TITLE_COLOR), " Prevents ", ", ".join(optimizations))
        print_missed_optimization(out, missed)


def print_problems(
    out: Printer, title: str, problems: list[Problem], total_seconds: float, limit: int | None
) -> None:
    listed = select_top(problems, limit)
    for each in listed:
        times = "once" if each.times == 1 else f"{each.times} times"
        out.print_line()
        out.print_line(
            (title, "BOLD_RED"),
            f" {each.place.function} at {format_location(each.place)}, {times}",
            f" ({format_share(each.seconds, total_seconds)} of the time)",
        )
        print_missed_optimization(out, each.obstacle)
    out.print_omissions(len(problems) - len(listed))


def print_coverage(out: Printer, coverage: Coverage) -> None:
    if not coverage.seconds:
        out.print_line("The Python code ran too briefly to be sampled.")
        return
    share = format_share(coverage.interpreted_seconds, coverage.seconds)
    out.print_line(
        f"Python code took {coverage.seconds:.2f} s, and {share} of that was not compiled."
    )
    out.print_line(
        f"{coverage.uncompiled_functions} of the {coverage.sampled_functions} sampled functions, ",
        f"with {format_share(coverage.uncompiled_seconds, coverage.seconds)} of the time, ",
        "have no machine code.",
    )


def print_report(out: Printer, report: Report, coverage: Coverage, limit: int | None) -> None:
    if report.traces:
        print_coverage(out, coverage)
        out.print_line()
    if report.constructors:
        print_constructors(out, report.constructors, coverage.seconds, limit)
    elif report.traces:
        out.print_line("The code that the JIT compiled calls no constructor.")
    else:
        out.print_line("The JIT compiled nothing.")
    print_problems(out, "Not compiled:", report.not_compiled, coverage.seconds, limit)
    print_problems(out, "Thrown away:", report.thrown_away, coverage.seconds, limit)
