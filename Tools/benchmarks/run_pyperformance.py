"""Runs pyperformance's benchmarks on several interpreters in turn, and compares them.

pyperformance's own command runs one interpreter to its end, which a machine whose speed drifts
does not allow. So this takes its list, its scripts and their requirements, and runs those.
"""

import argparse
import contextlib
import functools
import itertools
import shutil
import statistics
import subprocess
import sys
import tempfile
import threading
from pathlib import Path
from typing import Any

import cores
import interpreters
import pyperf  # type: ignore[import-not-found]
import report
import results
from interpreters import Interpreter
from pyperformance._manifest import load_manifest  # type: ignore[import-not-found]

CORE = (
    "chaos comprehensions deltablue fannkuch float generators go hexiom meteor_contest nbody"
    " nqueens pyflate raytrace richards richards_super spectral_norm"
).split()

# Each round is one worker process. By default, pyperf gives a JIT more warm-ups and values.
FULL = ["--warmups=3", "--values=5"]
QUICK = ["--warmups=2", "--values=2"]
CALIBRATION = ["--calibrate-loops", "--warmups=0", "--values=1"]

CPU_CLOCK = Path(__file__).resolve().with_name("cpu_clock")

# These listen on a fixed port, so only one runs at a time.
SERVERS = {"asyncio_tcp", "asyncio_tcp_ssl", "asyncio_websockets", "fastapi"}
SERVER_LOCK = threading.Lock()
INSTALL_LOCK = threading.Lock()

# These write in their own directory, so each process gets a copy of it.
WRITERS = {"2to3", "sphinx"}


class BenchmarkError(Exception):
    """A benchmark does not install or run on an interpreter."""


def select_benchmarks(text: str) -> list[Any]:
    """Return the benchmarks that a list of names and groups selects."""
    manifest = load_manifest(None)
    known = {benchmark.name: [benchmark] for benchmark in manifest.benchmarks}
    known |= {group: list(manifest.resolve_group(group)) for group in {"all", *manifest.groups}}
    known["core"] = [known[name][0] for name in CORE]
    words = text.replace(",", " ").split() or ["core"]
    if unknown := [word for word in words if word not in known]:
        raise argparse.ArgumentTypeError(f"pyperformance has no benchmark or group {unknown[0]!r}")
    return sorted({*known[word] for word in words}, key=lambda each: each.name)


def run_command(python: Interpreter, *command: object) -> None:
    process = subprocess.run(
        list(map(str, command)),
        env=interpreters.ENVIRONMENT | python.variables,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    if process.returncode:
        errors = [line for line in process.stdout.splitlines() if "error" in line.lower()]
        raise BenchmarkError(
            f"{python.label}: {errors[0].strip() if errors else process.returncode}"
        )


def prepare_environment(python: Interpreter, directory: Path, requirements: Path) -> Path:
    """Return the Python of the interpreter's environment, which then has the requirements."""
    root = directory / "environments" / python.executable.strip("/").replace("/", "-")
    executable, installed = root / "bin" / "python", root / "installed"
    if not installed.exists():
        run_command(python, python.executable, "-m", "venv", root)
        # Some of the pinned packages import distutils, which setuptools provides.
        run_command(
            python,
            executable,
            "-m",
            "pip",
            "install",
            "setuptools",
            f"pyperf=={pyperf.__version__}",
        )
        installed.mkdir()
    stamp_path = installed / requirements.parent.name
    if requirements.exists() and not stamp_path.exists():
        run_command(python, executable, "-m", "pip", "install", "--requirement", requirements)
        stamp_path.touch()
    return executable


def measure_benchmark(
    benchmark: Any, options: list[str], directory: Path, core: int | None, python: Interpreter
) -> list[Any]:
    """Return the results of one of pyperf's workers."""
    with INSTALL_LOCK:
        executable = prepare_environment(python, directory, Path(benchmark.requirements_lockfile))
    prefix = cores.get_affinity_prefix(core)
    if core is not None:
        prefix += ["env", f"PYTHONPATH={CPU_CLOCK}"]
    with (
        tempfile.TemporaryDirectory() as temporary_directory,
        SERVER_LOCK if benchmark.name in SERVERS else contextlib.nullcontext(),
    ):
        script, part = Path(benchmark.runscript), f"{temporary_directory}/part.json"
        if benchmark.name in WRITERS:
            script = shutil.copytree(script.parent, Path(temporary_directory, "copy")) / script.name
        options = [*benchmark.extra_opts, *options, "--worker", f"--output={part}"]
        run_command(python, *prefix, executable, script, *options)
        return list(pyperf.BenchmarkSuite.load(part))


def compare_interpreters(
    arguments: argparse.Namespace, benchmark: Any, directory: Path, core: int | None
) -> results.Results:
    """Measure the interpreters in turn, or all at once if they share a core."""
    measured: results.Results = {python.label: {} for python in arguments.pythons}
    group = "core" if benchmark.name in CORE else "others"
    # A script may have several tasks. The reference's number of loops serves all.
    tasks = measure_benchmark(benchmark, CALIBRATION, directory, core, arguments.pythons[0])
    rounds = range(arguments.rounds or (1 if arguments.quick else 5))
    for (index, task), number in itertools.product(enumerate(tasks), rounds):
        name = f"{group}/{task.get_name()}"
        options = [f"--worker-task={index}", f"--loops={task.get_runs()[-1].get_loops()}"]
        options += QUICK if arguments.quick else FULL
        pythons = arguments.pythons[:: -1 if (index + number) % 2 else 1]
        measure = functools.partial(measure_benchmark, benchmark, options, directory, core)
        for python, (part,) in cores.map_interpreters(measure, pythons, core):
            run = pyperf.Run(part.get_values(), metadata={"name": name}, collect_metadata=False)
            measured[python.label].setdefault(name, []).append(run)
    return measured


def compare_all(
    arguments: argparse.Namespace, directory: Path
) -> tuple[results.Results, list[str]]:
    """Return the results, which are saved incrementally, and a message for each skipped one."""
    measured: results.Results = {python.label: {} for python in arguments.pythons}
    skip_messages = []
    with cores.submit_benchmarks(
        lambda benchmark, core: compare_interpreters(arguments, benchmark, directory, core),
        arguments.benchmarks,
        arguments.share_cores,
    ) as futures:
        for index, (benchmark, future) in enumerate(
            zip(arguments.benchmarks, futures, strict=True)
        ):
            print(f"{index + 1} of {len(futures)}: {benchmark.name}", file=sys.stderr)
            try:
                for label, runs in future.result().items():
                    measured[label] |= runs
                results.save_results(measured, directory)
            except BenchmarkError as failure:
                skip_messages.append(f"{benchmark.name} is skipped. On {failure}")
    return measured, skip_messages


def get_mean_time(run: pyperf.Run) -> float:
    return statistics.fmean(run.values)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add(
        "-b",
        "--benchmarks",
        type=select_benchmarks,
        default="",
        help="names and groups (default: core)",
    )
    add("--quick", action="store_true", help="fewer values, and one round")
    add("--rounds", type=int, help="processes for each result (default: 5)")
    add("--share-cores", action="store_true", help="run the interpreters at once, in CPU time")
    add(
        "-o",
        "--output",
        type=Path,
        required=True,
        help="the directory for results and environments",
    )
    arguments = interpreters.parse_arguments(parser)
    if len(arguments.pythons) < 2:
        parser.error("a comparison needs two interpreters")
    directory = arguments.output.resolve()
    directory.mkdir(parents=True, exist_ok=True)
    measured, skip_messages = compare_all(arguments, directory)
    if names := list(measured[results.get_reference_label(measured)]):
        print(*report.format_table(measured, "Speed", get_mean_time, is_time=True), sep="\n")
        for label in list(measured)[1:]:
            ratio = results.compute_ratio(
                measured, get_mean_time, names, results.get_reference_label(measured), label
            )
            print(f"{label}, geometric mean of all {len(names)}: {ratio.median:.2f}")
    print(*skip_messages, sep="\n")
    sys.exit(0 if names else 1)


if __name__ == "__main__":
    main()
