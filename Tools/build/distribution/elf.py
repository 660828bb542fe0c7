"""Reads and edits ELF files with binutils."""

import re
import subprocess
from pathlib import Path


def run_tool(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def is_elf_file(path: Path) -> bool:
    if path.is_symlink() or not path.is_file() or path.suffix in (".o", ".py", ".pyc"):
        return False
    with path.open("rb") as file:
        return file.read(4) == b"\x7fELF"


def list_needed_libraries(path: Path) -> list[str]:
    return re.findall(r"NEEDED +(\S+)", run_tool("objdump", "--private-headers", path))


def parse_version(text: str) -> tuple[int, ...]:
    return tuple(map(int, text.split(".")))


def get_required_glibc(path: Path) -> str:
    """Return the newest symbol version of glibc that path refers to."""
    versions = re.findall(r"\bGLIBC_([\d.]+)", run_tool("objdump", "--private-headers", path))
    return max(versions, key=parse_version, default="2")


def split_debug_information(path: Path, debug_path: Path) -> None:
    """Move the debug information to debug_path. The symbol table stays, for profilers."""
    debug_path.parent.mkdir(parents=True, exist_ok=True)
    run_tool("objcopy", "--only-keep-debug", path, debug_path)
    path.chmod(0o755)
    run_tool("objcopy", "--strip-debug", f"--add-gnu-debuglink={debug_path}", path)
