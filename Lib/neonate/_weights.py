"""Gives the entries of a report their sampled time, and orders them by it."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

from ._constructors import Constructor
from ._costs import compute_costs
from ._report import Report
from ._samples import Samples


class Entry(Protocol):
    seconds: float

    @property
    def is_library(self) -> bool: ...


@dataclass
class Coverage:
    """The time of Python code in each tier, with the C functions that it calls."""

    compiled_seconds: float
    interpreted_seconds: float
    # The functions that have samples of their own, and those of them that are in no trace.
    sampled_functions: int
    uncompiled_functions: int
    uncompiled_seconds: float

    @property
    def seconds(self) -> float:
        return self.compiled_seconds + self.interpreted_seconds


def set_weights[T: Entry](entries: list[T], get_seconds: Callable[[T], float]) -> None:
    """Sort the user's own code first, and each group by descending time."""
    for each in entries:
        each.seconds = round(get_seconds(each), 6)
    entries.sort(key=lambda each: (each.is_library, -each.seconds))


def select_top[T: Entry](entries: list[T], limit: int | None) -> list[T]:
    """Return the first `limit` entries of the user's own code, and as many of libraries."""
    own = [each for each in entries if not each.is_library]
    return own[:limit] + [each for each in entries if each.is_library][:limit]


def weigh_report(report: Report, samples: Samples) -> Coverage:
    trace_seconds: dict[int, float] = defaultdict(float)
    call_seconds: dict[tuple[str, str, int], float] = defaultdict(float)
    for sample in samples.items:
        trace_seconds[sample.trace_id] += sample.seconds
        for frame in set(sample.frames):
            call_seconds[frame.function.file, frame.function.name, frame.offset] += sample.seconds
    trace_seconds[0] = 0.0
    costs = compute_costs(samples, with_reasons=False)
    self_seconds: dict[tuple[str, str], float] = defaultdict(float)
    total_seconds: dict[tuple[str, str], float] = defaultdict(float)
    for cost in costs:
        self_seconds[cost.function.file, cost.function.name] += cost.self_seconds
        total_seconds[cost.function.file, cost.function.name] += cost.total_seconds

    def get_constructor_seconds(each: Constructor) -> float:
        location = each.location
        if each.call:
            return call_seconds[location.file, location.function, location.offset]
        return total_seconds[location.file, location.function]

    set_weights(report.constructors, get_constructor_seconds)
    set_weights(report.traces, lambda each: trace_seconds[each.profile_id])
    for problems in report.not_compiled, report.thrown_away:
        set_weights(problems, lambda each: self_seconds[each.place.file, each.place.function])
    sampled = [each for each in costs if each.self_seconds]
    uncompiled = [each for each in sampled if each.function not in samples.compiled_functions]
    return Coverage(
        round(sum(each.compiled_seconds for each in sampled), 6),
        round(sum(each.interpreted_seconds for each in sampled), 6),
        len(sampled),
        len(uncompiled),
        round(sum(each.self_seconds for each in uncompiled), 6),
    )
