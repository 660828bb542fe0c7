"""Read effects_table.py, the audited list of what each name can do."""

import enum
import fnmatch
from dataclasses import dataclass

import effects_table


class Effect(enum.Flag):
    """The EFFECT_* bits of pycore_effects.h, which says what each means."""

    CAN_RAISE = enum.auto()
    ESCAPES = enum.auto()
    RELEASES = enum.auto()
    ALLOCATES = enum.auto()
    READS_FRAME = enum.auto()
    WRITES_LOCALS = enum.auto()


NO_EFFECT = Effect(0)
EVERY_EFFECT = ~NO_EFFECT

EFFECT_WORDS = {name.lower(): bit for name, bit in Effect.__members__.items()}
PROPERTY_WORDS = frozenset({"none", "calls_last", "local_slot", "enters_frame"})


@dataclass(frozen=True)
class Entry:
    effects: Effect
    properties: frozenset[str]


@dataclass
class Table:
    calls: dict[str, Entry]
    labels: dict[str, Entry]
    types: dict[str, Entry]
    names: dict[str, Entry]

    def find_name(self, name: str) -> Entry | None:
        """Look up a name that is mentioned but not called."""
        for section in (self.names, self.types, self.calls):
            if name in section:
                return section[name]
        for pattern, entry in self.names.items():
            if "*" in pattern and fnmatch.fnmatchcase(name, pattern):
                return entry
        return None


def _parse_entry(name: str, words: list[str]) -> Entry:
    if not words:
        raise ValueError(f"effects table: {name} needs its effects, or 'none'")
    effects = NO_EFFECT
    for word in words:
        if word in EFFECT_WORDS:
            effects |= EFFECT_WORDS[word]
        elif word not in PROPERTY_WORDS:
            raise ValueError(f"effects table: {name} has the unknown effect {word!r}")
    return Entry(effects, PROPERTY_WORDS.intersection(words))


def parse_section(text: str, *, patterns: bool = False) -> dict[str, Entry]:
    entries = {}
    for line in text.splitlines():
        names, _, words = line.partition("#")[0].partition(":")
        for name in names.split():
            if name in entries:
                raise ValueError(f"effects table: {name} is listed twice")
            if not (name.replace("*", "_") if patterns else name).isidentifier():
                raise ValueError(f"effects table: {name!r} is not a name")
            entries[name] = _parse_entry(name, words.split())
    return entries


def read_table() -> Table:
    return Table(
        calls=parse_section(effects_table.CALLS),
        labels=parse_section(effects_table.LABELS),
        types=parse_section(effects_table.TYPES),
        names=parse_section(effects_table.NAMES, patterns=True),
    )
