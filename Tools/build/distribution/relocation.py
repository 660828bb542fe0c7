"""Makes an installation independent of its path, and of the system that built it."""

import os
import re
import runpy
from pathlib import Path

# The shell runs the second line, and Python reads it and the third as a string.
LAUNCHER = """\
#!/bin/sh
'''exec' "$(dirname -- "$(realpath -- "$0")")/{python}" "$0" "$@"
'''"""

SYSCONFIG_RELOCATION = """
# This installation can be moved.
import sys
build_time_vars.update((name, sys.base_prefix + rest) for name, rest in {!r}.items())
"""

# The bundled OpenSSL looks in the directory of the distribution that built it.
CERTIFICATE_SEARCH = """

def _set_default_verify_paths(self):
    _SSLContext.set_default_verify_paths(self)
    paths = get_default_verify_paths()
    if not (paths.cafile or paths.capath or paths.openssl_cafile_env in os.environ
            or paths.openssl_capath_env in os.environ):
        for cafile in filter(os.path.isfile, {!r}):
            return self.load_verify_locations(cafile)

SSLContext.set_default_verify_paths = _set_default_verify_paths
"""
CERTIFICATE_BUNDLES = (
    "/etc/ssl/certs/ca-certificates.crt",
    "/etc/pki/tls/certs/ca-bundle.crt",
    "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",
    "/etc/ssl/ca-bundle.pem",
    "/etc/ssl/cert.pem",
)


def relocate_scripts(root: Path, python: str) -> None:
    """Make each Python script in bin/ run the interpreter in its own directory."""
    for script in (root / "bin").iterdir():
        if not script.is_symlink() and script.read_bytes().startswith(b"#!"):
            first, newline, rest = script.read_text().partition("\n")
            # pip gives a long path a launcher of its own.
            if "python" in first or rest.startswith("'''exec'"):
                rest = re.sub(r"\A'''exec'.*\n' '''\n", "", rest)
                script.write_text(LAUNCHER.format(python=python) + newline + rest)


def relocate_sysconfig(root: Path, prefix: str) -> None:
    """Make the sysconfig variables that are paths under `prefix` relative to sys.base_prefix."""
    (module,) = root.glob("lib*/python3*/_sysconfigdata_*.py")
    relative_paths = {
        name: value.removeprefix(prefix)
        for name, value in runpy.run_path(str(module))["build_time_vars"].items()
        if f"{value}/".startswith(f"{prefix}/")
        and value
        and os.path.exists(f"{root}{value.removeprefix(prefix)}")
    }
    with module.open("a") as file:
        file.write(SYSCONFIG_RELOCATION.format(relative_paths))


def relocate_pkg_config(root: Path) -> None:
    for file in root.glob("lib*/pkgconfig/*.pc"):
        if not file.is_symlink():
            file.write_text(re.sub("(?m)^prefix=.*", "prefix=${pcfiledir}/../..", file.read_text()))


def relocate_installation(root: Path, prefix: str, python: str) -> None:
    relocate_scripts(root, python)
    relocate_sysconfig(root, prefix)
    relocate_pkg_config(root)
    (ssl_module,) = root.glob("lib*/python3*/ssl.py")
    with ssl_module.open("a") as file:
        file.write(CERTIFICATE_SEARCH.format(CERTIFICATE_BUNDLES))
