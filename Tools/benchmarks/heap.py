"""Measures what a growing heap costs for each instance, and the memory retained after it."""

import argparse
import statistics
import subprocess

import interpreters

SMALL, LARGE = 1_000_000, 10_000_000
ROUNDS = 5

PROGRAM = """\
import os, sys, time

class Point:
    def __init__(self, x, y, z):
        self.x = x
        self.y = y
        self.z = z

def get_resident_mib():
    with open("/proc/self/statm") as statm:
        return int(statm.read().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 2**20

def main(count):
    before, start = get_resident_mib(), time.process_time()
    points = [Point(i, 2, 3) for i in range(count)]
    seconds, full = time.process_time() - start, get_resident_mib()
    del points
    print(seconds / count * 1e9, full - before, get_resident_mib() - before)

main(int(sys.argv[1]))
"""


def measure_heap(python: interpreters.Interpreter, count: int) -> list[float]:
    command = [*python.command, "-c", PROGRAM, str(count)]
    return list(map(float, subprocess.check_output(command, env=interpreters.ENVIRONMENT).split()))


def main() -> None:
    pythons = interpreters.parse_arguments(argparse.ArgumentParser(description=__doc__)).pythons
    rows: dict[str, list[list[float]]] = {python.label: [] for python in pythons}
    for _ in range(ROUNDS):
        for python in pythons:
            small = measure_heap(python, SMALL)[0]
            large, peak_mib, retained_mib = measure_heap(python, LARGE)
            rows[python.label].append([small, large, large / small, peak_mib, retained_mib])
    headers = [f"ns at {SMALL:,}", f"ns at {LARGE:,}", "ratio", "MiB at peak", "MiB retained"]
    print(f"{f'Medians of {ROUNDS}':16}", *(f"{header:>16}" for header in headers))
    for label, rounds in rows.items():
        medians = map(statistics.median, zip(*rounds, strict=True))
        print(f"{label:16}", *(f"{median:16.2f}" for median in medians))


if __name__ == "__main__":
    main()
