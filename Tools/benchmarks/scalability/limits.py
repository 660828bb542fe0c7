"""Time three programs that stress the JIT, with it on and off, at two sizes.

It fails if the JIT makes one slower, or if time grows faster than the size.
"""

import argparse
import json
import os
import subprocess
import sys
import time
from collections.abc import Callable
from typing import Any

MAX_SLOWDOWN = 1.10
# The maximum ratio of the time per unit at the full size to that at the small size.
MAX_GROWTH = 1.25
SIZE_RATIO = 4

SHORT_LIVED_SOURCE = """
class Pair:
    def __init__(self, left, right):
        self.left = left
        self.right = right

def work():
    total = 0
    for i in range(1000):
        pair = Pair(i, 1)
        total += pair.left + pair.right
    return total
"""


def churn(count: int) -> int:
    """Create and release `count` hot classes and functions, each with code of its own."""
    total = 0
    for _ in range(count):
        namespace: dict[str, Any] = {}
        exec(SHORT_LIVED_SOURCE, namespace)
        total += namespace["work"]()
    return total


def mutate(count: int) -> int:
    """Change a class on every iteration. A numeric value would invalidate no trace."""

    class Numbered:
        newest: "Numbered"

        def __init__(self, number: int) -> None:
            self.number = number
            Numbered.newest = self

    total = 0
    for i in range(count):
        total += Numbered(i).number + Numbered.newest.number
    return total


def receivers(count: int) -> int:
    """Call a method and load an attribute `count` times, on 500 types at one site."""

    class Base:
        def __init__(self, number: int) -> None:
            self.number = number

        def double(self) -> int:
            return 2 * self.number

    instances = [type("Receiver", (Base,), {})(number) for number in range(500)]
    total = 0
    for _ in range(count // len(instances)):
        for instance in instances:
            total += instance.double() + instance.number
    return total


PROGRAMS: dict[str, tuple[Callable[[int], int], int]] = {
    "churn": (churn, 100_000),
    "mutate": (mutate, 4_000_000),
    "receivers": (receivers, 10_000_000),
}


def measure_program(name: str, size: int, jit: str) -> tuple[float, int]:
    """Return the processor time and the result of a run in a new process."""
    inherited = {k: v for k, v in os.environ.items() if not k.startswith("PYTHON_JIT")}
    command = [sys.executable, __file__, name, f"--run={size}"]
    seconds, result = json.loads(
        subprocess.check_output(command, env=inherited | {"PYTHON_JIT": jit})
    )
    return seconds, result


def compare_jit_modes(name: str, size: int, rounds: int) -> tuple[float, float]:
    """Return the best times with the JIT off and on, measured alternately."""
    runs = [measure_program(name, size, jit) for _ in range(rounds) for jit in "01"]
    if len({result for _, result in runs}) != 1:
        sys.exit(f"error: {name} gives a different result with the JIT on.")
    return min(runs[0::2])[0], min(runs[1::2])[0]


def report_program(name: str, rounds: int) -> bool:
    full = PROGRAMS[name][1]
    costs, is_within_limits = [], True
    for size in (full // SIZE_RATIO, full):
        off, on = compare_jit_modes(name, size, rounds)
        costs.append(on / size)
        growth = costs[-1] / costs[0]
        is_within_limits &= on <= MAX_SLOWDOWN * off and growth <= MAX_GROWTH
        print(f"{name:10}{size:12,}{off:9.2f}{on:9.2f}{on / off:9.2f}{growth:9.2f}", flush=True)
    return is_within_limits


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("programs", nargs="*", choices=list(PROGRAMS), help="default: all")
    parser.add_argument("--rounds", type=int, default=3, help="processes for each time")
    parser.add_argument("--run", type=int, metavar="SIZE", help="run once, in this process")
    arguments = parser.parse_args()
    names = arguments.programs or list(PROGRAMS)
    if arguments.run is not None:
        for name in names:
            start = time.process_time()
            result = PROGRAMS[name][0](arguments.run)
            print(json.dumps([time.process_time() - start, result]))
        return
    print(f"{'Program':10}{'Size':>12}{'Off, s':>9}{'On, s':>9}{'On/off':>9}{'Growth':>9}")
    if failed_names := [name for name in names if not report_program(name, arguments.rounds)]:
        sys.exit(
            f"error: on/off is over {MAX_SLOWDOWN:.2f}, or growth over {MAX_GROWTH:.2f}, "
            f"for {', '.join(failed_names)}."
        )


if __name__ == "__main__":
    main()
