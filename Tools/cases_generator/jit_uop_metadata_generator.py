"""Write each uop's name, traits and stack effect. The first input holds the optimizer's rules."""

import itertools
from typing import TextIO

from analyzer import StackItem, Uop, analyze_files
from jit_common import find_polling_uops, get_token_texts, list_generic_uops, run_generator
from stack import var_size

TRAITS = {
    "TRAIT_EXITS": {"EXIT_IF", "DEOPT_IF"},
    "TRAIT_USES_LOCALS": {"GETLOCAL", "SETLOCAL", "LOCALS_ARRAY", "localsplus"},
    "TRAIT_USES_OPERAND2": {"CURRENT_OPERAND2"},
}


def format_stack_size(items: list[StackItem]) -> str:
    return " + ".join(f"({var_size(item)})" for item in items) or "0"


def uses_oparg(uop: Uop) -> bool:
    stack_size = format_stack_size(uop.stack.inputs + uop.stack.outputs)
    return "oparg" in get_token_texts(uop) or "oparg" in stack_size


def write_metadata(inputs: list[str], file: TextIO) -> None:
    rules = analyze_files(inputs[:1]).uops
    analysis = analyze_files(inputs[1:])
    polling_uops = find_polling_uops(analysis)
    for uop in list_generic_uops(analysis):
        traits = [trait for trait, names in TRAITS.items() if names & get_token_texts(uop)]
        traits += ["TRAIT_GENERIC"] + ["TRAIT_LOWERED"] * (uop.name in rules)
        traits += ["TRAIT_POLLS"] * (uop.name in polling_uops)
        traits += ["TRAIT_USES_OPARG"] * uses_oparg(uop)
        traits += ["TRAIT_USES_OPERAND" for cache in uop.caches if cache.name != "unused"]
        peek_count = len(list(itertools.takewhile(lambda item: item.peek, uop.stack.inputs)))
        popped, pushed = (
            format_stack_size(uop.stack.inputs[peek_count:]),
            format_stack_size(uop.stack.outputs[peek_count:]),
        )
        file.write(f"UOP({uop.name}, {' | '.join(traits)}, {popped}, {pushed})\n")


if __name__ == "__main__":
    run_generator(__file__, write_metadata)
