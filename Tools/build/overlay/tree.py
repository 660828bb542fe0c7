"""Synchronizes a build directory's tree with the checkout, and preserves edits in the tree.

The manifest holds the digest of each file as it was assembled. A file whose digest differs from
the manifest was edited in the tree.
"""

import json
import os
import re
import shutil
import tempfile
from pathlib import Path

from . import diffs, local_changes
from .base import load_base
from .common import (
    OverlayError,
    compute_sha256,
    list_files,
    read_if_exists,
    run_command,
    write_atomically,
)

MANIFEST_FILE = ".assembly/digests.json"
# The assembled content of each file that differs from the release, by digest, for 3-way merges.
ANCESTOR_DIRECTORY = ".assembly/ancestors"
# The build keeps a copy of each file that it regenerates here. Those files do not count as edited.
GENERATED_DIRECTORY = ".generated"


class Tree:
    def __init__(
        self, root: Path, checkout: Path, source_directory: Path | None, *, base_only: bool
    ) -> None:
        self.root = root
        self.checkout = checkout
        self.source_directory = source_directory
        self.base_only = base_only
        self.base = load_base(checkout, source_directory)

    def refresh(self) -> None:
        """Create or update the tree. If this raises OverlayError, no file has been changed."""
        files = self._read_changed_files()
        deleted_names = (
            set() if self.base_only else local_changes.list_deleted_files(self.checkout, self.base)
        )
        if not self.root.exists():
            self._copy_release()
        old_digests = _read_manifest(self.root)
        new_digests = self.base.release_digests | {
            name: compute_sha256(content) for name, content in files.items()
        }
        for name in deleted_names:
            del new_digests[name]
        updates = {
            name: self._merge_edits(
                name,
                old_digests.get(name),
                None if name in deleted_names else self._read_assembled(name, files),
            )
            for name in old_digests.keys() | new_digests.keys()
            if old_digests.get(name) != new_digests.get(name)
            or not os.path.exists(f"{self.root}/{name}")
        }
        for name, content in updates.items():
            if name in files:
                write_atomically(self.root / ANCESTOR_DIRECTORY / new_digests[name], files[name])
            self._update_file(name, content)
        if updates:
            write_atomically(self.root / MANIFEST_FILE, json.dumps(new_digests).encode())
            for unused_digest in {*old_digests.values()} - {*new_digests.values()}:
                (self.root / ANCESTOR_DIRECTORY / unused_digest).unlink(missing_ok=True)

    def save_patches(self, reason: str) -> list[str]:
        """Write the tree's edits to patches/ and to our own files, and return a report."""
        if self.base_only:
            raise OverlayError(
                f"{self.root} contains only the base, so it has no patches.",
                "Make the edit in the tree of an ordinary build.",
            )
        self.refresh()
        report = [
            local_changes.save_file(self.checkout, self.base, name, self.root / name, reason)
            for name in list_edited_files(self.root)
        ]
        self.refresh()
        report += [
            f"Not saved: {self.root / name} is new; move it to {self.checkout / name}"
            for name in list_new_files(self.root)
        ]
        return report or ["The tree has no unsaved edits."]

    def save_fix(self, fix_name: str, reason: str) -> list[str]:
        """Write the edits of upstream's files to fixes/`fix_name`.patch, and return a report."""
        if not re.fullmatch(r"\w[\w.-]*", fix_name) or not reason.strip():
            raise OverlayError(
                "A fix needs a NAME, which is a file name, and a REASON.",
                'Run, for example: make fix NAME=gh-123456 REASON="Check the length in f()."',
            )
        fix_path = self.checkout / "fixes" / f"{fix_name}.patch"
        if fix_path.exists():
            raise OverlayError(f"{fix_path} exists.", "Edit that file, or choose another NAME.")
        self.refresh()
        old_files = self._read_changed_files()
        names = [
            name
            for name in list_edited_files(self.root)
            if not local_changes.is_own_file(self.checkout, name)
        ]
        if not names:
            raise OverlayError(
                f"No upstream file in {self.root} has unsaved edits.", "Make the fix there first."
            )
        diff = b"".join(
            diffs.create_diff(name, self._read_assembled(name, old_files) or b"", self.root / name)
            for name in names
        )
        write_atomically(fix_path, f"{reason}\n\n".encode() + diff)
        try:
            self.base = load_base(self.checkout, self.source_directory)
            self.refresh()
        except OverlayError as error:
            fix_path.unlink()
            raise OverlayError(
                f"The edits overlap a patch or a later fix, and were not saved: {error.cause}",
                "Move the overlapping patch away, save the fix, and then redo that patch.",
            ) from error
        return [f"Wrote fixes/{fix_path.name}: {', '.join(names)}"]

    def _read_changed_files(self) -> dict[str, bytes]:
        """Return the assembled content of every file that differs from the release."""
        if self.base_only:
            return self.base.fixed_files
        return self.base.fixed_files | local_changes.read_overlay(self.checkout, self.base)

    def _copy_release(self) -> None:
        with tempfile.TemporaryDirectory(dir=self.root.parent, prefix=".tree-") as directory:
            copy = shutil.copytree(self.base.release_directory, Path(directory, "tree"))
            write_atomically(copy / MANIFEST_FILE, json.dumps(self.base.release_digests).encode())
            copy.rename(self.root)

    def _read_assembled(self, name: str, files: dict[str, bytes]) -> bytes | None:
        return files[name] if name in files else read_if_exists(self.base.release_directory / name)

    def _merge_edits(
        self, name: str, old_digest: str | None, new_content: bytes | None
    ) -> bytes | None:
        """Return `new_content` merged with the unsaved edits of `name`. None deletes the file."""
        path = self.root / name
        content = read_if_exists(path)
        if content is None or content == new_content or _is_generated(self.root, name):
            return new_content
        if compute_sha256(content) == old_digest:
            return new_content
        if old_digest == self.base.release_digests.get(name):
            ancestor_path = self.base.release_directory / name
        else:
            ancestor_path = self.root / ANCESTOR_DIRECTORY / str(old_digest)
        if new_content is not None and ancestor_path.exists():
            with tempfile.NamedTemporaryFile() as new_file:
                Path(new_file.name).write_bytes(new_content)
                # diff3 and not `git merge-file`, so that a build from an archive needs no git.
                merge = run_command(
                    "diff3", "--merge", "--show-overlap", path, ancestor_path, new_file.name
                )
            if merge.returncode == 0:
                print(f"Merged the checkout's change into your unsaved edits of {path}")
                return merge.stdout
        raise OverlayError(
            f"{path} has unsaved edits that conflict with a change in the checkout.",
            "Move it out of the tree, run `make` to assemble it again, and redo your edits.",
        )

    def _update_file(self, name: str, content: bytes | None) -> None:
        path = self.root / name
        if content is None:
            path.unlink(missing_ok=True)
            # An empty directory would still be importable, as a namespace package.
            for directory in path.parents:
                shutil.rmtree(directory / "__pycache__", ignore_errors=True)
                if not directory.exists() or any(directory.iterdir()):
                    break
                directory.rmdir()
        elif read_if_exists(path) != content:
            executable = local_changes.is_executable(self.checkout, self.base, name)
            write_atomically(path, content, executable=executable)
            # A .pyc file is validated by size and mtime in seconds, which an edit may not change.
            for stale_path in path.parent.glob(f"__pycache__/{path.stem}.*.pyc"):
                stale_path.unlink()


def _is_generated(root: Path, name: str) -> bool:
    return (root / GENERATED_DIRECTORY / name).exists()


def _read_manifest(root: Path) -> dict[str, str]:
    if not (root / MANIFEST_FILE).exists():
        raise OverlayError(
            f"{root} is not an assembled tree.", "Move it away, or build in another directory."
        )
    digests: dict[str, str] = json.loads((root / MANIFEST_FILE).read_bytes())
    return digests


def list_edited_files(root: Path) -> list[str]:
    return sorted(
        name
        for name, expected_digest in _read_manifest(root).items()
        if (content := read_if_exists(root / name)) is not None
        and compute_sha256(content) != expected_digest
        and not _is_generated(root, name)
    )


def list_new_files(root: Path) -> list[str]:
    unknown_names = set(list_files(root)) - _read_manifest(root).keys()
    return sorted(name for name in unknown_names if not _is_generated(root, name))


def require_saved_edits(roots: list[Path]) -> None:
    """Raise OverlayError if a tree in `roots` has an edited file or a new file."""
    unsaved_paths = [
        f"    {root / name}"
        for root in roots
        if root.exists()
        for name in list_edited_files(root) + list_new_files(root)
    ]
    if unsaved_paths:
        raise OverlayError(
            "\n".join(["These files have unsaved edits:", *unsaved_paths]),
            "Save them with `make patches`, or delete them to discard the edits.",
        )
