"""Measure what NULL stores and super() gain, in instructions and in CPU time."""

import argparse
import contextlib
import functools
import math
import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import catalog
import interpreters
from catalog import Benchmark

WARMUP_CALL_COUNT = 2
TIMED_CALL_COUNT = 5

# The first checksum of each shortened program, which every later call must repeat.
checksums: dict[Benchmark, str] = {}


@dataclass(frozen=True)
class Comparison:
    title: str
    # The values of PYTHON_JIT_DISABLE without the optimization and with it.
    switches: tuple[str, str]
    benchmarks: str


COMPARISONS = (
    Comparison("NULL stores", ("null_stores", ""), "construct"),
    Comparison(
        "NULL stores, with virtual_objects off",
        ("null_stores,virtual_objects", "virtual_objects"),
        "construct",
    ),
    Comparison("super()", ("super", ""), "super_chain"),
)


@dataclass(frozen=True)
class Worker:
    process: subprocess.Popen[str]
    benchmark: Benchmark

    def time_call(self) -> float:
        """Return the CPU seconds of one call, or exit if its checksum differs."""
        assert self.process.stdin and self.process.stdout
        print(file=self.process.stdin, flush=True)
        seconds, _, checksum = self.process.stdout.readline().strip().partition(" ")
        if not checksum:
            sys.exit(f"error: {self.benchmark.name} exited with status {self.process.wait()}.")
        if checksum != (expected := checksums.setdefault(self.benchmark, checksum)):
            sys.exit(f"error: {self.benchmark.name} gave {checksum}, and earlier {expected}.")
        return float(seconds)


@contextlib.contextmanager
def start_worker(command: list[str], benchmark: Benchmark, switches: str) -> Iterator[Worker]:
    variables = {"PYTHON_JIT": "1", "PYTHON_JIT_DISABLE": switches, "PYTHONHASHSEED": "0"}
    paths = [catalog.DIRECTORY / name for name in ("gains_worker.py", f"{benchmark.program}.py")]
    with subprocess.Popen(
        [*command, "-B", *paths],
        env=interpreters.ENVIRONMENT | variables,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    ) as process:
        worker = Worker(process, benchmark)
        for _ in range(WARMUP_CALL_COUNT):
            worker.time_call()
        yield worker


@functools.cache
def count_instructions(python: str, benchmark: Benchmark, switches: str) -> int:
    """Return the number of instructions that one call executes after the warm-up."""
    with tempfile.TemporaryDirectory() as directory:
        options = ["--quiet", "--dump-before=getppid", f"--callgrind-out-file={directory}/counts"]
        command = ["valgrind", "--tool=callgrind", *options, python]
        with start_worker(command, benchmark, switches) as worker:
            worker.time_call()
        dump = Path(directory, f"counts.{WARMUP_CALL_COUNT + 1}").read_text()
        (count,) = re.findall(r"(?m)^totals: (\d+)", dump)
        return int(count)


def measure_time_ratio(python: str, benchmark: Benchmark, switches: tuple[str, str]) -> float:
    """Return the median ratio of CPU times of two new processes, whose calls alternate."""
    with (
        start_worker([python], benchmark, switches[0]) as disabled,
        start_worker([python], benchmark, switches[1]) as enabled,
    ):
        ratios = [disabled.time_call() / enabled.time_call() for _ in range(TIMED_CALL_COUNT)]
    return statistics.median(ratios)


def format_mean(ratios: list[float]) -> str:
    """Format the geometric mean of `ratios`, and two standard errors of it."""
    error = 2 * statistics.stdev(map(math.log, ratios)) / math.sqrt(len(ratios))
    return f"{statistics.geometric_mean(ratios):.3f} ±{error:.1%}"


def print_row(label: str, *cells: str) -> None:
    print(f"{label:38}" + "".join(f"{cell:>15}" for cell in cells), flush=True)


def print_comparison(
    python: str, comparison: Comparison, benchmarks: list[Benchmark], round_count: int
) -> None:
    print_row(comparison.title, "Count, off", "Count, on", "Instructions", "CPU time")
    instruction_ratios, time_ratios = [], []
    for benchmark in benchmarks:
        off, on = (count_instructions(python, benchmark, each) for each in comparison.switches)
        rounds = [
            measure_time_ratio(python, benchmark, comparison.switches) for _ in range(round_count)
        ]
        print_row(benchmark.name, f"{off:,}", f"{on:,}", f"{off / on:.3f}", format_mean(rounds))
        instruction_ratios.append(off / on)
        time_ratios.append(rounds)
    round_means = [statistics.geometric_mean(each) for each in zip(*time_ratios, strict=True)]
    instruction_mean = statistics.geometric_mean(instruction_ratios)
    print_row("= geometric mean", "", "", f"{instruction_mean:.3f}", format_mean(round_means))
    print()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("python", help="the executable of a build with the JIT")
    parser.add_argument("--benchmarks", "-b", default="", type=catalog.select_benchmarks)
    parser.add_argument("--rounds", type=int, default=12, help="pairs of timed processes")
    arguments = parser.parse_args()
    if arguments.rounds < 2:
        parser.error(f"--rounds is {arguments.rounds}, but must be at least 2")
    selections = {
        comparison: benchmarks
        for comparison in COMPARISONS
        if (
            benchmarks := [
                each
                for each in catalog.select_benchmarks(comparison.benchmarks)
                if each in arguments.benchmarks
            ]
        )
    }
    if not selections:
        parser.error("--benchmarks selects no program of the set construct")
    for program in (arguments.python, "valgrind"):
        if shutil.which(program) is None:
            parser.error(f"{program} is not installed, or is not executable")
    # The workers inherit this core.
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    for comparison, benchmarks in selections.items():
        print_comparison(arguments.python, comparison, benchmarks, arguments.rounds)


if __name__ == "__main__":
    main()
