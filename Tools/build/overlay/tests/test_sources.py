"""Fetching the release tarball: the order of the sources, and each way in which one fails."""

import json
import os
import shutil
import socket
import unittest

from .. import mirror
from .fixture import (
    RELEASE_PATH,
    SNAPSHOT_PATH,
    TARBALL,
    TARBALL_NAME,
    VERSION,
    ProjectTestCase,
    replace_in_file,
    write_file,
)

DEBIAN_TARBALL_NAME = f"python3.13_{VERSION}.orig.tar.xz"
POOL_PATH = f"pool/main/p/python3.13/{DEBIAN_TARBALL_NAME}"


class SourceTestCase(ProjectTestCase):
    def open_socket(self, *, listen):
        """Return the URL of a port that refuses connections, or accepts and never responds."""
        server_socket = self.enterContext(socket.socket())
        server_socket.bind(("127.0.0.1", 0))
        if listen:
            server_socket.listen()
            replace_in_file(
                self.checkout / "Tools/build/overlay/sources.py", "SECONDS = 10\n", "SECONDS = 1\n"
            )
        return f"http://127.0.0.1:{server_socket.getsockname()[1]}"

    def assertFetchSucceeds(self, *arguments, warning=r"\A\Z"):
        self.run_configure(*arguments)
        self.assertRegex(self.stderr, warning)
        self.assertFileEqual(self.tree / "Lib/site.py", "upstream\n")
        self.assertEqual((self.cache / "downloads" / TARBALL_NAME).read_bytes(), TARBALL)


class LocalSourceTests(SourceTestCase):
    def test_source_directory_needs_no_download(self):
        write_file(self.root / "sources" / TARBALL_NAME, TARBALL)
        self.assertFetchSucceeds("--with-sources=../sources")
        shutil.rmtree(self.cache)
        self.run_make("baseline")
        self.assertEqual(self.server.requested_paths, [])

    def test_source_directory_may_use_the_debian_file_name(self):
        write_file(self.root / "sources" / DEBIAN_TARBALL_NAME, TARBALL)
        self.assertFetchSucceeds("--with-sources=../sources")
        self.assertEqual(self.server.requested_paths, [])

    def test_source_directory_with_a_wrong_hash(self):
        write_file(self.root / "sources" / TARBALL_NAME, "other")
        self.assertFetchSucceeds("--with-sources=../sources", warning="sources/.*SHA-256.*expected")

    def test_source_directory_without_the_tarball(self):
        self.assertFetchSucceeds("--with-sources=../bin", warning=f"bin/{TARBALL_NAME}.*No such")

    def test_missing_source_directory(self):
        self.assertConfigureFails("--with-sources=absent", error="absent is not a directory")

    def test_cache_prevents_a_second_download(self):
        self.assertFetchSucceeds()
        shutil.rmtree(next(self.cache.glob("base-*")))
        self.run_configure(cwd=self.root / "second")
        self.assertEqual(self.server.requested_paths, [RELEASE_PATH])

    def test_corrupt_cache_is_replaced(self):
        write_file(self.cache / "downloads" / TARBALL_NAME, "corrupt")
        self.assertFetchSucceeds(warning=f"downloads/{TARBALL_NAME}: its SHA-256")

    def test_malformed_pin(self):
        pin = json.loads(self.pin_path.read_text())
        for text in ("{", "{}", json.dumps(pin | {"sha256": ""})):
            with self.subTest(text):
                write_file(self.pin_path, text)
                self.assertConfigureFails(error="base.json is malformed")


class ReleaseSiteTests(SourceTestCase):
    def setUp(self):
        super().setUp()
        write_file(self.document_root / SNAPSHOT_PATH, TARBALL)

    def set_release_site(self, url):
        replace_in_file(self.pin_path, f"{self.server_url}/release", url)

    def test_not_found(self):
        (self.document_root / RELEASE_PATH).unlink()
        self.assertFetchSucceeds(warning=f"{RELEASE_PATH}: .*404")

    def test_wrong_hash(self):
        write_file(self.document_root / RELEASE_PATH, "other")
        self.assertFetchSucceeds(warning=f"{RELEASE_PATH}: its SHA-256")

    def test_connection_refused(self):
        self.set_release_site(self.open_socket(listen=False))
        self.assertFetchSucceeds(warning="refused")

    def test_timeout(self):
        self.set_release_site(self.open_socket(listen=True))
        self.assertFetchSucceeds(warning="timed out")

    def test_truncated_downloads_are_not_cached(self):
        self.server.max_body_bytes = 100
        self.assertConfigureFails(error=f"No source provided {TARBALL_NAME}.*--with-sources")
        self.assertRegex(
            self.stderr, f"{RELEASE_PATH}: Incomplete.*\n.*{SNAPSHOT_PATH}: Incomplete"
        )
        self.assertEqual(os.listdir(self.cache), [])
        self.server.max_body_bytes = None
        self.assertFetchSucceeds()


@unittest.skipUnless(os.path.exists(mirror.APT_HELPER), "requires apt")
class MirrorTests(SourceTestCase):
    """Runs the real apt with private settings, while the release site responds with 404."""

    def setUp(self):
        super().setUp()
        (self.root / "bin/apt-get").unlink()
        write_file(self.root / "apt.conf", f'Dir::Etc "{self.root}/apt";\n')
        for name in ("apt.conf.d", "sources.list.d"):
            (self.root / "apt" / name).mkdir(parents=True)
        self.environment["APT_CONFIG"] = str(self.root / "apt.conf")
        (self.document_root / RELEASE_PATH).unlink()
        self.mirror_path = self.document_root / "debian" / POOL_PATH
        write_file(self.mirror_path, TARBALL)

    def set_repositories(self, *repositories):
        """Write `repositories` to sources.list, followed by the Debian mirror."""
        repositories += (f"{self.server_url}/debian bookworm", f"{self.server_url}/debian trixie")
        lines = "".join(f"deb {repository} main\n" for repository in repositories)
        write_file(self.root / "apt/sources.list", lines)

    def test_release_site_precedes_the_mirror(self):
        self.set_repositories()
        write_file(self.document_root / RELEASE_PATH, TARBALL)
        self.assertFetchSucceeds()
        self.assertEqual(self.server.requested_paths, [RELEASE_PATH])

    def test_vendor_repositories_precede_the_mirror(self):
        self.set_repositories(
            f"{self.server_url}/vendor bookworm", f"{self.server_url}/unrelated nodistro"
        )
        self.assertFetchSucceeds(warning="vendor/.*404")
        self.assertEqual(
            self.server.requested_paths,
            [RELEASE_PATH, f"vendor/{POOL_PATH}", f"debian/{POOL_PATH}"],
        )

    def test_repository_with_a_wrong_hash(self):
        self.set_repositories(f"{self.server_url}/vendor bookworm")
        write_file(self.document_root / "vendor" / POOL_PATH, "other")
        self.assertFetchSucceeds(warning="vendor/.*its SHA-256")

    def test_repository_timeout(self):
        self.set_repositories(f"{self.open_socket(listen=True)} bookworm")
        self.assertFetchSucceeds(warning=f"{POOL_PATH}: Failed to fetch")

    def test_password_is_not_printed(self):
        self.set_repositories(f"{self.server_url.replace('//', '//user:secret@')}/vendor bookworm")
        output = self.run_configure()
        self.assertIn("/vendor/", output)
        self.assertNotIn("secret", output + self.stderr)

    def test_snapshot_archive_has_the_package_that_debian_replaced(self):
        self.set_repositories()
        self.mirror_path.rename(self.mirror_path.with_name("python3.13_3.13.2.orig.tar.xz"))
        write_file(self.document_root / SNAPSHOT_PATH, TARBALL)
        self.assertFetchSucceeds(warning="debian/.*404")
        self.assertEqual(
            self.server.requested_paths, [RELEASE_PATH, f"debian/{POOL_PATH}", SNAPSHOT_PATH]
        )
