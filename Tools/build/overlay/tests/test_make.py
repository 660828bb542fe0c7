"""The Makefile's output, the goals that it forwards to CPython's, and its prerequisites."""

import sys

from .fixture import LINES, ProjectTestCase, replace_in_file, write_file

COMPILE_COMMANDS = "\t@seq 250 | sed 's/.*/cc -c -o &.o &.c/'\n"


class MakeTestCase(ProjectTestCase):
    def setUp(self):
        super().setUp()
        self.run_configure()

    def add_build_commands(self, recipe):
        replace_in_file(self.build / "obj/Makefile", "profile-opt:\n", f"profile-opt:\n{recipe}")


class OutputTests(MakeTestCase):
    def test_commands_go_to_the_log(self):
        self.add_build_commands(COMPILE_COMMANDS)
        self.assertEqual(
            self.run_make(),
            f"Building {self.build}/python (log: obj/build.log)\n"
            "  100 compilations\n  200 compilations\n",
        )
        self.assertEqual((self.build / "obj/build.log").read_text().count("cc -c"), 250)

    def test_verbose_mode_prints_the_commands(self):
        self.add_build_commands(COMPILE_COMMANDS)
        self.assertEqual(self.run_make("V=1").count("cc -c"), 250)

    def test_warnings_and_missing_modules_are_printed(self):
        expected = "a.c:1:2: warning: unused\nThe necessary bits were not found:\n_ssl\n\n"
        write_file(self.build / "obj/output", f"{expected}other\n")
        self.add_build_commands("\t@cat output\n")
        self.run_make()
        self.assertEqual(self.stderr, expected)

    def test_failure_prints_the_first_error_and_the_end_of_the_log(self):
        self.add_build_commands(f"\t@echo 'a.c:1:2: error: first'\n{COMPILE_COMMANDS}\t@exit 1\n")
        self.run_make(error=f"first.*250.c.*failed with status 2.*{self.build}/obj/build.log")
        self.assertLess(self.stderr.count("cc -c"), 50)
        self.assertFalse((self.build / "python").is_symlink())

    def test_failure_of_configure_prints_the_end_of_its_log(self):
        self.run_make(
            "CONFIGURE_ARGS=--with-fault",
            cwd=self.checkout,
            error="configure failed.*configure.log",
        )
        self.assertIn("checking for a fault", self.stderr)

    def test_jobserver_reaches_the_logged_build(self):
        self.add_build_commands("\t@echo $(MAKEFLAGS) >flags\n")
        self.run_make("-j2")
        self.assertEqual(self.stderr, "")
        self.assertIn("--jobserver-auth", (self.build / "obj/flags").read_text())


class UpstreamTargetTests(MakeTestCase):
    def test_target_builds_from_a_refreshed_tree(self):
        write_file(self.checkout / "Python/ceval.c", "ours")
        self.run_make("profile-opt")
        self.assertFileEqual(self.build / "python", "ours")

    def test_target_in_an_unconfigured_checkout(self):
        self.run_make("profile-opt", "CONFIGURE_ARGS=", cwd=self.checkout)
        self.assertFileEqual(self.checkout / "python", LINES)

    def test_relative_destdir(self):
        self.run_make("python", "libinstall", "DESTDIR=stage")
        self.assertFileEqual(self.build / "stage/libinstall", LINES)

    def test_unknown_target(self):
        self.run_make("absent", error="No rule to make target 'absent'")

    def test_missing_prerequisite_is_not_forwarded(self):
        (self.checkout / "configure").unlink()
        self.run_make(error="configure is missing")


class PrerequisiteTests(MakeTestCase):
    def add_target(self, text):
        write_file(self.checkout / "Tools/more/targets.mk", text)

    def test_tests_build_the_baseline_unless_one_is_named(self):
        self.add_target("more: require-baseline\n\t@echo $(BASELINE_PYTHON)\n")
        self.assertRegex(self.run_make("more", "NEONATE_BASELINE=/other"), r"\n/other\n\Z")
        self.assertFalse((self.build / "baseline").exists())
        self.assertIn(f"\n{self.build}/baseline/python\n", self.run_make("more"))
        self.assertFileEqual(self.build / "baseline/python", LINES)
        self.run_make("more", cwd=self.build / "baseline")
        self.assertFalse((self.build / "baseline/baseline").exists())

    def test_only_development_tools_require_their_python(self):
        self.add_target("more:\n\t@echo $(TOOL_PYTHON)\n")
        write_file(self.checkout / ".python-version", "3.99\n")
        self.run_make()
        self.run_make("more", error="target more needs python3.99.*TOOL_PYTHON")
        self.assertEqual(self.run_make("more", "TOOL_PYTHON=/other"), "/other\n")
        self.add_program("python3.99", f'#!/bin/sh\nexec {sys.executable} "$@"\n')
        self.assertEqual(self.run_make("more"), f"{sys.executable}\n")
