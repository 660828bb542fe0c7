"""Generates programs, compares their runs, and saves a shrunk reproducer for each failure."""

import argparse
import collections
import contextlib
import itertools
import os
import random
import re
import subprocess
import sys
import threading
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from pathlib import Path

from .compare import Comparison, Difference, InvalidProgram
from .generate import generate_program
from .pool import Program, WorkerPool
from .reproducers import shrink_reproducer, write_reproducer

STRESS = "PYTHON_JIT_STRESS=1"
DEFAULT_THRESHOLDS = "PYTHON_JIT=1"
# Each setting has the iteration count that makes its programs hot.
SETTINGS = [
    *[(STRESS, 48)] * 28,
    *[(STRESS, 120)] * 8,
    *[(f"{STRESS} PYTHON_JIT_FAIL_GUARDS=1", 64)] * 12,
    *[(f"{STRESS} PYTHON_JIT_DISABLE=peeling,side_traces", 32)] * 4,
    *[(f"{STRESS} PYTHON_JIT_DISABLE=virtual_objects,unboxing", 32)] * 4,
    *[(f"{STRESS} PYTHON_JIT_DISABLE=inlining,constants", 32)] * 4,
    *[(f"{STRESS} PYTHON_JIT_DISABLE=functions", 48)] * 4,
    *[(f"{STRESS} PYTHON_JIT_DISABLE=duplication", 48)] * 16,
    *[(f"{STRESS} PYTHON_JIT_DISABLE=duplication PYTHON_JIT_FAIL_GUARDS=1", 64)] * 4,
    *[(f"{DEFAULT_THRESHOLDS} PYTHON_JIT_DISABLE=duplication", 1100)] * 2,
    *[(DEFAULT_THRESHOLDS, 1100)] * 4,
    # Enough for function entries and side traces to become hot too.
    (DEFAULT_THRESHOLDS, 2200),
]
PROGRESS_INTERVAL = 1000


def get_signature(difference: Difference) -> str:
    """Return the symptom without its numbers. Failures with one signature are duplicates."""
    return f"{difference.kind} {re.sub(r'-?\d+', '0', difference.detail)}"


class Campaign:
    def __init__(self, options: argparse.Namespace) -> None:
        self.options = options
        self.settings = [each for each in SETTINGS if re.search(options.settings, each[0])]
        if not self.settings:
            raise SystemExit(f"error: --settings={options.settings} matches no setting")
        self.lock = threading.Lock()
        self.stop_requested = threading.Event()
        self.indices = itertools.count(1)
        self.programs_by_counter: collections.Counter[str] = collections.Counter()
        self.failures_by_signature: collections.Counter[str] = collections.Counter()
        self.program_count = self.skip_count = 0

    def run_worker_loop(self) -> None:
        with contextlib.closing(WorkerPool()) as pool:
            while not self.stop_requested.is_set():
                with self.lock:
                    index = next(self.indices)
                self.check_program(pool, index)

    def check_program(self, pool: WorkerPool, index: int) -> None:
        options = self.options
        seeds = random.Random(f"{options.seed} {index}")
        setting, iteration_count = seeds.choice(self.settings)
        program = generate_program(seeds.getrandbits(64), iteration_count)
        comparison = Comparison(pool, options.python, options.baseline, program)
        try:
            difference = comparison.find_difference(setting)
        except InvalidProgram:
            with self.lock:
                self.skip_count += 1
            return
        with self.lock:
            self.program_count += 1
            for name, count in comparison.counters.items():
                self.programs_by_counter[name] += count > 0
            if self.program_count == options.programs or (difference and not options.keep_going):
                self.stop_requested.set()
            elif self.program_count % PROGRESS_INTERVAL == 0:
                self.print_totals()
        if difference:
            self.save_failure(pool, index, setting, program, difference)

    def save_failure(
        self, pool: WorkerPool, index: int, setting: str, program: Program, difference: Difference
    ) -> None:
        options = self.options
        signature = get_signature(difference)
        with self.lock:
            self.failures_by_signature[signature] += 1
            if self.failures_by_signature[signature] > options.max_duplicates:
                return
        path = options.output / f"failure_{options.seed}_{index}.py"
        print(f"{path}: {setting}: {difference}", flush=True)
        write_reproducer(path, setting, difference, program.prelude + program.source)
        if not options.no_shrink:
            shrink_reproducer(pool, options.python, options.baseline, path, options.shrink_timeout)

    def print_totals(self) -> None:
        print(
            f"{self.program_count} programs, {self.skip_count} skipped,",
            f"{self.failures_by_signature.total()} failures",
            flush=True,
        )

    def print_rule_coverage(self) -> list[str]:
        """Print how many programs reached each rewrite rule, and return those that none did."""
        counts = {k: v for k, v in self.programs_by_counter.items() if k.startswith("rule_")}
        for name, count in counts.items():
            print(f"{name:28}{count:8} programs")
        return [name for name, count in counts.items() if count == 0] if counts else ["any rule"]


def is_debug_build(python: str) -> bool:
    probe = "import sys; print(sys.abiflags)"
    return "d" in subprocess.check_output([python, "-I", "-S", "-c", probe], text=True)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="fuzz", description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter
    )
    add = parser.add_argument
    add("python", help="a build with the JIT")
    add("--baseline", help="stock CPython of the same version, to compare with")
    add("--programs", type=int, default=0, help="how many to run; 0 runs until interrupted")
    add("--seed", type=int, default=random.randrange(10**9), help="determines the programs")
    add("--jobs", type=int, default=os.process_cpu_count(), help="programs to run in parallel")
    add("--settings", default="", metavar="REGEX", help="use only the settings that match")
    add("--keep-going", action="store_true", help="continue after a failure")
    add("--max-duplicates", type=int, default=5, help="reproducers to save for one symptom")
    add("--output", type=Path, default=Path("finds"), help="the directory for reproducers")
    add("--no-shrink", action="store_true", help="save reproducers as they were generated")
    add("--shrink-timeout", type=float, default=120, help="seconds for each reproducer")
    add("--shrink", type=Path, nargs="+", metavar="FILE", help="only recheck and shrink these")
    options = parser.parse_args()
    if options.baseline and is_debug_build(options.baseline) != is_debug_build(options.python):
        parser.error(
            "only one of python and --baseline is a debug build, so their C recursion limits"
            " differ. With --baseline=, the reference is python with the JIT off"
        )
    return options


def run_campaign(options: argparse.Namespace) -> int:
    print(f"seed {options.seed}", flush=True)
    campaign = Campaign(options)
    with ThreadPoolExecutor(options.jobs) as executor:
        futures = [executor.submit(campaign.run_worker_loop) for _ in range(options.jobs)]
        with contextlib.suppress(KeyboardInterrupt):
            wait(futures, return_when=FIRST_EXCEPTION)
        campaign.stop_requested.set()
    for future in futures:
        future.result()
    campaign.print_totals()
    if unreached_rules := campaign.print_rule_coverage():
        print("not reached:", *unreached_rules)
    return 1 if campaign.failures_by_signature or unreached_rules else 0


def main() -> int:
    options = parse_arguments()
    if not options.shrink:
        return run_campaign(options)
    with contextlib.closing(WorkerPool()) as pool:
        differences = [
            shrink_reproducer(pool, options.python, options.baseline, path, options.shrink_timeout)
            for path in options.shrink
        ]
    return int(any(differences))


if __name__ == "__main__":
    sys.exit(main())
