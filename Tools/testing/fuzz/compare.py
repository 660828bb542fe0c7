"""Runs a program on the baseline, with the JIT off and with it on, and reports a difference."""

import functools
import re
from dataclasses import dataclass, replace
from typing import Any

from .contract import Log, find_mismatch, find_mismatch_with_variants
from .pool import Outcome, Program, WorkerPool

JIT_OFF = "PYTHON_JIT=0"
# In CPU seconds. A program that exceeds REFERENCE_TIMEOUT on the baseline is skipped.
REFERENCE_TIMEOUT = 0.5
HANG_TIMEOUT = 10
# A site that is rarely run or polymorphic is specialized in only some runs of the same code.
WARM_RUN_COUNT = 16
# A call that is first specialized for one class can keep that form for all the others.
SPECIALIZATION_DELAYS = (0, 7, 30)
# The loop of the rule [version_exhaustion].
VERSION_EXHAUSTION = "for k in range(1001):"
# Caches and free lists fill differently. A leak in hot code repeats, and exceeds this count.
LEAK_TOLERANCE = 6


@dataclass(frozen=True)
class Difference:
    """Shrinking preserves kind, and can change detail."""

    kind: str
    detail: str = ""

    def __str__(self) -> str:
        return f"{self.kind}: {self.detail}" if self.detail else self.kind


class InvalidProgram(Exception):
    """The program times out, crashes or raises an exception on the reference interpreter."""


def parse_log(outcome: Outcome) -> Log:
    text = f"{outcome.exception}\n{outcome.stdout}{outcome.stderr}"
    return re.sub(r"0x[0-9a-f]{6,}", "0x", text).splitlines()


def describe_mismatch(expected: str, actual: str) -> str:
    pairs = enumerate(zip(expected, actual, strict=False))
    start = max(0, next((index for index, (a, b) in pairs if a != b), 0) - 100)
    return f"expected {expected[start:][:200]} but got {actual[start:][:200]}"


def find_crash(outcome: Outcome) -> Difference | None:
    if outcome.timed_out:
        return Difference("hang")
    if outcome.exit_code != 0:
        message = re.search(r"\w+: Assertion .*|Fatal Python error: .*", outcome.stderr)
        return Difference(f"crash: {message[0] if message else f'status {outcome.exit_code}'}")
    return None


def find_leak(expected: Outcome, actual: Outcome) -> Difference | None:
    blocks = actual.leaked_blocks - expected.leaked_blocks
    references = actual.leaked_references - expected.leaked_references
    if max(blocks, abs(references)) > LEAK_TOLERANCE:
        return Difference("leak", f"{blocks} blocks and {references} references")
    return None


def validate_reference(outcome: Outcome) -> Outcome:
    if problem := find_crash(outcome) or outcome.exception or outcome.stderr:
        raise InvalidProgram(str(problem))
    return outcome


def has_same_output(expected: Outcome, actual: Outcome) -> bool:
    if actual.exit_code or actual.exception or actual.stderr:
        return False
    return actual.stdout == expected.stdout or parse_log(actual) == parse_log(expected)


class Comparison:
    """The runs of one program. Without a baseline, the reference is python with the JIT off."""

    def __init__(
        self, pool: WorkerPool, python: str, baseline: str | None, program: Program
    ) -> None:
        self.pool = pool
        self.python = python
        self.reference_python = baseline or python
        self.program = program
        self.bytecode = ""
        self.counters: dict[str, int] = {}

    def run_interpreted(self, python: str, timeout: float, **changes: Any) -> Outcome:
        return self.pool.run_program(python, JIT_OFF, replace(self.program, **changes), timeout)

    @functools.cached_property
    def expected(self) -> Outcome:
        return validate_reference(self.run_interpreted(self.reference_python, HANG_TIMEOUT))

    @functools.cached_property
    def interpreted(self) -> Outcome:
        return self.run_interpreted(self.python, HANG_TIMEOUT, bytecode=self.bytecode)

    @functools.cached_property
    def variant_logs(self) -> list[Log]:
        """The reference's logs when it makes the other choices that the contract allows."""
        python = self.reference_python
        generic = self.run_interpreted(python, HANG_TIMEOUT, allows_specialization=False)
        # The output of a program that reaches the C recursion limit depends on its depth.
        nested = self.run_interpreted(python, HANG_TIMEOUT, c_recursion_depth=100)
        outcomes = [generic, nested]
        # The JIT's stores to a class use fewer version tags, so more sites are specialized.
        with_versions = self.program.source.replace(VERSION_EXHAUSTION, "for k in (1000,):")
        for source in dict.fromkeys([self.program.source, with_versions]):
            run = functools.partial(self.run_interpreted, python, HANG_TIMEOUT, source=source)
            repeated = run(run_count=WARM_RUN_COUNT)
            outcomes += [run(specialization_delay=delay) for delay in SPECIALIZATION_DELAYS]
            outcomes += [replace(repeated, stdout=text) for text in repeated.stdout.split("\f")]
        logs = [parse_log(each) for each in outcomes if not each.exception]
        identity_logs = [
            parse_log(self.run_interpreted(python, HANG_TIMEOUT, identity_of_equal_values=result))
            for result in (False, True)
        ]
        return logs if identity_logs[0] == identity_logs[1] else logs + identity_logs

    def may_collect_at_recursion_limit(self) -> bool:
        """An automatic collection may run where even sys.unraisablehook overflows, to stderr."""
        source = self.program.source
        return "gc.enable()" in source and "recursion limit lowered" in source

    def check_output(self, actual: Outcome) -> Difference | None:
        expected_log, actual_log = parse_log(self.expected), parse_log(actual)
        if actual.timed_out:
            # A recursion may be bounded only by the lower depth of stock's specialized calls.
            generic = self.run_interpreted(
                self.reference_python, HANG_TIMEOUT, allows_specialization=False
            )
            if generic.timed_out:
                raise InvalidProgram("hang")
        if crash := find_crash(actual):
            return crash
        if self.may_collect_at_recursion_limit():
            actual_log = parse_log(replace(actual, stderr=""))
        if find_mismatch(expected_log, actual_log) is None:
            return None
        if lines := find_mismatch_with_variants(expected_log, self.variant_logs, actual_log):
            return Difference("output", describe_mismatch(*lines))
        return None

    def find_difference(self, setting: str) -> Difference | None:
        """Raise InvalidProgram if the reference has no outcome to compare with.

        The runs without the JIT share a process with other programs at first. They are repeated
        in isolation before anything is reported.
        """
        expected = validate_reference(
            self.run_interpreted(self.reference_python, REFERENCE_TIMEOUT, is_isolated=False)
        )
        interpreted = expected
        if self.python != self.reference_python:
            interpreted = self.run_interpreted(self.python, HANG_TIMEOUT, is_isolated=False)
        self.bytecode = interpreted.bytecode
        if not has_same_output(expected, interpreted):
            if difference := self.check_output(self.interpreted):
                return Difference(f"with the JIT off, {difference.kind}", difference.detail)
        program = replace(self.program, bytecode=self.bytecode)
        compiled = self.pool.run_program(self.python, setting, program, HANG_TIMEOUT)
        self.counters = compiled.counters
        if not has_same_output(expected, compiled) and (difference := self.check_output(compiled)):
            return difference
        # What the program itself retains is measured only if the total exceeds the tolerance.
        return find_leak(Outcome(), compiled) and find_leak(self.interpreted, compiled)
