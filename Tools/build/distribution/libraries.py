"""Copies the system's libraries into an installation, with their licences."""

import os
import re
import shutil
import sys
from pathlib import Path

from .elf import list_needed_libraries, run_tool

LIBRARY_DIRECTORY = "lib/neonate"
LICENCE_DIRECTORY = "share/doc/neonate/licences"
GLIBC_LIBRARY = re.compile(r"ld-linux.*|lib(c|dl|m|pthread|resolv|rt|util)\.so\.\d+")
# Readline and GDBM are under the GPL, and Tk needs its scripts and the X libraries.
SYSTEM_MODULES = ("_dbm", "_gdbm", "_tkinter", "readline")


def get_bundled_name(soname: str) -> str:
    """A wheel that links to the system's library must not be given the bundled one."""
    return soname.replace(".so", "-neonate.so", 1)


def list_bundled_dependencies(path: Path) -> list[str]:
    return [
        soname
        for soname in list_needed_libraries(path)
        if not GLIBC_LIBRARY.fullmatch(soname) and not soname.startswith("libpython")
    ]


def resolve_libraries(path: Path) -> dict[str, Path]:
    """Return the file of each library that path loads, directly or not, by soname."""
    pairs = re.findall(r"(\S+) => (/\S+)", run_tool("ldd", path))
    return {soname: Path(location) for soname, location in pairs}


def link_to_bundled_libraries(path: Path, library_directory: Path) -> None:
    sonames = list_bundled_dependencies(path)
    for soname in sonames:
        run_tool("patchelf", "--replace-needed", soname, get_bundled_name(soname), path)
    if sonames:
        relative_path = os.path.relpath(library_directory, path.parent)
        run_tool("patchelf", "--add-rpath", f"$ORIGIN/{relative_path}", path)


def find_package(library: Path) -> tuple[str, str]:
    """Return the name and the version of the Debian package that installed library."""
    # A package may list its files below /lib, which is a link to /usr/lib.
    pattern = f"*/{library.parent.name}/{library.resolve().name}"
    listing = run_tool("sh", "-c", 'dpkg-query --search "$0" || true', pattern)
    if not listing:
        sys.exit(
            f"error: no Debian package provides {library}, so its licence is unknown. "
            "Make the archive on Debian, with the system's libraries."
        )
    package = listing.partition(": ")[0]
    version = run_tool("dpkg-query", "--show", "--showformat=${Version}", package)
    return package.partition(":")[0], version


def copy_licences(libraries: dict[str, Path], directory: Path) -> None:
    directory.mkdir(parents=True)
    manifest = []
    for soname, library in sorted(libraries.items()):
        package, version = find_package(library)
        manifest.append(f"{get_bundled_name(soname)} {package} {version}\n")
        text = Path("/usr/share/doc", package, "copyright").read_text("utf-8")
        (directory / f"{package}.txt").write_text(text, "utf-8")
        for reference in set(re.findall(r"/usr/share/common-licenses/[\w.-]*\w", text)):
            shutil.copy(reference, directory)
    (directory.parent / "libraries.txt").write_text("".join(manifest))


def bundle_libraries(root: Path, binaries: list[Path]) -> list[Path]:
    """Make binaries depend on no library outside root but glibc. Return the copies."""
    library_directory = root / LIBRARY_DIRECTORY
    library_directory.mkdir()
    libraries: dict[str, Path] = {}
    pending = [path for path in binaries if path.name.partition(".")[0] not in SYSTEM_MODULES]
    while pending:
        path = pending.pop()
        locations = resolve_libraries(path)
        for soname in set(list_bundled_dependencies(path)) - libraries.keys():
            libraries[soname] = locations[soname]
            copy = library_directory / get_bundled_name(soname)
            shutil.copyfile(locations[soname], copy)
            run_tool("patchelf", "--set-soname", copy.name, copy)
            pending.append(copy)
        link_to_bundled_libraries(path, library_directory)
    copy_licences(libraries, root / LICENCE_DIRECTORY)
    return sorted(library_directory.iterdir())
