"""The archive on systems that have little but glibc. `make test-dist` runs this as root."""

import os
import re
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

from .test_installed import HAS_JIT, HOT_LOOP

REQUIREMENTS = Path(__file__).with_name("requirements.txt")
PYTHON = "/opt/neonate/bin/python3"

IMPORTS = """
import bz2, ctypes, curses, hashlib, lzma, pyexpat, sqlite3, ssl, uuid, zlib
for codec in bz2, lzma, zlib:
    assert codec.decompress(codec.compress(b"text")) == b"text"
assert sqlite3.connect(":memory:").execute("select 2").fetchone() == (2,)
assert ctypes.CDLL(None).abs(-3) == 3
print(*{line.split()[-1] for line in open("/proc/self/maps") if ".so" in line})
"""
USE_WHEEL = "from markupsafe import _speedups, escape; print(escape('<'))"
COUNT_CERTIFICATES = "import ssl; print(len(ssl.create_default_context().get_ca_certs()))"


def find_mirror():
    """Return the first repository in apt's settings that has one of Debian's own suites."""
    command = ["apt-get", "indextargets", "--format", "$(RELEASE) $(REPO_URI)", "Origin: Debian"]
    targets = subprocess.check_output(command, text=True)
    return re.search(r"^(?:bookworm|trixie|forky|sid|stable|oldstable) (\S+)", targets, re.M)[1]


class MinimalSystem:
    @classmethod
    def setUpClass(cls):
        cls.root = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        command = ["debootstrap", "--variant=minbase", cls.suite, cls.root, find_mirror()]
        subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
        (cls.root / "opt/neonate").mkdir()
        command = ["tar", "-xf", os.environ["ARCHIVE"], "--strip-components=1"]
        subprocess.check_call([*command, "-C", cls.root / "opt/neonate"])
        subprocess.check_call(
            [sys.executable, "-m", "pip", "download", "--quiet", "--python-version=3.13"]
            + ["--only-binary=:all:", f"--dest={cls.root}/wheels", f"--requirement={REQUIREMENTS}"]
        )

    def run_command(self, *command):
        isolation = ["unshare", "--net", "--pid", "--fork", "--mount-proc", f"--root={self.root}"]
        environment = {"PATH": os.defpath, "HOME": "/root", "PYTHON_JIT": "1"}
        return subprocess.check_output([*isolation, *command], env=environment, text=True).strip()

    def test_only_glibc_is_loaded_from_the_system(self):
        loaded = self.run_command(PYTHON, "-c", IMPORTS).split()
        names = [Path(path).name for path in loaded if not path.startswith("/opt/neonate/")]
        self.assertIn("libc.so.6", names)
        self.assertEqual([name for name in names if not re.match(r"lib[cm]\.|ld-", name)], [])

    def test_jit_is_on(self):
        self.assertEqual(self.run_command(PYTHON, "-c", HOT_LOOP), f"10 {HAS_JIT}")

    def test_pip_and_uv_install_a_wheel(self):
        offline = ["--quiet", "--no-index", "--find-links=/wheels"]
        self.run_command(PYTHON, "-m", "venv", "/pip")
        self.run_command("/pip/bin/pip", "install", *offline, "markupsafe", "uv")
        self.run_command("/pip/bin/uv", "venv", "--quiet", "--python", PYTHON, "/uv")
        self.run_command("/pip/bin/uv", "pip", "install", "--python=/uv", *offline, "markupsafe")
        for environment in "/pip", "/uv":
            self.assertEqual(self.run_command(f"{environment}/bin/python", "-c", USE_WHEEL), "&lt;")

    def test_certificates_are_found_where_each_distribution_keeps_them(self):
        self.assertEqual(self.run_command(PYTHON, "-c", COUNT_CERTIFICATES), "0")
        certificates = Path("/etc/ssl/certs/ca-certificates.crt").read_bytes()
        for name in "etc/ssl/certs/ca-certificates.crt", "etc/pki/tls/certs/ca-bundle.crt":
            bundle = self.root / name
            bundle.parent.mkdir(parents=True, exist_ok=True)
            bundle.write_bytes(certificates)
            self.assertGreater(int(self.run_command(PYTHON, "-c", COUNT_CERTIFICATES)), 50)
            overridden = ["env", "SSL_CERT_FILE=/absent", PYTHON, "-c", COUNT_CERTIFICATES]
            self.assertEqual(self.run_command(*overridden), "0")
            bundle.unlink()


class Debian12Tests(MinimalSystem, unittest.TestCase):
    suite = "bookworm"


class Debian13Tests(MinimalSystem, unittest.TestCase):
    suite = "trixie"
