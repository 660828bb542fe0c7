"""A recursive generator passes each value up through 17 for loops."""

from collections.abc import Iterator


def walk(depth: int) -> Iterator[int]:
    if depth == 0:
        yield 1
        return
    for value in walk(depth - 1):
        yield value
    for value in walk(depth - 1):
        yield value


def run() -> int:
    return sum(walk(17))
