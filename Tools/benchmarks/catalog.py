"""The benchmarks, their sets and their checksums."""

import argparse
import json
from dataclasses import dataclass
from pathlib import Path

DIRECTORY = Path(__file__).parent
# By program (SET/NAME). A library program's checksum is for worker.FIRST_CALL_SEED.
CHECKSUMS: dict[str, str] = json.loads((DIRECTORY / "checksums.json").read_bytes())
HELD_OUT_SET = "held_out"
LIBRARY_SETS = ("libraries", "more_libraries", HELD_OUT_SET, "combined")
OTHER_SETS = ("construct", "temporaries", "apps", "stdlib", "idioms", "cliffs")


@dataclass(frozen=True)
class Benchmark:
    program: str
    new_inputs: bool = False

    @property
    def name(self) -> str:
        return self.program.replace("/", "_new_inputs/") if self.new_inputs else self.program

    @property
    def program_set(self) -> str:
        return self.program.partition("/")[0]

    @property
    def uses_libraries(self) -> bool:
        return self.program_set in LIBRARY_SETS


def list_benchmarks() -> list[Benchmark]:
    """Return every benchmark in the order of the reports, which start with the libraries."""
    return [
        Benchmark(program, new_inputs)
        for set_name in LIBRARY_SETS + OTHER_SETS
        for new_inputs in ((False, True) if set_name in LIBRARY_SETS else (False,))
        for program in CHECKSUMS
        if program.startswith(f"{set_name}/")
    ]


def select_benchmarks(text: str) -> list[Benchmark]:
    """Return the benchmarks that a list of sets and names selects."""
    aliases = {each: {each.name, *each.name.split("/")} for each in list_benchmarks()}
    words = set(text.replace(",", " ").split())
    if unknown := words.difference(*aliases.values()):
        raise argparse.ArgumentTypeError(
            f"{min(unknown)!r} is neither a set nor a benchmark."
            f" The benchmarks are: {', '.join(each.name for each in aliases)}"
        )
    if not words:
        return [each for each in aliases if each.program_set != HELD_OUT_SET]
    return [each for each in aliases if words & aliases[each]]
