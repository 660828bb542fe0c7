"""Write effects as C: the metadata arrays, and the interpreter's debug checks."""

from analyzer import Analysis, Part, Uop
from cwriter import CWriter
from effects import Effects
from effects_reader import EVERY_EFFECT, NO_EFFECT, Effect

# Smaller uop ids are opcodes, shared with instructions that are a single uop.
FIRST_UOP_ID = 300


def format_effects(effects: Effect) -> str:
    if effects == EVERY_EFFECT:
        return "EFFECT_ALL"
    return " | ".join(f"EFFECT_{bit.name}" for bit in Effect if bit in effects) or "0"


def _write_array(out: CWriter, declarator: str, entries: dict[str, Effect]) -> None:
    out.emit('#include "pycore_effects.h"\n')
    out.emit(f"extern const uint8_t {declarator};\n")
    out.emit("#ifdef NEED_OPCODE_METADATA\n")
    out.emit(f"const uint8_t {declarator} = {{\n")
    for index, effects in entries.items():
        out.emit(f"[{index}] = {format_effects(effects)},\n")
    out.emit("};\n")
    out.emit("#endif\n\n")


def _fill_unused_entries(limit: int, used: set[int]) -> dict[str, Effect]:
    """Entries for the gaps in an array, which C would leave without effects."""
    return {str(index): EVERY_EFFECT for index in range(limit) if index not in used}


def write_opcode_effects(analysis: Analysis, out: CWriter) -> None:
    effects = Effects(analysis)
    size = 256 + len(analysis.pseudos)
    entries = {name: effects.get_opcode_effects(name) for name in sorted(analysis.opmap)}
    entries |= _fill_unused_entries(size, set(analysis.opmap.values()))
    _write_array(out, f"_PyOpcode_Effects[{size}]", entries)


def write_uop_effects(analysis: Analysis, out: CWriter) -> None:
    effects = Effects(analysis)
    entries: dict[str, Effect] = {}
    shared_ids = set()
    for uop in analysis.uops.values():
        if uop.properties.tier != 1:
            entries[uop.name] = entries.get(uop.name, NO_EFFECT) | effects.get_uop_effects(uop)
            if uop.implicitly_created and not uop.replicated:
                shared_ids.add(analysis.opmap[uop.name[1:]])
    entries |= _fill_unused_entries(FIRST_UOP_ID, shared_ids)
    _write_array(out, "_PyUop_Effects[MAX_UOP_ID+1]", entries)


class Tier1Checks:
    """Brackets the interpreter's uops with the macros of effects_check_macros.h."""

    def __init__(self, analysis: Analysis, out: CWriter, enabled: bool) -> None:
        self.effects = Effects(analysis)
        self.out = out
        self.enabled = enabled

    def _emit_line(self, text: str) -> None:
        if self.enabled:
            self.out.start_line()
            self.out.emit(text + "\n")

    def open_cases(self) -> None:
        self._emit_line('#include "interpreter/effects_check_macros.h"')
        self._emit_line("OPEN_CHECKED_CASES")

    def close_cases(self) -> None:
        self._emit_line("CLOSE_CHECKED_CASES")

    def begin(self, part: Part) -> None:
        if isinstance(part, Uop):
            effects = format_effects(self.effects.get_uop_effects(part))
            self._emit_line(f'BEGIN_EFFECTS("{part.name}", {effects});')

    def end(self, part: Part) -> None:
        if isinstance(part, Uop) and not part.properties.always_exits:
            self._emit_line("END_EFFECTS();")
