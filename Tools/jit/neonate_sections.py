"""The sections and relocations of an object file, as llvm-readobj reports them."""

import json
from dataclasses import dataclass, field

READOBJ_OPTIONS = """--elf-output-style=JSON --sections --section-data --symbols --relocations
    --expand-relocs""".split()


@dataclass
class Relocation:
    offset: int
    type: int
    # The name of an undefined symbol, or else the symbol's section, with its offset in `addend`.
    target: "str | Section"
    addend: int


@dataclass(eq=False)
class Section:
    name: str
    flags: set[str]
    alignment: int
    data: bytes
    relocations: list[Relocation] = field(default_factory=list)


def parse_sections(readobj_output: bytes) -> list[Section]:
    """Return the sections that a loader would map, given the output for READOBJ_OPTIONS."""
    (report,) = json.loads(readobj_output)
    headers = [entry["Section"] for entry in report["Sections"]]
    sections = [
        Section(
            header["Name"]["Name"],
            {flag["Name"] for flag in header["Flags"]["Flags"]},
            header["AddressAlignment"],
            # A section such as .bss has no data in the file.
            bytes(header["SectionData"]["Bytes"] if "SectionData" in header else header["Size"]),
        )
        for header in headers
    ]
    for table in report["Relocations"]:
        patched_section = sections[headers[table["SectionIndex"]]["Info"]]
        for relocation in (entry["Relocation"] for entry in table["Relocs"]):
            symbol = report["Symbols"][relocation["Symbol"]["Value"]]["Symbol"]
            section_index = symbol["Section"]["Value"]
            target = sections[section_index] if section_index else symbol["Name"]["Name"]
            # llvm-readobj prints addends as unsigned integers.
            addend = (relocation["Addend"] + 2**63) % 2**64 - 2**63 + symbol["Value"]
            patched_section.relocations.append(
                Relocation(relocation["Offset"], relocation["Type"]["Value"], target, addend)
            )
    return [section for section in sections if "SHF_ALLOC" in section.flags]
