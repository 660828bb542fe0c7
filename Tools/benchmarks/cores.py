"""Schedules measurements: one at a time, or those of one benchmark concurrently on one core.

A change in the machine's speed then affects every interpreter alike. A core of None means that
measurements do not share one.
"""

import os
import queue
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager

from interpreters import Interpreter


@contextmanager
def submit_benchmarks[Item, Result](
    function: Callable[[Item, int | None], Result], items: Sequence[Item], share_cores: bool
) -> Iterator[list[Future[Result]]]:
    """Call function(item, core) for each of `items`, each on a core that no other call is using."""
    free_cores: queue.SimpleQueue[int | None] = queue.SimpleQueue()
    for each in os.sched_getaffinity(0) if share_cores else [None]:
        free_cores.put(each)

    def run_on_free_core(item: Item) -> Result:
        core = free_cores.get()
        try:
            return function(item, core)
        finally:
            free_cores.put(core)

    pool = ThreadPoolExecutor(free_cores.qsize())
    try:
        yield [pool.submit(run_on_free_core, item) for item in items]
    finally:
        pool.shutdown(cancel_futures=True)


def map_interpreters[Result](
    function: Callable[[Interpreter], Result], pythons: Sequence[Interpreter], core: int | None
) -> list[tuple[Interpreter, Result]]:
    """Call `function` for each of `pythons`: in turn, or concurrently if they share `core`."""
    with ThreadPoolExecutor(1 if core is None else max(len(pythons), 1)) as pool:
        return list(zip(pythons, pool.map(function, pythons), strict=True))


def get_affinity_prefix(core: int | None) -> list[str]:
    """Return the start of a command that runs on `core`."""
    return [] if core is None else ["taskset", "-c", str(core)]
