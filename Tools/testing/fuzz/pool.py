"""Runs programs in worker processes, one for each executable and setting."""

import contextlib
import json
import os
import signal
import subprocess
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

WORKER = Path(__file__).with_name("worker.py")
# A worker that does not fork accumulates interned strings, so it is replaced after this many.
MAX_SHARED_PROGRAMS = 500
WORKER_VARIABLES = {
    "PYTHONHASHSEED": "0",
    "PYTHON_JIT": "1",
    # Otherwise malloc() returns memory after each compilation, and the next one faults it in.
    "MALLOC_TRIM_THRESHOLD_": str(64 << 20),
}


@dataclass(frozen=True)
class Program:
    prelude: str
    source: str
    allows_specialization: bool = True
    # If not None, an instruction is specialized after this many executions. With zero, it is
    # specialized for all the types that it meets, as in a stressed JIT's traces.
    specialization_delay: int | None = None
    # A form feed separates the outputs of the runs.
    run_count: int = 1
    # The levels of C recursion that are used before the program starts.
    c_recursion_depth: int = 0
    # If not None, the result of `is` for equal ints, floats and strings.
    identity_of_equal_values: bool | None = None
    # False saves a fork, but earlier programs can affect the outcome and leaks are not measured.
    is_isolated: bool = True
    # Outcome.bytecode of an earlier run on the same executable, which saves compiling source.
    bytecode: str = ""


@dataclass(frozen=True)
class Outcome:
    exit_code: int = 0
    stdout: str = ""
    stderr: str = ""
    exception: str = "the program exited early"
    bytecode: str = ""
    leaked_blocks: int = 0
    leaked_references: int = 0
    counters: dict[str, int] = field(default_factory=dict)

    @property
    def timed_out(self) -> bool:
        return self.exit_code == -signal.SIGPROF


class Worker:
    def __init__(self, python: str, setting: str) -> None:
        inherited = {k: v for k, v in os.environ.items() if not k.startswith("PYTHON")}
        variables = dict(item.split("=") for item in setting.split())
        with contextlib.ExitStack() as files:
            descriptors = [files.enter_context(tempfile.TemporaryFile()).fileno() for _ in range(3)]
            self.process = subprocess.Popen(
                [python, "-S", "-P", "-Wignore", WORKER, *map(str, descriptors)],
                env=inherited | WORKER_VARIABLES | variables,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                text=True,
                pass_fds=descriptors,
                # Ctrl-C is for the driver. In a worker it would look like a program's failure.
                process_group=0,
            )
        self.program_count = 0

    def run_program(self, program: Program, timeout: float) -> Outcome | None:
        """Return None if the worker exited."""
        assert self.process.stdin and self.process.stdout
        self.program_count += 1
        print(json.dumps(vars(program) | {"timeout": timeout}), file=self.process.stdin, flush=True)
        reply = self.process.stdout.readline()
        return Outcome(**json.loads(reply)) if reply else None

    def close(self) -> int:
        self.process.communicate()
        return self.process.returncode


class WorkerPool:
    """Not thread-safe: each thread needs its own."""

    def __init__(self) -> None:
        self.workers: dict[tuple[str, str, bool], Worker] = {}

    def run_program(self, python: str, setting: str, program: Program, timeout: float) -> Outcome:
        """timeout is in CPU seconds, so that a loaded machine does not look like a hang."""
        key = python, setting, program.is_isolated
        if key not in self.workers:
            self.workers[key] = Worker(python, setting)
        outcome = self.workers[key].run_program(program, timeout)
        if outcome is None:
            outcome = Outcome(exit_code=self.workers.pop(key).close())
            if program.is_isolated:
                raise SystemExit(f"error: {setting} {python} exited with {outcome.exit_code}")
        elif not program.is_isolated and self.workers[key].program_count == MAX_SHARED_PROGRAMS:
            self.workers.pop(key).close()
        return outcome

    def close(self) -> None:
        for worker in self.workers.values():
            worker.close()
