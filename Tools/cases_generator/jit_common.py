"""Helpers that the JIT's generators share."""

import argparse
import itertools
from collections.abc import Callable
from typing import TextIO

from analyzer import Analysis, Uop
from generators_common import write_header

# A uop that names one of these needs the interpreter, or upstream's executors.
UNSUPPORTED_NAMES = frozenset(
    """goto DISPATCH_INLINED JUMPBY GOTO_UNWIND EXIT_TO_TRACE EXIT_TO_TIER1 current_executor
    next_uop previous_executor _PyCounterOptimizerObject""".split()
)


def get_token_texts(uop: Uop) -> set[str]:
    return {token.text for token in uop.body}


def list_generic_uops(analysis: Analysis) -> list[Uop]:
    """Return the uops whose definitions a trace can execute unchanged."""
    return [
        uop
        for uop in analysis.uops.values()
        if uop.properties.tier != 1
        and not (uop.replicates or uop.is_super() or uop.properties.needs_this)
        and "INSTRUMENTED" not in uop.name
        and "replaced" not in uop.annotations
        and sum(cache.name != "unused" for cache in uop.caches) <= 1
        and not get_token_texts(uop) & UNSUPPORTED_NAMES
    ]


def find_polling_uops(analysis: Analysis) -> set[str]:
    """Return the names of the uops that call C code and then poll the eval breaker."""
    names = {"_CALL_C", "_CALL_C_WITH_TUPLE"}
    for instruction in analysis.instructions.values():
        uops = [part.name for part in instruction.parts if isinstance(part, Uop)]
        names.update(a for a, b in itertools.pairwise(uops) if b == "_CHECK_PERIODIC")
    return names


def run_generator(generator: str, write: Callable[[list[str], TextIO], None]) -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("-o", "--output", required=True)
    parser.add_argument("input", nargs="+")
    arguments = parser.parse_args()
    with open(arguments.output, "w", encoding="utf-8") as file:
        write_header(generator, arguments.input, file)
        write(arguments.input, file)
