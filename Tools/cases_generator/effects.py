"""Derive the effects of uops and instructions from their tokens.

A name that the effects table does not list has every effect. As a script,
this lists each uop's effects and the tokens that the table does not know.
"""

import argparse
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

import lexer
from analyzer import Analysis, Instruction, Uop, analyze_files
from effects_reader import EVERY_EFFECT, NO_EFFECT, Effect, Entry, Table, read_table
from generators_common import DEFAULT_INPUT

TYPE_KEYWORDS = frozenset(
    "char const double float int long short signed unsigned void volatile".split()
)
CONDITION_KEYWORDS = frozenset("for if switch while".split())
EFFECT_FREE_KEYWORDS = (
    TYPE_KEYWORDS
    | CONDITION_KEYWORDS
    | frozenset("break case continue default do else offsetof sizeof".split())
)
CONDITIONAL_DIRECTIVES = frozenset("if ifdef ifndef else endif".split())


@dataclass
class ScanResult:
    """The result of scanning one uop."""

    effects: Effect = NO_EFFECT
    enters_frame: bool = False
    unknown: set[str] = field(default_factory=set)

    def add(self, entry: Entry | None, token_name: str) -> None:
        if entry is None:
            self.effects = EVERY_EFFECT
            self.unknown.add(token_name)
        else:
            self.effects |= entry.effects
            self.enters_frame |= "enters_frame" in entry.properties


def _filter_tokens(tokens: Iterable[lexer.Token]) -> Iterator[str]:
    """Drop comments and conditional directives, so that every branch counts."""
    directive_line = None
    for token in tokens:
        if token.kind == lexer.CMACRO:
            if token.text.lstrip("# ") in CONDITIONAL_DIRECTIVES:
                directive_line = token.line
        if token.kind != lexer.COMMENT and token.line != directive_line:
            yield token.text


def _get_uop_tokens(uop: Uop) -> list[str]:
    """The body, and the expressions that size the stack items."""
    code = ["{"]
    for item in uop.stack.inputs + uop.stack.outputs:
        for expression in (item.size, item.condition or ""):
            code += ["[", *_filter_tokens(lexer.tokenize(expression)), "]", ";"]
    return [*code, *_filter_tokens(uop.body), "}"]


class _Scanner:
    """Classifies each token of a uop by its neighbours."""

    def __init__(self, uop: Uop, table: Table, constants: set[str]) -> None:
        self.code = _get_uop_tokens(uop)
        self.table = table
        self.constants = constants
        self.result = ScanResult()
        self.matching_parenthesis: dict[int, int] = {}
        open_indices = []
        for index, text in enumerate(self.code):
            if text == "(":
                open_indices.append(index)
            elif text == ")":
                start = open_indices.pop()
                self.matching_parenthesis[start], self.matching_parenthesis[index] = index, start

    def scan(self) -> ScanResult:
        for index, text in enumerate(self.code):
            if text == "(" and self.calls_expression(index):
                self.result.add(None, "a call through a pointer")
            elif text.startswith("#") or text == "return":
                self.result.add(None, text)
            elif text == "goto":
                self.scan_goto(self.code[index + 1])
            elif text.isidentifier() and text not in EFFECT_FREE_KEYWORDS:
                if self.code[index + 1] == "(":
                    self.scan_call(index)
                else:
                    self.scan_name(index)
        return self.result

    def ends_condition(self, index: int) -> bool:
        return (
            self.code[index] == ")"
            and self.code[self.matching_parenthesis[index] - 1] in CONDITION_KEYWORDS
        )

    def ends_cast(self, index: int) -> bool:
        if self.code[index] != ")":
            return False
        start = self.matching_parenthesis[index]
        before, inside = self.code[start - 1], self.code[start + 1 : index]
        if before.isidentifier() and before not in EFFECT_FREE_KEYWORDS:
            return False  # An argument list.
        return bool(inside) and (
            inside[-1] == "*"
            or all(word in TYPE_KEYWORDS or word in self.table.types for word in inside)
        )

    def calls_expression(self, index: int) -> bool:
        """Return whether the parenthesis at `index` calls an expression, such as `(*f)`."""
        if self.code[index - 1] == ")":
            return not (self.ends_condition(index - 1) or self.ends_cast(index - 1))
        return self.code[index - 1] == "]"

    def scan_goto(self, label: str) -> None:
        pairs = zip(self.code, self.code[1:], self.code[2:], strict=False)
        if not any(a in ";{}" and (b, c) == (label, ":") for a, b, c in pairs):
            self.result.add(self.table.labels.get(label), f"goto {label}")

    def scan_call(self, index: int) -> None:
        name = self.code[index]
        if self.code[index - 1] in ("->", "."):
            self.result.add(None, f"->{name}()")
            return
        entry = self.table.calls.get(name)
        self.result.add(entry, f"{name}()")
        if entry is None:
            return
        end = self.matching_parenthesis[index + 1]
        if "calls_last" in entry.properties:
            callee = self.code[end - 1]
            is_name = self.code[end - 2] == "," or self.ends_cast(end - 2)
            self.result.add(self.table.calls.get(callee) if is_name else None, callee)
        if "local_slot" in entry.properties and not self.is_copied(index, end):
            self.result.effects |= Effect.WRITES_LOCALS

    def is_copied(self, first: int, last: int) -> bool:
        """Return whether tokens `first` to `last` are the whole right side of an assignment."""
        if self.ends_cast(first - 1):
            first = self.matching_parenthesis[first - 1]
        return self.code[first - 1] == "=" and self.code[last + 1] == ";"

    def scan_name(self, index: int) -> None:
        before, name, after = self.code[index - 1 : index + 2]
        starts_statement = before in (";", "{", "}", "else") or self.ends_condition(index - 1)
        if name == "frame" and after == "=":
            # From here on the locals are those of another frame.
            self.result.enters_frame = True
            self.result.effects |= Effect.WRITES_LOCALS
        entry = self.table.find_name(name)
        if starts_statement and after in (";", "}"):
            # Only a macro can be a statement by itself.
            self.result.add(self.table.names.get(name), name)
        elif entry is not None or not (name == name.lower() or name in self.constants):
            self.result.add(entry, name)


class Effects:
    """The effects of everything in one analysis."""

    def __init__(self, analysis: Analysis) -> None:
        self.analysis = analysis
        self.table = read_table()
        self.constants = {*analysis.opmap, *(u.name for u in analysis.uops.values())}

    def scan(self, uop: Uop) -> ScanResult:
        return _Scanner(uop.replicates or uop, self.table, self.constants).scan()

    def get_uop_effects(self, uop: Uop) -> Effect:
        return self.scan(uop).effects

    def get_instruction_effects(self, instruction: Instruction) -> Effect:
        effects = NO_EFFECT
        for part in instruction.parts:
            if isinstance(part, Uop):
                result = self.scan(part)
                # Anything can happen before this frame's next instruction.
                effects |= EVERY_EFFECT if result.enters_frame else result.effects
        return effects

    def get_opcode_effects(self, name: str) -> Effect:
        if name in self.analysis.instructions:
            return self.get_instruction_effects(self.analysis.instructions[name])
        if name not in self.analysis.pseudos:
            return EVERY_EFFECT  # Implemented directly in ceval.c.
        effects = NO_EFFECT
        for target in self.analysis.pseudos[name].targets:
            effects |= self.get_instruction_effects(target)
        return effects


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("input", nargs="*", default=[DEFAULT_INPUT])
    effects = Effects(analyze_files(parser.parse_args().input))
    for uop in effects.analysis.uops.values():
        result = effects.scan(uop)
        if result.unknown:
            print(f"{uop.name}: everything, for {', '.join(sorted(result.unknown))}")
        else:
            words = " ".join(str(bit.name).lower() for bit in Effect if bit in result.effects)
            print(f"{uop.name}: {words or 'none'}")


if __name__ == "__main__":
    main()
