"""Downloads files from the Debian mirrors in apt's settings."""

import shutil
import tempfile
from pathlib import Path

from .common import run_command

POOL_DIRECTORY = "pool/main/p/python3.13"
# Vendor repositories use these suite names too, so a match is only a candidate.
DEBIAN_SUITES = ("bookworm", "trixie", "forky", "sid")
APT_HELPER = "/usr/lib/apt/apt-helper"


def list_pool_urls(file_name: str) -> list[str]:
    """Return the URL of `file_name` in each repository that may be a Debian mirror."""
    if not shutil.which("apt-get"):
        return []
    listing = run_command(
        *("apt-get", "indextargets", "--no-release-info"),
        *("--format", "$(RELEASE) $(REPO_URI)", "Component: main"),
    )
    targets = (line.partition(" ") for line in listing.stdout.decode().splitlines())
    repositories = dict.fromkeys(uri for suite, _, uri in targets if suite in DEBIAN_SUITES)
    return [f"{uri.rstrip('/')}/{POOL_DIRECTORY}/{file_name}" for uri in repositories]


def download_with_apt(url: str, timeout_seconds: int) -> bytes:
    """Return the content of `url`, using apt's proxies, credentials and transports."""
    with tempfile.TemporaryDirectory() as directory:
        output_path = Path(directory, "download")
        result = run_command(
            *(APT_HELPER, "-qq", "-o", "Acquire::Retries=0"),
            *("-o", f"Acquire::http::Timeout={timeout_seconds}"),
            *("-o", f"Acquire::https::Timeout={timeout_seconds}"),
            *("download-file", url, output_path),
        )
        if result.returncode:
            lines = result.stderr.decode(errors="replace").splitlines()
            errors = (line.removeprefix("E: ") for line in lines if line.startswith("E: "))
            raise OSError(next(errors, f"apt-helper exited with status {result.returncode}"))
        return output_path.read_bytes()
