"""The base: the pinned release, unpacked once into the cache, with the patches of fixes/."""

import dataclasses
import json
import re
import tempfile
from pathlib import Path
from typing import Self

from . import diffs, sources
from .common import (
    OverlayError,
    compute_sha256,
    format_error_output,
    list_files,
    lock_directory,
    run_command,
)
from .release import Release

# Captures the path of a diff header without its first component.
DIFF_HEADER = re.compile(r"^(?:---|\+\+\+) [^/\s]+/(\S+)", re.MULTILINE)


@dataclasses.dataclass(frozen=True)
class Base:
    # The unmodified release, and the SHA-256 of each of its files by relative path.
    release_directory: Path
    release_digests: dict[str, str]
    # The content of each file that a fix changes or adds. Fixes are never written to the cache.
    fixed_files: dict[str, bytes] = dataclasses.field(default_factory=dict)

    def __contains__(self, name: str) -> bool:
        return name in self.fixed_files or name in self.release_digests

    def read_file(self, name: str) -> bytes:
        if name in self.fixed_files:
            return self.fixed_files[name]
        return (self.release_directory / name).read_bytes()

    def apply_fix(self, fix_path: Path) -> Self:
        """Return a copy of this base with the patch `fix_path` applied."""
        names = DIFF_HEADER.findall(fix_path.read_text(errors="replace"))
        if not names:
            raise OverlayError(
                f"{fix_path} contains no unified diff.",
                "Give each file the headers `--- a/PATH` and `+++ b/PATH`.",
            )
        old_files = {name: self.read_file(name) for name in names if name in self}
        new_files = diffs.apply_patch(
            fix_path, old_files, "Correct it, or delete it if the release contains the fix."
        )
        if deleted_names := sorted(old_files.keys() - new_files.keys()):
            raise OverlayError(
                f"{fix_path} deletes {', '.join(deleted_names)}.",
                "A fix may only change and add files.",
            )
        return dataclasses.replace(self, fixed_files=self.fixed_files | new_files)


def list_fixes(checkout: Path) -> list[Path]:
    """Return the patches of fixes/ in the order in which they apply."""
    directory = checkout / "fixes"
    return [directory / name for name in sorted(list_files(directory)) if name.endswith(".patch")]


def _extract_tarball(content: bytes, release: Release, output_directory: Path) -> None:
    output_directory.mkdir(parents=True)
    with tempfile.NamedTemporaryFile() as tarball:
        Path(tarball.name).write_bytes(content)
        result = run_command(
            *("tar", "--extract", "--file", tarball.name, "--directory", output_directory),
            *("--strip-components=1", "--no-same-owner"),
        )
    if result.returncode:
        raise OverlayError(
            f"{release.tarball_name} could not be extracted:\n{format_error_output(result)}",
            "Check that xz is installed and that the disk is not full.",
        )


def unpack_release(
    release: Release, source_directory: Path | None, tarball: bytes | None = None
) -> Base:
    """Return `release` without fixes, and fetch it unless it is cached or `tarball` is given."""
    cache_directory = sources.get_cache_directory()
    cache_entry = cache_directory / f"base-{release.sha256[:16]}"
    with lock_directory(cache_directory):
        if not cache_entry.exists():
            tarball = tarball or sources.fetch_tarball(release, source_directory)
            # The final rename creates the cache entry atomically.
            with tempfile.TemporaryDirectory(dir=cache_directory) as staging_directory:
                root = Path(staging_directory, "base", "files")
                _extract_tarball(tarball, release, root)
                digests = {
                    str(path.relative_to(root)): compute_sha256(path.read_bytes())
                    for path in root.rglob("*")
                    if path.is_file()
                }
                (root.parent / "digests.json").write_text(json.dumps(digests))
                root.parent.rename(cache_entry)
    return Base(cache_entry / "files", json.loads((cache_entry / "digests.json").read_bytes()))


def load_base(checkout: Path, source_directory: Path | None) -> Base:
    """Return the release that `checkout` pins, with all its fixes."""
    base = unpack_release(Release.load(checkout), source_directory)
    for fix_path in list_fixes(checkout):
        base = base.apply_fix(fix_path)
    return base
