"""Turns what `make install` staged into a self-contained archive, and one of debug information."""

import argparse
import shutil
import sys
from pathlib import Path

from . import elf
from .libraries import bundle_libraries
from .relocation import relocate_installation


def check_prefix(stage: Path, root: Path, prefix: str) -> None:
    for path in stage.rglob("*"):
        if not path.is_dir() and not path.is_relative_to(root):
            sys.exit(
                f"error: /{path.relative_to(stage)} would be installed outside {prefix}, so the "
                "archive could not be moved. Configure with no directory option but --prefix."
            )


def check_glibc(binaries: list[Path], oldest_version: str) -> None:
    for path in binaries:
        version = elf.get_required_glibc(path)
        if elf.parse_version(version) > elf.parse_version(oldest_version):
            sys.exit(
                f"error: {path.name} needs glibc {version}, but the archive must run on "
                f"{oldest_version}. Build on an older system, or set GLIBC_VERSION={version}."
            )


def move_debug_files(root: Path, debug_root: Path, binaries: list[Path]) -> None:
    """gdb finds the debug information once debug_root is unpacked over root."""
    for path in binaries:
        directory = debug_root / path.parent.relative_to(root)
        elf.split_debug_information(path, directory / ".debug" / f"{path.name}.debug")
    for path in [*root.rglob("libpython*.a"), *root.rglob("python.o")]:
        destination = debug_root / path.relative_to(root)
        destination.parent.mkdir(parents=True, exist_ok=True)
        path.move(destination)


def compile_bytecode(root: Path, python: str) -> None:
    """Keep bytecode only for the default optimization level, and update that of edited files."""
    for path in root.rglob("*.opt-?.pyc"):
        path.unlink()
    (library,) = (each.parent for each in root.glob("lib*/python3*/os.py"))
    elf.run_tool(root / "bin" / python, "-I", "-m", "compileall", "-q", "-l", library)


def write_archive(root: Path, name: str, archive: Path) -> None:
    partial_archive = archive.with_suffix(".partial")
    # Bytecode is valid while its source keeps its modification time, which tar preserves.
    elf.run_tool(
        *("tar", "--create", "--gzip", "--owner=0", "--group=0", f"--file={partial_archive}"),
        *(f"--transform=s,^\\.,{name},S", "-C", root, "."),
    )
    partial_archive.replace(archive)
    print(f"Wrote {archive}")


def main() -> None:
    parser = argparse.ArgumentParser(prog="distribution", description=__doc__)
    parser.add_argument("--stage", type=Path, required=True, help="the DESTDIR of `make install`")
    parser.add_argument("--prefix", required=True)
    parser.add_argument("--glibc", required=True, help="the oldest version to support")
    parser.add_argument("archive", type=Path, help="the .tar.gz to write")
    args = parser.parse_args()
    stage, prefix = args.stage.absolute(), args.prefix.rstrip("/")
    root, debug_root = Path(f"{stage}{prefix}"), stage.with_name(f"{stage.name}-debug")
    check_prefix(stage, root, prefix)
    python = (root / "bin/python3").readlink().name
    elf.run_tool(root / "bin" / python, "-I", "-m", "ensurepip", "--default-pip")
    relocate_installation(root, prefix, python)

    binaries = sorted(filter(elf.is_elf_file, root.rglob("*")))
    shutil.rmtree(debug_root, ignore_errors=True)
    move_debug_files(root, debug_root, binaries)
    check_glibc(binaries + bundle_libraries(root, binaries), args.glibc)
    compile_bytecode(root, python)

    name = args.archive.name.removesuffix(".tar.gz")
    args.archive.parent.mkdir(exist_ok=True)
    write_archive(root, name, args.archive)
    write_archive(debug_root, name, args.archive.with_name(f"{name}-debug.tar.gz"))
    shutil.rmtree(debug_root)


if __name__ == "__main__":
    main()
