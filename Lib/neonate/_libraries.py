"""Distinguishes the user's own files from those of the standard library and installed packages."""

import contextlib
import functools
import os
from pathlib import Path

STANDARD_LIBRARY = Path(os.__file__).parent
PACKAGE_DIRECTORY_NAMES = ("site-packages", "dist-packages")
# Frozen modules, and the code that dataclasses and namedtuple generate.
GENERATED_FILE_PREFIXES = ("<frozen ", "<string>")


@functools.cache
def list_installed_names(directory: Path) -> set[str]:
    """Return the entries of `directory` that an installer made, as with pip's --target."""
    names: set[str] = set()
    # A code object's file name can be any string.
    with contextlib.suppress(OSError, ValueError):
        for record in directory.glob("*.dist-info/RECORD"):
            lines = record.read_text(encoding="utf-8", errors="replace").splitlines()
            names.update(line.partition(",")[0].partition("/")[0] for line in lines)
    return names


@functools.cache
def find_library_directory(file: str) -> Path | None:
    """Return the directory in which the library that has `file` is installed, if any."""
    path = Path(file)
    for entry, directory in zip((path, *path.parents), path.parents, strict=False):
        if (
            directory == STANDARD_LIBRARY
            or directory.name in PACKAGE_DIRECTORY_NAMES
            or entry.name in list_installed_names(directory)
        ):
            return directory
    return None


def is_library(file: str) -> bool:
    return file.startswith(GENERATED_FILE_PREFIXES) or find_library_directory(file) is not None
