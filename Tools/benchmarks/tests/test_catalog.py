"""The list of benchmarks, and selection from it."""

import ast
import runpy
import types
import unittest
from pathlib import Path

TOOLS = Path(__file__).parent.parent
catalog = types.SimpleNamespace(**runpy.run_path(str(TOOLS / "catalog.py")))


def select_names(text):
    return [benchmark.name for benchmark in catalog.select_benchmarks(text)]


class CatalogTests(unittest.TestCase):
    def test_every_program_has_a_checksum_and_python_3_11_syntax(self):
        sets = catalog.LIBRARY_SETS + catalog.OTHER_SETS
        paths = [path for set_name in sets for path in (TOOLS / set_name).glob("*.py")]
        self.assertCountEqual([f"{p.parent.name}/{p.stem}" for p in paths], catalog.CHECKSUMS)
        for path in [*paths, TOOLS / "worker.py"]:
            ast.parse(path.read_bytes(), path, feature_version=(3, 11))

    def test_held_out_runs_only_when_named(self):
        self.assertNotIn("held_out", " ".join(select_names("")))
        self.assertEqual(len(select_names("held_out")), 3)
        self.assertEqual(len(select_names("held_out,held_out_new_inputs")), 6)

    def test_library_program_has_both_kinds_of_inputs(self):
        self.assertEqual(
            select_names("orm sympy_algebra"),
            ["libraries/sympy_algebra", "libraries_new_inputs/sympy_algebra", "apps/orm"],
        )
