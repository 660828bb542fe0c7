"""The codecs in C match base64's Python code, and fall back to it for every error."""

import base64
import binascii
import itertools
import random
import unittest
from unittest import mock

from test.support import script_helper

from . import baseline

BASE32 = b"ABCDEFGHIJKLMNOPQRSTUVWXYZ234567"
ASCII85 = bytes(range(33, 118))
OPTIONS = {
    "b16": ({}, {"casefold": [False, True]}),
    "b32": ({}, {"casefold": [False, True], "map01": [None, b"L"]}),
    "b32hex": ({}, {"casefold": [False, True]}),
    "b85": ({"pad": [False, True]}, {}),
    "z85": ({}, {}),
    "a85": (
        {"pad": [False, True], "foldspaces": [False, True], "wrapcol": [0, 7]},
        {"foldspaces": [False, True], "ignorechars": [b"\n", b"", b"\nyz!"]},
    ),
}

# Base64 has no Python form to compare with.
BASE64 = """
import binascii, random
rng = random.Random(2)
for size in [*range(80)] * 10:
    text = bytearray(binascii.b2a_base64(rng.randbytes(size), newline=False))
    print(text)
    for _ in range(3):
        for strict in (False, True):
            try:
                print(binascii.a2b_base64(text, strict_mode=strict))
            except binascii.Error as error:
                print(error)
        text.insert(rng.randint(0, len(text)), rng.choice(b"=\\n\\xffA"))
"""


def get_result_or_error(function, data, options):
    try:
        return function(data, **options)
    except ValueError as error:
        return type(error), str(error)


def list_combinations(choices):
    return [dict(zip(choices, row, strict=True)) for row in itertools.product(*choices.values())]


class RadixTests(unittest.TestCase):
    def setUp(self):
        self.rng = random.Random(1)
        chunks = [b"\0" * 4, b" " * 4, b"\xff" * 4, b"\0", b"a", b"\x80\x7f"]
        self.samples = [self.rng.randbytes(size) for size in (*range(42), 700)]
        self.samples += [b"".join(self.rng.choices(chunks, k=k % 9)) for k in range(60)]
        self.samples.append(bytes(4000))

    def compare_with_python(self, function, inputs, choices):
        calls = [(function, data, each) for data in inputs for each in list_combinations(choices)]
        with mock.patch.multiple(binascii, _encode=lambda *_: None, _decode=lambda *_: None):
            expected = [get_result_or_error(*call) for call in calls]
        for call, result in zip(calls, expected, strict=True):
            self.assertEqual(get_result_or_error(*call), result, call)

    def corrupt_input(self, text):
        index = self.rng.randint(0, len(text))
        insertion = self.rng.choice(
            [b"", b"=", b"z", b"y", b"\n", b"uuuuu", b"~~~~~", b"\xff", b"a"]
        )
        return text[:index] + insertion + text[index + self.rng.choice([0, 1, len(insertion)]) :]

    def test_encoders(self):
        for name, (choices, _) in OPTIONS.items():
            inputs = [*self.samples, *map(bytearray, self.samples[:9]), memoryview(b"abcdef")[::2]]
            self.compare_with_python(
                getattr(base64, name + "encode"), inputs[: -1 if name == "b16" else None], choices
            )

    def test_decoders(self):
        for name, (encoding, choices) in OPTIONS.items():
            encode = getattr(base64, name + "encode")
            texts = [
                encode(data, **self.rng.choice(list_combinations(encoding)))
                for data in self.samples
            ]
            texts += [self.corrupt_input(text) for text in texts * 8] + [b"=" * 8, b"A" + b"=" * 7]
            self.compare_with_python(getattr(base64, name + "decode"), texts, choices)

    def test_base64_is_stock(self):
        expected = baseline.run("-c", BASE64)
        self.assertEqual(script_helper.assert_python_ok("-c", BASE64).out.decode(), expected)

    def test_well_formed_data_is_converted_in_c(self):
        self.assertEqual(binascii._encode(b"foobar", BASE32), b"MZXW6YTBOI======")
        self.assertEqual(binascii._decode(b"MZXW6YTBOI======", BASE32), b"foobar")
        self.assertEqual(binascii._encode(b"\0\0\0\0    a", ASCII85, True, True, False), b"zy@/")
        self.assertEqual(binascii._decode(b"z\n@/", ASCII85, True, False, b"\n"), b"\0\0\0\0a")
        for name in OPTIONS:
            with mock.patch.multiple(
                binascii, _encode=lambda *_: b"\x01", _decode=lambda *_: b"\x01"
            ):
                self.assertEqual(getattr(base64, name + "encode")(b"a"), b"\x01")
                self.assertEqual(getattr(base64, name + "decode")(b"0" * 40), b"\x01")

    def test_unsupported_input_falls_back(self):
        class Subclass(bytes):
            pass

        self.assertIsNone(binascii._encode(Subclass(b"a"), BASE32))
        self.assertIsNone(binascii._encode(b"a", b"01"))
        self.assertIsNone(binascii._encode(b"a", ASCII85, True, [], False))
        self.assertIsNone(binascii._decode(b"MZXW6YT!", BASE32))
        self.assertIsNone(binascii._decode(b"@/", ASCII85, True, False, "\n"))
