"""Short ASCII messages and simple exceptions are built on fast paths, with stock's results."""

import textwrap
import unittest

from test.support import import_helper, script_helper

from . import baseline

import_helper.import_module("ctypes")

FORMATS = r"""
    import ctypes, itertools

    format_message = ctypes.pythonapi.PyUnicode_FromFormat
    format_message.argtypes = [ctypes.c_char_p]
    format_message.restype = ctypes.py_object
    TEXTS = ["", "a", "name", "caf\xe9", "a\0b", "n" * 250, "n" * 256, "n" * 257, "n" * 300]
    for prefix, precision, kind, text in itertools.product(
        [b"", b"'", b"100%% ", b"\xe9", b"p" * 255],
        [b"", b".0", b".3", b".200", b".00004", b".99999", b".", b"8"],
        [b"s", b"U", b"R", b"y", b""],
        TEXTS,
    ):
        argument = text.encode() if kind == b"s" else ctypes.py_object(text)
        for suffix in b"", b"' end":
            try:
                print(ascii(format_message(prefix + b"%" + precision + kind + suffix, argument)))
            except Exception as error:
                print(type(error).__name__)
"""

EXCEPTIONS = """
    import operator

    class Derived(LookupError):
        pass

    for cls in ValueError, Derived, StopIteration, OSError:
        for arguments, keywords in ((), {}), ((2, "text"), {}), ((1,), {"name": 2}):
            try:
                error = operator.call(cls, *arguments, **keywords)
            except TypeError as raised:
                error = raised
            print(repr(error), error.args, vars(error), error.__context__)
"""


class ComparisonTests(unittest.TestCase):
    def assertMatchesBaseline(self, source):
        source = textwrap.dedent(source)
        output = script_helper.assert_python_ok("-c", source).out.decode()
        self.assertEqual(output.splitlines(), baseline.run("-c", source).splitlines())

    def test_formats(self):
        self.assertMatchesBaseline(FORMATS)

    def test_exceptions(self):
        self.assertMatchesBaseline(EXCEPTIONS)
