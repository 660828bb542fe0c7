"""Makes stencils follow the stack convention of Python/jit/emit/trampolines.S, in assembly text.

Clang compiles them with frame pointers, which keeps other values out of that register.
"""

import re

X86_64_FRAME = ("pushq\t%rbp", "movq\t%rsp, %rbp", "popq\t%rbp")


def prepare_x86_64_frame(name: str, lines: list[str]) -> list[str]:
    """Remove the frame of a stencil that makes no call. Its spills move to the red zone."""
    body = [line for line in lines if line not in X86_64_FRAME]
    if any(line.startswith("call") for line in body):
        return lines
    if any(re.search(r"^push|%rsp|(?<!\()%rbp", line) for line in body):
        return lines
    return [line.replace("(%rbp", "(%rsp") for line in body]


def prepare_aarch64_frame(name: str, lines: list[str]) -> list[str]:
    """Clang gives no frame to a function that makes no call, and may then allocate x29."""
    has_frame = any(re.match(r"(mov|add)\tx29, sp", line) for line in lines)
    if not has_frame and any(re.match(r"(?!ld|st)\w+\t[wx]29\b", line) for line in lines):
        raise ValueError(f"{name} uses the frame pointer register x29 for a value")
    return lines


def wrap_x86_64_subroutine(lines: list[str], target_label: str) -> list[str]:
    """Return a shared variant that returns, with the zero flag set if it jumps to its target."""
    makes_call = any(line.startswith("call") for line in lines)
    # A copy of the return address restores the alignment that clang assumes.
    prologue, epilogue = (["pushq\t(%rsp)"], ["popq\t%rax"]) if makes_call else ([], [])
    returns = [*epilogue, "testq\t%rsp, %rsp", "retq"]
    returns += [f"{target_label}:", *epilogue, "xorl\t%eax, %eax", "retq"]
    return prologue + lines + returns


def wrap_aarch64_subroutine(lines: list[str], target_label: str) -> list[str]:
    return [*lines, "cmp\tsp, #0", "ret", f"{target_label}:", "cmp\txzr, xzr", "ret"]
