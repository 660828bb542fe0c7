"""Tests of the patches in fixes/ for tarfile, zipfile and tempfile."""

import bz2
import io
import os
import random
import stat
import tarfile
import tempfile
import unittest
import zipfile
from pathlib import Path
from unittest import mock

from test.support import os_helper, requires_lzma

TAR_FILTERS = ("data", "tar")


def make_member(name, member_type=tarfile.REGTYPE, linkname=""):
    member = tarfile.TarInfo(name)
    member.type, member.linkname, member.mode = member_type, linkname, 0o755
    return member


def extract_members(destination, extraction_filter, *members):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        for member in members:
            archive.addfile(member, io.BytesIO())
    buffer.seek(0)
    with tarfile.open(fileobj=buffer) as archive:
        archive.extractall(destination, filter=extraction_filter)


class TarfileTests(unittest.TestCase):
    def make_destination(self):
        destination = Path(self.enterContext(os_helper.temp_dir()), "destination")
        destination.mkdir()
        return destination

    def test_gh157190_hard_link_to_symlink_links_the_resolved_file(self):
        for extraction_filter in TAR_FILTERS:
            with self.subTest(extraction_filter):
                destination = self.make_destination()
                outside_file = destination.parent / "file"
                outside_file.touch(0o600)
                expected_status = outside_file.stat()
                extract_members(
                    destination,
                    extraction_filter,
                    make_member("a/file"),
                    make_member("a/b/symlink", tarfile.SYMTYPE, "../file"),
                    make_member("hard_link", tarfile.LNKTYPE, "a/b/symlink"),
                )
                self.assertEqual(outside_file.stat(), expected_status)
                self.assertTrue((destination / "hard_link").samefile(destination / "a/file"))

    def test_gh157265_link_fallback_is_skipped_if_the_filter_returns_none(self):
        def skip_regular_file_named_link(member, destination):
            return None if member.isreg() and member.name == "link" else member

        destination = self.make_destination()
        with mock.patch("os.link", side_effect=PermissionError):
            extract_members(
                destination,
                skip_regular_file_named_link,
                make_member("file"),
                make_member("link", tarfile.LNKTYPE, "file"),
                make_member("other_link", tarfile.LNKTYPE, "file"),
            )
        self.assertCountEqual(os.listdir(destination), ["file", "other_link"])

    def test_gh155999_no_directory_is_created_outside_the_destination(self):
        for extraction_filter in TAR_FILTERS:
            for prefix in "../other/..", "a/../../other/..", "/../other/nested/../..":
                with self.subTest(extraction_filter, prefix=prefix):
                    destination = self.make_destination()
                    member = make_member(f"{prefix}/destination/sub/file")
                    extract_members(destination, extraction_filter, member)
                    self.assertEqual(os.listdir(destination.parent), ["destination"])
                    self.assertTrue((destination / "sub/file").is_file())

    def test_gh160097_tar_filter_rejects_a_link_at_the_destination(self):
        destination = self.make_destination()
        (destination.parent / "alias").symlink_to(destination)
        (destination / "parent").symlink_to("..")
        for link_type in tarfile.SYMTYPE, tarfile.LNKTYPE:
            for name in "", ".", "./", "/", "a/..", "../destination", "../alias", "parent/alias":
                with self.subTest(link_type=link_type, name=name):
                    with self.assertRaises(tarfile.OutsideDestinationError):
                        tarfile.tar_filter(make_member(name, link_type, "other"), destination)
        directory = make_member(".", tarfile.DIRTYPE)
        self.assertIs(tarfile.tar_filter(directory, destination), directory)

    def test_tar_filter_replaces_a_symlink_to_the_destination(self):
        destination = self.make_destination()
        (destination / "link").symlink_to(".")
        extract_members(destination, "tar", make_member("link", tarfile.SYMTYPE, "other"))
        self.assertEqual(os.readlink(destination / "link"), "other")


@requires_lzma()
class ZipfileTests(unittest.TestCase):
    def open_member(self, content, compression):
        buffer = io.BytesIO()
        with zipfile.ZipFile(buffer, "w", compression) as archive:
            archive.writestr("member", content)
        archive = self.enterContext(zipfile.ZipFile(buffer))
        return self.enterContext(archive.open("member"))

    def test_gh156002_small_read_decompresses_one_block(self):
        for compression in zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA:
            with self.subTest(compression=compression):
                member = self.open_member(bytes(1 << 20), compression)
                # All decompressed data passes through crc32().
                with mock.patch("zipfile.crc32", wraps=zipfile.crc32) as crc32:
                    self.assertEqual(member.read(1), b"\0")
                output_size = sum(len(call.args[0]) for call in crc32.call_args_list)
                self.assertEqual(output_size, member.MIN_READ_SIZE)

    def test_bounded_reads_return_the_whole_member(self):
        content = bytes(50_000) + random.Random(0).randbytes(20_000) + bytes(50_000)
        for compression in zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA:
            for read_size in 100, 4096, 60_000, -1, 1 << 70:
                with self.subTest(compression=compression, read_size=read_size):
                    member = self.open_member(content, compression)
                    chunks = []
                    while chunk := member.read1(read_size):
                        chunks.append(chunk)
                    self.assertEqual(b"".join(chunks), content)
                    member.seek(50_000)
                    self.assertEqual(member.read(), content[50_000:])

    def test_decompressor_without_needs_input_is_supported(self):
        class UnboundedDecompressor:
            eof = False

            def decompress(self, data):
                return bz2.decompress(data)

        with mock.patch("zipfile._get_decompressor", return_value=UnboundedDecompressor()):
            member = self.open_member(b"content", zipfile.ZIP_BZIP2)
        self.assertEqual(member.read(), b"content")


class TemporaryDirectoryTests(unittest.TestCase):
    def test_gh157579_cleanup_does_not_follow_a_replaced_directory(self):
        outside_directory = Path(self.enterContext(os_helper.temp_dir()))
        outside_file = outside_directory / "file"
        outside_file.touch(0o600)
        outside_directory.chmod(0o755)
        temporary_directory = tempfile.TemporaryDirectory()
        subdirectory = Path(temporary_directory.name, "subdirectory")
        subdirectory.mkdir()
        (subdirectory / "file").touch()
        unlink = os.unlink

        def replace_directory_and_fail_once(path, *, dir_fd=None):
            mock_unlink.side_effect = unlink
            subdirectory.rename(subdirectory.with_name("renamed"))
            subdirectory.symlink_to(outside_directory)
            raise PermissionError

        with mock.patch("os.unlink", side_effect=replace_directory_and_fail_once) as mock_unlink:
            temporary_directory.cleanup()
        self.assertEqual(stat.S_IMODE(outside_file.stat().st_mode), 0o600)
        self.assertEqual(stat.S_IMODE(outside_directory.stat().st_mode), 0o755)
        self.assertFalse(os.path.lexists(temporary_directory.name))

    def test_persistent_permission_error_is_raised_unless_ignored(self):
        for ignore_errors in False, True:
            with self.subTest(ignore_errors=ignore_errors):
                directory = tempfile.TemporaryDirectory(ignore_cleanup_errors=ignore_errors)
                self.addCleanup(directory.cleanup)
                file = Path(directory.name, "file")
                file.touch()
                with mock.patch("os.unlink", side_effect=PermissionError):
                    if ignore_errors:
                        directory.cleanup()
                    else:
                        self.assertRaises(PermissionError, directory.cleanup)
                self.assertTrue(file.exists())
