"""A reproducer is a whole program, whose first line gives its setting and its symptom."""

import ast
import time
from pathlib import Path

from .compare import HANG_TIMEOUT, JIT_OFF, Comparison, Difference, InvalidProgram
from .generate import PRELUDE
from .pool import Program, WorkerPool
from .shrink import shrink_source


def write_reproducer(path: Path, setting: str, difference: Difference, source: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"# {setting}: {difference}\n{source}")


def shrink_reproducer(
    pool: WorkerPool, python: str, baseline: str | None, path: Path, timeout: float
) -> Difference | None:
    """Shrink path for up to timeout seconds, and write its expected output beside it.

    Return the difference that it shows, or None if it passes.
    """
    header, _, source = path.read_text().partition("\n")
    setting = header.removeprefix("# ").partition(":")[0]
    deadline = time.monotonic() + timeout

    def find_difference(prelude: str, text: str, reference: str | None) -> Difference | None:
        try:
            ast.parse(text)
            comparison = Comparison(pool, python, reference, Program(prelude, text))
            return comparison.find_difference(setting)
        except SyntaxError, InvalidProgram:
            return None

    prelude = PRELUDE if source.startswith(PRELUDE) else ""
    source = source.removeprefix(prelude)
    original = find_difference(prelude, source, baseline)
    if original is None:
        print(f"{path}: no difference", flush=True)
        return None
    # Most failures show against the JIT off too, which saves a run for each attempt.
    reference = None if find_difference(prelude, source, None) == original else baseline

    def still_fails(prelude: str, text: str) -> bool:
        difference = find_difference(prelude, text, reference)
        return difference is not None and difference.kind == original.kind

    # The workers cache the compiled prelude, so it is cheaper to shrink the rest first.
    source = shrink_source(source, lambda text: still_fails(prelude, text), deadline)
    if prelude:
        source = shrink_source(prelude + source, lambda text: still_fails("", text), deadline)
    difference = find_difference("", source, baseline) or original
    write_reproducer(path, setting, difference, source)
    # An empty line replaces the header, since programs print line numbers.
    program = Program("", "\n" + source)
    expected = pool.run_program(baseline or python, JIT_OFF, program, HANG_TIMEOUT)
    path.with_suffix(".out").write_text(expected.stdout)
    print(f"{path}: shrunk to {len(source.splitlines())} lines: {difference}", flush=True)
    return difference
