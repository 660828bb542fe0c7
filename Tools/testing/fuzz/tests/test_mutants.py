"""Each mutant of mutants.toml must keep matching the source that it mutates."""

import unittest
from pathlib import Path

from fuzz.mutants import MUTANTS, mutate_source

CHECKOUT = Path(__file__).parents[4]


class MutantTests(unittest.TestCase):
    def test_each_mutant_matches_its_file_once(self):
        self.assertTrue(MUTANTS)
        for name, mutant in MUTANTS.items():
            with self.subTest(name):
                source = (CHECKOUT / mutant["file"]).read_text()
                try:
                    mutated = mutate_source(source, mutant["original"], mutant["replacement"])
                except SystemExit as error:
                    self.fail(str(error))
                self.assertNotEqual(mutated, source)

    def test_ambiguous_or_missing_match_is_an_error(self):
        for source, match_count in ("f(a); f( a );", 2), ("g(a);", 0):
            with self.assertRaisesRegex(SystemExit, f"occurs {match_count} times"):
                mutate_source(source, "f(a)", "")
