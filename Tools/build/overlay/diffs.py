"""Creates and applies unified diffs with diff(1) and patch(1)."""

import tempfile
from pathlib import Path

from .common import OverlayError, format_error_output, run_command

# Non-interactive, with exact context, and without backup or reject files.
PATCH_COMMAND = ("patch", "--force", "--fuzz=0", "--no-backup-if-mismatch", "--reject-file=-")


def read_description(patch_path: Path) -> str:
    """Return the text before the first diff of a patch file."""
    text = "\n" + patch_path.read_text(errors="replace")
    return text.partition("\n--- ")[0].partition("\ndiff --git ")[0].strip()


def create_diff(name: str, old_content: bytes, new_path: Path) -> bytes:
    """Return a -p1 diff of the file `name`, which is empty if the contents are equal."""
    with tempfile.NamedTemporaryFile() as old_file:
        Path(old_file.name).write_bytes(old_content)
        labels = (f"--label=a/{name}", f"--label=b/{name}")
        result = run_command("diff", "--unified", "--text", *labels, old_file.name, new_path)
    if result.returncode not in (0, 1):
        raise OverlayError(f"diff failed:\n{format_error_output(result)}", f"Check {new_path}.")
    return result.stdout


def apply_patch(patch_path: Path, files: dict[str, bytes], hint: str) -> dict[str, bytes]:
    """Apply a -p1 patch to `files`, which maps paths to contents, and return the new mapping."""
    with tempfile.TemporaryDirectory() as directory:
        root = Path(directory)
        for name, content in files.items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_bytes(content)
        result = run_command(
            *PATCH_COMMAND, "--strip=1", "--input", patch_path.absolute(), cwd=root
        )
        if result.returncode:
            lines = (result.stdout + result.stderr).decode(errors="replace").splitlines()
            failures = [f"    {line}" for line in lines if " succeeded at " not in line]
            raise OverlayError("\n".join([f"{patch_path} does not apply:", *failures]), hint)
        return {
            str(path.relative_to(root)): path.read_bytes()
            for path in root.rglob("*")
            if path.is_file()
        }
