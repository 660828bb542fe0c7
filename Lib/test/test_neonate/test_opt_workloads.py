"""The hot traces of the construct benchmarks allocate every object inline, with NULL stores."""

import inspect
import unittest
from pathlib import Path

from test import support

from . import traces

BENCHMARK_DIRECTORY = Path(support.REPO_ROOT, "Tools", "benchmarks", "construct")

# The constant that sets each program's length, a shorter length, and the stores of one object.
PROGRAMS = {
    "dataclass_fields": ("INVOICES", 20, 5),
    "factory": ("DAYS", 4, 3),
    "keywords": ("PAGES", 30, 5),
    "plain": ("LAPS", 4, 3),
    "slots": ("GRIDS", 2, 2),
    "super_chain": ("PANELS", 8, 6),
    "tree": ("TREES", 2, 4),
    "validate": ("SEASONS", 6, 6),
    "wide": ("DAYS", 2, 12),
}

# The end of a trace that makes a ValueError, which is written in C, for the interpreter to raise.
RAISE_SUFFIX = ["_CALL_C", "_EXIT_TRACE"]


@unittest.skipUnless(BENCHMARK_DIRECTORY.exists(), "the benchmarks are not installed")
class WorkloadTests(traces.TraceTestCase):
    def get_hot_traces(self, name, constant, length):
        module = traces.define_module(
            (BENCHMARK_DIRECTORY / f"{name}.py").read_text(encoding="utf-8")
        )
        setattr(module, constant, length)
        with traces.use_jit(False):
            expected = module.run()
        with traces.use_jit(True):
            self.assertEqual(module.run(), expected)
            functions = filter(inspect.isfunction, vars(module).values())
            return [trace for function in functions for trace in traces.iter_traces(function)]

    def test_every_program_is_listed(self):
        self.assertCountEqual(PROGRAMS, [path.stem for path in BENCHMARK_DIRECTORY.glob("*.py")])

    def test_hot_traces(self):
        for name, (constant, length, field_count) in PROGRAMS.items():
            with self.subTest(name):
                compiled = self.get_hot_traces(name, constant, length)
                allocating = [trace for trace in compiled if "_NEW_OBJECT" in trace.uops]
                self.assertGreaterEqual(
                    max((len(t.stores) for t in allocating), default=0), field_count
                )
                for trace in compiled:
                    self.assertNoneIn(trace.uops, traces.VALUE, traces.SLOT, "_STORE_ATTR")
                    raises = name == "validate" and trace.uops[-2:] == RAISE_SUFFIX
                    uops = trace.uops[:-2] if raises else trace.uops
                    self.assertNoneIn(uops, *traces.SUPER_LOOKUPS, *traces.GENERIC_CALLS)
