"""Pins another 3.13 release, and reports which fixes and patches need work."""

import re
from pathlib import Path

from . import local_changes, sources
from .base import Base, list_fixes, unpack_release
from .common import OverlayError, read_if_exists, write_atomically
from .release import PIN_FILE, Release


def _fetch_release(
    old_release: Release, version: str, sha256: str, source_directory: Path | None
) -> tuple[Release, Base]:
    """Return the pin of the release `version`, and its files."""
    if not re.fullmatch(r"3\.13\.\d+", version):
        raise OverlayError(
            f"RELEASE must be a CPython 3.13 version, not {version!r}.",
            "Run: make upgrade RELEASE=3.13.N",
        )
    if not re.fullmatch(r"([0-9a-f]{64})?", sha256):
        raise OverlayError(
            f"SHA256 must have 64 hexadecimal digits, not {sha256!r}.", "Correct it, or omit it."
        )
    release = old_release.replace_version(version, sha256)
    try:
        tarball = sources.fetch_tarball(release, source_directory)
    except OverlayError as error:
        if sha256:
            raise
        raise OverlayError(
            error.cause, "Check RELEASE. With SHA256=HASH, Debian's mirrors are tried too."
        ) from error
    release = release.pin_tarball(tarball, old_release)
    base = unpack_release(release, source_directory, tarball)
    header = read_if_exists(base.release_directory / "Include/patchlevel.h") or b""
    if f'"{version}"'.encode() not in header:
        raise OverlayError(
            f"Include/patchlevel.h in {release.tarball_name} does not define version {version}.",
            "Check where the tarball came from.",
        )
    write_atomically(sources.get_cache_path(release), tarball)
    return release, base


def _check_patches(checkout: Path, base: Base) -> list[str]:
    """Apply each fix and then each patch to `base`, and return a message for each failure."""
    failures = []
    news = (read_if_exists(base.release_directory / "Misc/NEWS") or b"").decode(errors="replace")
    resolved_issues = set(re.findall(r"\bgh-\d+", news))
    for fix_path in list_fixes(checkout):
        # An independent fix can still apply to a file in which upstream has fixed the same bug.
        if fix_path.stem in resolved_issues:
            failures.append(f"{fix_path} is obsolete: Misc/NEWS lists {fix_path.stem}.")
            continue
        try:
            base = base.apply_fix(fix_path)
        except OverlayError as error:
            failures.append(error.cause)
    for name, patch_path in local_changes.list_patches(checkout).items():
        try:
            local_changes.read_patched_file(base, name, patch_path)
        except OverlayError as error:
            failures.append(error.cause)
    try:
        local_changes.list_deleted_files(checkout, base)
    except OverlayError as error:
        failures.append(error.cause)
    return failures


def _list_review_items(checkout: Path, old_version: str, old: Base, new: Base) -> list[str]:
    """Return a line for each file that applies cleanly but may be outdated."""
    own_names = sorted(local_changes.list_own_files(checkout))
    report = [
        f"Review {name}: it replaces an upstream file that changed."
        for name in own_names
        if old.release_digests.get(name) != new.release_digests.get(name)
    ]
    version_pattern = re.compile(rf"\b{re.escape(old_version)}\b".encode())
    for path in sorted([*checkout.glob("README.rst"), *checkout.glob("docs/*.rst")]):
        if version_pattern.search(path.read_bytes()):
            report.append(f"Review {path.relative_to(checkout)}: it mentions {old_version}.")
    return report


def upgrade_release(
    checkout: Path, version: str, sha256: str, source_directory: Path | None
) -> None:
    """Pin `version` and print a report. Raise OverlayError if a fix or a patch needs work."""
    old_release = Release.load(checkout)
    if version == old_release.version:
        sha256 = sha256 or old_release.sha256
    release, base = _fetch_release(old_release, version, sha256.lower(), source_directory)
    old_base = unpack_release(old_release, source_directory)
    release.save(checkout)
    print(f"Pinned {release.tarball_name} in {PIN_FILE}, with SHA-256 {release.sha256}")
    if version != old_release.version:
        for line in _list_review_items(checkout, old_release.version, old_base, base):
            print(line)
        print(
            f"Upstream's changes: diff -ru {old_base.release_directory} {base.release_directory}",
            flush=True,
        )
    if failures := _check_patches(checkout, base):
        raise OverlayError(
            "\n".join([f"These files need work for {version}:", *failures]),
            f"Correct or delete each, and run `make upgrade RELEASE={version}` again.",
        )
    print("All fixes and patches apply.")
