"""Sums samples by function, and finds each function's main reason for exits or fallbacks."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from ._event_log import SourceLocation
from ._samples import COMPILED, INTERPRETED, Category, Function, Kind, Sample, Samples, Site

# One invalidation is normal during warmup.
MIN_REPORTED_INVALIDATIONS = 2
# A reason is reported if it covers this share of its function's own time.
MIN_REASON_SHARE = 0.1
# An upper estimate of the interpretation that follows one exit.
SECONDS_PER_EXIT = 1e-5

# By _PyJitExitKind.
EXIT_MESSAGES = {0: "a guard of {} fails", 8: "{} raises an exception"}
OTHER_EXIT_MESSAGE = "{} exits to the interpreter"


@dataclass
class Reason:
    kind: str
    message: str
    place: SourceLocation | None = None
    # How often the exit, the abort or the invalidation happened.
    times: int | None = None


@dataclass
class FunctionCost:
    function: Function
    # With its callees, and the collections and compilations that they start.
    total_seconds: float = 0.0
    # Its own time in each tier, with the C functions that it calls.
    compiled_seconds: float = 0.0
    interpreted_seconds: float = 0.0
    # The interpreted time outside calls of C code, and the part of that under monitoring.
    avoidable_seconds: float = 0.0
    monitored_seconds: float = 0.0
    fallback_seconds: dict[Site, float] = field(default_factory=lambda: defaultdict(float))
    reason: Reason | None = None

    @property
    def self_seconds(self) -> float:
        return self.compiled_seconds + self.interpreted_seconds

    def add_own_sample(self, sample: Sample) -> None:
        if sample.category in COMPILED:
            self.compiled_seconds += sample.seconds
        elif sample.category in INTERPRETED:
            self.interpreted_seconds += sample.seconds
        if (site := sample.instruction) and (site.reason or site.detail):
            self.fallback_seconds[site] += sample.seconds
        elif sample.category in INTERPRETED:
            self.avoidable_seconds += sample.seconds
            self.monitored_seconds += sample.seconds * sample.is_monitored


def sum_categories(samples: Iterable[Sample]) -> dict[Category, float]:
    seconds = dict.fromkeys(Category, 0.0)
    for sample in samples:
        seconds[sample.category] += sample.seconds
    return seconds


def explain_fallback(site: Site) -> Reason:
    if site.reason:
        message = f"{site.opname} falls back: {site.reason}"
    elif site.opname.startswith("CALL"):
        message = "it calls C code"
    else:
        message = f"{site.opname} runs in its generic form"
    return Reason("fallback", message, site.frame.location)


def find_commonest_event(events: dict[Site, int], kind: Kind) -> tuple[Site | None, int]:
    counts = ((site, count) for site, count in events.items() if site.kind == kind)
    return max(counts, key=lambda each: (each[1], each[0]), default=(None, 0))


def explain_interpretation(cost: FunctionCost, samples: Samples) -> Reason:
    events = samples.events.get(cost.function, {})
    is_compiled = cost.function in samples.compiled_functions
    if find_commonest_event(events, Kind.EXCLUSION)[0]:
        return Reason("excluded", "neonate.exclude() was applied to it")
    if cost.monitored_seconds > cost.avoidable_seconds / 2:
        return Reason("monitored", "a tracer, a profiler or sys.monitoring observes it")
    site, times = find_commonest_event(events, Kind.EXIT)
    if site and is_compiled and times * SECONDS_PER_EXIT > cost.avoidable_seconds:
        message = EXIT_MESSAGES.get(site.detail, OTHER_EXIT_MESSAGE).format(site.opname)
        return Reason("exit", message, site.frame.location, times)
    site, times = find_commonest_event(events, Kind.INVALIDATION)
    if site and times >= MIN_REPORTED_INVALIDATIONS:
        cause = "the JIT reached its memory limit" if site.detail else "a dependency changed"
        return Reason("invalidation", f"invalidated: {cause}", site.frame.location, times)
    roots = {site.frame for site in events if site.kind == Kind.ROOT}
    unresolved = {site: count for site, count in events.items() if site.frame not in roots}
    site, times = find_commonest_event(unresolved, Kind.ABORT)
    if site:
        return Reason("abort", f"not compiled: {site.reason}", site.frame.location, times)
    if is_compiled:
        return Reason("warmup", "interpreted during warmup, or on paths that are not hot")
    return Reason("cold", "too few calls or iterations to be compiled")


def find_main_reason(cost: FunctionCost, samples: Samples) -> Reason | None:
    site, seconds = max(cost.fallback_seconds.items(), key=lambda each: each[1], default=(None, 0))
    if max(seconds, cost.avoidable_seconds) <= MIN_REASON_SHARE * cost.self_seconds:
        return None
    if site and seconds > cost.avoidable_seconds:
        return explain_fallback(site)
    return explain_interpretation(cost, samples)


def compute_costs(samples: Samples, with_reasons: bool) -> list[FunctionCost]:
    """Return each function that is on a sampled stack, by descending self time."""
    costs: dict[Function, FunctionCost] = {}
    for sample in samples.items:
        for function in {frame.function for frame in sample.frames}:
            if function not in costs:
                costs[function] = FunctionCost(function)
            costs[function].total_seconds += sample.seconds
        if sample.frames:
            costs[sample.frames[-1].function].add_own_sample(sample)
    for cost in costs.values() if with_reasons else ():
        cost.reason = find_main_reason(cost, samples)
    return sorted(
        costs.values(), key=lambda each: (-each.self_seconds, -each.total_seconds, each.function)
    )
