"""The checkout's overlay on the base: our own files, and patches and deletions of upstream's."""

import os
import re
from pathlib import Path

from . import diffs
from .base import Base
from .common import OverlayError, list_files, read_if_exists, write_atomically

OVERLAY_DIRECTORIES = ("Include", "Lib", "Modules", "Objects", "Python", "Tools")
# A file of patches/, with one path on each line and comments after "#".
DELETION_LIST = "deleted-files.txt"
PLACEHOLDER_REASON = "Replace this line with one sentence on why this patch exists."


def list_patches(checkout: Path) -> dict[str, Path]:
    """Return each file of patches/, keyed by the path of the upstream file that it changes."""
    return {
        entry.removesuffix(".patch"): checkout / "patches" / entry
        for entry in sorted(list_files(checkout / "patches"))
        if entry != DELETION_LIST
    }


def list_deleted_files(checkout: Path, base: Base) -> set[str]:
    """Return the paths of the files of `base` that the overlay deletes."""
    list_path = checkout / "patches" / DELETION_LIST
    names = set(re.sub("#.*", "", (read_if_exists(list_path) or b"").decode()).split())
    if unknown_names := sorted(name for name in names if name not in base):
        raise OverlayError(
            f"{list_path} lists files that upstream does not have: {', '.join(unknown_names)}.",
            "Correct or remove those lines.",
        )
    if changed_names := sorted(names & {*list_own_files(checkout), *list_patches(checkout)}):
        raise OverlayError(
            f"{list_path} lists files that are patched or replaced: {', '.join(changed_names)}.",
            "Remove either the line or the change.",
        )
    return names


def list_own_files(checkout: Path) -> list[str]:
    return [
        f"{directory}/{name}"
        for directory in OVERLAY_DIRECTORIES
        for name in list_files(checkout / directory)
    ]


def read_patched_file(base: Base, name: str, patch_path: Path) -> bytes:
    """Return the content of the base's file `name` with `patch_path` applied."""
    if patch_path.suffix != ".patch" or name not in base:
        raise OverlayError(
            f"{patch_path} does not correspond to an upstream file.",
            "Name it patches/PATH.patch, where PATH is the file's path in CPython.",
        )
    hint = f"Correct it, or move it away, redo the change in tree/{name} and run `make patches`."
    files = diffs.apply_patch(patch_path, {name: base.read_file(name)}, hint)
    if files.keys() != {name}:
        raise OverlayError(f"{patch_path} adds or deletes a file.", hint)
    return files[name]


def read_overlay(checkout: Path, base: Base) -> dict[str, bytes]:
    """Return the content of every file that differs from `base`, by path."""
    files = {name: (checkout / name).read_bytes() for name in list_own_files(checkout)}
    for name, patch_path in list_patches(checkout).items():
        if name in files:
            raise OverlayError(
                f"{patch_path} patches a file that {checkout / name} replaces.",
                "Remove one of the two.",
            )
        files[name] = read_patched_file(base, name, patch_path)
    return files


def is_own_file(checkout: Path, name: str) -> bool:
    return name.partition("/")[0] in OVERLAY_DIRECTORIES and (checkout / name).is_file()


def is_executable(checkout: Path, base: Base, name: str) -> bool:
    root = checkout if is_own_file(checkout, name) else base.release_directory
    return os.access(root / name, os.X_OK)


def save_file(checkout: Path, base: Base, name: str, edited_path: Path, reason: str) -> str:
    """Update the checkout so that `name` assembles to `edited_path`, and return a report line.

    `reason` becomes the description of a new patch.
    """
    if is_own_file(checkout, name):
        (checkout / name).write_bytes(edited_path.read_bytes())
        return f"Updated {name}"
    patch_path = checkout / "patches" / f"{name}.patch"
    diff = diffs.create_diff(name, base.read_file(name), edited_path)
    if not diff:
        patch_path.unlink()
        return f"Removed patches/{name}.patch"
    if patch_path.exists():
        reason = diffs.read_description(patch_path) or reason
    write_atomically(patch_path, f"{reason or PLACEHOLDER_REASON}\n\n".encode() + diff)
    has_reason = reason not in ("", PLACEHOLDER_REASON)
    reminder = "" if has_reason else ": give its reason on its first line"
    return f"Wrote patches/{name}.patch{reminder}"
