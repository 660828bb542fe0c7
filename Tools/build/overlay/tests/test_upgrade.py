"""`make upgrade` pins another release and lists the fixes and patches that need work."""

import hashlib
import json

from .fixture import (
    RELEASE_FILES,
    VERSION,
    ProjectTestCase,
    create_tarball,
    format_patch,
    write_file,
)

NEXT_VERSION = "3.13.2"
NEXT_RELEASE_PATH = f"release/{NEXT_VERSION}/Python-{NEXT_VERSION}.tar.xz"


class UpgradeTests(ProjectTestCase):
    def setUp(self):
        super().setUp()
        self.run_configure()
        self.old_pin = self.pin_path.read_text()

    def publish_release(self, changed_files, version=NEXT_VERSION):
        tarball = create_tarball(version, RELEASE_FILES | changed_files)
        write_file(self.document_root / NEXT_RELEASE_PATH, tarball)
        return tarball

    def run_upgrade(self, *arguments, **options):
        return self.run_make("upgrade", f"RELEASE={NEXT_VERSION}", *arguments, **options)

    def test_release_is_pinned_and_assembled(self):
        write_file(
            self.checkout / "fixes/gh-1.patch", format_patch("Lib/ssl.py", "faulty", "fixed")
        )
        tarball = self.publish_release({"Lib/site.py": "newer\n"})
        self.assertIn("All fixes and patches apply", self.run_upgrade())
        expected_pin = {
            "version": NEXT_VERSION,
            "sha256": hashlib.sha256(tarball).hexdigest(),
            "url": f"{self.server_url}/{NEXT_RELEASE_PATH}",
            "snapshot_url": f"{self.server_url}/snapshot/{hashlib.sha1(tarball).hexdigest()}",
        }
        self.assertEqual(json.loads(self.pin_path.read_text()), expected_pin)
        self.run_make()
        self.assertFileEqual(self.tree / "Lib/site.py", "newer\n")
        self.assertFileEqual(self.tree / "Lib/ssl.py", "fixed\n")

    def test_every_failure_is_listed_until_it_is_resolved(self):
        patches = {
            "fixes/gh-1.patch": format_patch("Lib/ssl.py", "faulty", "fixed"),
            "fixes/gh-12.patch": format_patch("Lib/site.py", "upstream", "fixed"),
            "patches/Lib/site.py.patch": format_patch("Lib/site.py", "fixed", "hook"),
        }
        for name, text in patches.items():
            write_file(self.checkout / name, text)
        self.publish_release({"Lib/ssl.py": "rewritten\n", "Misc/NEWS": "- gh-12: Fix site.\n"})
        self.run_upgrade(
            error="gh-1.patch does not apply.*Hunk #1 FAILED"
            ".*gh-12.patch is obsolete.*site.py.patch does not apply"
        )
        for name in patches:
            (self.checkout / name).unlink()
        self.assertIn("All fixes and patches apply", self.run_upgrade())
        self.assertEqual(self.server.requested_paths.count(NEXT_RELEASE_PATH), 1)

    def test_outdated_files_are_listed(self):
        for name in ("Python/gc.c", "Python/ceval.c", "docs/other.rst"):
            write_file(self.checkout / name, f"{VERSION}0")
        write_file(self.checkout / "README.rst", f"A fork of {VERSION}.")
        self.publish_release({"Python/gc.c": "newer\n"})
        lines = self.run_upgrade().splitlines()
        self.assertEqual(
            [line.partition(":")[0] for line in lines if line.startswith("Review")],
            ["Review Python/gc.c", "Review README.rst"],
        )

    def test_expected_hash_is_checked(self):
        tarball = self.publish_release({})
        self.run_upgrade(f"SHA256={'0' * 64}", error="No source provided")
        self.assertFileEqual(self.pin_path, self.old_pin)
        self.run_upgrade(f"SHA256={hashlib.sha256(tarball).hexdigest()}")

    def test_invalid_releases_are_not_pinned(self):
        self.run_make("upgrade", error="RELEASE must be a CPython 3.13 version")
        self.run_make("upgrade", "RELEASE=3.14.0", error="3.13 version, not '3.14.0'")
        self.run_upgrade("SHA256=abc", error="64 hexadecimal digits")
        self.run_upgrade(error="No source provided.*SHA256=")
        self.publish_release({}, version="3.13.3")
        self.run_upgrade(error=f"does not define version {NEXT_VERSION}")
        write_file(self.document_root / NEXT_RELEASE_PATH, "<html>")
        self.run_upgrade(error="could not be extracted")
        self.assertFileEqual(self.pin_path, self.old_pin)
