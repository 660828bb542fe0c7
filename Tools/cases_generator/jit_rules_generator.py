"""Write the optimizer's rules as cases. The first input holds them; the rest define the uops."""

from typing import TextIO

from analyzer import analyze_files
from cwriter import CWriter
from jit_common import run_generator
from optimizer_generator import declare_variables, write_uop
from stack import Stack


def write_rules(inputs: list[str], file: TextIO) -> None:
    uops = {uop.name: uop for uop in analyze_files(inputs[1:]).uops.values()}
    out = CWriter(file, 0, False)
    for name, rule in analyze_files(inputs[:1]).uops.items():
        out.emit(f"case {name}: {{\n")
        declare_variables(rule, out, skip_inputs=False)
        write_uop(rule, uops[name], out, Stack(), debug=False, skip_inputs=False)
        out.emit("break;\n}\n\n")


if __name__ == "__main__":
    run_generator(__file__, write_rules)
