"""Write each uop's generic implementation, which the recorder and machine code call.

Python/jit/intrinsics/generic_forms.c defines the macros.
"""

from collections.abc import Iterator
from typing import TextIO

from analyzer import Instruction, Uop, analyze_files
from cwriter import CWriter
from effects import Effects
from generators_common import (
    ReplacementFunctionType,
    emit_to,
    emit_tokens,
    replace_decrefs,
    replace_sync_sp,
)
from jit_common import find_polling_uops, list_generic_uops, run_generator
from lexer import Token
from stack import Stack
from tier2_generator import declare_variables


def replace_error(
    out: CWriter, token: Token, rest: Iterator[Token], _: Uop, stack: Stack, __: Instruction | None
) -> None:
    """Pop the inputs and raise, as the interpreter does."""
    out.emit_at("if ", token)
    out.emit(next(rest))
    emit_to(out, rest, "COMMA")
    for _label_and_punctuation in range(3):
        next(rest)
    out.emit(f") RAISE_AFTER_POPPING(-({stack.peek_offset()}));\n")


REPLACEMENTS: dict[str, ReplacementFunctionType] = {
    "DECREF_INPUTS": replace_decrefs,
    "ERROR_IF": replace_error,
    "SYNC_SP": replace_sync_sp,
}


def write_uop(uop: Uop, enters_frame: bool, polls: bool, out: CWriter) -> None:
    out.emit(f"BEGIN_UOP({uop.name}) {{\n")
    declare_variables(uop, out)
    stack = Stack()
    for item in reversed(uop.stack.inputs):
        out.emit(stack.pop(item))
    early_outputs = [] if uop.properties.stores_sp else uop.stack.outputs
    for item in early_outputs:
        out.emit(stack.push(item))
    for cache in uop.caches:
        if cache.name != "unused":
            bits = cache.size * 16
            kind = "PyObject *" if bits == 64 else f"uint{bits}_t "
            out.emit(f"{kind}{cache.name} = ({kind})CURRENT_OPERAND({bits});\n")
    emit_tokens(out, uop, stack, None, REPLACEMENTS)
    for item in uop.stack.outputs[len(early_outputs) :]:
        out.emit(stack.push(item))
    stack.flush(out)
    out.emit("}\n")
    out.emit(f"END_UOP({uop.name}, {int(enters_frame)}, {int(polls)})\n\n")


def write_cases(inputs: list[str], file: TextIO) -> None:
    analysis = analyze_files(inputs)
    effects = Effects(analysis)
    out = CWriter(file, 0, False)
    polling_uops = find_polling_uops(analysis)
    for uop in list_generic_uops(analysis):
        write_uop(uop, effects.scan(uop).enters_frame, uop.name in polling_uops, out)


if __name__ == "__main__":
    run_generator(__file__, write_cases)
