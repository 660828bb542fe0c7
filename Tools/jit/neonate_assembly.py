"""Optimizes the jumps that end each stencil, in clang's assembly text.

Clang ends a stencil with tail calls. After this pass, conditional branches jump directly to
their targets, and the stencil falls through to the next one.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass

import neonate_frames

CONTINUE = "_JIT_CONTINUE"
# The immediates and displacements of x86-64 that have a shorter encoding for some values.
SHORTENABLE_HOLE = re.compile(r"(?:(?<=^movabsq\t\$)|(?=\w+\(%(?!rip|r12|rsp)))_JIT_([ABC])\b")


@dataclass(frozen=True)
class Syntax:
    jump: str
    # Matches a conditional jump: its mnemonic, other operands and label.
    branch: re.Pattern[str]
    opposites: dict[str, str]
    comment: str
    # Checks a function's use of the stack, given its name and lines, and returns its new lines.
    prepare_frame: Callable[[str, list[str]], list[str]]
    wrap_subroutine: Callable[[list[str], str], list[str]]


def _parse_opposites(text: str, prefix: str = "") -> dict[str, str]:
    pairs = [[prefix + word for word in pair.split("/")] for pair in text.split()]
    return {a: b for a, b in pairs} | {b: a for a, b in pairs}


X86_64 = Syntax(
    "jmp",
    re.compile(r"(j(?!mp)\w+)(\s+)([\w.]+)$"),
    _parse_opposites("e/ne l/ge g/le b/ae a/be o/no s/ns p/np", "j"),
    "#",
    neonate_frames.prepare_x86_64_frame,
    neonate_frames.wrap_x86_64_subroutine,
)
# tbz and tbnz reach only 32 KB, so they keep their labels.
AARCH64 = Syntax(
    "b",
    re.compile(r"(b\.\w+|cbn?z)(\s+(?:\w+, )?)([\w.]+)$"),
    _parse_opposites("eq/ne lt/ge gt/le lo/hs hi/ls vs/vc mi/pl", "b.")
    | _parse_opposites("cbz/cbnz"),
    "//",
    neonate_frames.prepare_aarch64_frame,
    neonate_frames.wrap_aarch64_subroutine,
)


class _Stencil:
    def __init__(self, lines: list[str], syntax: Syntax) -> None:
        self.lines = lines
        self.syntax = syntax

    def get_jump_target(self, index: int) -> str | None:
        """Return the target of line `index` if it is an unconditional jump."""
        words = self.lines[index].split() if 0 <= index < len(self.lines) else []
        return words[1] if len(words) == 2 and words[0] == self.syntax.jump else None

    def thread_jumps(self) -> None:
        """A jump to a tail call becomes that call."""
        forwards: dict[str, str] = {}
        for index in reversed(range(len(self.lines) - 1)):
            if self.lines[index].endswith(":"):
                after = self.get_jump_target(index + 1) or forwards.get(self.lines[index + 1][:-1])
                if after and after.startswith("_JIT_"):
                    forwards[self.lines[index][:-1]] = after
        for index, line in enumerate(self.lines):
            label = line.split()[-1]
            if label in forwards and (
                self.get_jump_target(index) or self.syntax.branch.match(line)
            ):
                self.lines[index] = line.removesuffix(label) + forwards[label]

    def remove_unreachable(self) -> None:
        used = {line.split()[-1] for line in self.lines}
        self.lines = [s for s in self.lines if not re.match(r"\.LBB\w+:", s) or s[:-1] in used]
        self.lines = [
            line
            for index, line in enumerate(self.lines)
            if not (self.get_jump_target(index) and self.get_jump_target(index - 1))
        ]

    def invert_branches(self) -> None:
        """A branch over a jump to the next stencil becomes the opposite branch to it."""
        for index in reversed(range(len(self.lines) - 2)):
            branch = self.syntax.branch.match(self.lines[index])
            if (
                branch
                and self.get_jump_target(index + 1) == CONTINUE
                and self.lines[index + 2] == f"{branch[3]}:"
            ):
                opposite = self.syntax.opposites[branch[1]]
                self.lines[index : index + 2] = [opposite + branch[2] + CONTINUE]

    def add_fallthrough(self, end: str) -> None:
        last = len(self.lines) - 1
        last_target = self.get_jump_target(last)
        branch = self.syntax.branch.match(self.lines[last - 1]) if last else None
        if last_target == CONTINUE:
            self.lines.pop()
        elif last_target and last_target.startswith("_JIT_") and branch and branch[3] == CONTINUE:
            self.lines[last - 1 :] = [self.syntax.opposites[branch[1]] + branch[2] + last_target]
        self.lines = [line.replace(CONTINUE, end) for line in self.lines] + [f"{end}:"]

    def mark_shortenable_holes(self) -> None:
        """The emitter may remove bytes from a stencil that has no jump within itself."""
        if not any(re.search(r"\s\.L\w+$", line) for line in self.lines):
            self.lines = [SHORTENABLE_HOLE.sub(r"_JIT_SHORT_\1", line) for line in self.lines]


def optimize_jumps(text: str, syntax: Syntax) -> str:
    def rewrite_stencil(match: re.Match[str]) -> str:
        name = match[1]
        body = re.sub(r"(_JIT_)(?:NARROW_|SHARED_|CALL_)?(\w+)(?:@PLT)?", r"\1\2", match[2])
        lines = (line.partition(syntax.comment)[0].strip() for line in body.splitlines())
        code = [s for s in lines if s and not s.startswith(".p2align")]
        stencil = _Stencil(syntax.prepare_frame(name, code), syntax)
        stencil.thread_jumps()
        stencil.remove_unreachable()
        stencil.invert_branches()
        stencil.add_fallthrough(f".Lend_{name}")
        stencil.mark_shortenable_holes()
        code = stencil.lines
        if name.startswith("shared"):
            label = f".Ltarget_{name}"
            code = syntax.wrap_subroutine([s.replace("_JIT_TARGET", label) for s in code], label)
        return f"{name}:\n" + "\n".join(code) + "\n"

    return re.sub(
        r"^((?:lir|shared)_\w+):(.*?)(?=^\.Lfunc_end)", rewrite_stencil, text, flags=re.M | re.S
    )
