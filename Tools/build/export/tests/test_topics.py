"""The topics of this checkout: the order of the JIT's layers, the proposals and the documents."""

import ast
import difflib
import re
import unittest
from pathlib import PurePath

from overlay.tests.fixture import PROJECT

from export import changes
from export.topics import Plan

MAX_PROPOSAL_LINES = 600
# For each of the last two topics: its test module, and what no earlier commit's C may contain.
PROPOSALS = {
    -2: ("test_opt_null_stores.py", rb"_STORE_ATTR_\w+_NULL|null_stores|rule_null_|guarded_fields"),
    -1: ("test_opt_super.py", rb"LoadSuper|\(super\)|rule_super_"),
}


class TopicTests(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.plan = Plan.load(PROJECT)
        cls.histories = dict(changes.iter_own_histories(cls.plan, PROJECT))

    def get_files(self, index):
        """Return our files after the topic at `index`, which may be negative."""
        index %= len(self.plan.topics)
        return {name: stages[index] for name, stages in self.histories.items() if index in stages}

    def test_each_proposal_is_within_the_line_limit(self):
        for index in PROPOSALS:
            topic, before = self.plan.topics[index], self.get_files(index - 1)
            line_count = len(topic.news.splitlines())
            for name, content in self.get_files(index).items():
                old, new = before.get(name, b"").splitlines(), content.splitlines()
                if old != new:
                    edits = difflib.SequenceMatcher(None, old, new, autojunk=False).get_opcodes()
                    line_count += sum(b - a + d - c for tag, a, b, c, d in edits if tag != "equal")
            with self.subTest(topic.subject):
                self.assertLess(line_count, MAX_PROPOSAL_LINES)

    def test_each_proposal_adds_all_its_code_and_its_tests(self):
        for index, (test_module, pattern) in PROPOSALS.items():
            with self.subTest(test_module):
                for files, expected in (
                    (self.get_files(index - 1), False),
                    (self.get_files(index), True),
                ):
                    names = [
                        name
                        for name, content in files.items()
                        if name.startswith("Python/") and re.search(pattern, content)
                    ]
                    self.assertEqual(bool(names), expected, names)
                    self.assertEqual(f"Lib/test/test_neonate/{test_module}" in files, expected)

    def test_each_proposal_states_the_documented_gain(self):
        documented = (PROJECT / "docs/performance.rst").read_text()
        for index in PROPOSALS:
            figures = re.findall(
                r"\d+\.\d+%?", self.plan.topics[index].message.partition("Gain:")[2]
            )
            self.assertTrue(figures)
            self.assertEqual([figure for figure in figures if figure not in documented], [])

    def test_every_edit_names_an_existing_file(self):
        paths = {edit.path for topic in self.plan.topics for edit in topic.edits}
        self.assertEqual([path for path in paths if not (PROJECT / path).is_file()], [])

    def test_edited_test_modules_are_valid_python(self):
        for name, stages in self.histories.items():
            if name.endswith(".py") and len(contents := set(stages.values())) > 1:
                for content in contents:
                    self.assertTrue(ast.parse(content, name).body)

    def test_each_layer_is_one_commit_that_includes_no_later_header(self):
        first_topics = {name: min(stages) for name, stages in self.histories.items()}
        topics_by_layer = {}
        for name, index in first_topics.items():
            if name.startswith("Python/jit/"):
                topics_by_layer.setdefault(name.split("/")[2], set()).add(index)
                for header in re.findall(
                    r'include "(jit/.*)"', self.histories[name][index].decode()
                ):
                    self.assertLessEqual(first_topics[f"Python/{header}"], index, (name, header))
        indices = [index for topics in topics_by_layer.values() for index in topics]
        self.assertEqual(len(indices), len(topics_by_layer), topics_by_layer)
        self.assertCountEqual(indices, set(indices))

    def test_result_has_the_checkouts_code(self):
        for name, content in self.get_files(-1).items():
            if not name.startswith(changes.DOCUMENT_DIRECTORY):
                content = content.replace(changes.DOCUMENT_DIRECTORY.encode(), b"docs")
                self.assertEqual(content, (PROJECT / name).read_bytes(), name)

    def test_index_links_every_document_and_no_link_dangles(self):
        links = {
            PurePath(name).name: set(re.findall(r"<([\w./-]+)[#>].*?`_", content.decode()))
            for name, content in self.get_files(-1).items()
            if name.startswith(changes.DOCUMENT_DIRECTORY)
        }
        self.assertIn("architecture.rst", links)
        self.assertEqual(links["README.rst"], links.keys() - {"README.rst"})
        self.assertLessEqual(set().union(*links.values()), links.keys())
