"""What a build ships: its name, the modules on system libraries, venv and the lists of tests."""

import platform
import re
import subprocess
import sys
import sysconfig
import unittest
from pathlib import Path

from test.support import os_helper, script_helper

TEST_DIRECTORY = Path(__file__).parent


def parse_entries(text):
    return [line for line in text.splitlines() if line and not line.startswith("#")]


class DistributionTests(unittest.TestCase):
    def test_version_names_neonate_in_a_form_that_platform_parses(self):
        banner = script_helper.assert_python_ok("-VV").out.decode()
        self.assertRegex(banner, r"\APython 3\.13\.15 \(Neonate \d+\.\d+\.\d+, ")
        self.assertEqual(platform.python_version(), "3.13.15")
        self.assertRegex(platform.python_build()[0], r"\ANeonate [\d.]+\Z")

    def test_implementation_and_tags_are_cpythons(self):
        self.assertEqual(platform.python_implementation(), "CPython")
        self.assertEqual(sys.implementation.name, "cpython")
        self.assertRegex(sysconfig.get_config_var("SOABI"), r"\Acpython-313d?-\w+-linux-")

    def test_modules_that_need_system_libraries_import(self):
        script_helper.assert_python_ok(
            "-c", "import bz2, ctypes, lzma, readline, sqlite3, ssl, zlib"
        )

    def test_venv_created_through_a_symlink_finds_its_library(self):
        directory = Path(self.enterContext(os_helper.temp_dir()))
        (directory / "python").symlink_to(sys.executable)
        subprocess.check_call(
            [directory / "python", "-m", "venv", "--without-pip", directory / "env"]
        )
        command = [directory / "env/bin/python", "-c", "import math, sys; print(sys.prefix)"]
        self.assertEqual(subprocess.check_output(command, text=True), f"{directory / 'env'}\n")

    def test_superseded_tests_are_listed_once_with_a_reason(self):
        text = (TEST_DIRECTORY / "superseded.txt").read_text(encoding="utf-8")
        self.assertCountEqual(parse_entries(text), set(parse_entries(text)))
        for group in re.split(r"\n\n+", text.strip()):
            self.assertRegex(group, r"\A# \w", "a group must open with its reason")
