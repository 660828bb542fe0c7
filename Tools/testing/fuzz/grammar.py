"""Parses the files in rules/."""

import re
from dataclasses import dataclass
from pathlib import Path

DEFINITION_KINDS = ("global", "member")


@dataclass(frozen=True)
class Choice:
    text: str
    weight: int = 1
    dependencies: tuple[str, ...] = ()


@dataclass(frozen=True)
class Rule:
    kind: str
    choices: list[Choice]


def parse_choice(text: str) -> Choice:
    weight = re.match(r"(\d+)\* ", text)
    return Choice(
        re.sub(r"^\d+\* | \?\w+", "", text),
        int(weight[1]) if weight else 1,
        tuple(re.findall(r" \?(\w+)", text)),
    )


def parse_rules(text: str) -> dict[str, Rule]:
    """Raise ValueError for a mistake that would silently make a choice unreachable."""
    _, *parts = re.split(r"(?m)^\[([\w.]+)\] ?(\w*)\n", re.sub(r"(?m)^#.*\n", "", text))
    rules = {}
    for name, kind, body in zip(parts[::3], parts[1::3], parts[2::3], strict=True):
        if name in rules:
            raise ValueError(f"the rule [{name}] is defined twice")
        texts = body.split() if kind == "words" else body.strip().split("\n--\n")
        rules[name] = Rule(kind, [parse_choice(each) for each in texts])
    for name in re.findall(r" \?(\w+)", text):
        if name not in rules or rules[name].kind not in DEFINITION_KINDS:
            raise ValueError(f"the dependency ?{name} is not a global or member rule")
    for name, rule in rules.items():
        # A definition can expand any rule, and only the definitions before it are available then.
        if rule.kind not in DEFINITION_KINDS and all(each.dependencies for each in rule.choices):
            raise ValueError(f"the rule [{name}] needs a choice without dependencies")
    return rules


RULE_FILES = sorted(Path(__file__).with_name("rules").glob("*.txt"))
RULES = parse_rules("\n".join(path.read_text() for path in RULE_FILES))
DEFINITIONS = [name for name, rule in RULES.items() if rule.kind in DEFINITION_KINDS]
