"""Tests of the patches in fixes/ for stringprep, float formatting and ElementTree."""

import io
import math
import stringprep
import unittest
from xml.etree import ElementTree

INT_MAX = 2**31 - 1


class StringprepTests(unittest.TestCase):
    def test_gh155292_case_pairs_added_after_unicode_3_2_are_ignored(self):
        # Unicode 3.2 lacks the lowercase form of the first four, and the last two entirely.
        for character in "\u04c0\u10a0\u13a0\u2132\u023a\u1e9e":
            with self.subTest(ascii(character)):
                self.assertEqual(stringprep.map_table_b2(character), character)
                self.assertEqual(stringprep.map_table_b3(character), character)
                self.assertEqual(character.encode("idna"), b"xn--" + character.encode("punycode"))

    def test_case_pairs_of_unicode_3_2_are_folded(self):
        self.assertEqual("B\xdcCHER.Stra\xdfe".encode("idna"), b"xn--bcher-kva.strasse")
        self.assertEqual(stringprep.map_table_b3("\U00010400"), "\U00010428")


class FloatFormatTests(unittest.TestCase):
    # With an infinity, an accepted precision does not allocate 2 GiB.

    def test_gh158446_precision_near_int_max_is_rejected(self):
        for precision in INT_MAX - 1023, INT_MAX - 10:
            for code in "eEfFgG":
                with self.subTest(precision=precision, code=code):
                    for value in math.inf, complex(math.inf, math.inf):
                        with self.assertRaisesRegex(ValueError, "precision too big"):
                            format(value, f".{precision}{code}")
                    for template in f"%.*{code}", f"%.*{code}".encode():
                        with self.assertRaisesRegex(ValueError, "precision too big"):
                            template % (precision, math.inf)

    def test_largest_precision_is_accepted(self):
        self.assertEqual(format(math.inf, f".{INT_MAX - 1024}f"), "inf")


class ElementTreeTests(unittest.TestCase):
    def test_gh99064_declared_encoding_applies_only_to_bytes(self):
        # The parser reads the longer text in several chunks.
        for text in "caf\xe9", "caf\xe9" * 50_000:
            for encoding in "iso-8859-1", "cp1252", "utf-16":
                with self.subTest(encoding=encoding, length=len(text)):
                    document = f'<?xml version="1.0" encoding="{encoding}"?><word>{text}</word>'
                    for source in io.StringIO(document), io.BytesIO(document.encode(encoding)):
                        self.assertTrue(ElementTree.parse(source).getroot().text == text)
