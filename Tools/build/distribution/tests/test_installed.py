"""Installations of a real build. `make test-install` runs this in the build directory."""

import os
import subprocess
import tempfile
import unittest
from pathlib import Path

from distribution.__main__ import check_glibc

PREFIX = os.environ["PREFIX"]
HAS_JIT = os.environ["JIT"] != "no"

HOT_LOOP = """
import _opcode, contextlib

def loop():
    for i in range(20_000):
        last = complex(i // 1999)
    return int(last.real)

result, executors = loop(), []
for offset in range(0, len(loop.__code__.co_code), 2):
    with contextlib.suppress(ValueError, RuntimeError):
        executors.append(_opcode.get_executor(loop.__code__, offset))
print(result, bool(executors))
"""

EXTENSION = """
#include <Python.h>
static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "probe", "compiled"};
PyMODINIT_FUNC PyInit_probe(void) { return PyModuleDef_Init(&definition); }
"""


class Installation:
    """What every installation can do. `root` is its prefix."""

    @classmethod
    def setUpClass(cls):
        cls.directory = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        cls.root = cls.install()
        cls.python = cls.root / "bin/python3.13"

    def run_command(self, *command, path=os.defpath):
        environment = {"PATH": path, "PYTHON_JIT": "1", "PYTHON_JIT_STRESS": "1"}
        return subprocess.check_output(
            command, cwd=self.directory, env=environment, text=True
        ).strip()

    def evaluate_expression(self, modules, expression, python=None):
        return self.run_command(
            python or self.python, "-c", f"import {modules}; print({expression})"
        )

    def test_it_is_neonate_and_finds_its_own_library(self):
        self.assertIn("(Neonate ", self.run_command(self.python, "-VV"))
        self.assertEqual(
            self.evaluate_expression("sys, ssl, sqlite3", "sys.prefix"), str(self.root)
        )

    def test_nothing_is_loaded_from_the_build_directory_or_llvm(self):
        mapped = self.evaluate_expression("ctypes", "open('/proc/self/maps').read()")
        self.assertIn(str(self.root), mapped)
        self.assertNotIn(f"{Path.cwd()}/obj", mapped)
        self.assertNotIn("LLVM", mapped)

    def test_hot_code_is_compiled_with_no_program_on_the_path(self):
        self.assertEqual(self.run_command(self.python, "-c", HOT_LOOP, path=""), f"10 {HAS_JIT}")

    def test_venv_has_pip(self):
        self.run_command(self.python, "-m", "venv", "env")
        self.assertIn(f"{self.directory}/env/lib", self.run_command("env/bin/pip", "--version"))
        self.assertEqual(
            self.evaluate_expression("sys", "sys.base_prefix", "env/bin/python"), str(self.root)
        )


class AltinstallTests(Installation, unittest.TestCase):
    @classmethod
    def install(cls):
        stage = cls.directory / "stage"
        command = ["make", "altinstall", f"DESTDIR={stage}", "COMPILEALL_OPTS=-q -l"]
        subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
        return Path(f"{stage}{PREFIX}")

    def test_no_unversioned_name_is_taken(self):
        self.assertEqual([name for name in os.listdir(self.root / "bin") if "3.13" not in name], [])

    def test_our_tests_are_installed(self):
        report = self.run_command(
            self.python, "-m", "test", "test_neonate.test_cases", "-m", "*super*"
        )
        self.assertIn("Result: SUCCESS", report)


class ArchiveTests(Installation, unittest.TestCase):
    @classmethod
    def install(cls):
        subprocess.check_call(["tar", "-xf", os.environ["ARCHIVE"], "-C", cls.directory])
        (unpacked,) = cls.directory.iterdir()
        return unpacked.rename(cls.directory / "moved")

    def test_scripts_run_the_interpreter_beside_them(self):
        (self.directory / "link").symlink_to(self.root / "bin/pip")
        self.assertIn(str(self.root), self.run_command("./link", "--version"))
        self.assertIn(str(self.root), self.run_command(self.root / "bin/pydoc3", "keyword"))

    def test_size(self):
        self.assertLess(os.path.getsize(os.environ["ARCHIVE"]), 40_000_000)

    def test_each_bundled_library_has_its_licence(self):
        documents = self.root / "share/doc/neonate"
        rows = [line.split() for line in (documents / "libraries.txt").read_text().splitlines()]
        self.assertCountEqual([row[0] for row in rows], os.listdir(self.root / "lib/neonate"))
        self.assertIn("libssl-neonate.so.3", [row[0] for row in rows])
        for _, package, _ in rows:
            self.assertGreater((documents / f"licences/{package}.txt").stat().st_size, 200)

    def test_debug_information_is_apart(self):
        command = ["gdb", "--batch", "-ex", "info line Py_BytesMain", self.python]
        self.assertNotIn("main.c", self.run_command(*command))
        archive = os.environ["ARCHIVE"].replace(".tar.gz", "-debug.tar.gz")
        subprocess.check_call(["tar", "-xf", archive, "--strip-components=1", "-C", self.root])
        self.assertIn("main.c", self.run_command(*command))

    def test_newer_glibc_is_refused(self):
        with self.assertRaisesRegex(SystemExit, r"needs glibc 2\.\d+, but .* must run on 2\.4\b"):
            check_glibc([self.python], "2.4")

    def test_sysconfig_follows_the_move(self):
        for name in ("BINDIR", "INCLUDEPY", "LIBDIR", "LIBPL"):
            value = self.evaluate_expression("sysconfig", f"sysconfig.get_config_var({name!r})")
            self.assertTrue(Path(value).is_relative_to(self.root), value)

    def test_extension_compiles_against_its_headers(self):
        (self.directory / "probe.c").write_text(EXTENSION)
        for command in (
            [self.root / "bin/python3-config", "--includes"],
            ["pkg-config", "--cflags", self.root / "lib/pkgconfig/python3.pc"],
        ):
            flags = self.run_command(*command)
            self.assertIn(f"-I{self.root}/", flags)
            self.run_command("cc", "-shared", "-fPIC", *flags.split(), "-o", "probe.so", "probe.c")
            self.assertEqual(self.evaluate_expression("probe", "probe.__doc__"), "compiled")
