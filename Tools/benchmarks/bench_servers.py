"""Compares interpreters on Django under gunicorn and on Starlette under uvicorn, loaded by wrk."""

import argparse
import dataclasses
import shutil
import signal
import statistics
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import interpreters
import server_process
import wrk_load
from bench import add_libraries_argument, parse_positive_int, parse_seconds, print_progress
from interpreters import Interpreter
from server_process import SITES, Launcher, Server
from wrk_load import Exchange, Load, ServerError

MIB = 2**20
# A server is at full speed from the first second with this share of its warm throughput.
FULL_SPEED_SHARE = 0.9
SOAK_SAMPLE_COUNT = 15
# Memory has levelled off if it grows by no more than this in the last third of a soak test.
MAX_FINAL_GROWTH = 0.02


@dataclass(frozen=True)
class Measurement:
    requests_per_second: float
    p99_milliseconds: float
    start_seconds: float
    full_speed_seconds: float
    private_mebibytes: float


TITLES = ("Requests a second", "99th percentile, ms", "First response, s", "Full speed, s")
MEMORY_TITLE = "Private MiB a worker"


def select_sites(text: str) -> list[str]:
    names = text.replace(",", " ").split() or list(SITES)
    if unknown := set(names).difference(SITES):
        raise argparse.ArgumentTypeError(f"{min(unknown)!r} is not one of: {', '.join(SITES)}")
    return names


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "-b", "--benchmarks", type=select_sites, default="", help="django, asgi (default: both)"
    )
    for name, default, meaning in (
        ("--rounds", 3, "starts of each server"),
        ("--warmup", 10, "seconds of load before the measurement"),
        ("--duration", 10, "seconds of measured load"),
        ("--workers", 2, "gunicorn's workers; uvicorn is one process"),
        ("--connections", 4, "concurrent requests"),
        ("--requests", 1000, "generated requests, from which the load draws at random"),
    ):
        parser.add_argument(
            name, type=parse_positive_int, default=default, help=f"{meaning} (default: {default})"
        )
    parser.add_argument(
        "--precompile",
        type=parse_seconds,
        default=10,
        metavar="SECONDS",
        help="the timeout of neonate.precompile() in gunicorn; 0 omits the call (default: 10)",
    )
    parser.add_argument(
        "--soak",
        type=parse_positive_int,
        nargs="?",
        const=15 * 60,
        metavar="SECONDS",
        help="instead, load each server for so long and check that its memory levels off"
        " (default: %(const)s)",
    )
    add_libraries_argument(parser)
    arguments = interpreters.parse_arguments(parser)
    if arguments.soak in (1, 2):
        parser.error("--soak must be at least 3")
    if not (arguments.libraries / "gunicorn").is_dir():
        parser.error(f"{arguments.libraries} has no gunicorn; run `make install-bench-libraries`")
    if shutil.which("wrk") is None:
        parser.error("wrk is not on PATH; run `Tools/build/install-packages.sh bench`")
    return arguments


@dataclass
class SiteBenchmark:
    name: str
    launcher: Launcher
    arguments: argparse.Namespace
    exchange_path: Path
    exchanges: list[Exchange] = dataclasses.field(default_factory=list)
    # Each run of wrk on a server has the next seed.
    seed: int = 0

    def prepare_interpreter(self, python: Interpreter) -> None:
        """Write the .pyc files. The first interpreter's responses become the expected ones."""
        site = SITES[self.name]
        launcher = dataclasses.replace(self.launcher, precompile_seconds=0)
        requests = [each.request for each in self.exchanges[:100]] or launcher.generate_requests(
            python, site, self.arguments.requests
        )
        with launcher.run_server(python, site) as server:
            exchanges = [wrk_load.send_request(server.port, request) for request in requests]
        if not self.exchanges:
            self.exchanges = exchanges
            wrk_load.write_exchanges(exchanges, self.exchange_path)

    def load_server(self, server: Server, seconds: int) -> tuple[Load, float]:
        """Also return the mean of the workers' private memory afterwards, in MiB."""
        self.seed += 1
        load = wrk_load.run_wrk(
            server.port, self.exchange_path, seconds, self.arguments.connections, self.seed
        )
        sizes = map(server_process.get_private_bytes, server.list_workers())
        return load, statistics.fmean(sizes) / MIB

    def wait_until_ready(self, server: Server) -> None:
        self.seed = 0
        wrk_load.send_request(server.port, self.exchanges[0].request)

    def measure_interpreter(self, python: Interpreter) -> Measurement:
        start_time = time.monotonic()
        with self.launcher.run_server(python, SITES[self.name]) as server:
            self.wait_until_ready(server)
            start_seconds = time.monotonic() - start_time
            warmup = [self.load_server(server, 1)[0] for _ in range(self.arguments.warmup)]
            load, private_mebibytes = self.load_server(server, self.arguments.duration)
        rates = [each.requests_per_second for each in warmup]
        return Measurement(
            load.requests_per_second,
            1000 * load.p99_seconds,
            start_seconds,
            start_seconds + count_slow_seconds(rates, load.requests_per_second),
            private_mebibytes,
        )

    def soak_interpreter(self, python: Interpreter) -> bool:
        """Print a sample after each interval, and return whether the memory has levelled off."""
        interval = max(1, self.arguments.soak // SOAK_SAMPLE_COUNT)
        sizes = []
        print(f"{self.name} on {python.label}\nSeconds  {TITLES[0]}  {MEMORY_TITLE}")
        with self.launcher.run_server(python, SITES[self.name]) as server:
            self.wait_until_ready(server)
            for seconds in range(interval, self.arguments.soak + 1, interval):
                load, size = self.load_server(server, interval)
                sizes.append(size)
                print(f"{seconds:7}{load.requests_per_second:19.0f}{size:22.2f}", flush=True)
        growth = get_final_growth(sizes)
        has_levelled_off = growth <= MAX_FINAL_GROWTH
        verdict = "levels off" if has_levelled_off else "does not level off"
        print(f"Memory {verdict}: {growth:+.1%} in the last third.\n")
        return has_levelled_off


def count_slow_seconds(rates: list[float], warm_rate: float) -> int:
    """Return the number of leading `rates` that are below full speed."""
    is_fast = [rate >= FULL_SPEED_SHARE * warm_rate for rate in rates]
    return [*is_fast, True].index(True)


def get_final_growth(sizes: list[float]) -> float:
    return sizes[-1] / sizes[2 * len(sizes) // 3 - 1] - 1


def format_table(name: str, measured: dict[str, list[Measurement]]) -> Iterator[str]:
    """Each cell has the median of the rounds, and that of their ratios to the reference."""
    reference = next(iter(measured))
    width = max(26, *(len(label) + 2 for label in measured))
    yield f"{name:20}" + "".join(label.rjust(width) for label in measured)
    for title, field in zip((*TITLES, MEMORY_TITLE), dataclasses.fields(Measurement), strict=True):
        values = {key: [getattr(run, field.name) for run in measured[key]] for key in measured}
        cells = []
        for label in measured:
            cell = f"{statistics.median(values[label]):.1f}"
            if label != reference:
                ratios = [a / b for a, b in zip(values[label], values[reference], strict=True)]
                median = statistics.median(ratios)
                deviation = statistics.median(abs(ratio / median - 1) for ratio in ratios)
                cell += f" ({median:.2f} ±{deviation:3.0%})"
            cells.append(cell.rjust(width))
        yield f"{title:20}" + "".join(cells)
    yield ""


def run_benchmark(benchmark: SiteBenchmark) -> bool:
    """Print the results of one site. Return False if a soak test failed."""
    pythons: list[Interpreter] = benchmark.arguments.pythons
    measured: dict[str, list[Measurement]] = {python.label: [] for python in pythons}
    verdicts = []
    try:
        for python in pythons:
            print_progress(f"Preparing: {benchmark.name} on {python.label}")
            benchmark.prepare_interpreter(python)
        print_progress("")
        if benchmark.arguments.soak:
            for python in pythons:
                verdicts.append(benchmark.soak_interpreter(python))
            return all(verdicts)
        for round_index in range(benchmark.arguments.rounds):
            # The order alternates, so that a drift in the machine's speed biases no ratio.
            for python in pythons[:: -1 if round_index % 2 else 1]:
                print_progress(f"Round {round_index + 1}: {benchmark.name} on {python.label}")
                measured[python.label].append(benchmark.measure_interpreter(python))
    except ServerError as error:
        sys.exit(f"\nerror: {benchmark.name} on {python.label}: {error}.")
    print_progress("")
    print(*format_table(benchmark.name, measured), sep="\n", flush=True)
    return True


def main() -> None:
    arguments = parse_arguments()
    # The servers are stopped by the code that an exception runs.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        launcher = Launcher(
            arguments.libraries, directory / "bytecode", arguments.workers, arguments.precompile
        )
        verdicts = [
            run_benchmark(SiteBenchmark(site, launcher, arguments, directory / site))
            for site in arguments.benchmarks
        ]
    sys.exit(not all(verdicts))


if __name__ == "__main__":
    main()
