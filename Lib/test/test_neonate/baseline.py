"""Locates and runs stock CPython, as `make baseline` builds it."""

import os
import subprocess
import sysconfig
from pathlib import Path

from test import support


def get_executable():
    """Return the baseline's executable, or fail the test."""
    configured = os.environ.get("NEONATE_BASELINE")
    if configured:
        return Path(configured)
    default = Path(sysconfig.get_config_var("abs_builddir")).parent / "baseline" / "python"
    if not default.exists():
        raise FileNotFoundError(
            f"{default} is missing: run `make baseline`, or set NEONATE_BASELINE"
        )
    return default


def run(*arguments, input=b""):
    """Return the stdout of the baseline, run with `arguments`."""
    return subprocess.run(
        [get_executable(), "-I", *arguments],
        input=input,
        stdout=subprocess.PIPE,
        timeout=support.LONG_TIMEOUT,
        check=True,
    ).stdout.decode()
