"""Runs the benchmarks on several interpreters in turn, and compares them."""

import argparse
import itertools
import math
import sys
import tempfile
from pathlib import Path

import catalog
import cores
import interpreters
import pyperf  # type: ignore[import-not-found]
import report
import results
from catalog import Benchmark
from interpreters import Interpreter
from runner import Runner, UnsupportedError

# Rounds, then the seconds of warm-up and the measured calls of each process.
FULL = (3, 3.0, 4)
QUICK = (2, 1.0, 2)

RoundRuns = list[tuple[Interpreter, pyperf.Run]]


def parse_positive_int(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return int(text)


def parse_seconds(text: str) -> float:
    if not 0 <= float(text) < math.inf:
        raise argparse.ArgumentTypeError("must be a finite number that is at least 0")
    return float(text)


def add_libraries_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--libraries",
        type=Path,
        default=Path(sys.prefix).parent / "libraries",
        metavar="DIRECTORY",
        help="the directory that `make install-bench-libraries` wrote (default: %(default)s)",
    )


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "-b",
        "--benchmarks",
        type=catalog.select_benchmarks,
        default="",
        help=f"sets and names, with commas between (default: all but {catalog.HELD_OUT_SET})",
    )
    parser.add_argument("--quick", action="store_true", help="fewer rounds and fewer calls")
    parser.add_argument("--rounds", type=parse_positive_int, help="processes for each measurement")
    parser.add_argument(
        "--warmup",
        type=parse_seconds,
        metavar="SECONDS",
        help=f"the warm-up time of each process (default: {FULL[1]:g}, or {QUICK[1]:g} if --quick)",
    )
    parser.add_argument(
        "--cpu-time",
        dest="clock",
        action="store_const",
        const="process_time",
        default="perf_counter",
        help="count user and system time, which other processes disturb less than elapsed time",
    )
    parser.add_argument(
        "--share-cores",
        action="store_true",
        help="run the interpreters concurrently on one core, and count CPU time",
    )
    add_libraries_argument(parser)
    parser.add_argument(
        "--library-reference",
        metavar="LABEL",
        help="the reference for the library sets (default: the first interpreter)",
    )
    parser.add_argument("-o", "--output", type=Path, help="the directory for pyperf's JSON files")
    arguments = interpreters.parse_arguments(parser)
    if arguments.library_reference not in (None, *(python.label for python in arguments.pythons)):
        parser.error(f"--library-reference: no interpreter is {arguments.library_reference!r}")
    needs_libraries = any(benchmark.uses_libraries for benchmark in arguments.benchmarks)
    if needs_libraries and not arguments.libraries.is_dir():
        parser.error(f"{arguments.libraries} is missing; run `make install-bench-libraries`")
    if arguments.output:
        try:
            arguments.output.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            parser.error(f"cannot use the output directory: {error}")
    return arguments


def print_progress(text: str) -> None:
    if sys.stderr.isatty():
        print(f"\r\033[K{text}", end="", file=sys.stderr, flush=True)
    elif text:
        print(text, file=sys.stderr, flush=True)


def select_reference(arguments: argparse.Namespace, benchmark: Benchmark) -> str:
    label = arguments.library_reference if benchmark.uses_libraries else None
    return str(label or arguments.pythons[0].label)


def prepare_benchmarks(
    runner: Runner, arguments: argparse.Namespace
) -> tuple[results.Results, list[str]]:
    """Return empty results for what can be measured, and a message for what cannot."""
    measured: results.Results = {python.label: {} for python in arguments.pythons}
    messages = []
    for benchmark in arguments.benchmarks:
        print_progress(f"Caching bytecode: {benchmark.name}")
        labels = []
        for python in arguments.pythons:
            try:
                runner.cache_bytecode(python, benchmark)
            except UnsupportedError as error:
                messages.append(f"{python.label} cannot run {benchmark.name}: {error}")
            else:
                labels.append(python.label)
        if select_reference(arguments, benchmark) not in labels:
            messages.append(f"{benchmark.name} is omitted, because the reference cannot run it.")
            continue
        for label in labels:
            measured[label][benchmark.name] = []
    return measured, messages


def measure_rounds(
    runner: Runner, arguments: argparse.Namespace, round_count: int, measured: results.Results
) -> None:
    def measure_round(task: tuple[int, Benchmark], core: int | None) -> RoundRuns:
        round_index, benchmark = task
        print_progress(f"Round {round_index + 1} of {round_count}: {benchmark.name}")
        reference_label = select_reference(arguments, benchmark)

        def measure_interpreter(python: Interpreter) -> pyperf.Run:
            try:
                return runner.measure_benchmark(python, benchmark, reference_label, core)
            except UnsupportedError as error:
                sys.exit(f"\nerror: {benchmark.name} failed on {python.label}: {error}")

        # The order alternates, so that a drift in the machine's speed biases no ratio.
        pythons = arguments.pythons[:: -1 if round_index % 2 else 1]
        pythons = [python for python in pythons if benchmark.name in measured[python.label]]
        return cores.map_interpreters(measure_interpreter, pythons, core)

    tasks = list(itertools.product(range(round_count), arguments.benchmarks))
    with cores.submit_benchmarks(measure_round, tasks, arguments.share_cores) as futures:
        for (_, benchmark), future in zip(tasks, futures, strict=True):
            for python, run in future.result():
                measured[python.label][benchmark.name].append(run)


def main() -> None:
    arguments = parse_arguments()
    round_count, warmup_seconds, value_count = QUICK if arguments.quick else FULL
    with tempfile.TemporaryDirectory() as bytecode_directory:
        runner = Runner(
            library_directory=arguments.libraries,
            bytecode_directory=Path(bytecode_directory),
            warmup_seconds=warmup_seconds if arguments.warmup is None else arguments.warmup,
            value_count=value_count,
            clock="process_time" if arguments.share_cores else arguments.clock,
        )
        measured, messages = prepare_benchmarks(runner, arguments)
        measure_rounds(runner, arguments, arguments.rounds or round_count, measured)
    print_progress("")
    print(*report.format_tables(measured), *messages, sep="\n")
    if not any(measured.values()):
        sys.exit("error: no benchmark was measured.")
    if arguments.output:
        results.save_results(measured, arguments.output)
        print(f"pyperf's files are in {arguments.output}.")


if __name__ == "__main__":
    main()
