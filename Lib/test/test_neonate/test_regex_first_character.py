"""A start position is rejected by its first character only where no match can start."""

import itertools
import random
import re
import unittest

from test import support

ATOMS = [
    *"a b K s 1 . \\n é \\d \\W \\s [ab] [^a] [^ab] [A-Z]".split(),
    *"[\u017f\u212a] [a\u0100\u0200\u0300]".split(),
    *"^ $ \\b \\B \\A \\Z (?=a) (?!a) (?<=a) (?<!b) (?!) (?:)".split(),
]
GROUPS = ["({})", "(?:{})", "(?>{})", "(?i:{})", "(?s:{})", "(?a:{})", "(?={})", "(?!{})"]
QUANTIFIERS = ["", "", "", "?", "*", "+", "??", "*?", "+?", "?+", "*+", "++", "{0}", "{2}"]
TEXTS = ["".join(each) for each in itertools.product("abAkS1 \né\u017f", repeat=2)]


def generate_pattern(generator, depth):
    def generate_item():
        if depth and generator.random() < 0.4:
            item = generator.choice(GROUPS).format(generate_pattern(generator, depth - 1))
        else:
            item = f"(?:{generator.choice(ATOMS)})"
        return item + generator.choice(QUANTIFIERS)

    return "|".join(
        "".join(generate_item() for _ in range(generator.randint(1, 3)))
        for _ in range(generator.choice([1, 1, 2, 3]))
    )


def get_span(match):
    return match and match.span()


class FirstCharacterTests(unittest.TestCase):
    def check_pattern(self, pattern, texts):
        for text in texts:
            # A scanner's match() enters the matcher at every position.
            spans = [get_span(pattern.scanner(text, i).match()) for i in range(len(text) + 1)]
            actual = [get_span(pattern.match(text, i)) for i in range(len(text) + 1)]
            self.assertEqual(actual, spans, (pattern, text))
            expected = next(filter(None, spans), None)
            self.assertEqual(get_span(pattern.search(text)), expected, (pattern, text))

    def test_generated_patterns(self):
        generator = random.Random(1)
        for _ in range(1500):
            flags = generator.choice([0, 0, re.IGNORECASE, re.MULTILINE, re.ASCII | re.IGNORECASE])
            pattern = re.compile(generate_pattern(generator, 2), flags)
            self.check_pattern(pattern, generator.sample(TEXTS, 25))

    def test_group_references(self):
        for source in r"(a)?(?(1)b|k)", r"(a*)\1b", r"(?=(a))\1":
            self.check_pattern(re.compile(source), TEXTS)

    def test_deep_nesting(self):
        self.check_pattern(re.compile("(?:k|" * 40 + "b" + ")+" * 40), TEXTS)

    def test_bytes(self):
        texts = [text.encode() for text in TEXTS]
        for flags in 0, re.IGNORECASE, re.IGNORECASE | re.LOCALE:
            self.check_pattern(re.compile(rb"\s*[ak]|\d?b", flags), texts)

    def test_bounds_and_errors_are_unchanged(self):
        pattern = re.compile("b")
        self.assertEqual(pattern.match("ba", -1).span(), (0, 1))
        self.assertIsNone(pattern.match("ab", 5))
        self.assertEqual(re.compile("b?").match("aa", 1, 1).span(), (1, 1))
        self.assertRaises(TypeError, pattern.match, b"a")
        self.assertRaises(TypeError, re.compile(b"b").match, "a")

    @unittest.skipUnless(support.Py_DEBUG, "only a debug build can interrupt the matcher")
    def test_matcher_is_entered_only_at_a_possible_start(self):
        pattern = re.compile(r"(?:x|\d)*y")
        pattern._fail_after(0, KeyError)
        self.addCleanup(pattern._fail_after, -1, None)
        self.assertIsNone(pattern.match("a"))
        for text in "1y", "y", "é":
            self.assertRaises(KeyError, pattern.match, text)
