"""The patches of fixes/ belong to the base, and stay separate from those of patches/."""

import os

from .fixture import LINES, ProjectTestCase, format_patch, replace_in_file, write_file

NEW_FILE_DIFF = "--- /dev/null\n+++ b/Lib/new.py\n@@ -0,0 +1 @@\n+new\n"


class FixTests(ProjectTestCase):
    def setUp(self):
        super().setUp()
        self.run_configure()
        self.fix_path = self.checkout / "fixes/gh-1.patch"
        self.ssl_path = self.tree / "Lib/ssl.py"
        self.gc_path = self.tree / "Python/gc.c"

    def test_fixes_apply_in_name_order_and_before_patches(self):
        write_file(self.fix_path.with_stem("gh-2"), format_patch("Lib/ssl.py", "first", "second"))
        write_file(self.fix_path, format_patch("Lib/ssl.py", "faulty", "first"))
        write_file(
            self.checkout / "patches/Lib/ssl.py.patch", format_patch("Lib/ssl.py", "second", "hook")
        )
        self.run_make("tree")
        self.assertFileEqual(self.ssl_path, "hook\n")

    def test_fix_of_several_files_is_applied_and_reverted(self):
        write_file(self.fix_path, format_patch("Lib/ssl.py", "faulty", "fixed") + NEW_FILE_DIFF)
        self.run_make("tree")
        self.assertFileEqual(self.ssl_path, "fixed\n")
        self.assertFileEqual(self.tree / "Lib/new.py", "new\n")
        self.fix_path.unlink()
        self.run_make("tree")
        self.assertFileEqual(self.ssl_path, "faulty\n")
        self.assertFalse((self.tree / "Lib/new.py").exists())

    def test_changed_fix_updates_only_its_files(self):
        write_file(self.fix_path, format_patch("Lib/ssl.py", "faulty", "fixed") + NEW_FILE_DIFF)
        self.run_make("tree")
        paths = [path for path in self.tree.glob("[!.]*/**/*") if path.is_file()]
        for path in paths:
            os.utime(path, (0, 0))
        replace_in_file(self.fix_path, "+fixed", "+better")
        self.run_make("tree")
        self.assertEqual([path for path in paths if path.stat().st_mtime], [self.ssl_path])
        self.assertEqual(len(list(self.cache.glob("base-*"))), 1)

    def test_make_patches_excludes_the_fix(self):
        write_file(self.fix_path, format_patch("Lib/ssl.py", "faulty", "fixed"))
        self.assertIn("no unsaved edits", self.run_make("patches"))
        replace_in_file(self.ssl_path, "fixed\n", "fixed\nhook\n")
        self.run_make("patches", "REASON=Hook.")
        self.assertRegex(
            (self.checkout / "patches/Lib/ssl.py.patch").read_text(), r"@@\n fixed\n\+hook\n\Z"
        )

    def test_invalid_fixes(self):
        deletion = "--- a/Lib/ssl.py\n+++ /dev/null\n@@ -1 +0,0 @@\n-faulty\n"
        for text, error in {
            format_patch("Lib/ssl.py", "other", "fixed"): "does not apply.*Lib/ssl.py.*FAILED",
            format_patch("Lib/absent.py", "faulty", "fixed"): "does not apply",
            "Only a description.\n": "contains no unified diff",
            deletion: "deletes Lib/ssl.py",
        }.items():
            with self.subTest(text):
                write_file(self.fix_path, text)
                self.run_make("tree", error=f"gh-1.patch {error}")
                self.assertFileEqual(self.ssl_path, "faulty\n")

    def test_make_fix_excludes_the_patches(self):
        replace_in_file(self.gc_path, "line 2\n", "hook\n")
        self.run_make("patches", "REASON=Hook.")
        replace_in_file(self.gc_path, "line 19\n", "fixed\n")
        write_file(self.ssl_path, "fixed\n")
        self.run_make("fix", "NAME=gh-1", "REASON=It's a fix.")
        self.assertRegex(self.fix_path.read_text(), r"\AIt's a fix.\n\n--- a/Lib/ssl.py\n")
        self.assertIn("no unsaved edits", self.run_make("patches"))
        self.run_make("baseline")
        self.assertFileEqual(
            self.build / "baseline/tree/Python/gc.c", LINES.replace("line 19\n", "fixed\n")
        )

    def test_make_fix_rejects_an_edit_of_a_patched_line(self):
        replace_in_file(self.gc_path, "line 2\n", "hook\n")
        self.run_make("patches", "REASON=Hook.")
        replace_in_file(self.gc_path, "hook\n", "fixed\n")
        self.run_make("fix", "NAME=gh-1", "REASON=Fix.", error="overlap a patch")
        self.assertFalse(self.fix_path.exists())
        self.assertIn("fixed\n", self.gc_path.read_text())

    def test_make_fix_checks_its_arguments(self):
        self.run_make("fix", "NAME=gh-1", error="needs a NAME.*REASON")
        self.run_make("fix", "NAME=../gh-1", "REASON=Fix.", error="needs a NAME")
        self.run_make("fix", "NAME=gh-1", "REASON=Fix.", error="No upstream file")
        write_file(self.fix_path, format_patch("Lib/ssl.py", "faulty", "fixed"))
        self.run_make("fix", "NAME=gh-1", "REASON=Fix.", error="gh-1.patch exists")
