"""A minimal project: the real build tools, and a small release that is served on loopback."""

import functools
import hashlib
import http.server
import io
import json
import os
import shutil
import subprocess
import sys
import tarfile
import tempfile
import threading
import unittest
from pathlib import Path

PROJECT = Path(__file__).parents[4]
VERSION = "3.13.1"
TARBALL_NAME = f"Python-{VERSION}.tar.xz"
RELEASE_PATH = f"release/{VERSION}/{TARBALL_NAME}"
LINES = "".join(f"line {number}\n" for number in range(1, 21))

# Records its arguments, and writes a Makefile that "builds" by copying a file.
UPSTREAM_CONFIGURE = r"""#!/bin/sh
case $* in *--with-fault*) echo "checking for a fault... yes"; exit 1 ;; esac
printf '%s\n' "$@" | tee arguments >Makefile.pre
cp ../tree/Makefile.pre.in Makefile
printf '#!/bin/sh\necho %s\n' "$*" >config.status
chmod +x config.status
"""
UPSTREAM_MAKEFILE = """
all profile-opt:
\tcp ../tree/Python/ceval.c python
clean:
\trm -f python
install altinstall libinstall:
\tinstall -D python $(DESTDIR)/$@
"""
RELEASE_FILES = {
    "configure": UPSTREAM_CONFIGURE,
    "Makefile.pre.in": UPSTREAM_MAKEFILE,
    "Lib/site.py": "upstream\n",
    "Lib/ssl.py": "faulty\n",
    "Python/ceval.c": LINES,
    "Python/gc.c": LINES,
}
# Lists no repository, and records the arguments of `apt-get install`.
MOCK_APT_GET = """#!/bin/sh
case $* in *install*) echo "$*" >"$0.log" ;; esac
"""


def create_tarball(version, files):
    buffer = io.BytesIO()
    files = {"Include/patchlevel.h": f'#define PY_VERSION "{version}"\n'} | files
    with tarfile.open(fileobj=buffer, mode="w:xz", preset=0) as tar:
        for name, text in files.items():
            member = tarfile.TarInfo(f"Python-{version}/{name}")
            member.size = len(text)
            member.mode = 0o755 if text.startswith("#!") else 0o644
            tar.addfile(member, io.BytesIO(text.encode()))
    return buffer.getvalue()


TARBALL = create_tarball(VERSION, RELEASE_FILES)
SNAPSHOT_PATH = f"snapshot/{hashlib.sha1(TARBALL).hexdigest()}"


def format_patch(name, old_line, new_line):
    """Return a patch of a file that has one line."""
    return (
        f"Change {old_line} to {new_line}.\n\n"
        f"--- a/{name}\n+++ b/{name}\n@@ -1 +1 @@\n-{old_line}\n+{new_line}\n"
    )


class RequestHandler(http.server.SimpleHTTPRequestHandler):
    def log_request(self, *args):
        self.server.requested_paths.append(self.path.removeprefix("/"))

    def log_message(self, *args):
        pass

    def copyfile(self, source, outputfile):
        outputfile.write(source.read(self.server.max_body_bytes))


def write_file(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)


def replace_in_file(path, old_text, new_text):
    text = path.read_text()
    assert old_text in text
    path.write_text(text.replace(old_text, new_text))


class ProjectTestCase(unittest.TestCase):
    def setUp(self):
        self.root = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.checkout = self.root / "checkout"
        self.build = self.root / "build"
        self.tree = self.build / "tree"
        self.document_root = self.root / "www"
        self.cache = self.root / "cache" / "neonate"
        self.pin_path = self.checkout / "Tools/build/overlay/base.json"
        self.environment = {
            "PATH": f"{self.root}/bin:{os.environ['PATH']}",
            "XDG_CACHE_HOME": str(self.cache.parent),
            "PYTHON_FOR_REGEN": sys.executable,
        }
        self.add_program("apt-get", MOCK_APT_GET)
        self._start_server()
        self._create_checkout()

    def _start_server(self):
        write_file(self.document_root / RELEASE_PATH, TARBALL)
        handler = functools.partial(RequestHandler, directory=self.document_root)
        self.server = self.enterContext(http.server.HTTPServer(("127.0.0.1", 0), handler))
        self.server.requested_paths = []
        self.server.max_body_bytes = None
        self.server_url = f"http://127.0.0.1:{self.server.server_port}"
        threading.Thread(target=self.server.serve_forever, args=(0.01,)).start()
        self.addCleanup(self.server.shutdown)

    def _create_checkout(self):
        ignore = shutil.ignore_patterns("tests", "__pycache__")
        shutil.copytree(PROJECT / "Tools/build", self.checkout / "Tools/build", ignore=ignore)
        for name in (".python-version", "configure", "GNUmakefile", "Makefile.pre.in"):
            shutil.copy(PROJECT / name, self.checkout / name)
        pin = {
            "version": VERSION,
            "sha256": hashlib.sha256(TARBALL).hexdigest(),
            "url": f"{self.server_url}/{RELEASE_PATH}",
            "snapshot_url": f"{self.server_url}/{SNAPSHOT_PATH}",
        }
        write_file(self.pin_path, json.dumps(pin))

    def add_program(self, name, script):
        write_file(self.root / "bin" / name, script)
        (self.root / "bin" / name).chmod(0o755)

    def run_command(self, *command, cwd=None, error=None):
        """Return the stdout of `command`, and keep its stderr in `self.stderr`.

        The command must succeed or, if `error` is given, fail with a message that matches it.
        """
        cwd = cwd or self.build
        cwd.mkdir(exist_ok=True)
        result = subprocess.run(
            command, cwd=cwd, env=self.environment, capture_output=True, text=True, check=False
        )
        self.stderr = result.stderr
        self.assertNotIn("Traceback", result.stderr)
        if error is None:
            self.assertEqual(result.returncode, 0, result.stdout + result.stderr)
        else:
            self.assertNotEqual(result.returncode, 0, result.stdout)
            self.assertRegex(result.stderr, rf"(?s)(error:|\*\*\*) .*{error}")
        return result.stdout

    def run_configure(self, *arguments, **options):
        return self.run_command(self.checkout / "configure", *arguments, **options)

    def run_make(self, *arguments, **options):
        return self.run_command("make", *arguments, **options)

    def assertFileEqual(self, path, expected_text):
        self.assertEqual(path.read_text(), expected_text)

    def assertConfigureFails(self, *arguments, error):
        """configure fails with `error`, and leaves no partial tree."""
        self.run_configure(*arguments, error=error)
        self.assertEqual(os.listdir(self.build), ["config.log"])
