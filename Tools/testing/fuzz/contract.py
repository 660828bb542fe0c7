"""Compares logs line by line, allowing only what the contract with stock CPython allows."""

import collections
import functools
import itertools
import re
from collections.abc import Sequence

type Log = list[str]
type Mismatch = tuple[str, str]

DEPTH_PREFIX = "recursion depth "
LIMIT_MARKERS = ("recursion limit lowered", "recursion limit restored")
# Lines that a finalizer or a weakref callback writes.
FINALIZER_LINE = re.compile(r"\('del', |\[\('(__del__|<lambda>)', ")
END_OF_LOG = "the end of the output"


def find_overflow(log: Log, start: int) -> tuple[int, int] | None:
    """Return the index and traceback length of the next RecursionError under the same limit."""
    for index, line in enumerate(log[start:], start):
        if line in LIMIT_MARKERS:
            break
        if "'RecursionError'" in line:
            return index, line.count("), (")
    return None


def recurses_deeper(expected: Log, actual: Log, index: int) -> bool:
    """Whether the logs diverge at index because only the expected one overflowed by then."""
    expected_overflow = find_overflow(expected, index)
    if expected_overflow is None:
        return False
    actual_overflow = find_overflow(actual, index)
    return actual_overflow is None or actual_overflow > expected_overflow


def find_mismatch(expected: Log, actual: Log) -> Mismatch | None:
    """Return the first pair of lines that differ other than by a deeper recursion."""
    pairs = itertools.zip_longest(expected, actual, fillvalue=END_OF_LOG)
    for index, (expected_line, actual_line) in enumerate(pairs):
        if expected_line == actual_line:
            continue
        if expected_line.startswith(DEPTH_PREFIX) and actual_line.startswith(DEPTH_PREFIX):
            if int(actual_line.split()[-1]) > int(expected_line.split()[-1]):
                continue
        # The deeper calls had side effects, so the remaining lines have no expected value.
        elif recurses_deeper(expected, actual, index):
            return None
        return expected_line, actual_line
    return None


@functools.lru_cache(maxsize=1 << 14)
def get_shape(line: str) -> str:
    """Return what the lines of one statement have in common from one iteration to the next."""
    return re.sub(r"-?\d[\d.e+-]*", "0", line)


def remove_shapes(log: Log, shapes: set[str]) -> Log:
    return [line for line in log if get_shape(line) not in shapes]


def find_unstable_shapes(log: Log, variants: Sequence[Log]) -> set[str]:
    """Return shapes without whose lines every variant equals log, preferring finalizers' lines."""
    shapes: set[str] = set()
    for variant in variants:
        remaining = log
        while True:
            remaining, variant = remove_shapes(remaining, shapes), remove_shapes(variant, shapes)
            pairs = itertools.zip_longest(remaining, variant, fillvalue=END_OF_LOG)
            lines = next((pair for pair in pairs if pair[0] != pair[1]), None)
            if lines is None:
                break
            shapes.update(map(get_shape, [*filter(FINALIZER_LINE.match, lines)] or lines))
    return shapes


def group_by_shape(log: Log, shapes: set[str]) -> dict[str, Log]:
    groups = collections.defaultdict(list)
    for line in sorted(log):
        if (shape := get_shape(line)) in shapes:
            groups[shape].append(line)
    return groups


def find_mismatch_with_variants(
    expected: Log, variants: Sequence[Log], actual: Log
) -> Mismatch | None:
    """Compare all that the specialized and generic instructions of stock CPython agree on.

    They release an instruction's operands in different orders, and a trace may mix those orders.
    variants are the logs of the same program with other instructions specialized. Lines that keep
    their position in all of them must keep it, and lines that only move must all be present.
    """
    shapes = find_unstable_shapes(expected, variants)
    # A depth that varies must still reach the expected one.
    shapes.discard(get_shape(f"{DEPTH_PREFIX}0"))
    if mismatch := find_mismatch(remove_shapes(expected, shapes), remove_shapes(actual, shapes)):
        return mismatch
    expected_groups, actual_groups, *variant_groups = (
        group_by_shape(log, shapes) for log in (expected, actual, *variants)
    )
    for shape in sorted(shapes):
        if all(groups[shape] == expected_groups[shape] for groups in variant_groups):
            if mismatch := find_mismatch(expected_groups[shape], actual_groups[shape]):
                return mismatch
    return None
