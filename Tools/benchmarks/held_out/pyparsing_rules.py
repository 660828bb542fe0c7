"""pyparsing: parse generated alert rules, with nested blocks and infix conditions."""

import random
import zlib

import pyparsing as pp

FILE_COUNT = 7
RULE_COUNT = 10
METRICS = ["cpu.load", "disk.free", "http.errors", "queue.depth", "memory.resident"]


def build_grammar() -> pp.ParserElement:
    identifier = pp.Word(pp.alphas, pp.alphanums + "_")
    number = pp.common.number
    duration = pp.Group(pp.common.integer + pp.one_of("s m h"))
    metric = pp.Combine(identifier + "." + identifier)
    call = pp.Group(identifier + pp.Suppress("(") + metric + pp.Suppress(",") + duration + ")")
    condition = pp.infix_notation(
        call | metric | number,
        [
            (pp.one_of("* / + -"), 2, pp.OpAssoc.LEFT),
            (pp.one_of("< <= > >="), 2, pp.OpAssoc.LEFT),
            (pp.Keyword("and") | pp.Keyword("or"), 2, pp.OpAssoc.LEFT),
        ],
    )
    value = pp.Forward()
    setting = pp.Group(identifier + pp.Suppress("=") + value + pp.Suppress(";"))
    block = pp.Suppress("{") + pp.Dict(pp.ZeroOrMore(setting)) + pp.Suppress("}")
    array = pp.Suppress("[") + pp.DelimitedList(value) + pp.Suppress("]")
    value <<= duration | number | pp.QuotedString('"') | pp.Group(array) | pp.Group(block)
    rule = pp.Keyword("alert") + identifier("name") + pp.Keyword("when") + condition("condition")
    return pp.OneOrMore(pp.Group(rule + pp.Group(block)("settings"))).ignore(
        pp.python_style_comment
    )


def generate_condition(rng: random.Random, depth: int) -> str:
    metric = rng.choice(METRICS)
    operand = rng.choice([metric, f"{metric} * 1.5", f"mean({metric}, {rng.randint(1, 59)}m)"])
    comparison = f"{operand} {rng.choice(['<', '>', '>='])} {rng.randrange(1000)}"
    if depth == 0:
        return comparison
    return f"{comparison} {rng.choice(['and', 'or'])} {generate_condition(rng, depth - 1)}"


def generate_value(rng: random.Random, depth: int) -> str:
    if depth == 0:
        number = rng.randrange(500)
        return rng.choice([f"{number}", f"{number}.25", f"{number}s", f'"team {number}"'])
    values = [generate_value(rng, rng.randrange(depth)) for _ in range(rng.randint(1, 4))]
    if depth == 1:
        return f"[{', '.join(values)}]"
    return "{ " + "".join(f"key{index} = {value}; " for index, value in enumerate(values)) + "}"


def generate_rule(rng: random.Random) -> str:
    condition = generate_condition(rng, rng.randrange(3))
    return f"alert rule{rng.randrange(999)} when {condition}  # generated\n{generate_value(rng, 3)}"


GRAMMAR = build_grammar()


def generate_inputs(seed: int) -> list[str]:
    rng = random.Random(seed)
    return ["\n".join(generate_rule(rng) for _ in range(RULE_COUNT)) for _ in range(FILE_COUNT)]


def run(sources: list[str]) -> int:
    checksum = 0
    for source in sources:
        for rule in GRAMMAR.parse_string(source, parse_all=True):
            summary = rule.name, rule.condition.as_list(), rule.settings.as_dict()
            checksum = zlib.crc32(repr(summary).encode(), checksum)
    return checksum
