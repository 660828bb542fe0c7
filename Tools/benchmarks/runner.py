"""Runs benchmarks in worker processes, and checks their checksums."""

import json
import platform
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import catalog
import cores
import interpreters
import pyperf  # type: ignore[import-not-found]
import worker
from catalog import Benchmark
from interpreters import Interpreter


class UnsupportedError(Exception):
    """The interpreter cannot import a library that the benchmark uses."""


@dataclass
class Runner:
    library_directory: Path
    # It has a subdirectory for each interpreter, because forks of one version share a cache tag.
    bytecode_directory: Path
    warmup_seconds: float
    value_count: int
    clock: str
    # The expected checksum and its origin, by program and seed.
    checksums: dict[tuple[str, int], tuple[str, str]] = field(
        default_factory=lambda: {
            (program, worker.FIRST_CALL_SEED): (checksum, "in checksums.json")
            for program, checksum in catalog.CHECKSUMS.items()
        }
    )

    def cache_bytecode(self, python: Interpreter, benchmark: Benchmark) -> None:
        """Write the .pyc file of every module that a measured call imports."""
        self.run_worker(python, benchmark, 0, self.value_count if benchmark.new_inputs else 0)

    def measure_benchmark(
        self, python: Interpreter, benchmark: Benchmark, reference_label: str, core: int | None
    ) -> pyperf.Run:
        output = self.run_worker(python, benchmark, self.warmup_seconds, self.value_count, core)
        return pyperf.Run(
            output["values"],
            warmups=[(1, output["first_seconds"])],
            metadata={
                "name": benchmark.name,
                "inputs": "new" if benchmark.new_inputs else "replayed",
                "loops": 1,
                "mem_max_rss": output["peak"],
                "platform": platform.platform(),
                "python_version": python.version,
                "reference": reference_label,
                "shares_core": str(core is not None),
                "timer": self.clock,
            },
            collect_metadata=False,
        )

    def run_worker(
        self,
        python: Interpreter,
        benchmark: Benchmark,
        warmup_seconds: float,
        value_count: int,
        core: int | None = None,
    ) -> Any:
        options = worker.Options(
            program=str(catalog.DIRECTORY / f"{benchmark.program}.py"),
            library_directory=str(self.library_directory) if benchmark.uses_libraries else None,
            bytecode_directory=str(self.bytecode_directory / python.label),
            new_inputs=benchmark.new_inputs,
            warmup_seconds=warmup_seconds,
            value_count=value_count,
            clock=self.clock,
        )
        process = subprocess.run(
            [
                *cores.get_affinity_prefix(core),
                *python.command,
                worker.__file__,
                json.dumps(vars(options)),
            ],
            env=interpreters.ENVIRONMENT,
            stdout=subprocess.PIPE,
        )
        if status := process.returncode:
            sys.exit(f"\nerror: {benchmark.name} exited with status {status} on {python.label}.")
        output = json.loads(process.stdout)
        if "unsupported" in output:
            raise UnsupportedError(output["unsupported"])
        for seed, checksum in output["checksums"]:
            self.verify_checksum(python, benchmark, seed, checksum)
        return output

    def verify_checksum(
        self, python: Interpreter, benchmark: Benchmark, seed: int, checksum: str
    ) -> None:
        """Exit unless `checksum` equals the first one that is known for the program and `seed`."""
        expected, origin = self.checksums.setdefault(
            (benchmark.program, seed), (checksum, f"on {python.label} with seed {seed}")
        )
        if checksum != expected:
            sys.exit(
                f"\nerror: {benchmark.name} gave {checksum} on {python.label},"
                f" not {expected} as {origin}."
            )
