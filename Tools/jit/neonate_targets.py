"""The two targets, and how the stencils are compiled for each."""

import functools
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import neonate_assembly
import neonate_sections

LLVM_VERSION = 19
TREE = Path(__file__).absolute().parents[2]
TEMPLATE = TREE / "Python/jit/emit/stencils/template.c"
# The build directory comes first, for pyconfig.h.
INCLUDES = (".", *(TREE / name for name in ("Include", "Include/internal", "Python")))
FLAGS = """-O2 -std=gnu11 -fpic -ffunction-sections -fno-jump-tables -fno-stack-protector
    -fno-asynchronous-unwind-tables -fno-unwind-tables -fno-omit-frame-pointer -fno-strict-overflow
    -fno-strict-aliasing -ffp-contract=off -fno-math-errno -fno-slp-vectorize -fno-vectorize
    -fno-addrsig -fno-verbose-asm -Wall -Wno-unused -Werror
    -DPy_BUILD_CORE_MODULE -DPy_BUILD_CORE -D_Py_JIT -D_Py_TIER2=1""".split()


@dataclass(frozen=True)
class Target:
    triple: str
    syntax: neonate_assembly.Syntax
    flags: tuple[str, ...]
    # The emitter's name for each type of relocation.
    patches: dict[int, str]

    def compile_stencils(
        self, *flags: str, source: Path = TEMPLATE
    ) -> list[neonate_sections.Section]:
        """Compile `source` with the pyconfig.h of the current directory."""
        clang = [find_llvm_tool("clang"), f"--target={self.triple}", "-o", "-"]
        includes = [f"-I{directory}" for directory in INCLUDES]
        command = [*clang, *FLAGS, *self.flags, *flags, *includes, "-S", str(source)]
        text = neonate_assembly.optimize_jumps(_run_tool(command, b"").decode(), self.syntax)
        object_code = _run_tool([*clang, "-c", "-x", "assembler", "-"], text.encode())
        readobj = [find_llvm_tool("llvm-readobj"), *neonate_sections.READOBJ_OPTIONS, "-"]
        return neonate_sections.parse_sections(_run_tool(readobj, object_code))


@functools.cache
def find_llvm_tool(name: str) -> str:
    """Return the path of LLVM_VERSION's program `name`, with or without a version suffix."""
    for path in filter(None, map(shutil.which, (f"{name}-{LLVM_VERSION}", name))):
        result = subprocess.run([path, "--version"], capture_output=True, text=True, check=False)
        if f"version {LLVM_VERSION}." in result.stdout:
            return path
    sys.exit(f"error: PATH has neither {name}-{LLVM_VERSION} nor a {name} of LLVM {LLVM_VERSION}.")


def _run_tool(command: list[str], data: bytes) -> bytes:
    result = subprocess.run(command, input=data, stdout=subprocess.PIPE, check=False)
    if result.returncode:
        sys.exit(f"error: {command[0]} failed on the stencils, with status {result.returncode}.")
    return result.stdout


TARGETS = {
    "x86_64": Target(
        "x86_64-linux-gnu",
        neonate_assembly.X86_64,
        ("-fcf-protection=none",),
        {1: "WORD_64", 2: "RELATIVE_32", 4: "CALL_32", 10: "WORD_32", 11: "WORD_32"}
        | {9: "TABLE_32", 41: "TABLE_32", 42: "TABLE_LOAD_32"},
    ),
    "aarch64": Target(
        "aarch64-linux-gnu",
        neonate_assembly.AARCH64,
        ("-mno-outline-atomics", "-mno-outline", "-mbranch-protection=none"),
        {257: "WORD_64", 264: "MOVE_0", 266: "MOVE_16", 268: "MOVE_32", 269: "MOVE_48"}
        | {275: "PAGE", 311: "TABLE_PAGE", 312: "TABLE_LOW", 280: "BRANCH_19"}
        | {282: "CALL_26", 283: "CALL_26", 277: "LOW_1", 278: "LOW_1", 284: "LOW_2"}
        | {285: "LOW_4", 286: "LOW_8", 299: "LOW_16"},
    ),
}
