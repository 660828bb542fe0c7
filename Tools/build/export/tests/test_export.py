"""`make export` splits the checkout's changes into commits by topic."""

import os
import re
import sys
import unittest

from overlay.tests.fixture import (
    LINES,
    PROJECT,
    ProjectTestCase,
    format_patch,
    replace_in_file,
    write_file,
)

from export import pruning

# It "generates" a list of the C files.
RULES = """
neonate-cases:
\tmkdir -p $(srcdir)/.generated
\ttest ! -e $(srcdir)/Python/flowgraph_dead_stores_broken.c
\tcd $(srcdir) && find . -name "*.c" >listing
"""
POOL = "_PyPool_Changed();\n"
HOOK = "if (x) {\nJIT_HOOK(x);\n}\n"


class ExportTests(ProjectTestCase):
    def setUp(self):
        super().setUp()
        for name in ("profile.mk", "shared.mk", "training_worker.py"):
            (self.checkout / "Tools/build" / name).unlink()
        write_file(self.checkout / "Tools/build/neonate.mk", RULES)
        write_file(
            self.checkout / "fixes/gh-1.patch", format_patch("Lib/ssl.py", "faulty", "fixed")
        )
        # Documents would give most topics a commit.
        self.topics_path = self.checkout / "Tools/build/export/topics.toml"
        topics = (PROJECT / "Tools/build/export/topics.toml").read_text()
        write_file(self.topics_path, re.sub(r"(?m)^(documents|deleted_tests) = .*", "", topics))
        self.environment["TOOL_PYTHON"] = sys.executable
        self.run_configure()
        self.repository = self.build / "export/cpython"

    def run_git(self, *arguments):
        return self.run_command("git", *arguments, cwd=self.repository)

    def test_base_comes_first_and_new_files_match_topics(self):
        for name in ("Objects/instance/new.c", "Python/unlisted.c"):
            write_file(self.checkout / name, "ours")
        self.run_make("export")
        self.assertRegex(
            self.run_git("log", "--reverse", "--format=%s"),
            r"\AImport .*\nFix gh-1\nRegenerate .*\n.* life cycle .*\nEnable the JIT\n\Z",
        )
        self.assertEqual(
            self.run_git("show", "base~:Lib/ssl.py", "base:Lib/ssl.py"), "faulty\nfixed\n"
        )
        self.assertRegex(
            self.run_git("diff", "--name-only", "HEAD~2", "HEAD~"),
            r"\AMisc/NEWS.d/next/Core_and_Builtins/.*\.rst\nObjects/instance/new.c\nlisting\n\Z",
        )
        self.assertNotIn("unlisted", self.run_git("show", "HEAD~:listing"))
        self.assertIn("unlisted", self.run_git("show", "HEAD:listing"))
        self.assertEqual(
            self.run_git("ls-files", "Tools", ".generated"), "Tools/build/neonate.mk\n"
        )

    def test_one_patch_is_split_between_topics_and_the_series_gives_the_same(self):
        replace_in_file(self.tree / "Python/gc.c", "line 2\n", "line 2\n" + POOL + HOOK)
        replace_in_file(self.tree / "Python/gc.c", "line 19\n", "")
        self.run_make("patches", "export", "REASON=Hooks.")
        early = LINES.replace("line 2\n", "line 2\n" + POOL).replace("line 19\n", "")
        self.assertEqual(self.run_git("show", "HEAD~:Python/gc.c"), early)
        self.assertFileEqual(self.repository / "Python/gc.c", early.replace(POOL, POOL + HOOK))
        self.run_git("checkout", "base")
        series = sorted(self.build.glob("export/series/*"))
        self.run_git("-c", "user.name=a", "-c", "user.email=a@b", "am", *series)
        self.assertEqual(self.run_git("diff", "main"), "")

    def test_block_belongs_to_the_topic_of_its_first_line(self):
        block = "if (_PyPool_TryFree(p)) {\nreturn;\n}\n"
        replace_in_file(self.tree / "Python/gc.c", "line 2\n", "line 2\n" + block + HOOK)
        self.run_make("patches", "export", "REASON=Hooks.")
        expected = LINES.replace("line 2\n", "line 2\n" + block)
        self.assertEqual(self.run_git("show", "HEAD~:Python/gc.c"), expected)

    def test_patch_of_a_fixed_file_is_exported_without_the_fix(self):
        replace_in_file(self.tree / "Lib/ssl.py", "fixed\n", "fixed\nhook\n")
        self.run_make("patches", "export", "REASON=Hook.", "-j1")
        self.assertRegex(self.run_git("diff", "base", "--", "Lib"), r"@@\n fixed\n\+hook\n\Z")

    def test_deletion_belongs_to_the_topic_of_its_path(self):
        write_file(self.checkout / "patches/deleted-files.txt", "Lib/site.py\n")
        self.run_make("export")
        self.assertEqual(self.run_git("show", "HEAD~:Lib/site.py"), "upstream\n")
        self.assertEqual(self.run_git("ls-files", "Lib"), "Lib/ssl.py\n")

    def test_marked_build_rule_is_deferred_to_its_topic(self):
        write_file(self.checkout / "Tools/build/neonate.mk", RULES + "# jit_cases_generator\n")
        self.run_make("export")
        self.assertEqual(self.run_git("show", "HEAD~:Tools/build/neonate.mk"), RULES)
        self.assertIn("jit_cases_generator", self.run_git("show", "HEAD:Tools/build/neonate.mk"))

    def add_topic(self, fields):
        topic = f'[[topics]]\nsubject = "Last"\nmessage = "Why."\n{fields}'
        write_file(self.topics_path, self.topics_path.read_text() + topic)

    def test_edit_is_deferred_to_its_topic(self):
        write_file(self.checkout / "Python/ours.c", "first(new);\nsecond();\n")
        self.add_topic('edits = [{path = "Python/ours.c", pattern = "new", before = "old"}]')
        self.run_make("export")
        self.assertEqual(self.run_git("show", "HEAD~:Python/ours.c"), "first(old);\nsecond();\n")
        self.assertEqual(self.run_git("show", "HEAD:Python/ours.c"), "first(new);\nsecond();\n")
        self.assertEqual(
            self.run_git("show", "--name-only", "--format=%B"), "Last\n\nWhy.\n\n\nPython/ours.c\n"
        )

    def test_edit_that_matches_nothing_is_an_error(self):
        write_file(self.checkout / "Python/ours.c", "first();\n")
        self.add_topic('edits = [{path = "Python/ours.c", pattern = "renamed"}]')
        self.run_make("export", error='renamed of "Last" matches nothing in Python/ours.c')

    def test_documents_are_exported_without_dangling_links(self):
        write_file(self.checkout / "docs/one.rst", "`Here <one.rst#top>`_, `there <two.rst>`_")
        write_file(self.checkout / "Python/ours.c", "See docs/one.rst.")
        self.add_topic('documents = ["docs/one.rst"]')
        self.run_make("export")
        self.assertEqual(
            self.run_git("show", "HEAD:InternalDocs/neonate/one.rst"),
            "`Here <one.rst#top>`_, there",
        )
        self.assertFileEqual(self.repository / "Python/ours.c", "See InternalDocs/neonate/one.rst.")

    def test_replaced_files_and_tests_of_upstream_are_not_left_behind(self):
        tests = "class Old:\n    def test_a(self): ...\n\nclass Kept:\n    def test_a(self): ...\n"
        diff = "".join(f"+{line}\n" for line in tests.splitlines())
        write_file(
            self.checkout / "fixes/gh-2.patch",
            f"Add tests.\n\n--- a/Lib/site.py\n+++ b/Lib/site.py\n@@ -1 +1,5 @@\n-upstream\n{diff}",
        )
        write_file(self.checkout / "superseded.txt", "# A reason.\nsite.Old.*\n")
        write_file(self.checkout / "patches/deleted-files.txt", "Python/gc.c\n")
        write_file(self.checkout / "Python/ceval.c", "ours")
        self.add_topic('deleted_tests = "superseded.txt"')
        self.run_make("export")
        self.assertEqual(os.listdir(self.repository / "Python"), ["ceval.c"])
        self.assertFileEqual(self.repository / "Python/ceval.c", "ours")
        self.assertFileEqual(
            self.repository / "Lib/site.py", "\nclass Kept:\n    def test_a(self): ...\n"
        )
        self.assertEqual(self.run_git("status", "--porcelain", "--ignored"), "")

    def test_an_earlier_export_is_kept(self):
        write_file(self.repository / "notes", "mine")
        self.run_make("export", error="export exists")
        self.run_make("distclean")
        self.assertFileEqual(self.repository / "notes", "mine")

    def test_failure_leaves_no_output(self):
        before = os.listdir(self.build)
        write_file(self.checkout / "Python/flowgraph_dead_stores_broken.c", "ours")
        self.run_make("export", error="can-raise flag.* could not be generated.*topics.toml")
        replace_in_file(self.topics_path, "section =", "number =")
        self.run_make("export", error="topics.toml is malformed.*number")
        self.assertCountEqual(os.listdir(self.build), before)


class PruningTests(unittest.TestCase):
    HELPER = b"class Tests:\n    def helper(self): marked\n"
    MARKED = b"\n    @decorator\n    def test_one(self):\n        marked\n"
    UNMARKED = b"\n    def test_two(self): ...\n"

    def remove_marked_tests(self, source):
        return pruning.remove_tests(source, lambda _, text: b"marked" in text)

    def test_selected_test_is_removed_with_its_decorator(self):
        source = self.HELPER + self.MARKED + self.UNMARKED
        self.assertEqual(self.remove_marked_tests(source), self.HELPER + self.UNMARKED)

    def test_class_with_no_remaining_test_is_removed(self):
        self.assertEqual(self.remove_marked_tests(self.HELPER + self.MARKED), b"")

    def test_base_class_is_kept(self):
        subclass = b"class More(Tests): ...\n"
        source = self.HELPER + self.MARKED + subclass
        self.assertEqual(self.remove_marked_tests(source), self.HELPER + subclass)
