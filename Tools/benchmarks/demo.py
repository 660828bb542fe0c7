"""Shows a constructor's trace and its time, with NULL stores off and on."""

import _opcode  # type: ignore[import-not-found]
import difflib
import inspect
import itertools
import json
import os
import subprocess
import sys
import timeit
from collections.abc import Iterator
from typing import TypedDict

CAPACITY = 1000
ITERATION_COUNT = 200
ROUNDS = 5
COLUMN_WIDTH = 40

OFF, ON = "NULL stores off", "NULL stores on"
SETTINGS = {
    "JIT off": {"PYTHON_JIT": "0"},
    OFF: {"PYTHON_JIT": "1", "PYTHON_JIT_DISABLE": "null_stores"},
    ON: {"PYTHON_JIT": "1"},
}


class Point:
    def __init__(self, x: int, y: int, z: int) -> None:
        self.x = x
        self.y = y
        self.z = z


def fill(points: list[Point | None]) -> None:
    for i in range(len(points)):
        points[i] = Point(1, 2, 3)


class Measurement(TypedDict):
    trace: list[str]
    nanoseconds: float


def get_loop_trace() -> list[str]:
    """Return the uops of the longest trace that starts in fill()."""
    traces: list[list[str]] = [[]]
    for offset in range(0, len(fill.__code__.co_code), 2):
        try:
            executor = _opcode.get_executor(fill.__code__, offset)
        except ValueError:
            continue
        traces.append([uop[0] for uop in executor])
    return max(traces, key=len)


def measure_loop() -> Measurement:
    points: list[Point | None] = [None] * CAPACITY
    best = min(timeit.repeat(lambda: fill(points), setup="gc.enable()", number=ITERATION_COUNT))
    return {"trace": get_loop_trace(), "nanoseconds": best / (ITERATION_COUNT * CAPACITY) * 1e9}


def measure_in_child(variables: dict[str, str]) -> Measurement:
    inherited = {k: v for k, v in os.environ.items() if not k.startswith("PYTHON_JIT")}
    command = [sys.executable, __file__, "--measure"]
    result: Measurement = json.loads(subprocess.check_output(command, env=inherited | variables))
    return result


def format_side_by_side(left: list[str], right: list[str]) -> Iterator[str]:
    """Yield two traces in aligned columns, with a star on the rows that differ."""
    matcher = difflib.SequenceMatcher(a=left, b=right, autojunk=False)
    for kind, left_start, left_end, right_start, right_end in matcher.get_opcodes():
        rows = (left[left_start:left_end], right[right_start:right_end])
        for old, new in itertools.zip_longest(*rows, fillvalue=""):
            yield f"{' ' if kind == 'equal' else '*'} {old:{COLUMN_WIDTH}}{new}".rstrip()


def main() -> None:
    print(inspect.getsource(Point), inspect.getsource(fill), sep="\n")
    # The settings alternate, so that transient system load biases none.
    rounds = [{name: measure_in_child(SETTINGS[name]) for name in SETTINGS} for _ in range(ROUNDS)]
    off, on = rounds[0][OFF]["trace"], rounds[0][ON]["trace"]
    if not (off and on):
        sys.exit("error: the JIT did not compile the loop, so there is no trace to show.")
    print(f"  {OFF:{COLUMN_WIDTH}}{ON}\n  {'-' * len(OFF):{COLUMN_WIDTH}}{'-' * len(ON)}")
    print(*format_side_by_side(off, on), sep="\n")
    print(f"\nTime to build and store one Point, best of {ROUNDS} processes:")
    for name in SETTINGS:
        print(f"  {name:{len(OFF)}} {min(each[name]['nanoseconds'] for each in rounds):6.1f} ns")


if __name__ == "__main__":
    if sys.argv[1:] == ["--measure"]:
        print(json.dumps(measure_loop()))
    else:
        main()
