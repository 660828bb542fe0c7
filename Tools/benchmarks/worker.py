"""Usage: worker.py OPTIONS

Calls a benchmark's run() in the interpreter under test, and prints the times, the checksums and
the peak memory. OPTIONS is a JSON object with the keys of `Options`. It needs only Python 3.11.
"""

import itertools
import json
import sys
import time
import types

# Every interpreter measures the same seeds, however many warm-up calls it makes.
FIRST_CALL_SEED = 1
FIRST_MEASURED_SEED = 2
FIRST_WARMUP_SEED = 1000


class Options(types.SimpleNamespace):
    program: str
    library_directory: str | None
    bytecode_directory: str
    new_inputs: bool
    warmup_seconds: float
    value_count: int
    clock: str


def get_peak_bytes() -> int:
    # getrusage() would include the peak of the process that started this one.
    with open("/proc/self/status") as status:
        return next(1024 * int(line.split()[1]) for line in status if line.startswith("VmHWM:"))


def load_program(path: str) -> types.ModuleType:
    module = sys.modules["benchmark"] = types.ModuleType("benchmark")
    module.__file__ = path
    with open(path, "rb") as source:
        exec(compile(source.read(), path, "exec"), vars(module))
    return module


def measure_calls(program: types.ModuleType, options: Options) -> dict[str, object]:
    clock = getattr(time, options.clock)
    checksums: set[tuple[int, str]] = set()

    def generate_arguments(seed: int) -> list[object]:
        return [program.generate_inputs(seed)] if hasattr(program, "generate_inputs") else []

    replayed_arguments = None if options.new_inputs else generate_arguments(FIRST_CALL_SEED)

    def time_call(seed: int) -> float:
        if replayed_arguments is None:
            arguments = generate_arguments(seed)
        else:
            seed, arguments = FIRST_CALL_SEED, replayed_arguments
        start = clock()
        checksum = program.run(*arguments)
        seconds: float = clock() - start
        checksums.add((seed, repr(checksum)))
        return seconds

    first_seconds = total_seconds = time_call(FIRST_CALL_SEED)
    warmup_seeds = itertools.count(FIRST_WARMUP_SEED)
    while total_seconds < options.warmup_seconds * getattr(program, "WARMUP_FACTOR", 1):
        total_seconds += time_call(next(warmup_seeds))
    values = [time_call(FIRST_MEASURED_SEED + index) for index in range(options.value_count)]
    return {
        "first_seconds": first_seconds,
        "values": values,
        "checksums": sorted(checksums),
        "peak": get_peak_bytes(),
    }


def main(options: Options) -> None:
    sys.pycache_prefix = options.bytecode_directory
    sys.dont_write_bytecode = False
    if options.library_directory:
        sys.path.insert(0, options.library_directory)
    try:
        output = measure_calls(load_program(options.program), options)
    except (ImportError, SyntaxError) as error:
        # A library can need a newer Python, or a module that this interpreter lacks.
        if not options.library_directory:
            raise
        output = {"unsupported": f"{type(error).__name__}: {error}"}
    print(json.dumps(output))


if __name__ == "__main__":
    main(Options(**json.loads(sys.argv[1])))
