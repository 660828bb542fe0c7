"""Fetches the release tarball from the first source that has it with the pinned hash."""

import functools
import http.client
import os
import re
import sys
import urllib.request
from collections.abc import Callable, Iterator
from pathlib import Path

from . import mirror
from .common import OverlayError, compute_sha256, write_atomically
from .release import Release

# Applies to connecting and to each read, so a slow download that makes progress continues.
TIMEOUT_SECONDS = 10
# Bounds memory use if a server sends an endless response. A release has about 23 MB.
MAX_TARBALL_BYTES = 100_000_000

# A path or URL, and the function that returns its content.
Source = tuple[str, Callable[[], bytes]]


def get_cache_directory() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "neonate"


def _download_with_urllib(url: str, timeout_seconds: int) -> bytes:
    with urllib.request.urlopen(url, timeout=timeout_seconds) as response:
        content: bytes = response.read(MAX_TARBALL_BYTES)
        if response.length:
            raise http.client.IncompleteRead(content, response.length)
        return content


def _make_remote_source(url: str, download: Callable[[str, int], bytes]) -> Source:
    # A URL from apt's settings may contain a password.
    public_url = re.sub(r"//[^/]*@", "//", url)
    print(f"Downloading {public_url}", flush=True)
    return public_url, functools.partial(download, url, TIMEOUT_SECONDS)


def _iterate_sources(
    release: Release, source_directory: Path | None, cache_path: Path
) -> Iterator[Source]:
    """Yield the sources in order of preference."""
    if source_directory:
        paths = [source_directory / release.tarball_name]
        paths += source_directory.glob(release.debian_tarball_name)
        for path in [path for path in paths if path.exists()] or paths:
            yield str(path), path.read_bytes
    if cache_path.exists():
        yield str(cache_path), cache_path.read_bytes
    yield _make_remote_source(release.url, _download_with_urllib)
    # Mirrors are not authenticated, so they are used only when the hash is known.
    if release.sha256:
        for url in mirror.list_pool_urls(release.debian_tarball_name):
            yield _make_remote_source(url, mirror.download_with_apt)
    if release.snapshot_url:
        yield _make_remote_source(release.snapshot_url, _download_with_urllib)


def get_cache_path(release: Release) -> Path:
    return get_cache_directory() / "downloads" / release.tarball_name


def fetch_tarball(release: Release, source_directory: Path | None) -> bytes:
    """Return the tarball of `release`, and cache it if its hash is pinned.

    Each source that fails is reported on stderr.
    """
    cache_path = get_cache_path(release)
    for location, read_content in _iterate_sources(release, source_directory, cache_path):
        try:
            content = read_content()
        except (OSError, http.client.HTTPException) as error:
            failure = str(error)
        else:
            actual_sha256 = compute_sha256(content)
            if actual_sha256 == release.sha256:
                write_atomically(cache_path, content)
                return content
            if not release.sha256:
                return content
            failure = f"its SHA-256 is {actual_sha256}, expected {release.sha256}"
        print(f"warning: skipped {location}: {failure}", file=sys.stderr, flush=True)
    raise OverlayError(
        f"No source provided {release.tarball_name}; the warnings above give each reason.",
        f"Retry, or download {release.url} elsewhere and configure with --with-sources=DIRECTORY.",
    )
