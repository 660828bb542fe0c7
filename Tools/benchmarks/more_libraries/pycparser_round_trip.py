"""pycparser: parse generated C, visit the syntax tree, and generate C from it."""

import random
import zlib

from pycparser import c_ast, c_generator, c_parser

FILE_COUNT = 12
FUNCTION_COUNT = 9
HEADER = """
typedef unsigned long size_type;
enum color { RED, GREEN = 4, BLUE };
typedef struct node { struct node *next; int values[8]; unsigned flags : 3; } node_type;
extern int (*callback)(const char *format, ...);
"""
OPERANDS = ["count", "index", "item->flags", "GREEN", "sizeof(node_type)", "0x1F", "'a'", "2.5"]
EXPRESSIONS = [
    "({0} + {1})",
    "{0} * {1}",
    "({0} < {1} ? count : -1)",
    "item->next->values[{0}]",
    'callback("%d", {0}, {1})',
    "(size_type)({0} && !{1})",
]
STATEMENTS = [
    "count += {0};",
    "{{ const size_type limit[2] = {{ {0}, 0 }}; {1} }}",
    "if ({0}) {{ {1} }} else {{ {2} }}",
    "for (index = 0; index < {0}; index++) {{ {1} {2} }}",
    "do {{ {1} }} while ({0});",
    "switch ({0}) {{ case RED: {1} break; default: {2} }}",
]


class CallCounter(c_ast.NodeVisitor):
    def __init__(self) -> None:
        self.call_count = 0

    def visit_FuncCall(self, node: c_ast.FuncCall) -> None:
        self.call_count += 1
        self.generic_visit(node)


def generate_expression(rng: random.Random, depth: int) -> str:
    if depth == 0:
        return rng.choice(OPERANDS)
    operands = [generate_expression(rng, rng.randrange(depth)) for _ in range(2)]
    return rng.choice(EXPRESSIONS).format(*operands)


def generate_statement(rng: random.Random, depth: int) -> str:
    if depth == 0:
        return f"index = {generate_expression(rng, 2)};"
    children = [generate_statement(rng, rng.randrange(depth)) for _ in range(2)]
    return rng.choice(STATEMENTS).format(generate_expression(rng, 2), *children)


def generate_function(rng: random.Random, number: int) -> str:
    body = "\n".join(generate_statement(rng, 2) for _ in range(rng.randint(1, 4)))
    return f"static int step{number}(node_type *item, int count) {{\nint index;\n{body}\n}}\n"


def generate_inputs(seed: int) -> list[str]:
    rng = random.Random(seed)
    return [
        HEADER + "".join(generate_function(rng, number) for number in range(FUNCTION_COUNT))
        for _ in range(FILE_COUNT)
    ]


def run(sources: list[str]) -> int:
    counter = CallCounter()
    checksum = 0
    for source in sources:
        tree = c_parser.CParser().parse(source)
        counter.visit(tree)
        checksum = zlib.crc32(c_generator.CGenerator().visit(tree).encode(), checksum)
    return checksum + counter.call_count
