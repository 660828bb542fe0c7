"""Docutils: parse generated reStructuredText, apply the transforms, and write HTML or LaTeX."""

import random
import zlib

from docutils.core import publish_parts

DOCUMENT_COUNT = 6
SECTION_COUNT = 7
INLINE_MARKUP = ["*{}*", "**{}**", "``{}``", ":sub:`{}`", "{} |product|", "{} manual_"]
BLOCKS = [
    "{0}\n{1}",
    "- {0}\n- {1}\n\n  #. {2}\n  #. {3}",
    ".. note::\n\n   {0}",
    ":Owner: {0}\n:Status: {1}",
    "{0}\n    {1}",
    "Example::\n\n    {0}\n    {1}",
    "{0} [#]_\n\n.. [#] {1}",
    ".. list-table::\n   :header-rows: 1\n\n   * - {0}\n     - {1}\n   * - {2}\n     - {3}",
]
PREAMBLE = ".. contents::\n.. |product| replace:: the product\n.. _manual: https://manual.test/"


def generate_sentence(rng: random.Random) -> str:
    words = ["".join(rng.choices(["ne", "sto", "ra", "bil", "um"], k=3)) for _ in range(12)]
    return " ".join(
        rng.choice(INLINE_MARKUP).format(word) if rng.random() < 0.15 else word
        for word in words[: rng.randint(3, 12)]
    )


def generate_document(rng: random.Random) -> str:
    blocks = [PREAMBLE]
    for index in range(SECTION_COUNT):
        blocks.append(f"Section {index}\n" + "=-"[index % 3 > 0] * 12)
        for block in rng.choices(BLOCKS, k=rng.randint(3, 7)):
            blocks.append(block.format(*(generate_sentence(rng) for _ in range(4))))
    return "\n\n".join(blocks)


def generate_inputs(seed: int) -> list[str]:
    rng = random.Random(seed)
    return [generate_document(rng) for _ in range(DOCUMENT_COUNT)]


def run(documents: list[str]) -> int:
    settings = {
        "_disable_config": True,
        "embed_stylesheet": False,
        "halt_level": 2,
        "legacy_column_widths": False,
        "use_latex_citations": True,
    }
    checksum = 0
    for index, document in enumerate(documents):
        writer = "html5" if index % 3 else "latex"
        parts = publish_parts(document, writer=writer, settings_overrides=settings)
        checksum = zlib.crc32(parts["body"].encode(), checksum)
    return checksum
