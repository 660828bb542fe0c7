"""Compiles the C and C++ sources of this directory for tests."""

import os
import shlex
import shutil
import subprocess
import sysconfig
import tempfile
import unittest
from pathlib import Path

IS_CROSS_BUILD = sysconfig.get_config_var("HOST_GNU_TYPE") != sysconfig.get_config_var(
    "BUILD_GNU_TYPE"
)


def compile_library(source_name: str) -> Path:
    """Return the path of a shared library, which is deleted after the module's tests."""
    source = Path(__file__).with_name(source_name)
    compiler = shlex.split(sysconfig.get_config_var("CC" if source.suffix == ".c" else "CXX"))
    if not shutil.which(compiler[0]):
        raise unittest.SkipTest(f"needs the compiler {compiler[0]}")
    directory = unittest.enterModuleContext(tempfile.TemporaryDirectory())
    library = Path(directory, source.stem + ".so")
    includes = sysconfig.get_path("include"), os.path.dirname(sysconfig.get_config_h_filename())
    flags = ["-shared", "-fPIC", "-fexceptions", "-O2", "-g", *(f"-I{path}" for path in includes)]
    subprocess.run([*compiler, *flags, "-o", library, source], check=True)
    return library
