"""List the LIR operations that the stencils define, with register classes and immediate ranges."""

import re
from pathlib import Path
from typing import TextIO

from jit_common import run_generator

DEFINITION = re.compile(
    r"^(LIR_OPERATION|SHARED_OPERATION|STENCIL|ASSEMBLY)\((\w+)([^)]*)\)\n\{$(.*?)^\}", re.M | re.S
)


def get_immediate_range(body: str, hole: str) -> str:
    """Return the narrowest range in which the body uses the hole A, B or C."""
    if hole == "A" and re.search(r"\b(LOAD|STORE)_AT\(", body):
        return "OFFSET"
    return min(re.findall(rf"\bHOLE_(\d+)\({hole}\)", body), default="64")


def get_sharing(body: str) -> str:
    """Return SHARED and the immediates that a call of the operation must pass."""
    holes = sorted(set(re.findall(r"\b(?:HOLE_\d+\(|ADDRESS\([^,]+,\s+)([ABC])\)", body)))
    return "_".join(["SHARED", *holes])


def write_operations(inputs: list[str], file: TextIO) -> None:
    source = "".join(Path(name).read_text(encoding="utf-8") for name in inputs)
    for macro, name, operands, body in DEFINITION.findall(source):
        first, second, *_ = [*re.findall(r"(Word|Float) \*", operands), "None", "None"]
        ranges = ", ".join(get_immediate_range(body, hole) for hole in "ABC")
        kind = "OPERATION" if macro.endswith("OPERATION") else "STENCIL"
        operand_classes = f"{first.upper()}, {second.upper()}"
        sharing = get_sharing(body) if macro == "SHARED_OPERATION" else "INLINE"
        file.write(f"JIT_LIR_{kind}({name}, {operand_classes}, {ranges}, {sharing})\n")


if __name__ == "__main__":
    run_generator(__file__, write_operations)
