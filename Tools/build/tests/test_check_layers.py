"""check_layers.py, on small checkouts that the C compiler builds."""

import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

SCRIPT = Path(__file__).parents[1] / "check_layers.py"


def define_function(name, callee=None):
    call = f"void {callee}(void); {callee}();" if callee else ""
    return f"void {name}(void) {{ {call} }}\n"


class LayerTests(unittest.TestCase):
    def setUp(self):
        self.root = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.write_file("Include/internal/pycore_jit_hooks.h", "void hook(void); /* private */")
        self.write_file("Include/internal/pycore_jit_entry.h", "")

    def write_file(self, name, text):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return path

    def compile_file(self, name, text):
        path = self.write_file(name, text)
        subprocess.run(["cc", "-c", path, "-o", path.with_suffix(".o")], check=True)

    def assertCheckReports(self, expected_status, expected_pattern):
        command = [sys.executable, SCRIPT, self.root, self.root]
        result = subprocess.run(command, capture_output=True, text=True, check=False)
        self.assertRegex(result.stdout + result.stderr, expected_pattern)
        self.assertEqual(result.returncode, expected_status)

    def test_edges_to_lower_layers_pass(self):
        self.write_file("Python/jit/base/state.h", "")
        self.write_file("Python/jit/ir/uop.h", '#include "jit/base/state.h"')
        self.compile_file("Python/jit.c", define_function("emit"))
        self.compile_file("Python/jit/lower/lower.c", define_function("lower", "emit"))
        self.assertCheckReports(0, r"\A\Z")

    def test_include_of_a_higher_layer_fails(self):
        self.write_file("Python/jit/ir/uop.h", "")
        for name in ('"jit/ir/uop.h"', "<jit/ir/uop.h>", '"../ir/uop.h"'):
            with self.subTest(name):
                self.write_file("Python/jit/base/state.h", f"#  include {name}")
                self.assertCheckReports(1, r"base may not use ir: .*state\.h -> .*uop\.h")

    def test_reference_to_a_sibling_stage_fails(self):
        self.compile_file("Python/jit.c", define_function("emit"))
        self.compile_file("Python/jit/record/recorder.c", define_function("record", "emit"))
        self.assertCheckReports(1, r"record may not use emit: .* \(emit\)")

    def test_link_cycle_within_a_layer_fails(self):
        for name, callee in ("ab", "bc", "ca"):
            self.compile_file(f"Python/jit/ir/{name}.c", define_function(name, callee))
        self.assertCheckReports(1, r"\Acycle:\n(    .* -> .*/(\w)\.c \(\2\)\n){3}\Z")

    def test_include_cycle_fails(self):
        self.write_file("Python/jit/ir/a.h", '#include "b.h"')
        self.write_file("Python/jit/ir/b.h", '#include "a.h"')
        self.assertCheckReports(1, "cycle:")

    def test_cpython_may_call_only_hooks(self):
        functions = define_function("hook", "collect") + define_function("private")
        self.compile_file("Python/jit/base/hooks.c", functions)
        self.compile_file("Python/gc/collect.c", define_function("collect", "hook"))
        self.assertCheckReports(0, r"\A\Z")
        self.compile_file("Python/gc/collect.c", define_function("collect", "private"))
        self.assertCheckReports(1, r"cpython may not use base: .* \(private\)")

    def test_dsl_is_exempt(self):
        self.write_file("Python/jit/lower/lowering.h", "")
        self.write_file("Python/jit/ir/trace_uops.c", '#include "jit/lower/lowering.h"')
        self.assertCheckReports(0, r"\A\Z")

    def test_missing_object_is_an_error(self):
        self.write_file("Python/jit/ir/snapshot.c", "")
        self.assertCheckReports(2, r"snapshot\.o does not exist")

    def test_directory_without_a_layer_is_an_error(self):
        self.write_file("Python/jit/inline/inline.h", "")
        self.assertCheckReports(2, r"inline\.h is in no layer")
