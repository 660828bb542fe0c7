"""Programs that become hot and then hit an edge case: cases/NAME.py must print NAME.out."""

import binascii
import importlib.util
import sysconfig
import unittest
from pathlib import Path

from test import support

from . import modes

# These cases test the base, so they need not compile anything.
BASE_CASES = {
    "element_text_omits_comments",
    "finished_generator_frame_releases_its_caller",
    "generator_locals_outlive_generator",
    "process_pool_replaces_retired_workers",
    "upstream_fixes_are_present",
    "xml_flush_delivers_complete_events",
}

ADDRESS_SPACE_CASES = {
    "address_space_limit_after_warm_up_does_not_abort",
    "cyclic_garbage_releases_large_buffers",
    "job_fits_in_address_space_limit",
}
HAS_ASAN = support.check_sanitizer(address=True)
IS_EMULATED = len(set(sysconfig.get_config_vars("BUILD_GNU_TYPE", "HOST_GNU_TYPE"))) > 1
# Each row has a property of the build, a reason, and the cases that cannot run with it.
SKIPS = [
    (HAS_ASAN, "ASan's shadow memory exceeds RLIMIT_AS", ADDRESS_SPACE_CASES),
    (HAS_ASAN, "ASan enlarges C frames", {"finalizer_chain_fits_in_thread_stack"}),
    (HAS_ASAN, "ASan replaces pymalloc", {"large_heap_uses_few_mappings"}),
    (IS_EMULATED, "qemu ignores RLIMIT_AS", ADDRESS_SPACE_CASES),
    (
        not all(map(importlib.util.find_spec, ["_ssl", "_bz2"])),
        "this build lacks ssl or bz2",
        {"upstream_fixes_are_present"},
    ),
    (
        importlib.util.find_spec("_ctypes") is None,
        "this build has no ctypes",
        {
            "native_backtrace_passes_hot_code",
            "replaced_type_slot_is_called",
            "subinterpreter_watcher_leaves_main_jit_intact",
        },
    ),
]


class Cases:
    maxDiff = None


def add_case(program):
    def test(self):
        for applies, reason, names in SKIPS:
            if applies and program.stem in names:
                self.skipTest(reason)
        self.check_case(program, program.with_suffix(".out").read_text(encoding="utf-8"))

    setattr(Cases, f"test_{program.stem}", test)


for program in sorted(Path(__file__).with_name("cases").glob("*.py")):
    add_case(program)


class CompiledCases(Cases):
    required_counters = ["roots"]

    def check_case(self, program, expected):
        counters = self.measure_counters([program], expected)
        if program.stem not in BASE_CASES:
            for name in self.required_counters:
                self.assertGreater(counters[name], 0, f"the JIT's counter {name} did not increase")


class CasesJitOff(Cases, modes.JitOff, unittest.TestCase):
    def check_case(self, program, expected):
        if support.Py_DEBUG and program.stem == "recursion_depth_with_two_hot_classes":
            self.skipTest("300 class calls through C exceed a debug build's C recursion limit")
        self.assertPrints([program], expected)


class CasesJitOn(CompiledCases, modes.JitOn, unittest.TestCase):
    pass


class CasesJitStressed(CompiledCases, modes.JitStressed, unittest.TestCase):
    pass


class CasesFailingGuards(CompiledCases, modes.JitOn, unittest.TestCase):
    variables = modes.JitOn.variables | {"PYTHON_JIT_FAIL_GUARDS": "1"}
    required_counters = ["roots", "forced_guard_exits"]


class CasesFailingAllocation(Cases, modes.JitOn, unittest.TestCase):
    """Each case fails a different one of the allocations that its first few traces make."""

    def check_case(self, program, expected):
        def fail_allocation(allocation_count):
            number = 1 + binascii.crc32(program.stem.encode()) % allocation_count
            return self.measure_counters(
                [program], expected, PYTHON_JIT_FAIL_ALLOCATION=str(number)
            )

        counters = fail_allocation(100)
        if counters["allocations"] and not counters["failed_allocations"]:
            counters = fail_allocation(counters["allocations"])
        if program.stem not in BASE_CASES:
            self.assertGreater(counters["failed_allocations"], 0, "no allocation failed")


class CounterTests(modes.JitOn, unittest.TestCase):
    def test_cold_program_compiles_nothing(self):
        counters = self.measure_counters(["-c", "print(1)"], "1\n")
        self.assertEqual((counters["roots"], counters["allocations"]), (0, 0))

    def test_no_failure_is_counted_unless_injected(self):
        counters = self.measure_counters(["-c", "for i in range(5000): i % 2 and abs(i)"], "")
        self.assertGreater(counters["exits"], 0)
        self.assertEqual((counters["forced_guard_exits"], counters["failed_allocations"]), (0, 0))
