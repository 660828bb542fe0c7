"""Measurements in pyperf's format, and the ratios between interpreters.

A results directory holds one suite for each interpreter, as NUMBER-LABEL.json. The first is the
reference, unless a benchmark's metadata names another. A suite omits the benchmarks that its
interpreter cannot run. Run N of every benchmark was measured in round N.
"""

import statistics
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import pyperf  # type: ignore[import-not-found]

# Runs, by benchmark (SET/NAME), by the interpreter's label.
Results = dict[str, dict[str, list[pyperf.Run]]]
Metric = Callable[[pyperf.Run], float]

SUITES = "[0-9][0-9]-*.json"


def get_warm_time(run: pyperf.Run) -> float:
    if run.get_metadata()["inputs"] == "new":
        # The calls differ in their work, and any of them can include compilation.
        return statistics.fmean(run.values)
    if run.get_metadata()["shares_core"] == "True":
        # The interpreters' calls overlap in time only as a whole.
        return statistics.fmean(run.values)
    # System load can only increase a time.
    return float(min(run.values))


def get_first_time(run: pyperf.Run) -> float:
    return float(run.warmups[0][1])


def get_peak_memory(run: pyperf.Run) -> float:
    return float(run.get_metadata()["mem_max_rss"])


def save_results(results: Results, directory: Path) -> None:
    for stale in directory.glob(SUITES):
        stale.unlink()
    for index, (label, benchmarks) in enumerate(results.items()):
        if not benchmarks:
            continue
        suite = pyperf.BenchmarkSuite([pyperf.Benchmark(runs) for runs in benchmarks.values()])
        suite.dump(str(directory / f"{index:02}-{label}.json"))


def load_results(directory: Path) -> Results:
    return {
        path.stem.partition("-")[2]: {
            benchmark.get_name(): benchmark.get_runs()
            for benchmark in pyperf.BenchmarkSuite.load(str(path))
        }
        for path in sorted(directory.glob(SUITES))
    }


def get_reference_label(results: Results) -> str:
    return next(iter(results))


def split_by_reference(results: Results) -> list[Results]:
    """Return the results of each reference, in which it is first. The first one's come last."""
    parts = []
    for reference in reversed(results):
        names = [
            name
            for name, runs in results[reference].items()
            if runs[0].get_metadata()["reference"] == reference
        ]
        if names:
            parts.append(
                {
                    label: {name: results[label][name] for name in names if name in results[label]}
                    for label in (reference, *results)
                }
            )
    return parts


def group_by_set(results: Results) -> dict[str, list[str]]:
    """Return the measured benchmarks by set."""
    grouped: dict[str, list[str]] = {}
    for name in results[get_reference_label(results)]:
        grouped.setdefault(name.partition("/")[0], []).append(name)
    return grouped


@dataclass(frozen=True)
class Ratio:
    median: float
    deviation: float  # the median absolute deviation of the rounds


def compute_ratio(
    results: Results, metric: Metric, names: list[str], numerator: str, denominator: str
) -> Ratio:
    """Divide one interpreter's values by another's of the same round, over some benchmarks."""
    by_benchmark = (
        [
            metric(a) / metric(b)
            for a, b in zip(results[numerator][n], results[denominator][n], strict=True)
        ]
        for n in names
    )
    rounds = [statistics.geometric_mean(each) for each in zip(*by_benchmark, strict=True)]
    median = statistics.median(rounds)
    return Ratio(median, statistics.median(abs(each - median) for each in rounds))
