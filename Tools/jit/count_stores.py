"""Count the instructions of the stores in the object code, and fail if one exceeds its limit.

Run it in a build's obj/ directory. Each cross target needs the headers of its C library.
"""

import subprocess
import sys
from collections.abc import Iterator

from neonate_targets import TARGETS, TREE, Target, find_llvm_tool

# The maximum instruction count of each _NULL store on AArch64.
AARCH64_LIMITS = {"_STORE_ATTR_INSTANCE_VALUE": 26, "_STORE_ATTR_SLOT": 14}
# Its maximum on either target, as a percentage of the plain store's count.
MAX_PERCENTAGE = 55
LIR_OPERATION = "STORE_FIELD"
GENERIC_FORMS = TREE / "Python/jit/intrinsics/generic_forms.c"


def count_instructions(target: Target, code: bytes) -> int:
    command = [find_llvm_tool("llvm-mc"), "--disassemble", f"--triple={target.triple}"]
    listing = subprocess.check_output(command, input=" ".join(map(hex, code)), text=True)
    return sum(not line.strip().startswith(".") for line in listing.splitlines())


def check_target(machine: str, target: Target) -> Iterator[tuple[str, bool]]:
    """Yield each line of the report, and whether it is within its limits."""
    sections = target.compile_stencils("-DNDEBUG")
    sections += target.compile_stencils("-DNDEBUG", source=GENERIC_FORMS)
    code = {section.name: section.data for section in sections}
    for store, aarch64_limit in AARCH64_LIMITS.items():
        plain = count_instructions(target, code[f".text._PyJit_Uop{store}"])
        null = count_instructions(target, code[f".text._PyJit_Uop{store}_NULL"])
        limit = plain * MAX_PERCENTAGE // 100
        if machine == "aarch64":
            limit = min(limit, aarch64_limit)
        yield f"{store:28}{plain:6}{null:6}{null / plain:7.0%}{limit:7}", null <= limit
    variants = [
        data for name, data in code.items() if name.startswith(f".text.lir_{LIR_OPERATION}_")
    ]
    max_count = max(count_instructions(target, data) for data in variants)
    yield f"{f'{LIR_OPERATION}, {len(variants)} variants':34}{max_count:6}{1:14}", max_count == 1


def main() -> None:
    failure_count = 0
    print(f"{'Instructions':37}{'Plain':>6}{'_NULL':>6}{'Ratio':>7}{'Limit':>7}")
    for machine, target in TARGETS.items():
        for line, is_within_limit in check_target(machine, target):
            print(f"{machine:9}{line}{'' if is_within_limit else '  over the limit'}", flush=True)
            failure_count += not is_within_limit
    if failure_count:
        sys.exit(f"error: {failure_count} of the stores have too many instructions.")


if __name__ == "__main__":
    main()
