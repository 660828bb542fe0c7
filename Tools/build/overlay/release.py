"""Reads and writes base.json, which pins a CPython release tarball."""

import dataclasses
import hashlib
import json
from pathlib import Path
from typing import Self

from .common import OverlayError, compute_sha256, write_atomically

PIN_FILE = "Tools/build/overlay/base.json"


@dataclasses.dataclass(frozen=True)
class Release:
    version: str
    # Empty only while `make upgrade` fetches a tarball that is not pinned yet.
    sha256: str
    url: str
    # Debian's snapshot archive keeps each file after the mirrors remove it, under its SHA-1.
    snapshot_url: str

    @property
    def tarball_name(self) -> str:
        return f"Python-{self.version}.tar.xz"

    @property
    def debian_tarball_name(self) -> str:
        return f"python3.13_{self.version}.orig.tar.xz"

    @classmethod
    def load(cls, checkout: Path) -> Self:
        path = checkout / PIN_FILE
        try:
            release = cls(**json.loads(path.read_bytes()))
            if len(bytes.fromhex(release.sha256)) != hashlib.sha256().digest_size:
                raise ValueError("sha256 must have 64 hexadecimal digits")
        except (ValueError, TypeError) as error:
            raise OverlayError(
                f"{path} is malformed: {error!r}.", "Correct it, or restore it with git."
            ) from error
        return release

    def save(self, checkout: Path) -> None:
        text = json.dumps(dataclasses.asdict(self), indent=2) + "\n"
        write_atomically(checkout / PIN_FILE, text.encode())

    def replace_version(self, version: str, sha256: str) -> Self:
        """Return the release `version`. Its `snapshot_url` is unknown until `pin_tarball`."""
        url = self.url.replace(self.version, version)
        return type(self)(version, sha256, url, snapshot_url="")

    def pin_tarball(self, content: bytes, previous: Self) -> Self:
        """Return this release with the hashes of `content`, on the hosts of `previous`."""
        snapshot_directory = previous.snapshot_url.rpartition("/")[0]
        return dataclasses.replace(
            self,
            sha256=compute_sha256(content),
            snapshot_url=f"{snapshot_directory}/{hashlib.sha1(content).hexdigest()}",
        )
