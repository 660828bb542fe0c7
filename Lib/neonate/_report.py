"""Summarizes an event log."""

import contextlib
import os
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from . import _constructors, _event_log, _jit, _reasons
from ._constructors import Constructor
from ._costs import MIN_REPORTED_INVALIDATIONS
from ._event_log import Abort, Event, Invalidation, SourceLocation, Trace
from ._libraries import is_library
from ._reasons import MissedOptimization

EVICTED = ("the JIT reached its memory limit", _reasons.ADVICE["MEMORY_LIMIT"])
CHANGED = (
    "this changes a class, a function or a global that the compiled code relies on",
    "Change it once, before the hot code runs, or keep what varies in an instance or a local.",
)


@dataclass
class Problem:
    """Hot code whose compilation was aborted, or that was invalidated, `times` times."""

    place: SourceLocation
    times: int
    obstacle: MissedOptimization
    # The time sampled in the function itself.
    seconds: float = 0.0

    @property
    def is_library(self) -> bool:
        return is_library(self.place.file)


@dataclass
class Report:
    constructors: list[Constructor] = field(default_factory=list)
    not_compiled: list[Problem] = field(default_factory=list)
    thrown_away: list[Problem] = field(default_factory=list)
    traces: list[Trace] = field(default_factory=list, repr=False)

    def read(self, path: str, start: int = 0) -> None:
        """Read the event log at `path`, from the byte offset `start`."""
        with open(path, "rb") as log:
            log.seek(start)
            events = list(_event_log.read_events(log))
        self.traces = [event for event in events if isinstance(event, Trace)]
        self.constructors = find_distinct_constructors(self.traces)
        self.not_compiled = summarize_events(explain_aborts(events, self.traces), 1)
        self.thrown_away = summarize_events(
            explain_invalidations(events), MIN_REPORTED_INVALIDATIONS
        )


def get_sort_key(location: SourceLocation) -> tuple[bool, SourceLocation]:
    """Order user code before libraries."""
    return is_library(location.file), location


def find_distinct_constructors(traces: list[Trace]) -> list[Constructor]:
    """Keep one of each outcome at a call, preferring those of valid traces."""
    sites: dict[tuple[SourceLocation, str], dict[object, Constructor]] = defaultdict(dict)
    for is_invalidated in (False, True):
        finished_sites = set(sites)
        for trace in reversed(traces) if is_invalidated else traces:
            if trace.is_thrown_away != is_invalidated:
                continue
            for each in list(_constructors.find_constructors(trace)):
                site = (each.call or trace.instructions[0].place, each.name)
                if site not in finished_sites:
                    outcome = (each.frames_removed, each.allocation_removed)
                    sites[site].setdefault((each.stores, each.null_stores, outcome), each)
            if is_invalidated:
                finished_sites.update(sites)
    order = sorted(sites, key=lambda site: (get_sort_key(site[0]), site[1]))
    return [each for site in order for each in sites[site].values()]


def explain_aborts(
    events: list[Event], traces: list[Trace]
) -> Iterator[tuple[SourceLocation, MissedOptimization]]:
    compiled = {trace.instructions[0].place for trace in traces}
    for event in events:
        if isinstance(event, Abort) and event.location not in compiled:
            yield (
                event.location,
                MissedOptimization(event.cause or event.location, *_reasons.explain_reason(event)),
            )


def explain_invalidations(
    events: list[Event],
) -> Iterator[tuple[SourceLocation, MissedOptimization]]:
    for event in events:
        if isinstance(event, Invalidation):
            explanation = EVICTED if event.is_evicted else CHANGED
            yield event.location, MissedOptimization(event.cause or event.location, *explanation)


def summarize_events(
    events: Iterable[tuple[SourceLocation, MissedOptimization]], minimum_count: int
) -> list[Problem]:
    """Return each location with at least `minimum_count` events, and its commonest cause."""
    counts: dict[SourceLocation, Counter[MissedOptimization]] = defaultdict(Counter)
    for location, missed in events:
        counts[location][missed] += 1
    return [
        Problem(location, counts[location].total(), counts[location].most_common(1)[0][0])
        for location in sorted(counts, key=get_sort_key)
        if counts[location].total() >= minimum_count
    ]


@contextlib.contextmanager
def create_event_log() -> Iterator[str]:
    """Create an empty file. A forked child that unwinds through here does not delete it."""
    descriptor, path = tempfile.mkstemp(prefix="neonate-", suffix=".jsonl")
    os.close(descriptor)
    owner_pid = os.getpid()
    try:
        yield path
    finally:
        if os.getpid() == owner_pid:
            os.unlink(path)


@contextlib.contextmanager
def observe_events() -> Iterator[Report]:
    """An observer inside another, or inside a command, reads its part of the outer log."""
    with contextlib.ExitStack() as stack:
        path = _jit._get_event_log_path()
        if not path:
            path = stack.enter_context(create_event_log())
            _jit._set_event_log_path(path)
            stack.callback(_jit._set_event_log_path, "")
        report = Report()
        stack.callback(report.read, path, os.path.getsize(path))
        yield report
