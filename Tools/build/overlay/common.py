"""The exception type, and the file and subprocess helpers of the overlay tool."""

import contextlib
import fcntl
import hashlib
import os
import subprocess
import textwrap
from collections.abc import Iterator
from pathlib import Path

ERROR_OUTPUT_LINE_COUNT = 10


class OverlayError(Exception):
    """An error that is reported without a traceback, as its cause and a hint to resolve it."""

    def __init__(self, cause: str, hint: str) -> None:
        super().__init__(f"{cause}\n{hint}")
        self.cause = cause


def compute_sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def run_command(
    *command: str | Path, cwd: Path | None = None
) -> subprocess.CompletedProcess[bytes]:
    """Run `command` and capture its output. The caller checks the exit status."""
    return subprocess.run(
        command, cwd=cwd, stdin=subprocess.DEVNULL, capture_output=True, check=False
    )


def format_error_output(result: subprocess.CompletedProcess[bytes]) -> str:
    """Return the last lines of stdout and stderr, indented for an error message."""
    lines = (result.stdout + result.stderr).decode(errors="replace").splitlines()
    return textwrap.indent("\n".join(lines[-ERROR_OUTPUT_LINE_COUNT:]), "    ")


def read_if_exists(path: Path) -> bytes | None:
    return path.read_bytes() if path.exists() else None


def write_atomically(path: Path, content: bytes, *, executable: bool = False) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary_path = path.with_name(f".{path.name}.{os.getpid()}")
    temporary_path.write_bytes(content)
    if executable:
        temporary_path.chmod(0o755)
    temporary_path.replace(path)


def list_files(directory: Path) -> Iterator[str]:
    """Yield paths relative to `directory`, except hidden files, bytecode and backup files."""
    for parent, subdirectories, names in os.walk(directory):
        subdirectories[:] = [
            name for name in subdirectories if name[0] != "." and name != "__pycache__"
        ]
        for name in names:
            if not name.startswith((".", "#")) and not name.endswith(("~", ".orig", ".rej")):
                yield os.path.relpath(os.path.join(parent, name), directory)


@contextlib.contextmanager
def lock_directory(directory: Path) -> Iterator[None]:
    """Create `directory` if it is missing, and hold an exclusive lock on it."""
    directory.mkdir(parents=True, exist_ok=True)
    descriptor = os.open(directory, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)
