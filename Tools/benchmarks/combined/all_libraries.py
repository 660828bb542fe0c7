"""Every program of the `libraries` set in one process, as in a large application."""

import importlib
from pathlib import Path

PATHS = sorted(Path(__file__).parent.with_name("libraries").glob("*.py"))
PROGRAMS = [importlib.import_module(f"libraries.{path.stem}") for path in PATHS]
# Each program gets about the warm-up time that it gets in a process of its own.
WARMUP_FACTOR = len(PROGRAMS)


def generate_inputs(seed: int) -> list[object]:
    return [program.generate_inputs(seed) for program in PROGRAMS]


def run(inputs: list[object]) -> int:
    return sum(program.run(each) for program, each in zip(PROGRAMS, inputs, strict=True))
