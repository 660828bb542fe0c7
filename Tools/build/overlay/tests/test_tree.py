"""The tree follows the checkout, and edits in it are saved or kept."""

import os
import shutil
import unittest

from .. import diffs, local_changes
from .fixture import LINES, PROJECT, ProjectTestCase, format_patch, replace_in_file, write_file


class ConfiguredTestCase(ProjectTestCase):
    def setUp(self):
        super().setUp()
        self.run_configure()
        self.ceval = self.tree / "Python/ceval.c"
        self.patch = self.checkout / "patches/Python/ceval.c.patch"


class RefreshTests(ConfiguredTestCase):
    def test_our_files_are_added_renamed_and_removed(self):
        ours = self.checkout / "Lib/package"
        write_file(ours / "first.py", "ours")
        self.run_make()
        self.assertFileEqual(self.tree / "Lib/package/first.py", "ours")
        (ours / "first.py").rename(ours / "second.py")
        self.run_make()
        self.assertEqual(os.listdir(self.tree / "Lib/package"), ["second.py"])
        shutil.rmtree(ours)
        self.run_make()
        self.assertFalse((self.tree / "Lib/package").exists())

    def test_our_file_replaces_upstreams_until_it_is_removed(self):
        write_file(self.checkout / "Python/ceval.c", "ours")
        self.run_make()
        self.assertFileEqual(self.build / "python", "ours")
        (self.checkout / "Python/ceval.c").unlink()
        self.run_make()
        self.assertFileEqual(self.build / "python", LINES)

    def test_only_changed_files_are_touched(self):
        write_file(self.checkout / "Python/kept.c", "kept")
        self.run_make()
        for path in self.tree.glob("Python/*"):
            os.utime(path, (0, 0))
        write_file(self.checkout / "Python/gc.c", "changed")
        (self.checkout / "Python/kept.c").touch()
        self.run_make()
        touched = [path.name for path in self.tree.glob("Python/*") if path.stat().st_mtime]
        self.assertEqual(touched, ["gc.c"])

    def test_failing_patch_changes_nothing(self):
        write_file(self.checkout / "Python/gc.c", "ours")
        write_file(self.patch, format_patch("Python/ceval.c", "absent", "new"))
        self.run_make(error="ceval.c.patch does not apply.*make patches")
        self.assertFileEqual(self.tree / "Python/gc.c", LINES)
        shutil.rmtree(self.build)
        self.assertConfigureFails(error="ceval.c.patch does not apply")

    def test_patch_of_no_upstream_file(self):
        write_file(
            self.checkout / "patches/Python/absent.c.patch", format_patch("absent.c", "a", "b")
        )
        self.run_make(error="absent.c.patch does not correspond to an upstream file")

    def test_patch_of_a_replaced_file(self):
        write_file(self.patch, format_patch("Python/ceval.c", "a", "b"))
        write_file(self.checkout / "Python/ceval.c", "ours")
        self.run_make(error="patches a file that .* replaces")

    def test_deleted_file_is_absent_except_from_the_baseline(self):
        list_path = self.checkout / "patches/deleted-files.txt"
        write_file(list_path, "# Unused\nPython/gc.c\n")
        self.run_make("all", "baseline")
        self.assertFalse((self.tree / "Python/gc.c").exists())
        self.assertFileEqual(self.build / "baseline/tree/Python/gc.c", LINES)
        self.assertIn("no unsaved edits", self.run_make("patches"))
        list_path.unlink()
        self.run_make()
        self.assertFileEqual(self.tree / "Python/gc.c", LINES)

    def test_invalid_deletions(self):
        write_file(self.checkout / "Python/gc.c", "ours")
        write_file(self.ceval, "edited")
        for name, error in {
            "Python/absent.c": "upstream does not have: Python/absent.c",
            "Python/gc.c": "patched or replaced: Python/gc.c",
            "Python/ceval.c": "ceval.c has unsaved edits",
        }.items():
            with self.subTest(name):
                write_file(self.checkout / "patches/deleted-files.txt", name)
                self.run_make("tree", error=error)
        self.assertFileEqual(self.ceval, "edited")

    def test_baseline_has_the_fixes_and_not_the_overlay(self):
        write_file(
            self.checkout / "fixes/gh-1.patch", format_patch("Lib/ssl.py", "faulty", "fixed")
        )
        write_file(self.checkout / "Python/ceval.c", "ours")
        self.run_make("baseline")
        self.assertFileEqual(self.build / "baseline/python", LINES)
        self.assertFileEqual(self.build / "baseline/tree/Lib/ssl.py", "fixed\n")


class EditTests(ConfiguredTestCase):
    def edit_in_another_build(self, name, old, new):
        other = self.root / "other"
        self.run_configure(cwd=other)
        replace_in_file(other / "tree" / name, old, new)
        self.run_make("patches", cwd=other)

    def test_patch_is_written_updated_and_removed(self):
        replace_in_file(self.ceval, "line 2\n", "hook\n")
        self.run_make("patches", "REASON=It's a hook.")
        replace_in_file(self.ceval, "hook\n", "better hook\n")
        self.run_make("patches")
        self.assertRegex(
            self.patch.read_text(),
            r"(?s)\AIt's a hook.\n\n--- a/Python/ceval.c\n.*-line 2\n\+better hook\n",
        )
        self.ceval.write_text(LINES)
        self.run_make("patches")
        self.assertFalse(self.patch.exists())

    def test_only_this_trees_edits_are_saved(self):
        replace_in_file(self.ceval, "line 2\n", "mine\n")
        self.edit_in_another_build("Python/gc.c", "line 2\n", "theirs\n")
        self.assertRegex(self.run_make("patches"), r"\AWrote patches/Python/ceval.c.patch: .*\n\Z")
        self.assertIn("theirs", (self.tree / "Python/gc.c").read_text())

    def test_checkout_change_is_merged_into_unsaved_edits(self):
        self.edit_in_another_build("Python/ceval.c", "line 10\n", "first\n")
        self.run_make()
        replace_in_file(self.ceval, "line 2\n", "mine\n")
        self.edit_in_another_build("Python/ceval.c", "line 19\n", "second\n")
        self.run_make("patches")
        self.assertRegex(self.patch.read_text(), r"(?s)\+mine.*\+first.*\+second")

    def test_conflict_keeps_both_sides(self):
        replace_in_file(self.ceval, "line 2\n", "mine\n")
        self.edit_in_another_build("Python/ceval.c", "line 2\n", "theirs\n")
        for target in ("all", "patches"):
            self.run_make(target, error="ceval.c has unsaved edits that conflict")
        self.assertIn("+theirs", self.patch.read_text())
        self.assertIn("mine", self.ceval.read_text())
        self.ceval.unlink()
        self.run_make()
        self.assertIn("theirs", self.ceval.read_text())

    def test_edited_copy_of_our_file(self):
        ours = self.checkout / "Python/jit_ours.c"
        write_file(ours, "old")
        self.run_make()
        write_file(self.tree / "Python/jit_ours.c", "new")
        self.run_make("patches")
        self.assertFileEqual(ours, "new")
        write_file(self.tree / "Python/jit_ours.c", "newer")
        ours.unlink()
        self.run_make(error="jit_ours.c has unsaved edits")

    def test_generated_file_is_no_edit(self):
        write_file(self.ceval, "generated")
        write_file(self.tree / ".generated/Python/ceval.c", "generated")
        self.assertIn("no unsaved edits", self.run_make("patches"))

    def test_no_command_discards_an_edit(self):
        write_file(self.ceval, "mine")
        self.run_configure("--with-pydebug")
        self.run_make("clean", "all")
        self.run_make("distclean", error="ceval.c.*make patches")
        self.assertFileEqual(self.ceval, "mine")
        self.run_make("patches")
        self.run_make("distclean")
        self.assertEqual(os.listdir(self.build), [])
        self.run_configure()
        self.assertFileEqual(self.ceval, "mine")

    def test_new_file_in_the_tree_is_reported_and_kept(self):
        write_file(self.tree / "Python/new.c", "mine")
        self.assertIn("new.c is new", self.run_make("patches"))
        self.run_make("distclean", error="new.c")


class OurPatchesTests(unittest.TestCase):
    def test_each_opens_with_its_reason(self):
        patches = [*PROJECT.glob("patches/**/*.patch"), *PROJECT.glob("fixes/*.patch")]
        self.assertTrue(patches)
        for patch in patches:
            with self.subTest(patch):
                self.assertNotIn(
                    diffs.read_description(patch), ("", local_changes.PLACEHOLDER_REASON)
                )
