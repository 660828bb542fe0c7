"""Tests of the codec fuzzer. NEONATE_PYTHON names the build to test."""

import os
import shlex
import tempfile
import unittest
from pathlib import Path

from fuzz.codec import compare_codecs


class CodecTests(unittest.TestCase):
    def compare_with_mutant(self, mutation):
        """Compare the build with itself after the statement mutation."""
        python = os.environ["NEONATE_PYTHON"]
        launcher = f"import binascii, os, runpy, sys; {mutation}; del sys.argv[0]; "
        launcher += "runpy.run_path(sys.argv[0], run_name='__main__')"
        with tempfile.TemporaryDirectory() as directory:
            mutant = Path(directory, "python")
            mutant.write_text(f'#!/bin/sh\nshift\nexec {shlex.join([python, "-c", launcher])} "$@"')
            mutant.chmod(0o700)
            return compare_codecs(str(mutant), python, seed=1, input_count=200)

    def test_equal_codecs_pass(self):
        self.assertIsNone(self.compare_with_mutant("pass"))

    def test_wrong_result_is_reported(self):
        difference = self.compare_with_mutant("binascii._decode = lambda *_: b'wrong'")
        self.assertRegex(difference, r"but got \w+decode .* -> bytes b'wrong'")

    def test_crash_is_reported_with_its_call(self):
        difference = self.compare_with_mutant("binascii._encode = lambda *_: os._exit(1)")
        self.assertRegex(difference, r"but got \w+encode .* ->$")
