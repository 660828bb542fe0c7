"""``python -m neonate`` runs a program as ``python`` does."""

import codecs
import os
import signal
import subprocess
import sys
import unittest
import zipfile

from test import support

from .inspection import POINT, InspectionTestCase
from .modes import requires_jit

EXPLAIN = ("-m", "neonate", "explain")
SURROUNDINGS = """\
import sys
print(sys.argv, sys.path, sys.flags, sys.warnoptions, sorted(sys.modules), sorted(globals()))
print(__name__, __file__, sys._getframe().f_back is None, sys.stdin.read())
"""


@requires_jit
class ProgramTests(InspectionTestCase):
    def assertMatchesPython(self, *arguments, options=()):
        """Return the status and the report."""
        plain = self.run_python(*options, *arguments, stdin="input")
        watched = self.run_python(*options, *EXPLAIN, "-o", "report", *arguments, stdin="input")
        for stream in ("stderr", "stdout", "returncode"):
            self.assertEqual(getattr(watched, stream), getattr(plain, stream))
        return plain.returncode, (self.directory / "report").read_text(encoding="utf-8")

    def test_script_and_its_arguments(self):
        script = self.write_program(SURROUNDINGS)
        status, _ = self.assertMatchesPython(script, "--json", "-m", "x", "--", "-h", "", "a b")
        self.assertEqual(status, 0)

    def test_module_and_its_arguments(self):
        self.write_program(SURROUNDINGS)
        status, _ = self.assertMatchesPython("-m", "program", "--json", "--", "-o", "x")
        self.assertEqual(status, 0)

    def test_zip_file(self):
        with zipfile.ZipFile(self.directory / "app.zip", "w") as archive:
            archive.writestr("__main__.py", POINT)
        self.assertIn("app.zip/__main__.py:8", self.assertMatchesPython("app.zip")[1])

    def test_interpreter_options_reach_the_program(self):
        script = self.write_program(SURROUNDINGS)
        self.assertMatchesPython(script, options=("-OO", "-W", "error", "-X", "dev", "-P"))
        flag = self.write_program("import sys; print(sys.flags.optimize)")
        for options in (("-Om", "neonate"), ("-Omneonate",), ("-O", "-mneonate")):
            with self.subTest(options):
                self.assertEqual(self.get_output(*options, "explain", "-o", "report", flag), "1\n")

    def test_every_kind_of_exit_keeps_its_status_and_is_reported(self):
        endings = {
            "raise SystemExit(7)": 7,
            "raise SystemExit('message')": 1,
            "1 / 0": 1,
            "import os; os._exit(9)": 9,
            "raise KeyboardInterrupt": -signal.SIGINT,
            "import signal; signal.raise_signal(signal.SIGKILL)": -signal.SIGKILL,
        }
        for ending, expected in endings.items():
            with self.subTest(ending):
                status, report = self.assertMatchesPython(self.write_program(POINT + ending))
                self.assertEqual(status, expected)
                self.assertIn("2 of 2", report)

    def test_syntax_error_and_missing_module(self):
        self.assertEqual(self.assertMatchesPython(self.write_program("def"))[0], 1)
        self.assertEqual(self.assertMatchesPython("-m", "absent")[0], 1)

    def test_encodings_and_line_endings(self):
        source = POINT.replace("= y", "= y + 0 * id(self)  # café")
        scripts = {
            "BOM": codecs.BOM_UTF8 + source.encode(),
            "CRLF": source.replace("\n", "\r\n").encode(),
            "coding line": ("# coding: latin-1\n" + source).encode("latin-1"),
        }
        for name, script in scripts.items():
            with self.subTest(name):
                _, report = self.assertMatchesPython(self.write_program(script))
                self.assertIn("  self.y = y + 0 * id(self)  # café\n", report)

    def test_script_named_like_a_standard_module(self):
        _, report = self.assertMatchesPython(self.write_program(POINT, "argparse.py"))
        self.assertIn("argparse.py:8", report)

    def test_program_that_changes_directory_and_closes_its_files(self):
        start = "import os\nos.chdir('/')\nos.closerange(3, 100)\n"
        self.assertIn("2 of 2", self.assertMatchesPython(self.write_program(start + POINT))[1])

    @support.requires_fork()
    def test_forked_child_is_reported(self):
        start = "import os, sys\nif os.fork():\n    os.wait()\n    sys.exit()\n"
        self.assertIn("2 of 2", self.assertMatchesPython(self.write_program(start + POINT))[1])

    def test_termination_reaches_the_program(self):
        script = self.write_program(POINT + "import sys\nsys.stdout.flush()\ninput()\n")
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        with subprocess.Popen(
            [sys.executable, *EXPLAIN, script], **pipes, **self.get_subprocess_options()
        ) as run:
            self.assertEqual(run.stdout.readline(), "5000\n")
            run.terminate()
            self.assertIn("2 of 2", run.stdout.read())
        self.assertEqual(run.returncode, -signal.SIGTERM)

    def test_no_file_is_left_behind(self):
        temporary = self.directory / "temporary"
        temporary.mkdir()
        self.run_neonate("explain", self.write_program(POINT), TMPDIR=str(temporary))
        self.assertEqual(os.listdir(temporary), [])

    def test_invalid_input_is_rejected_before_the_program_runs(self):
        script = self.write_program(POINT)
        for arguments, variables, message in (
            ((), {}, "name a script"),
            (("-m",), {}, "name a script"),
            (("absent.py",), {}, "No such file or directory: 'absent.py'"),
            (("--jsn", script), {}, "unrecognized arguments: --jsn"),
            (("-o", "absent/report", script), {}, "No such file or directory: 'absent/report'"),
            (("-o", script, script), {}, "would overwrite the script"),
            ((script,), {"PYTHON_JIT": "0"}, "the JIT is off"),
        ):
            with self.subTest(arguments):
                result = self.run_python(*EXPLAIN, *arguments, **variables)
                self.assertEqual((result.returncode, result.stdout), (2, ""))
                self.assertIn(message, result.stderr)


if __name__ == "__main__":
    unittest.main()
