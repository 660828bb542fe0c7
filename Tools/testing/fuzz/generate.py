"""Generates a program from a seed, by random choices in the grammar."""

import functools
import random
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from .grammar import DEFINITIONS, RULES, Choice
from .pool import Program

PRELUDE = Path(__file__).with_name("prelude.py").read_text()
# Beyond this nesting depth, a rule takes its first choice, which does not recurse.
MAX_DEPTH = 5
# A variable's first letter is its kind.
PREFIXES = {"int": "n", "float": "x", "text": "s", "object": "o", "any": "v"}
VARIABLE = re.compile(r"\b(?:[nxsov]\d+|self|i)\b")
REFERENCE = re.compile(r"\$(\w+)")
REPETITION = re.compile(r"`([^`]*)`\*(\d+) ?")
GLOBAL_STATEMENT = "global iteration, gn, gx, gs, gv, go"
STYLES = [
    (),
    (),
    (),
    ("numbers",),
    ("objects",),
    ("objects",),
    ("finalizers", "objects"),
    ("finalizers",),
]
PROTOCOLS = ["node", "node", "callable", "callable", "sequence", "sequence", "number", "string"]
ROOT_BASES = [""] * 16 + ["(abc.ABC)", "(typing.Generic[typing.AnyStr])", "(list)", "(Exception)"]
SLOTS = '__slots__ = ("a", "b", "c", "__weakref__")'


@dataclass(frozen=True)
class Variable:
    name: str
    indent: int

    @property
    def prefix(self) -> str:
        return {"self": "o", "i": "n"}.get(self.name, self.name[0])


def expand_repetition(match: re.Match[str]) -> str:
    return "".join(match[1].replace("#", str(index)) for index in range(int(match[2])))


class Generator:
    def __init__(self, seed: int, iteration_count: int) -> None:
        self.random = random.Random(seed)
        self.variables: list[Variable] = []
        # The indentation of each enclosing function's body.
        self.function_indents: list[int] = []
        self.required_definitions = {"new_object"}
        self.available_definitions = set(DEFINITIONS)
        self.enabled_choices: dict[str, list[Choice]] = {}
        self.depth = 0
        self.max_depth = self.choose(range(3, MAX_DEPTH + 1))
        self.last_id = 1
        self.styles = self.choose(STYLES)
        self.protocol = self.choose(PROTOCOLS)
        # One choice in this many ignores the program's style and protocol.
        self.deviation_interval = self.choose([4, 12, 64])
        self.builtin_rules: dict[str, Callable[[], str]] = {
            "rounds": lambda: str(iteration_count),
            "late_iteration": lambda: str(iteration_count * self.choose(range(8, 16)) // 16),
            "new_id": self.allocate_id,
            "iteration_index": lambda: "i" if self.is_in_scope("i") else "iteration",
            "publish_iteration": lambda: self.choose(["iteration = i", "iteration = i", "pass"]),
            "variable": lambda: self.choose_variable(self.choose("vvoonxs")),
            "size": functools.cache(lambda: self.expand_expression("$size_value")),
            "definitions": lambda: "$definitions",
        }

    def choose[T](self, options: Sequence[T]) -> T:
        return options[int(self.random.random() * len(options))]

    def should_deviate(self) -> bool:
        return self.random.random() * self.deviation_interval < 1

    def allocate_id(self) -> str:
        self.last_id += 1
        return str(self.last_id)

    def is_in_scope(self, name: str) -> bool:
        return any(variable.name == name for variable in self.variables)

    def choose_variable(self, prefix: str) -> str:
        names = [variable.name for variable in self.variables if variable.prefix == prefix]
        return self.choose(names * 4 + [f"g{prefix}"])

    def choose_target(self, prefix: str) -> str:
        """Return a variable of the innermost function, or a global."""
        min_indent = self.function_indents[-1] if self.function_indents else 0
        names = [
            variable.name
            for variable in self.variables
            if variable.prefix == prefix and variable.indent >= min_indent and variable.name != "i"
        ]
        return self.choose(names * 8 + [f"g{prefix}"])

    def get_enabled_choices(self, name: str) -> list[Choice]:
        """Each program disables many choices, so that the others interact (swarm testing)."""
        if name not in self.enabled_choices:
            rule = RULES[name]
            first, *rest = rule.choices
            if rule.kind == "":
                rest = [choice for choice in rest if self.random.random() * 3 < choice.weight]
            self.enabled_choices[name] = [c for c in (first, *rest) for _ in range(c.weight)]
        return self.enabled_choices[name]

    def resolve_protocol(self, name: str) -> str:
        prefix, _, suffix = name.partition("_")
        if prefix == "mixed" and self.should_deviate():
            return f"{self.choose(PROTOCOLS)}_{suffix}"
        return f"{self.protocol}_{suffix}" if prefix in ("protocol", "mixed") else name

    def choose_template(self, name: str) -> str:
        variants = [f"{name}.{style}" for style in self.styles if f"{name}.{style}" in RULES]
        if variants and not self.should_deviate():
            name = variants[0]
        choices = self.get_enabled_choices(name)
        choice = choices[0]
        if self.depth < self.max_depth or RULES[name].kind != "":
            choice = self.choose(choices)
        if not self.available_definitions.issuperset(choice.dependencies):
            choice = self.choose(
                [c for c in choices if self.available_definitions.issuperset(c.dependencies)]
            )
        self.required_definitions.update(choice.dependencies)
        return choice.text

    def increases_depth(self, name: str) -> bool:
        return RULES[name].kind == "" and len(RULES[name].choices) > 1

    def expand_expression(self, text: str) -> str:
        return REFERENCE.sub(self.expand_reference, text)

    def expand_reference(self, match: re.Match[str]) -> str:
        name = self.resolve_protocol(match[1])
        kind, _, use = name.partition("_")
        if name in self.builtin_rules:
            return self.builtin_rules[name]()
        if kind in PREFIXES and use in ("name", "target"):
            return (self.choose_variable if use == "name" else self.choose_target)(PREFIXES[kind])
        template = self.choose_template(name)
        depth = self.depth
        self.depth += self.increases_depth(name)
        text = self.expand_expression(template)
        self.depth = depth
        return text

    def expand_line(self, text: str, indent: int) -> str:
        """Expand one line, and track the variables that it brings into scope."""
        self.variables = [each for each in self.variables if each.indent <= indent]
        self.function_indents = [each for each in self.function_indents if each <= indent]
        is_declaration = text.startswith("+ ")
        text = self.expand_expression(text.removeprefix("+ "))
        if text.startswith(("def ", "async def ")):
            self.function_indents.append(indent + 4)
            self.declare_variables(re.sub(r"=.*\(.*", "", text), indent + 4)
        elif text.startswith(("for ", "while i ")):
            self.declare_variables(re.split(" in | < ", text)[0], indent + 4)
        elif is_declaration:
            self.declare_variables(text.partition(" = ")[0], indent)
        return " " * indent + REPETITION.sub(expand_repetition, text)

    def declare_variables(self, text: str, indent: int) -> None:
        self.variables += [Variable(name, indent) for name in VARIABLE.findall(text)]

    def expand_lines(self, name: str, indent: int = 0) -> list[str]:
        lines = []
        template = self.choose_template(name)
        self.depth += self.increases_depth(name)
        for text in template.splitlines():
            line_indent = indent + len(text) - len(text.lstrip())
            text = text.strip()
            if text.startswith("$") and (rule_name := self.resolve_protocol(text[1:])) in RULES:
                lines += self.expand_lines(rule_name, line_indent)
            else:
                lines.append(self.expand_line(text, line_indent))
                if text.startswith(("def ", "async def ")):
                    lines.append(" " * (line_indent + 4) + GLOBAL_STATEMENT)
        self.depth -= self.increases_depth(name)
        return lines

    def create_class_bodies(self) -> dict[str, list[str]]:
        has_slots = self.choose([False, False, True])
        bodies = {"C0": ["    shared = 3"] + [f"    {SLOTS}"] * has_slots}
        for name in ("C1", "C2"):
            bodies[name] = [
                "    __slots__ = ()" if has_slots and self.choose([1, 1, 0]) else "    pass"
            ]
        return bodies

    def expand_definitions(self) -> list[str]:
        """Expand the required definitions, last first, since each can require earlier ones."""
        bodies = self.create_class_bodies()
        lines: list[str] = []
        self.depth = 1
        for body in bodies.values():
            if self.choose(range(5)) == 4:
                body += self.expand_lines("hook", 4)
        for name in reversed(DEFINITIONS):
            self.available_definitions.remove(name)
            self.variables = []
            if name not in self.required_definitions:
                continue
            if RULES[name].kind == "global":
                lines = self.expand_lines(name) + lines
                continue
            bodies["C0"] += self.expand_lines(name, 4)
            for subclass in ("C1", "C2"):
                if self.choose([False, False, True]):
                    override = f"{name}.override"
                    bodies[subclass] += self.expand_lines(
                        override if override in RULES else name, 4
                    )
        bases = {
            "C0": self.choose(ROOT_BASES),
            "C1": "(C0)",
            "C2": self.choose(["(C1)", "(C0)", "(C1, C0)"]),
        }
        for name, body in bodies.items():
            lines += [f"class {name}{bases[name]}:", *body]
        return [*lines, "classes = C0, C1, C2"]


def generate_program(seed: int, iteration_count: int) -> Program:
    generator = Generator(seed, iteration_count)
    source = "\n".join(generator.expand_lines("program"))
    definitions = "\n".join(generator.expand_definitions())
    return Program(PRELUDE, source.replace("$definitions", definitions) + "\n")
